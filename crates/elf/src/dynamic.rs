//! What the loader reads of a linked file.

use std::borrow::Cow;

use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{FileHeader, ProgramHeader};

use crate::budget::Budget;
use crate::{Elf, Error};

/// The dynamic section.
#[derive(Debug, Clone, Default)]
pub struct Dynamic<'a> {
    /// `DT_SONAME`.
    pub soname: Option<Cow<'a, str>>,
    /// `DT_NEEDED`, in order.
    pub needed: Vec<Cow<'a, str>>,
    /// `DT_RPATH`, not yet split at its colons.
    pub rpath: Option<Cow<'a, str>>,
    /// `DT_RUNPATH`, likewise.
    pub runpath: Option<Cow<'a, str>>,
}

/// A symbol version, such as `GLIBC_2.34`.
#[derive(Debug, Clone)]
pub struct SymbolVersion<'a> {
    /// The number by which the file's symbols refer to it.
    pub index: u16,
    /// Its name.
    pub name: Cow<'a, str>,
    /// The library that must define it; `None` if the file itself does.
    pub library: Option<Cow<'a, str>>,
    /// The file loads without it.
    pub is_weak: bool,
}

impl<'a> Elf<'a> {
    /// The dynamic section; empty if there is none.
    pub fn dynamic(&self) -> Result<Dynamic<'a>, Error> {
        let table = self.table.dynamic_table(LE, self.bytes)?;
        let mut dynamic = Dynamic::default();
        let mut names = Budget::of(self.bytes, "names");
        for entry in table.iter() {
            let mut text = || names.spend(table.string(entry)?).map(String::from_utf8_lossy);
            match entry.tag {
                elf::DT_NEEDED => dynamic.needed.push(text()?),
                elf::DT_SONAME => dynamic.soname = Some(text()?),
                elf::DT_RPATH => dynamic.rpath = Some(text()?),
                elf::DT_RUNPATH => dynamic.runpath = Some(text()?),
                _ => {}
            }
        }
        Ok(dynamic)
    }

    /// The file offset of a loadable segment that does not sit in its page as its address does.
    /// glibc refuses to map such a file.
    pub fn misaligned_segment(&self) -> Result<Option<u64>, Error> {
        const SMALLEST_PAGE: u64 = 4096;
        let segments = self.header.program_headers(LE, self.bytes)?;
        let misaligned = segments.iter().find(|segment| {
            segment.p_type(LE) == elf::PT_LOAD
                && segment.p_filesz(LE) != 0
                && segment.p_offset(LE) % SMALLEST_PAGE != segment.p_vaddr(LE) % SMALLEST_PAGE
        });
        Ok(misaligned.map(|segment| segment.p_offset(LE)))
    }

    /// The symbol versions that the file defines, and then those that it requires.
    pub fn versions(&self) -> Result<Vec<SymbolVersion<'a>>, Error> {
        let mut versions = Vec::new();
        let mut budget = Budget::of(self.bytes, "names");
        let mut text = |name| budget.spend(name).map(String::from_utf8_lossy);
        if let Some((mut definitions, link)) = self.table.gnu_verdef(LE, self.bytes)? {
            let strings = self.table.strings(LE, self.bytes, link)?;
            while let Some((definition, mut names)) = definitions.next()? {
                let Some(name) = names.next()? else { continue };
                let (index, name) = (definition.vd_ndx.get(LE).0, text(name.name(LE, strings)?)?);
                versions.push(SymbolVersion { index, name, library: None, is_weak: false });
            }
        }
        if let Some((mut needs, link)) = self.table.gnu_verneed(LE, self.bytes)? {
            let strings = self.table.strings(LE, self.bytes, link)?;
            while let Some((need, mut names)) = needs.next()? {
                while let Some(name) = names.next()? {
                    versions.push(SymbolVersion {
                        index: name.vna_other.get(LE).0,
                        name: text(name.name(LE, strings)?)?,
                        library: Some(text(need.file(LE, strings)?)?),
                        is_weak: name.vna_flags.get(LE).contains(elf::VER_FLG_WEAK),
                    });
                }
            }
        }
        Ok(versions)
    }
}
