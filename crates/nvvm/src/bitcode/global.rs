//! The records of functions, variables and aliases.

use std::borrow::Cow;

use super::codes::module as code;
use super::stream::Record;
use crate::error::{Error, Result};
use crate::{Declaration, Definition, Linkage, Module};

const PTX_KERNEL_CONVENTION: u64 = 71;
const EXTERN_WEAK: u64 = 7;

pub(super) struct Global<'a> {
    /// Empty until a symbol table or the string table gives it.
    pub name: Cow<'a, str>,
    /// The name's start and length in the string table.
    name_span: (usize, usize),
    offset: usize,
    linkage: u64,
    is_defined: bool,
    is_function: bool,
    is_kernel: bool,
}

impl<'a> Global<'a> {
    pub fn read(record: &Record, has_string_table: bool) -> Result<Self> {
        let (name_span, fields) = match record.fields {
            [start, length, rest @ ..] if has_string_table => {
                ((*start as usize, *length as usize), rest)
            }
            fields => ((0, 0), fields),
        };
        let (is_defined, linkage) = match (record.code, fields) {
            (code::VARIABLE, &[_, _, initialiser, linkage, ..]) => (initialiser != 0, linkage),
            (code::FUNCTION, &[_, _, is_prototype, linkage, ..]) => (is_prototype == 0, linkage),
            (code::ALIAS | code::IFUNC, &[_, _, _, linkage, ..])
            | (code::OLD_ALIAS, &[_, _, linkage, ..]) => (true, linkage),
            _ => return Err(record.error("a symbol's record is too short")),
        };
        let is_function = record.code == code::FUNCTION;
        Ok(Self {
            name: Cow::Borrowed(""),
            name_span,
            offset: record.offset,
            linkage,
            is_defined,
            is_function,
            is_kernel: is_function && fields[1] == PTX_KERNEL_CONVENTION,
        })
    }

    pub fn add_to(&self, module: &mut Module<'a>) {
        let name = self.name.clone();
        if !self.is_defined {
            module.declarations.push(Declaration { name, is_weak: self.linkage == EXTERN_WEAK });
            return;
        }
        let linkage = match self.linkage {
            1 | 4 | 8 | 10 | 11 | 16..=19 => Linkage::Weak,
            2 => Linkage::Appending,
            3 | 9 | 13 | 14 => Linkage::Internal,
            12 => Linkage::AvailableExternally,
            _ => Linkage::External,
        };
        let Self { is_function, is_kernel, .. } = *self;
        module.definitions.push(Definition { name, linkage, is_function, is_kernel, line: None });
    }
}

/// Gives each global its name from the string table.
pub(super) fn name_all<'a>(globals: &mut [Global<'a>], table: &'a [u8]) -> Result<()> {
    // Names never overlap, so together they fit the table. This bounds the work on damaged input.
    let mut room = table.len();
    for global in globals {
        let (start, length) = global.name_span;
        let overrun = Error { offset: global.offset, reason: "a name overruns the string table" };
        room = room.checked_sub(length).ok_or(overrun)?;
        let name = table.get(start..).and_then(|rest| rest.get(..length)).ok_or(overrun)?;
        global.name = String::from_utf8_lossy(name);
    }
    Ok(())
}
