//! Decides which objects a host linker takes, and what they leave undefined.
//!
//! GNU ld and gold search an archive once, where it stands, for what is undefined by then.
//! lld and mold remember every archive, and take a member whenever its symbol is needed.

use std::ptr;

use itertools::Itertools;
use nvscan_command::HostLink as Options;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Object;
use crate::{Artifact, Format, LinkInput, Linker, Lto};

/// What each library offers: a symbol, and the first member that defines it.
pub struct Catalogue<'a>(FxHashMap<usize, FxHashMap<&'a str, &'a Artifact>>);

fn key(artifact: &Artifact) -> usize {
    ptr::from_ref(artifact).addr()
}

impl<'a> Catalogue<'a> {
    /// Reads each library once, however many links name it.
    pub fn of(inputs: impl Iterator<Item = &'a Artifact>) -> Self {
        let libraries: Vec<_> = inputs
            .filter(|input| input.format == Format::Archive || input.is_shared())
            .unique_by(|input| key(input))
            .collect();
        let index = |library: &&'a Artifact| {
            let count = library
                .members
                .par_iter()
                .flat_map(|member| &member.host)
                .map(|host| host.definitions().count())
                .sum();
            let mut offers = FxHashMap::with_capacity_and_hasher(count, Default::default());
            for member in library.with_members() {
                for name in member.host.iter().flat_map(|host| host.definitions()) {
                    offers.entry(name).or_insert(member);
                }
            }
            (key(library), offers)
        };
        Self(libraries.par_iter().map(index).collect())
    }

    pub fn provider(&self, library: &Artifact, name: &str) -> Option<&'a Artifact> {
        self.0.get(&key(library))?.get(name).copied()
    }

    pub fn offers(&self, library: &Artifact) -> impl Iterator<Item = &'a str> {
        self.0.get(&key(library)).into_iter().flat_map(|offers| offers.keys().copied())
    }
}

/// A strong reference that was undefined when it was met.
#[derive(Debug, Clone, Copy)]
pub struct Reference<'a> {
    pub name: &'a str,
    /// `None` for one that the command or the driver's start-up code makes.
    pub from: Option<Object<'a>>,
    pub hidden: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Definition<'a> {
    pub object: Object<'a>,
    pub weak: bool,
}

/// The state of one link.
pub struct Resolver<'a, 'c> {
    options: &'a Options,
    inputs: &'a [LinkInput],
    catalogue: &'c Catalogue<'a>,
    /// References to make at an input that cannot be read.
    presumed: &'c [(usize, Vec<&'a str>)],
    taken: FxHashSet<(usize, usize)>,
    referenced: FxHashMap<&'a str, usize>,
    shared: Vec<&'a Artifact>,
    /// The archives that lld and mold can still take from.
    passed: Vec<usize>,
    references: Vec<Reference<'a>>,
    /// Indices of `references` that may still be undefined.
    open: Vec<usize>,
    pub objects: Vec<Object<'a>>,
    pub definitions: FxHashMap<&'a str, Definition<'a>>,
    /// A name with two strong definitions.
    pub duplicates: Vec<(&'a str, [Object<'a>; 2])>,
}

impl<'a, 'c> Resolver<'a, 'c> {
    pub fn run(
        options: &'a Options,
        inputs: &'a [LinkInput],
        catalogue: &'c Catalogue<'a>,
        presumed: &'c [(usize, Vec<&'a str>)],
    ) -> Self {
        let mut resolver = Self {
            options,
            inputs,
            catalogue,
            presumed,
            taken: FxHashSet::default(),
            referenced: FxHashMap::default(),
            shared: Vec::new(),
            passed: Vec::new(),
            references: Vec::new(),
            open: Vec::new(),
            objects: Vec::new(),
            definitions: FxHashMap::default(),
            duplicates: Vec::new(),
        };
        let entry = (options.output_kind == crate::OutputKind::Executable).then_some("main");
        for name in options.requested.iter().map(String::as_str).chain(entry) {
            resolver.refer(Reference { name, from: None, hidden: false });
        }
        resolver.pass(0, true);

        // After link-time optimisation, GNU ld searches again from the first such object on.
        let first_lto = resolver
            .objects
            .iter()
            .find(|object| object.host.lto != Lto::No)
            .map(|object| object.input);
        if let Some(start) =
            first_lto.filter(|_| options.linker == Linker::Bfd && !options.without_lto)
        {
            resolver.pass(start, false);
        }
        resolver
    }

    /// The references that nothing defines, in the order in which they were met.
    pub fn undefined(&self) -> impl Iterator<Item = Reference<'a>> {
        self.open
            .iter()
            .map(|&index| self.references[index])
            .filter(|reference| !self.is_resolved(reference))
    }

    /// The names needed from outside the objects: by the command, or by a shared library.
    pub fn requested(&self) -> impl Iterator<Item = &'a str> {
        let outside = self
            .references
            .iter()
            .filter(|reference| reference.from.is_none_or(|from| from.artifact.is_shared()));
        outside.map(|reference| reference.name)
    }

    fn remembers_archives(&self) -> bool {
        matches!(self.options.linker, Linker::Lld | Linker::Mold)
    }

    fn pass(&mut self, start: usize, is_first: bool) {
        let inputs = self.inputs;
        for (group, members) in &(start..inputs.len()).chunk_by(|&index| inputs[index].input.group)
        {
            let members = members.collect_vec();
            let mut is_first = is_first;
            loop {
                let before = self.objects.len() + self.shared.len();
                members.iter().for_each(|&index| self.visit(index, is_first));
                if group.is_none() || !is_first && before == self.objects.len() + self.shared.len()
                {
                    break;
                }
                is_first = false;
            }
        }
    }

    fn visit(&mut self, index: usize, is_first: bool) {
        for &name in self
            .presumed
            .iter()
            .filter(|(at, _)| *at == index && is_first)
            .flat_map(|(_, names)| names)
        {
            self.refer(Reference { name, from: None, hidden: false });
        }
        let input = &self.inputs[index];
        match input.artifact() {
            Some(archive) if archive.format == Format::Archive && input.input.whole_archive => {
                archive.members.iter().for_each(|member| self.take(index, member));
            }
            Some(archive) if archive.format == Format::Archive => match self.remembers_archives() {
                true if is_first => self.passed.push(index),
                true => {}
                false => self.extract(&[index]),
            },
            Some(library) if library.is_shared() => self.add_shared(index, library),
            Some(object) => self.take(index, object),
            None => {}
        }
        if self.remembers_archives() {
            self.extract(&self.passed.clone());
        }
    }

    /// Takes members of `archives` until they define nothing that is undefined.
    fn extract(&mut self, archives: &[usize]) {
        if archives.is_empty() {
            return;
        }
        let mut next = 0;
        let mut still_open = Vec::new();
        while let Some(&index) = self.open.get(next) {
            next += 1;
            let reference = self.references[index];
            if self.is_resolved(&reference) {
                continue;
            }
            let offer = |&input: &usize| {
                Some((
                    input,
                    self.catalogue.provider(self.inputs[input].artifact()?, reference.name)?,
                ))
            };
            match archives.iter().find_map(offer) {
                Some((input, member)) => self.take(input, member),
                None => still_open.push(index),
            }
        }
        self.open = still_open;
    }

    fn add_shared(&mut self, index: usize, library: &'a Artifact) {
        if self.shared.iter().any(|known| ptr::eq(*known, library)) {
            return;
        }
        // Only GNU ld forgets a library that `--as-needed` finds unused where it stands.
        let is_optional =
            self.options.linker == Linker::Bfd && self.inputs[index].input.as_needed == Some(true);
        if is_optional
            && !self
                .undefined()
                .any(|reference| self.catalogue.provider(library, reference.name).is_some())
        {
            return;
        }
        self.shared.push(library);
        let Some(host) = &library.host else { return };
        for name in host.requirements() {
            self.refer(Reference {
                name,
                from: Some(Object { input: index, artifact: library, host }),
                hidden: false,
            });
        }
    }

    fn take(&mut self, input: usize, artifact: &'a Artifact) {
        let Some(host) =
            artifact.host.as_ref().filter(|_| self.taken.insert((input, key(artifact))))
        else {
            return;
        };
        let object = Object { input, artifact, host };
        self.objects.push(object);
        for symbol in host.symbols() {
            match (symbol.defined, symbol.weak) {
                (true, weak) => self.define(symbol.name, Definition { object, weak }),
                (false, false) => self.refer(Reference {
                    name: symbol.name,
                    from: Some(object),
                    hidden: symbol.hidden,
                }),
                (false, true) => {}
            }
        }
    }

    fn define(&mut self, name: &'a str, new: Definition<'a>) {
        let old = self.definitions.entry(name).or_insert(new);
        let is_new = old.object.input == new.object.input
            && ptr::eq(old.object.artifact, new.object.artifact);
        match (old.weak, new.weak) {
            (true, false) => *old = new,
            (false, false) if !is_new => self.duplicates.push((name, [old.object, new.object])),
            _ => {}
        }
    }

    fn refer(&mut self, reference: Reference<'a>) {
        if self.definitions.contains_key(reference.name) {
            return;
        }
        let index = *self.referenced.entry(reference.name).or_insert(self.references.len());
        match self.references.get_mut(index) {
            // An object's reference says more than a shared library's.
            Some(first)
                if first.from.is_some_and(|from| from.artifact.is_shared())
                    && reference.from.is_some() =>
            {
                *first = reference
            }
            Some(first) => first.hidden |= reference.hidden,
            None => {
                self.references.push(reference);
                self.open.push(index);
            }
        }
    }

    fn is_resolved(&self, reference: &Reference) -> bool {
        self.definitions.contains_key(reference.name)
            || !reference.hidden
                && self
                    .shared
                    .iter()
                    .any(|library| self.catalogue.provider(library, reference.name).is_some())
    }
}
