//! The header and section table of a 64-bit little-endian ELF file, the only kind that CUDA
//! produces or runs in.

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionTable};

use crate::budget::Budget;
use crate::{Error, Section};

/// The first four bytes of any ELF file.
pub const MAGIC: [u8; 4] = elf::ELFMAG;

pub(crate) type Header = FileHeader64<LE>;

/// An ELF file whose section table is known to be sound.
#[derive(Debug, Clone)]
pub struct Elf<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) header: &'a Header,
    pub(crate) table: SectionTable<'a, Header>,
    sections: Vec<Section<'a>>,
}

/// What a linker takes the file for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// `ET_REL`.
    Object,
    /// `ET_EXEC`, or `ET_DYN` with an interpreter.
    Executable,
    /// Any other `ET_DYN`.
    Shared,
    /// A core file, or an unknown type.
    Other,
}

impl<'a> Elf<'a> {
    /// Whether `bytes` start an ELF file of the class and byte order that this crate reads.
    pub fn is_supported(bytes: &[u8]) -> bool {
        bytes.starts_with(b"\x7fELF\x02\x01")
    }

    /// Reads the header and the section table.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let header =
            Header::parse(bytes).map_err(|_| Error::at(0, "ELF header is cut short or invalid"))?;
        let table_offset = header.e_shoff(LE);
        let table = header.sections(LE, bytes).map_err(|error| match table_offset {
            end if end >= bytes.len() as u64 => {
                Error::at(end, "the file ends before its section table")
            }
            _ => Error::at(table_offset, error),
        })?;
        let (mut names, mut contents) = (Budget::of(bytes, "names"), Budget::of(bytes, "sections"));
        let is_cubin = header.e_machine(LE) == elf::EM_CUDA;
        let mut sections = Vec::with_capacity(table.len());
        for header in table.iter() {
            let name = table.section_name(LE, header);
            // The search for a name that has no end may have crossed the whole file.
            names.spend(name.unwrap_or(bytes))?;
            let name = str::from_utf8(name.unwrap_or_default()).unwrap_or_default();
            let section = Section::read(name, header, bytes, is_cubin)?;
            contents.spend(section.data)?;
            sections.push(section);
        }
        Ok(Self { bytes, header, table, sections })
    }

    pub(crate) fn from_header(bytes: &'a [u8]) -> Option<Self> {
        Some(Self {
            bytes,
            header: Header::parse(bytes).ok()?,
            table: SectionTable::default(),
            sections: Vec::new(),
        })
    }

    /// What a linker takes the file for.
    pub fn kind(&self) -> FileKind {
        match self.header.e_type(LE) {
            elf::ET_REL => FileKind::Object,
            elf::ET_EXEC => FileKind::Executable,
            elf::ET_DYN if self.section(".interp").is_some() && !self.has_soname() => {
                FileKind::Executable
            }
            elf::ET_DYN => FileKind::Shared,
            _ => FileKind::Other,
        }
    }

    fn has_soname(&self) -> bool {
        self.dynamic().is_ok_and(|dynamic| dynamic.soname.is_some())
    }

    /// Whether it is a program that runs only at the addresses that it was linked for.
    pub fn has_fixed_addresses(&self) -> bool {
        self.header.e_type(LE) == elf::ET_EXEC
    }

    /// `e_machine`: 62 for x86-64, 183 for AArch64, 190 for CUDA.
    pub fn machine(&self) -> u16 {
        self.header.e_machine(LE).0
    }

    /// The input that it was parsed from.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Every section, by index.
    pub fn sections(&self) -> &[Section<'a>] {
        &self.sections
    }

    /// The first section of that name.
    pub fn section(&self, name: &str) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name)
    }
}
