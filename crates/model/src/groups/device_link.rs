//! A device link: the image that nvlink takes from each input, for each architecture.
//!
//! nvlink takes every relocatable member of every archive, in any order, and an archive only
//! once. It ignores shared libraries and whole-program objects.

use std::ptr;
use std::sync::Arc;

use itertools::Itertools;
use nvscan_command::DeviceLink as Options;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{DeviceSymbols, FATBIN_WRAPPER, Place, REGISTRATION};
use crate::{
    Arch, Artifact, Command, Container, Format, Image, ImageKind, LinkInput, Location, Placement,
    tables,
};

pub struct DeviceLink<'a> {
    pub command: &'a Arc<Command>,
    pub options: &'a Options,
    pub inputs: &'a [LinkInput],
    pub modules: Vec<Module<'a>>,
    /// Empty if the architectures are not known.
    pub architectures: Vec<ArchLink<'a>>,
    /// The command says `native` or `all`, so the architectures are those that the inputs share.
    pub architectures_are_guessed: bool,
}

/// One translation unit's relocatable device code.
#[derive(Debug, Clone, Copy)]
pub struct Module<'a> {
    /// Index of the input that is or holds it.
    pub input: usize,
    pub artifact: &'a Artifact,
    pub container: Option<&'a Container>,
    /// Its `__fatbinwrap` symbol.
    pub wrapper: Option<&'a str>,
    /// It is libcudadevrt's, which nvlink drops unless it is needed.
    pub is_runtime: bool,
}

/// One run of nvlink.
pub struct ArchLink<'a> {
    pub arch: Arch,
    /// For each module.
    pub picks: Vec<Pick<'a>>,
    pub symbols: DeviceSymbols<'a>,
}

/// What nvlink takes from a module.
#[derive(Debug, Clone, Copy)]
pub enum Pick<'a> {
    /// A cubin, or PTX that it compiles.
    Code(&'a Image),
    /// LTO-IR, whose symbols are not visible.
    Lto(&'a Image),
    Nothing,
}

impl<'a> DeviceLink<'a> {
    pub(super) fn of(command: &'a Arc<Command>) -> Option<Self> {
        let options = command.invocation.device_link.as_ref()?;
        let inputs = &command.inputs.device[..];
        let modules = modules(inputs);
        let named: Option<Vec<_>> =
            options.architectures.iter().map(|name| Some((name, Arch::parse(name)?))).collect();
        let architectures = match &named {
            Some(named) if named.is_empty() => {
                let major =
                    command.toolkit.as_ref().and_then(|toolkit| tables::major(toolkit.version?.0));
                major.map(|major| Arch::new(major.default_sm)).into_iter().collect()
            }
            Some(named) => named
                .iter()
                .filter(|(name, _)| !name.starts_with("compute_"))
                .map(|(_, arch)| *arch)
                .collect(),
            None => shared_architectures(&modules),
        };
        let link_for = |arch| {
            let picks = modules.iter().map(|module| module.pick(arch, options.lto)).collect_vec();
            ArchLink { arch, symbols: DeviceSymbols::resolve(&modules, &picks), picks }
        };
        let architectures = architectures
            .into_iter()
            .sorted()
            .dedup()
            .collect_vec()
            .into_par_iter()
            .map(link_for)
            .collect();
        Some(Self {
            command,
            options,
            inputs,
            modules,
            architectures,
            architectures_are_guessed: named.is_none(),
        })
    }

    /// The inputs that could hold device code, and could not be read.
    pub fn unknown_inputs(&self) -> impl Iterator<Item = &'a LinkInput> {
        let is_unknown = |input: &&LinkInput| {
            input
                .artifact()
                .is_none_or(|file| file.with_members().any(|member| !member.damage.is_empty()))
        };
        let is_plain = |input: &LinkInput| {
            tables::is_system_library(&input.label()) || input.label().contains(".so")
        };
        self.inputs.iter().filter(is_unknown).filter(move |input| !is_plain(input))
    }

    /// Whether every input that could hold the program's own device code was read.
    pub fn is_complete(&self) -> bool {
        self.unknown_inputs().all(|input| input.library().is_some())
    }

    /// Whether its output would define the registration function of module `id`.
    pub fn registers(&self, id: &str) -> bool {
        self.modules.iter().any(|module| module.id() == Some(id))
    }

    /// Where the command names a module's file.
    pub fn location_of(&self, module: usize) -> Location {
        self.command.location_of(self.inputs[self.modules[module].input].input.word)
    }

    /// Where a symbol's object is.
    pub fn location_of_symbol(&self, place: Place) -> Location {
        let Module { artifact, container, .. } = self.modules[place.module];
        artifact.location_of(container, place.image, place.symbol)
    }

    /// `main.o`, or `libsolver.a:step.o`, as nvlink writes them.
    pub fn label(&self, module: usize) -> String {
        let Module { input, artifact, .. } = self.modules[module];
        match &self.inputs[input] {
            input if input.artifact().is_some_and(|file| file.format == Format::Archive) => {
                format!("{}:{}", input.label(), artifact.origin.file_name())
            }
            input => input.label(),
        }
    }
}

impl<'a> Module<'a> {
    pub fn id(&self) -> Option<&'a str> {
        self.wrapper?.strip_prefix(FATBIN_WRAPPER)
    }

    pub fn images(&self) -> &'a [Image] {
        self.container.map_or(&self.artifact.images, |container| &container.images)
    }

    pub fn pick(&self, arch: Arch, lto: bool) -> Pick<'a> {
        let best = |kind| {
            self.images()
                .iter()
                .filter(|image| image.kind == kind && image.serves(arch.sm))
                .max_by_key(|image| image.arch)
        };
        let code = || best(ImageKind::Cubin).or_else(|| best(ImageKind::Ptx)).map(Pick::Code);
        let ir = || best(ImageKind::LtoIr).map(Pick::Lto);
        (if lto { ir().or_else(code) } else { code().or_else(ir) }).unwrap_or(Pick::Nothing)
    }
}

fn modules(inputs: &[LinkInput]) -> Vec<Module<'_>> {
    let mut archives = FxHashSet::default();
    let mut modules = Vec::new();
    let mut already_linked = FxHashSet::default();
    for (index, input) in inputs.iter().enumerate() {
        let Some(file) = input.artifact().filter(|file| file.linked().is_none()) else { continue };
        if file.format == Format::Archive && !archives.insert(ptr::from_ref(file)) {
            continue;
        }
        let is_runtime = input.library().is_some_and(|library| library.name == "cudadevrt");
        for artifact in file.with_members() {
            let module =
                Module { input: index, artifact, container: None, wrapper: None, is_runtime };
            let placed = |placement| {
                artifact.containers.iter().filter(move |container| container.placement == placement)
            };
            let ids = |prefix| {
                artifact
                    .host
                    .iter()
                    .flat_map(|host| host.definitions())
                    .filter(move |name| name.starts_with(prefix))
            };
            match artifact.format {
                Format::Image => modules.push(module),
                Format::Fatbin => {
                    modules.push(Module { container: artifact.containers.first(), ..module })
                }
                _ => {
                    let mut wrappers = ids(FATBIN_WRAPPER);
                    modules.extend(placed(Placement::Relocatable).map(|container| Module {
                        container: Some(container),
                        wrapper: wrappers.next(),
                        ..module
                    }));
                }
            }
            if placed(Placement::DeviceLinked).next().is_some() {
                already_linked.extend(ids(REGISTRATION).map(|name| &name[REGISTRATION.len()..]));
            }
        }
    }
    modules.retain(|module| module.id().is_none_or(|id| !already_linked.contains(id)));
    modules
}

fn shared_architectures(modules: &[Module]) -> Vec<Arch> {
    let own = modules.iter().filter(|module| !module.is_runtime);
    let built = own.clone().flat_map(Module::images).map(|image| image.arch).unique();
    built
        .filter(|&arch| own.clone().all(|module| !matches!(module.pick(arch, true), Pick::Nothing)))
        .collect()
}
