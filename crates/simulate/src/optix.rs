//! PTX modules that a program presumably loads together.
//!
//! Files do not say which modules share an OptiX pipeline, but each pipeline needs a program that
//! starts rays. So a folder or binary that has one is taken for a pipeline, which the folders and
//! binaries that have none may join. Only modules of one package and one `.target` meet.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use nvscan_model::{
    Artifact, Code, DeviceSymbol, Format, Image, ImageKind, Location, Origin, Scan, Stored,
};

const RAY_GENERATION: &str = "__raygen__";

/// Whether OptiX takes a function of this name for a program.
pub fn is_optix_program(name: &str) -> bool {
    const KINDS: [&str; 8] = [
        RAY_GENERATION,
        "__intersection__",
        "__anyhit__",
        "__closesthit__",
        "__miss__",
        "__exception__",
        "__direct_callable__",
        "__continuation_callable__",
    ];
    KINDS.iter().any(|prefix| name.starts_with(prefix))
}

pub struct Pipeline<'a> {
    /// Whether the modules define OptiX programs or call OptiX.
    pub is_optix: bool,
    /// It has every module of a package, although they look like several pipelines.
    pub is_far_fetched: bool,
    /// Without copies.
    pub modules: Vec<PtxModule<'a>>,
}

/// PTX outside any fatbin.
#[derive(Debug, Clone, Copy)]
pub struct PtxModule<'a> {
    pub artifact: &'a Artifact,
    pub image: &'a Image,
    pub code: &'a Code,
}

impl<'a> Pipeline<'a> {
    /// The far-fetched ones come last.
    pub(crate) fn all(scan: &'a Scan) -> Vec<Self> {
        let in_fatbins = LazyCell::new(|| kernels_of_loose_fatbins(scan));
        let mut optix = BTreeMap::<_, BTreeMap<Origin, Vec<_>>>::new();
        let mut plain = BTreeMap::<_, Vec<_>>::new();
        for file in scan.own_files() {
            for module in file.with_members().flat_map(PtxModule::all_of) {
                let (scope, arch) = (scope(file), module.image.arch);
                if module.code.calls_optix || module.programs().next().is_some() {
                    let scopes = optix.entry((scan.unit_of(&file.origin), arch)).or_default();
                    scopes.entry(scope).or_default().push(module);
                } else if module.artifact.format == Format::Image
                    // `nvcc --keep` leaves the PTX of each fatbin beside it.
                    && !in_fatbins.contains(&(scope.clone(), kernel_names(module.code)))
                {
                    plain.entry((scope, arch)).or_default().push(module);
                }
            }
        }
        let plain = plain.into_values().map(|modules| Self {
            is_optix: false,
            is_far_fetched: false,
            modules: without_copies(modules),
        });
        let optix =
            optix.into_values().flat_map(|scopes| Self::among(scopes.into_values().collect()));
        plain.chain(optix).sorted_by_key(|pipeline| pipeline.is_far_fetched).collect()
    }

    /// The pipelines that the modules of `scopes` may form.
    fn among(scopes: Vec<Vec<PtxModule<'a>>>) -> Vec<Self> {
        let everything = without_copies(scopes.concat());
        let (mut starts, parts): (Vec<_>, Vec<_>) =
            scopes.into_iter().partition(|modules| modules.iter().any(PtxModule::starts_rays));
        if starts.is_empty() {
            starts.push(Vec::new());
        }
        let likely = |start: Vec<PtxModule<'a>>| Self {
            is_optix: true,
            is_far_fetched: false,
            modules: without_copies(one_of_each_build([start].iter().chain(&parts))),
        };
        let mut pipelines = starts.into_iter().map(likely).collect_vec();
        if pipelines.iter().all(|pipeline| pipeline.modules.len() < everything.len()) {
            pipelines.push(Self { is_optix: true, is_far_fetched: true, modules: everything });
        }
        pipelines
    }

    /// Whether one of its modules offers `name` to the others.
    pub fn defines(&self, name: &str) -> bool {
        let mut symbols = self.modules.iter().flat_map(|module| &module.code.symbols);
        symbols.any(|symbol| symbol.is_exported() && &*symbol.name == name)
    }

    /// Each name that several modules export, with those definitions. OptiX lets modules
    /// repeat the name of a program.
    pub fn repeated(&self) -> impl Iterator<Item = Vec<(PtxModule<'a>, &'a DeviceSymbol)>> {
        let mut definitions = BTreeMap::<&str, Vec<_>>::new();
        for &module in &self.modules {
            let exported = module
                .code
                .symbols
                .iter()
                .filter(|symbol| symbol.is_exported() && !is_optix_program(&symbol.name));
            for symbol in exported.unique_by(|symbol| &symbol.name) {
                definitions.entry(&symbol.name).or_default().push((module, symbol));
            }
        }
        definitions.into_values().filter(|places| places.len() > 1)
    }
}

impl<'a> PtxModule<'a> {
    fn all_of(artifact: &'a Artifact) -> impl Iterator<Item = Self> {
        let images = artifact.images.iter().filter(|image| image.kind == ImageKind::Ptx);
        images.filter_map(move |image| Some(Self { artifact, image, code: image.code()? }))
    }

    pub fn programs(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let functions = self.code.symbols.iter().filter(|symbol| symbol.defined);
        functions.map(|symbol| &*symbol.name).filter(|name| is_optix_program(name))
    }

    /// Its file's name, and its place there if it is embedded.
    pub fn label(&self) -> String {
        let file = self.artifact.origin.file_name();
        if self.artifact.images.len() > 1 {
            format!("{file} (PTX {})", self.image.number)
        } else {
            file.to_owned()
        }
    }

    pub fn starts_rays(&self) -> bool {
        self.programs().any(|name| name.starts_with(RAY_GENERATION))
    }

    pub fn location_of(&self, symbol: &DeviceSymbol) -> Location {
        self.artifact.location_of(None, self.image, symbol)
    }

    /// The module as an OptiX experiment takes it.
    pub fn for_optix(&self) -> Option<(Stored, Vec<String>)> {
        Some((self.image.stored.clone()?, self.programs().map(str::to_owned).collect()))
    }
}

fn kernel_names(code: &Code) -> Vec<&str> {
    code.kernels().map(|kernel| &*kernel.name).sorted().collect()
}

/// The kernels of each fatbin file, with its folder.
fn kernels_of_loose_fatbins(scan: &Scan) -> FxHashSet<(Origin, Vec<&str>)> {
    let mut found = FxHashSet::default();
    for file in scan.own_files().filter(|file| file.format == Format::Fatbin) {
        let codes = file
            .containers
            .iter()
            .filter_map(|container| Image::smallest(&container.images)?.code());
        found.extend(codes.map(|code| (scope(file), kernel_names(code))));
    }
    found
}

/// The binary that `file` is, or else its folder.
fn scope(file: &Artifact) -> Origin {
    let is_binary = file.linked().is_some() || matches!(file.format, Format::Archive | Format::Pe);
    if is_binary { file.origin.clone() } else { file.origin.beside("") }
}

/// A PTX file is kept, rather than the arrays and objects that are made from it.
fn without_copies(mut modules: Vec<PtxModule>) -> Vec<PtxModule> {
    modules.sort_by_key(|module| module.artifact.format != Format::Image);
    modules.into_iter().unique_by(|module| module.code.text_digest).collect()
}

/// Two modules with the same programs are builds of one source, and replace each other, if they
/// start rays or lie in different scopes.
fn one_of_each_build<'s, 'a: 's>(
    scopes: impl Iterator<Item = &'s Vec<PtxModule<'a>>>,
) -> Vec<PtxModule<'a>> {
    let mut first_scope_of = FxHashMap::default();
    let mut kept = Vec::new();
    for (scope, modules) in scopes.enumerate() {
        for module in without_copies(modules.clone()) {
            let programs = module.programs().sorted().collect_vec();
            let is_replaced = match first_scope_of.get(&programs) {
                Some(&first) => !programs.is_empty() && (module.starts_rays() || first != scope),
                None => false,
            };
            first_scope_of.entry(programs).or_insert(scope);
            kept.extend((!is_replaced).then_some(module));
        }
    }
    kept
}
