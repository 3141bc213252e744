//! Sections, symbols and relocations of a 64-bit little-endian ELF file, the only kind that
//! CUDA produces or runs in.

use std::borrow::Cow;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::SymbolIndex;
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};

use crate::Error;

/// The first four bytes of any ELF file.
pub const MAGIC: [u8; 4] = elf::ELFMAG;

/// Names may overlap in a string table, so a small file could otherwise list terabytes of them.
const MAX_NAME_BYTES_PER_FILE_BYTE: usize = 16;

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

/// A section.
#[derive(Debug, Clone)]
pub struct Section<'a> {
    /// Its name; empty if that is not UTF-8.
    pub name: &'a str,
    /// Its bytes; empty for a section that has none in the file.
    pub data: &'a [u8],
    pub(crate) header: &'a elf::SectionHeader64<LE>,
}

/// How far a name reaches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    /// This file only.
    Local,
    /// The whole link; a second definition is an error.
    Global,
    /// The whole link; definitions merge, and a reference may stay undefined.
    Weak,
}

/// An entry of a symbol table.
#[derive(Debug, Clone)]
pub struct Symbol<'a> {
    /// Its name.
    pub name: Cow<'a, str>,
    /// Its binding. `STB_GNU_UNIQUE` counts as weak.
    pub binding: Binding,
    /// Index of the section that defines it.
    pub section: Option<usize>,
    pub(crate) raw: &'a elf::Sym64<LE>,
}

/// A reference from a section to a symbol.
#[derive(Debug, Clone, Copy)]
pub struct Relocation {
    /// Index of the section that is patched. Meaningless in a linked host file.
    pub section: usize,
    /// Where: an offset in that section, or an address in a linked host file.
    pub offset: u64,
    /// Index of the symbol; 0 for none.
    pub symbol: usize,
    /// What is added to the symbol's value.
    pub addend: i64,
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
        let mut names = NameBudget::of(bytes);
        let is_cubin = header.e_machine(LE) == elf::EM_CUDA;
        let sections = table.iter().map(|header| {
            let name = names.spend(table.section_name(LE, header).unwrap_or_default())?;
            let name = str::from_utf8(name).unwrap_or_default();
            let data = match header.data(LE, bytes) {
                Ok(data) => data,
                // Cubins give their memory spaces private types, with a size but no bytes.
                Err(_) if is_cubin && header.sh_type(LE).0 >= elf::SHT_LOPROC => &[],
                Err(_) => {
                    let problem = format!("the file ends inside section `{name}`, which starts");
                    return Err(Error::at(header.sh_offset(LE), problem));
                }
            };
            Ok(Section { name, data, header })
        });
        let sections = sections.collect::<Result<_, _>>()?;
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

    /// The table that relocations refer to, by index: `.dynsym` in a linked host file, else
    /// `.symtab`.
    pub fn symbols(&self) -> Result<Vec<Symbol<'a>>, Error> {
        self.symbols_where(|_| true)
    }

    pub(crate) fn symbols_where(
        &self,
        keep: impl Fn(&elf::Sym64<LE>) -> bool,
    ) -> Result<Vec<Symbol<'a>>, Error> {
        let linked =
            self.header.e_type(LE) != elf::ET_REL && self.header.e_machine(LE) != elf::EM_CUDA;
        let kind = if linked { elf::SHT_DYNSYM } else { elf::SHT_SYMTAB };
        let table = self.table.symbols(LE, self.bytes, kind)?;
        let mut names = NameBudget::of(self.bytes);
        let read = |(index, raw): (SymbolIndex, &'a elf::Sym64<LE>)| {
            let name = names.spend(table.symbol_name(LE, raw)?)?;
            Ok(Symbol {
                name: String::from_utf8_lossy(name),
                binding: match raw.st_bind() {
                    elf::STB_LOCAL => Binding::Local,
                    elf::STB_GLOBAL => Binding::Global,
                    _ => Binding::Weak,
                },
                section: table.symbol_section(LE, raw, index)?.map(|section| section.0),
                raw,
            })
        };
        table.enumerate().filter(|(_, raw)| keep(raw)).map(read).collect()
    }

    /// Every `REL` and `RELA` entry.
    pub fn relocations(&self) -> impl Iterator<Item = Relocation> {
        self.sections.iter().flat_map(|table| {
            let section = table.header.sh_info(LE) as usize;
            let rel =
                table.header.rel(LE, self.bytes).ok().flatten().map_or(&[][..], |found| found.0);
            let rela =
                table.header.rela(LE, self.bytes).ok().flatten().map_or(&[][..], |found| found.0);
            (rel.iter().map(|&entry| elf::Rela64::from(entry)).chain(rela.iter().copied())).map(
                move |entry| Relocation {
                    section,
                    offset: entry.r_offset.get(LE),
                    symbol: entry.r_sym(LE, false) as usize,
                    addend: entry.r_addend.get(LE),
                },
            )
        })
    }
}

impl Section<'_> {
    /// Its size in memory.
    pub fn size(&self) -> u64 {
        self.header.sh_size(LE)
    }

    /// Its address in a linked file.
    pub fn address(&self) -> u64 {
        self.header.sh_addr(LE)
    }

    /// Whether it is loaded at run time.
    pub fn is_allocated(&self) -> bool {
        self.header.sh_flags(LE).contains(elf::SHF_ALLOC)
    }

    /// Whether its bytes are compressed, as debug sections can be.
    pub fn is_compressed(&self) -> bool {
        self.header.sh_flags(LE).contains(elf::SHF_COMPRESSED)
    }

    /// Whether the x86-64 ABI lets it lie beyond the first 2 GiB.
    pub fn is_large(&self) -> bool {
        const SHF_X86_64_LARGE: u64 = 0x1000_0000;
        self.header.sh_flags(LE).0 & SHF_X86_64_LARGE != 0
    }

    /// Whether it holds a program's own data, rather than code or the toolchain's tables.
    pub fn is_data(&self) -> bool {
        const TABLES: [&str; 7] =
            [".debug", ".zdebug", ".eh_frame", ".gcc_except_table", ".gnu.", ".got", ".llvm"];
        self.header.sh_type(LE) == elf::SHT_PROGBITS
            && !self.header.sh_flags(LE).contains(elf::SHF_EXECINSTR)
            && !TABLES.iter().any(|prefix| self.name.starts_with(prefix))
    }

    /// Whether `--gc-sections` keeps it even if nothing refers to it.
    pub fn is_retained(&self) -> bool {
        const STARTUP: [&str; 6] = [".init", ".fini", ".preinit_array", ".ctors", ".dtors", ".jcr"];
        self.header.sh_flags(LE).contains(elf::SHF_GNU_RETAIN)
            || STARTUP.iter().any(|prefix| self.name.starts_with(prefix))
    }
}

impl Symbol<'_> {
    /// Whether this file defines it.
    pub fn is_defined(&self) -> bool {
        !self.raw.is_undefined(LE)
    }

    /// Its offset in its section, or its address in a linked file.
    pub fn value(&self) -> u64 {
        self.raw.st_value(LE)
    }
}

struct NameBudget(usize);

impl NameBudget {
    fn of(file: &[u8]) -> Self {
        Self(file.len().saturating_mul(MAX_NAME_BYTES_PER_FILE_BYTE))
    }

    fn spend<'a>(&mut self, name: &'a [u8]) -> Result<&'a [u8], Error> {
        self.0 = self.0.checked_sub(name.len()).ok_or_else(|| Error {
            offset: None,
            problem: format!(
                "its names add up to over {MAX_NAME_BYTES_PER_FILE_BYTE} times its size"
            ),
        })?;
        Ok(name)
    }
}
