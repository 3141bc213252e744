//! A device link: one run of nvlink for each architecture.

use std::sync::Arc;

use itertools::Itertools;
use nvscan_command::DeviceLink as Options;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::{DeviceSymbols, Module, Pick, Place, Target};
use nvscan_model::{Arch, Artifact, Command, LinkInput, Location, Tool, tables};

pub struct DeviceLink<'a> {
    pub command: &'a Arc<Command>,
    pub options: &'a Options,
    pub inputs: &'a [LinkInput],
    pub modules: Vec<Module<'a>>,
    /// The modules that nvlink skips, because another input is a device link of them.
    pub already_linked: Vec<Module<'a>>,
    /// Empty if the architectures are not known.
    pub architectures: Vec<ArchLink<'a>>,
    /// The command says `native` or `all`, so the architectures are those that the inputs share.
    pub architectures_are_guessed: bool,
}

/// One run of nvlink.
pub struct ArchLink<'a> {
    pub target: Target,
    /// For each module.
    pub picks: Vec<Pick<'a>>,
    /// Empty for a virtual target.
    pub symbols: DeviceSymbols<'a>,
}

impl<'a> DeviceLink<'a> {
    pub(crate) fn of(command: &'a Arc<Command>) -> Option<Self> {
        let options = command.invocation.device_link.as_ref()?;
        let inputs = &command.inputs.device[..];
        // nvlink looks for earlier device links only when it writes registration code.
        let registers = command.invocation.tool == Tool::Nvcc
            || command.words.iter().any(|word| word.contains("-register-link-binaries"));
        let linked_ids = if registers { linked_ids(inputs) } else { FxHashSet::default() };
        let (already_linked, modules): (Vec<_>, Vec<_>) = Module::all_in(inputs)
            .into_iter()
            .partition(|module| module.id().is_some_and(|id| linked_ids.contains(id)));

        let named = named_targets(command, options);
        let architectures_are_guessed = named.is_none();
        let guess =
            || Module::common_architectures(&modules).into_iter().map(Target::Real).collect();
        let nvlink = command.toolkit.as_ref().and_then(|toolkit| toolkit.version);
        let run = |target| {
            let picks =
                modules.iter().map(|module| module.pick(target, options.lto, nvlink)).collect_vec();
            let symbols = match target {
                Target::Real(_) => DeviceSymbols::resolve(&modules, &picks),
                Target::Virtual(_) => DeviceSymbols::default(),
            };
            ArchLink { target, picks, symbols }
        };
        let architectures = named.unwrap_or_else(guess).into_par_iter().map(run).collect();
        Some(Self {
            command,
            options,
            inputs,
            modules,
            already_linked,
            architectures,
            architectures_are_guessed,
        })
    }

    /// The inputs that could hold device code, and could not be read.
    pub fn unknown_inputs(&self) -> impl Iterator<Item = &'a LinkInput> {
        let is_damaged =
            |file: &Artifact| file.with_members().any(|member| !member.damage.is_empty());
        let is_ignored = |name: &str| tables::is_system_library(name) || name.contains(".so");
        (self.inputs.iter()).filter(move |input| {
            input.artifact().is_none_or(is_damaged) && !is_ignored(&input.label())
        })
    }

    /// Whether every input that could hold the program's own device code was read.
    pub fn is_complete(&self) -> bool {
        self.unknown_inputs().all(|input| input.library().is_some())
    }

    /// Whether some run leaves a symbol undefined that no opaque module could define.
    pub fn has_undefined_symbols(&self) -> bool {
        let mut runs = self.architectures.iter().map(|run| &run.symbols);
        runs.any(|symbols| !symbols.undefined.is_empty() && !symbols.has_opaque_module)
    }

    /// Whether its output would define the registration function of module `id`.
    pub fn registers(&self, id: &str) -> bool {
        self.modules.iter().any(|module| module.id() == Some(id))
    }

    /// Every module, by index, with what each run takes from it.
    pub fn picks(&self) -> impl Iterator<Item = (usize, Pick<'a>)> {
        self.architectures.iter().flat_map(|run| run.picks.iter().copied().enumerate())
    }

    /// The input that is or holds a module.
    pub fn input_of(&self, module: usize) -> &'a LinkInput {
        &self.inputs[self.modules[module].input]
    }

    pub fn is_in_archive(&self, module: usize) -> bool {
        self.input_of(module).is_archive()
    }

    /// Where the command names a module's file.
    pub fn location_of(&self, module: usize) -> Location {
        self.command.location_of(self.input_of(module).input.word)
    }

    /// Where a symbol's object is.
    pub fn location_of_symbol(&self, place: Place) -> Location {
        let Module { artifact, container, .. } = self.modules[place.module];
        artifact.location_of(container, place.image, place.symbol)
    }

    /// `main.o`, or `libsolver.a:step.o`, as nvlink writes them.
    pub fn label(&self, module: usize) -> String {
        let file = self.input_of(module).label();
        match self.is_in_archive(module) {
            true => format!("{file}:{}", self.modules[module].artifact.origin.file_name()),
            false => file,
        }
    }
}

/// The ids of the modules of which some input is a device link.
fn linked_ids(inputs: &[LinkInput]) -> FxHashSet<&str> {
    let files =
        inputs.iter().filter_map(LinkInput::artifact).filter(|file| file.linked().is_none());
    let objects = files.flat_map(Artifact::with_members).filter(|object| object.is_device_link());
    // nvlink does not see one that host LTO has left as IR.
    objects
        .filter(|object| !object.containers.is_empty())
        .flat_map(Artifact::registered_modules)
        .collect()
}

/// The targets that the command names or implies; `None` for a word such as `native`. nvcc links
/// for the first virtual architecture only if it is given no real one.
fn named_targets(command: &Command, options: &Options) -> Option<Vec<Target>> {
    if options.architectures.is_empty() {
        let major = command.toolkit.as_ref().and_then(|toolkit| tables::major(toolkit.version?.0));
        return Some(Vec::from_iter(major.map(|major| Target::Real(Arch::new(major.default_sm)))));
    }
    let target = |name: &String| {
        let kind = if name.starts_with("compute_") { Target::Virtual } else { Target::Real };
        Arch::parse(name).map(kind)
    };
    let named: Vec<_> = options.architectures.iter().map(target).collect::<Option<_>>()?;
    let real = named.iter().copied().filter(|target| matches!(target, Target::Real(_)));
    let real = real.sorted().dedup().collect_vec();
    Some(if real.is_empty() { named[..1].to_vec() } else { real })
}
