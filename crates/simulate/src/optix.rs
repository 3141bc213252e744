//! PTX modules that a program presumably loads together.
//!
//! Files do not say which modules share an OptiX pipeline. The modules of one folder, CMake
//! target or host binary that have one `.target` are taken to.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use nvscan_model::{
    Arch, Artifact, Code, DeviceSymbol, Format, Image, ImageKind, Location, Origin, Scan, Stored,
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
    /// Without copies, and with one of each set of variants.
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
    pub(crate) fn all(scan: &'a Scan) -> Vec<Self> {
        let fatbins: FxHashSet<_> = scan
            .files
            .iter()
            .filter(|file| file.format == Format::Fatbin)
            .map(|file| stem(&file.origin))
            .collect();
        let mut groups = BTreeMap::<(Origin, Arch, bool), Vec<PtxModule>>::new();
        for file in &scan.files {
            for artifact in file.with_members() {
                for image in artifact.images.iter().filter(|image| image.kind == ImageKind::Ptx) {
                    let Some(code) = image.code() else { continue };
                    let module = PtxModule { artifact, image, code };
                    let is_optix = code.calls_optix || module.programs().next().is_some();
                    // `nvcc --keep` leaves the PTX of each fatbin beside it.
                    if is_optix
                        || artifact.format == Format::Image
                            && !fatbins.contains(&stem(&file.origin))
                    {
                        groups.entry((scope(file), image.arch, is_optix)).or_default().push(module);
                    }
                }
            }
        }
        groups
            .into_iter()
            .map(|((.., is_optix), modules)| Self { is_optix, modules: distinct(modules) })
            .collect()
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

fn stem(origin: &Origin) -> Origin {
    origin.beside(origin.file_name().split('.').next().unwrap_or_default())
}

/// The binary, CMake target and configuration, or folder that `file` belongs to.
fn scope(file: &Artifact) -> Origin {
    const CONFIGURATIONS: [&str; 4] = ["Debug", "Release", "RelWithDebInfo", "MinSizeRel"];
    if file.linked().is_some() || matches!(file.format, Format::Archive | Format::Pe) {
        return file.origin.clone();
    }
    let is_scope = |directory: &&std::path::Path| {
        directory.extension().is_some_and(|extension| extension == "dir")
            || CONFIGURATIONS.iter().any(|name| directory.ends_with(name))
    };
    let target =
        file.origin.cmake_target().and_then(|_| file.origin.path.ancestors().find(is_scope));
    target.map_or_else(|| file.origin.beside(""), Origin::file)
}

/// Two builds of a module that starts rays replace each other, and never meet.
fn distinct(mut modules: Vec<PtxModule>) -> Vec<PtxModule> {
    modules.sort_by_key(|module| module.artifact.format != Format::Image);
    let mut variants = FxHashSet::default();
    let modules = modules.into_iter().unique_by(|module| module.code.text_digest);
    modules
        .filter(|module| {
            !module.starts_rays() || variants.insert(module.programs().sorted().collect_vec())
        })
        .collect()
}
