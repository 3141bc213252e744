//! The modules that nvlink finds in its inputs, and the image that it takes from each.
//!
//! nvlink takes every relocatable member of every archive, in any order, and an archive only
//! once. It ignores shared libraries and whole-program objects.

use std::{fmt, ptr};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use nvscan_model::{
    Arch, Artifact, Container, FATBIN_WRAPPER, Format, Image, ImageKind, LinkInput, Placement,
    Version, tables,
};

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

/// What one run of nvlink links for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Real(Arch),
    /// nvlink only checks that each input has PTX which compiles. The driver links it.
    Virtual(Arch),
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

impl<'a> Module<'a> {
    /// Every module of `inputs`, in order.
    pub fn all_in(inputs: &'a [LinkInput]) -> Vec<Self> {
        let mut archives = FxHashSet::default();
        let mut modules = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let Some(file) = input.artifact().filter(|file| file.linked().is_none()) else {
                continue;
            };
            if file.format == Format::Archive && !archives.insert(ptr::from_ref(file)) {
                continue;
            }
            let is_runtime = input.library().is_some_and(|library| library.name == "cudadevrt");
            for artifact in file.with_members() {
                let mut wrappers = artifact.definitions_starting(FATBIN_WRAPPER);
                modules.extend(relocatable_code(artifact).into_iter().map(|container| Self {
                    input: index,
                    artifact,
                    container,
                    wrapper: wrappers.next(),
                    is_runtime,
                }));
            }
        }
        modules
    }

    /// The architectures of `modules` for which each of them has code.
    pub fn common_architectures(modules: &[Self]) -> Vec<Arch> {
        let own = modules.iter().filter(|module| !module.is_runtime);
        let is_common = |arch: &Arch| {
            own.clone().all(|module| module.images().iter().any(|image| image.serves(arch.sm)))
        };
        let built = own.clone().flat_map(Self::images).map(|image| image.arch);
        built.sorted().dedup().filter(is_common).collect()
    }

    pub fn id(&self) -> Option<&'a str> {
        self.wrapper?.strip_prefix(FATBIN_WRAPPER)
    }

    pub fn images(&self) -> &'a [Image] {
        self.container.map_or(&self.artifact.images, |container| &container.images)
    }

    pub(crate) fn pick(&self, target: Target, lto: bool, nvlink: Option<Version>) -> Pick<'a> {
        // An unknown nvlink is at least as new as its input.
        let may_cross = |cubin: &Image| {
            let release = nvlink.or_else(|| cubin.code()?.toolkit);
            release >= Some(tables::first_release_with_tegra_as_desktop())
        };
        let best = |kind| Image::best_of(self.images(), kind, target.arch().sm, may_cross);
        let [cubin, ptx] =
            [ImageKind::Cubin, ImageKind::Ptx].map(|kind| best(kind).map(Pick::Code));
        let ir = best(ImageKind::LtoIr).map(Pick::Lto);
        let pick = match (target, lto) {
            (Target::Real(_), true) => ir.or(cubin).or(ptx),
            (Target::Real(_), false) => cubin.or(ptx).or(ir),
            (Target::Virtual(_), true) => ir.or(ptx),
            (Target::Virtual(_), false) => ptx,
        };
        pick.unwrap_or(Pick::Nothing)
    }
}

/// The containers that nvlink reads from `artifact`. `None` stands for a bare image.
fn relocatable_code(artifact: &Artifact) -> Vec<Option<&Container>> {
    let containers = artifact.containers.iter();
    match artifact.format {
        Format::Image => vec![None],
        Format::Fatbin => containers.take(1).map(Some).collect(),
        _ => artifact.placed(Placement::Relocatable).map(Some).collect(),
    }
}

impl Target {
    pub fn arch(self) -> Arch {
        match self {
            Self::Real(arch) | Self::Virtual(arch) => arch,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(arch) => arch.fmt(formatter),
            Self::Virtual(arch) => write!(formatter, "compute_{}", arch.number()),
        }
    }
}
