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

    /// The libraries from which the file requires symbol versions.
    pub fn versioned_libraries(&self) -> Result<Vec<Cow<'a, str>>, Error> {
        let mut libraries = Vec::new();
        let mut names = Budget::of(self.bytes, "names");
        if let Some((mut needs, link)) = self.table.gnu_verneed(LE, self.bytes)? {
            let strings = self.table.strings(LE, self.bytes, link)?;
            while let Some((need, _)) = needs.next()? {
                libraries.push(String::from_utf8_lossy(names.spend(need.file(LE, strings)?)?));
            }
        }
        Ok(libraries)
    }
}
