//! The symbols that a host linker or the loader sees.

use std::borrow::Cow;

use object::read::elf::Sym;
use object::{LittleEndian as LE, elf};

use crate::{Binding, Elf, Error, Symbol};

/// The version index of a global symbol that has no version.
const UNVERSIONED: u16 = 1;

/// A non-local symbol of a host file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HostSymbol<'a> {
    /// Its name, without a version.
    pub name: Cow<'a, str>,
    /// Global or weak.
    pub binding: Binding,
    /// Whether this file defines it.
    pub defined: bool,
    /// Whether it must be resolved inside the file that the link produces.
    pub hidden: bool,
    /// Whether a linked file gives it a version.
    pub versioned: bool,
    /// Its entry in `.gnu.version`: the index of its version, and in the top bit whether that is
    /// not the default one.
    pub version: u16,
}

impl<'a> Elf<'a> {
    /// Whether GCC's linker plugin takes this object for link-time optimisation.
    pub fn is_gcc_lto(&self) -> bool {
        self.lto_tables().next().is_some()
    }

    fn lto_tables(&self) -> impl Iterator<Item = &'a [u8]> {
        let tables =
            self.sections().iter().filter(|section| section.name.starts_with(".gnu.lto_.symtab"));
        tables.map(|section| section.data)
    }

    /// What the file offers to a link and asks of it.
    ///
    /// A slim GCC LTO object keeps these in `.gnu.lto_.symtab` rather than in its ELF table.
    pub fn host_symbols(&self) -> Result<Vec<HostSymbol<'a>>, Error> {
        let globals = self.symbols_where(|raw| !raw.is_local())?;
        if globals.iter().any(|symbol| symbol.name == "__gnu_lto_slim") {
            return Ok(self.lto_tables().flat_map(lto_symbols).collect());
        }
        Ok(self.as_host_symbols(globals))
    }

    /// The undefined ones among the [`Self::host_symbols`] of a linked file, at a fraction of the cost.
    pub fn imports(&self) -> Result<Vec<HostSymbol<'a>>, Error> {
        let undefined = self.symbols_where(|raw| !raw.is_local() && raw.is_undefined(LE))?;
        Ok(self.as_host_symbols(undefined))
    }

    fn as_host_symbols(&self, symbols: Vec<Symbol<'a>>) -> Vec<HostSymbol<'a>> {
        let versions =
            self.section(".gnu.version").map_or(&[][..], |section| section.data.as_chunks::<2>().0);
        let version =
            |index: usize| versions.get(index).map_or(UNVERSIONED, |&it| u16::from_le_bytes(it));
        let symbols = symbols.into_iter().map(|symbol| HostSymbol {
            versioned: version(symbol.index) > UNVERSIONED,
            version: version(symbol.index),
            binding: symbol.binding,
            defined: symbol.is_defined(),
            hidden: matches!(symbol.raw.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL),
            name: symbol.name,
        });
        symbols.collect()
    }
}

/// Each record is a name, a COMDAT key, then kind, visibility, a `u64` size and a `u32` slot.
/// The kinds and visibilities are those of the linker plugin interface.
fn lto_symbols(mut table: &[u8]) -> impl Iterator<Item = HostSymbol<'_>> {
    const WEAK_DEFINITION: u8 = 1;
    const UNDEFINED: u8 = 2;
    const WEAK_UNDEFINED: u8 = 3;
    const INTERNAL: u8 = 2;
    std::iter::from_fn(move || {
        let mut fields = table.splitn(3, |&byte| byte == 0);
        let (name, _comdat) = (fields.next()?, fields.next()?);
        let (&[kind, visibility, ..], rest) = fields.next()?.split_first_chunk::<14>()?;
        table = rest;
        Some(HostSymbol {
            name: String::from_utf8_lossy(name),
            binding: match kind {
                WEAK_DEFINITION | WEAK_UNDEFINED => Binding::Weak,
                _ => Binding::Global,
            },
            defined: !matches!(kind, UNDEFINED | WEAK_UNDEFINED),
            hidden: visibility >= INTERNAL,
            versioned: false,
            version: UNVERSIONED,
        })
    })
}
