//! Facts from PTX.

use std::hash::BuildHasher;

use bstr::ByteSlice;
use nvscan_ptx::{Declaration, Kind, Linkage, Module, Space as StateSpace, Token};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::{Bodies, Code, DeviceSymbol};
use crate::{Binding, Resources, Space, SymbolKind};

/// Every definition, and the first declaration of each name that has none.
pub(super) fn listed<'m, 'a>(module: &'m Module<'a>) -> impl Iterator<Item = &'m Declaration<'a>> {
    let definitions = module.declarations.iter().filter(|declaration| declaration.is_definition());
    let mut known: FxHashSet<_> = definitions.map(|definition| definition.name).collect();
    module
        .declarations
        .iter()
        .filter(move |declaration| declaration.is_definition() || known.insert(declaration.name))
}

pub fn code(bytes: &[u8]) -> Result<Code, String> {
    with_code(bytes, |_| ()).map(|(code, ())| code)
}

/// Also gives what `more` makes of the module.
pub fn with_code<T>(bytes: &[u8], more: impl FnOnce(&Module) -> T) -> Result<(Code, T), String> {
    let text = bytes.to_str_lossy();
    let module = Module::parse(&text).map_err(|error| error.to_string())?;
    let texts = listed(&module).map(|declaration| (declaration.name, declaration.body));
    let code = Code {
        toolkit: None,
        has_lines: !module.files.is_empty(),
        calls_optix: memchr::memmem::find(bytes, b" _optix_").is_some(),
        text_digest: FxBuildHasher.hash_one(texts.collect::<Vec<_>>()),
        symbols: listed(&module).map(symbol).collect(),
    };
    Ok((code, more(&module)))
}

fn symbol(declaration: &Declaration) -> DeviceSymbol {
    let (kind, size) = match (declaration.kind, declaration.body.map_or(0, str::len) as u64) {
        (Kind::Entry, length) => (SymbolKind::Kernel, length),
        (Kind::Function, length) => (SymbolKind::Function, length),
        (Kind::Variable(StateSpace::Global), _) => {
            (SymbolKind::Variable(Space::Global), declaration.size)
        }
        (Kind::Variable(StateSpace::Shared), _) => {
            (SymbolKind::Variable(Space::Shared), declaration.size)
        }
        (Kind::Variable(StateSpace::Constant), _) => {
            (SymbolKind::Variable(Space::Constant), declaration.size)
        }
    };
    DeviceSymbol {
        name: declaration.name.into(),
        kind,
        binding: match declaration.linkage {
            Linkage::Internal => Binding::Local,
            Linkage::Visible | Linkage::Extern => Binding::Global,
            Linkage::Weak => Binding::Weak,
        },
        defined: declaration.is_definition(),
        size,
        resources: Resources {
            shared: declaration.body.map_or(0, shared_bytes),
            max_threads: declaration.max_threads().and_then(|most| most.try_into().ok()),
            parameter_bytes: declaration.parameter_bytes().try_into().unwrap_or(u32::MAX),
            ..Resources::default()
        },
        text_offset: Some(declaration.offset),
    }
}

/// The bytes of the arrays that a body declares as `.shared .align 4 .b8 name[1024];`.
fn shared_bytes(body: &str) -> u64 {
    let size = |start: usize| {
        let declaration = body[start..].split_terminator([';', '.']).nth(3)?;
        declaration.strip_prefix("b8 ")?.split_once('[')?.1.strip_suffix(']')?.parse().ok()
    };
    memchr::memmem::find_iter(body.as_bytes(), ".shared .align")
        .filter_map(size)
        .fold(0, u64::saturating_add)
}

pub fn bodies(bytes: &[u8], code: &Code) -> Option<Bodies> {
    let text = bytes.to_str_lossy();
    let module = Module::parse(&text).ok()?;
    let index_of: FxHashMap<&str, usize> =
        code.symbols.iter().enumerate().map(|(index, symbol)| (&*symbol.name, index)).collect();
    let mut bodies = Bodies::empty(code);
    for (index, declaration) in listed(&module).enumerate() {
        let uses = match declaration.kind {
            Kind::Variable(_) => &mut bodies.address_taken,
            _ => bodies.uses.get_mut(index)?,
        };
        let words = declaration.tokens().filter_map(|token| match token {
            Token::Word(word) => Some(word),
            _ => None,
        });
        uses.extend(words.filter_map(|word| index_of.get(word)));
        bodies.digests[index] = digest(declaration);
    }
    Some(bodies)
}

/// Equal for bodies that differ only in their own names, and in those that the compiler has made up.
pub(super) fn digest(declaration: &Declaration) -> u64 {
    xxh3_64(declaration.normalised().as_bytes())
}
