//! Resolves the symbols of one run of nvlink.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Module, Pick};
use nvscan_model::{Binding, DeviceSymbol, Image, Space, SymbolKind};

/// A symbol in a device link.
#[derive(Debug, Clone, Copy)]
pub struct Place<'a> {
    /// Index of its module in the link.
    pub module: usize,
    pub image: &'a Image,
    index: usize,
    pub symbol: &'a DeviceSymbol,
}

/// Why nvlink cannot merge two symbols of one name, the plainest reason first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Clash {
    Definition,
    Space,
    Size,
}

#[derive(Default)]
pub struct DeviceSymbols<'a> {
    definitions: FxHashMap<&'a str, Place<'a>>,
    /// The earlier symbol, then the later.
    pub clashes: Vec<(Clash, [Place<'a>; 2])>,
    pub kernels: Vec<Place<'a>>,
    /// Every definition of a `__constant__` variable.
    pub constants: Vec<Place<'a>>,
    /// References from code that nvlink keeps, which no module defines.
    pub undefined: Vec<Place<'a>>,
    /// Some module's symbols could not be read, and may define those.
    pub has_opaque_module: bool,
}

impl<'a> Place<'a> {
    fn all_of(module: usize, image: &'a Image) -> impl Iterator<Item = Self> {
        let symbols = image.code().into_iter().flat_map(|code| code.symbols.iter().enumerate());
        symbols.map(move |(index, symbol)| Self { module, image, index, symbol })
    }

    fn sibling(self, index: usize) -> Option<Self> {
        Some(Self { index, symbol: self.image.code()?.symbols.get(index)?, ..self })
    }
}

impl<'a> DeviceSymbols<'a> {
    pub(crate) fn resolve(modules: &[Module<'a>], picks: &[Pick<'a>]) -> Self {
        let mut resolved = Self::default();
        let mut variables = FxHashMap::default();
        let mut roots = Vec::new();
        let mut runtime = Vec::new();
        for (module, pick) in picks.iter().enumerate() {
            let image = match *pick {
                Pick::Code(image) if modules[module].is_runtime => {
                    runtime.push(image);
                    continue;
                }
                Pick::Code(image) if image.code().is_some() => image,
                Pick::Nothing => continue,
                _ => {
                    resolved.has_opaque_module |= !modules[module].is_runtime;
                    continue;
                }
            };
            for place in Place::all_of(module, image) {
                resolved.add(place, &mut variables);
            }
            let first = Place::all_of(module, image).next();
            let taken = image.bodies().into_iter().flat_map(|bodies| &bodies.address_taken);
            roots.extend(taken.filter_map(|&index| first?.sibling(index)));
        }

        roots.extend(&resolved.kernels);
        let mut undefined = resolved.reachable(roots, |_| true);
        undefined.retain(|place| !place.symbol.defined && needs_definition(place.symbol));
        // libcudadevrt is opened only if something is left to look for.
        let in_runtime = |name: &str| {
            runtime
                .iter()
                .flat_map(|image| image.code())
                .flat_map(|code| &code.symbols)
                .any(|symbol| symbol.is_exported() && &*symbol.name == name)
        };
        undefined.retain(|place| !in_runtime(&place.symbol.name));
        Self { undefined, ..resolved }
    }

    fn add(&mut self, place: Place<'a>, variables: &mut FxHashMap<&'a str, Place<'a>>) {
        let symbol = place.symbol;
        if symbol.is_kernel() {
            self.kernels.push(place);
        }
        if symbol.defined && symbol.kind == SymbolKind::Variable(Space::Constant) {
            self.constants.push(place);
        }
        if symbol.binding == Binding::Local {
            return;
        }
        if let SymbolKind::Variable(space) = symbol.kind {
            let first = *variables.entry(&symbol.name).or_insert(place);
            let sizes = [first.symbol.size, symbol.size];
            if first.symbol.kind != symbol.kind {
                self.clashes.push((Clash::Space, [first, place]));
            } else if space != Space::Shared && sizes[0] != sizes[1] && !sizes.contains(&0) {
                self.clashes.push((Clash::Size, [first, place]));
            }
        }
        match self.definitions.entry(&symbol.name) {
            _ if !symbol.defined => {}
            Entry::Vacant(entry) => _ = entry.insert(place),
            Entry::Occupied(_) if symbol.binding == Binding::Weak => {}
            Entry::Occupied(mut entry) if entry.get().symbol.binding == Binding::Weak => {
                _ = entry.insert(place)
            }
            Entry::Occupied(entry) => self.clashes.push((Clash::Definition, [*entry.get(), place])),
        }
    }

    /// `roots` and all that they use through references for which `follows` holds, each
    /// resolved to its definition if it has one.
    pub fn reachable(
        &self,
        mut roots: Vec<Place<'a>>,
        follows: impl Fn(&Place) -> bool,
    ) -> Vec<Place<'a>> {
        let mut seen = FxHashSet::default();
        let mut reached = Vec::new();
        roots.reverse();
        while let Some(place) = roots.pop() {
            let global = self
                .definitions
                .get(&*place.symbol.name)
                .filter(|_| place.symbol.binding != Binding::Local);
            let place = global.copied().unwrap_or(place);
            if seen.insert((place.module, place.index)) {
                reached.push(place);
                let uses =
                    place.image.bodies().into_iter().flat_map(|bodies| &bodies.uses[place.index]);
                roots.extend(uses.filter_map(|&index| place.sibling(index)).filter(&follows));
            }
        }
        reached
    }
}

/// Whether an undefined symbol is an error. The driver supplies system calls, and a launch
/// sizes `extern __shared__` arrays.
pub fn needs_definition(symbol: &DeviceSymbol) -> bool {
    const SYSTEM_CALLS: [&str; 8] = [
        "vprintf",
        "vfprintf",
        "malloc",
        "free",
        "__assertfail",
        "__profile",
        "cudaGraphLaunch",
        "cudaGraphSetConditional",
    ];
    const PREFIXES: [&str; 6] = ["__cuda_", "__UFT", "__UDT", "cnp", ".nv.", "_optix_"];
    symbol.binding == Binding::Global
        && symbol.kind != SymbolKind::Variable(Space::Shared)
        && !SYSTEM_CALLS.contains(&&*symbol.name)
        && !PREFIXES.iter().any(|prefix| symbol.name.starts_with(prefix))
}
