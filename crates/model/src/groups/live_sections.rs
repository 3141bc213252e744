//! `--gc-sections`: a reference from a section that the linker discards is no error.

use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Object;
use crate::{Binding, Lto};

/// The names that sections refer to, of those sections which `roots` and start-up code keep.
/// `definition` gives the object that a name resolved to.
pub fn live_references<'a>(
    objects: &[Object<'a>],
    roots: impl Iterator<Item = &'a str>,
    definition: impl Fn(&str) -> Option<Object<'a>>,
) -> FxHashSet<String> {
    let graphs: FxHashMap<_, _> = objects
        .iter()
        .map(|object| (ptr::from_ref(object.host), Graph::of(object).unwrap_or_default()))
        .collect();
    let mut names: FxHashSet<String> = roots.map(str::to_owned).collect();
    let mut pending_names: Vec<String> = names.iter().cloned().collect();
    let mut pending: Vec<_> = graphs
        .iter()
        .flat_map(|(&host, graph)| graph.retained.iter().map(move |&section| (host, section)))
        .collect();
    let mut live = FxHashSet::default();
    loop {
        for name in pending_names.drain(..) {
            let host = definition(&name).map(|object| ptr::from_ref(object.host));
            pending.extend(
                host.and_then(|host| Some((host, *graphs.get(&host)?.section_of.get(&name)?))),
            );
        }
        let Some((host, section)) = pending.pop() else { return names };
        for target in graphs[&host]
            .edges
            .get(&section)
            .filter(|_| live.insert((host, section)))
            .into_iter()
            .flatten()
        {
            match target {
                Target::Section(next) => pending.push((host, *next)),
                Target::Name(name) if names.insert(name.clone()) => {
                    pending_names.push(name.clone())
                }
                Target::Name(_) => {}
            }
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Target {
    Section(usize),
    Name(String),
}

#[derive(Default)]
struct Graph {
    retained: Vec<usize>,
    section_of: FxHashMap<String, usize>,
    edges: FxHashMap<usize, FxHashSet<Target>>,
}

impl Graph {
    fn of(object: &Object) -> Option<Self> {
        // IR has no sections yet, so it counts as one that is kept.
        if object.host.lto != Lto::No {
            let uses =
                object.host.requirements().map(|name| Target::Name(name.to_owned())).collect();
            return Some(Self {
                retained: vec![0],
                edges: [(0, uses)].into_iter().collect(),
                ..Self::default()
            });
        }
        let elf = object.host.elf().ok()?;
        let symbols = elf.symbols().ok()?;
        let mut graph = Self::default();
        graph.retained.extend(
            (0..)
                .zip(elf.sections())
                .filter(|(_, section)| section.is_retained())
                .map(|(index, _)| index),
        );
        let globals = symbols.iter().filter(|symbol| symbol.binding != Binding::Local);
        graph
            .section_of
            .extend(globals.filter_map(|symbol| Some((symbol.name.to_string(), symbol.section?))));
        let is_loaded =
            |section| elf.sections().get(section).is_some_and(nvscan_elf::Section::is_allocated);
        for relocation in elf.relocations().filter(|relocation| is_loaded(relocation.section)) {
            let symbol = symbols.get(relocation.symbol)?;
            let target = match symbol.binding {
                Binding::Local => symbol.section.map(Target::Section),
                _ => Some(Target::Name(symbol.name.to_string())),
            };
            graph.edges.entry(relocation.section).or_default().extend(target);
        }
        Some(graph)
    }
}
