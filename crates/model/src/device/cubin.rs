//! Facts from a cubin.

use std::hash::BuildHasher;

use nvscan_elf::{Cubin, CubinSymbol, Lines};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Bodies, Code, DeviceSymbol};
use crate::{Space, SymbolKind};

/// The bank of `__constant__` variables. The others hold parameters and the compiler's literals.
pub(super) const USER_CONSTANTS: &str = ".nv.constant3";

pub(super) fn is_listed(cubin: &Cubin, symbol: &CubinSymbol) -> bool {
    match (symbol.kind, symbol.section) {
        (SymbolKind::Variable(Space::Constant), Some(section)) => {
            cubin.elf.sections()[section].name == USER_CONSTANTS
        }
        (kind, _) => kind != SymbolKind::Other,
    }
}

/// Its length is known, so that what is collected from it and kept has no spare room.
pub(super) fn listed<'s, 'a>(
    cubin: &Cubin,
    symbols: &'s [CubinSymbol<'a>],
) -> impl ExactSizeIterator<Item = &'s CubinSymbol<'a>> + use<'s, 'a> {
    Vec::from_iter(symbols.iter().filter(|symbol| is_listed(cubin, symbol))).into_iter()
}

pub fn code(bytes: &[u8]) -> Result<Code, String> {
    with_code(bytes, |_, _| ()).map(|(code, ())| code)
}

/// Also gives what `more` makes of the cubin and all its symbols.
pub fn with_code<T>(
    bytes: &[u8],
    more: impl FnOnce(&Cubin, &[CubinSymbol]) -> T,
) -> Result<(Code, T), String> {
    let cubin = Cubin::parse(bytes).map_err(|error| error.to_string())?;
    let symbols = cubin.symbols().map_err(|error| error.to_string())?;
    let more = more(&cubin, &symbols);
    let symbols = listed(&cubin, &symbols).map(|symbol| DeviceSymbol {
        name: (*symbol.name).into(),
        kind: symbol.kind,
        binding: symbol.binding,
        defined: symbol.section.is_some(),
        size: symbol.size,
        resources: symbol.resources,
        text_offset: None,
    });
    let code = Code {
        symbols: symbols.collect(),
        toolkit: cubin.toolkit().map(Into::into),
        has_lines: cubin.elf.section(Lines::SOURCE).is_some(),
        ..Code::default()
    };
    Ok((code, more))
}

/// Each function has a code section of its own, so that section's relocations are its uses.
pub fn bodies(bytes: &[u8], code: &Code) -> Option<Bodies> {
    let cubin = Cubin::parse(bytes).ok()?;
    let sections = cubin.elf.sections();
    let mut bodies = Bodies::empty(code);
    let mut listed_as = FxHashMap::default();
    let mut function_in = FxHashMap::default();
    let table = cubin.symbols().ok()?;
    let listed = table.iter().enumerate().filter(|(_, symbol)| is_listed(&cubin, symbol));
    for (listed, (index, symbol)) in listed.enumerate() {
        listed_as.insert(index, listed);
        let is_own_code =
            |&section: &usize| sections[section].name.strip_prefix(".text.") == Some(&symbol.name);
        if let Some(section) = symbol.section.filter(is_own_code)
            && function_in.insert(section, listed).is_none()
        {
            bodies.digests[listed] = FxBuildHasher.hash_one(sections[section].data);
        }
    }
    for relocation in cubin.elf.relocations() {
        let Some(&target) = listed_as.get(&relocation.symbol) else { continue };
        let name = sections.get(relocation.section)?.name;
        match function_in.get(&relocation.section) {
            Some(&function) => bodies.uses[function].push(target),
            None if name.starts_with(".nv.global") || name == USER_CONSTANTS => {
                bodies.address_taken.push(target)
            }
            None => {}
        }
    }
    Some(bodies)
}
