//! What `diff` knows of one side. It is the same whether it comes from a build or from a stored file.

mod label;
mod read;
mod take;
mod write;

use std::fmt;
use std::sync::Arc;

use nvscan_model::{
    Arch, DeviceSymbol, Image, ImageKind, Level, Origin, Resources, Section, Spills, Stack,
    Targets, Version,
};
use nvscan_simulate::{Capacity, Part};

pub use self::label::Label;
pub use self::read::{ReadError, is_snapshot};
use crate::Support;

/// Every later release must read this version. `docs/regressions.md` describes it.
const VERSION: u32 = 1;
const MAGIC: &str = "nvscan snapshot";

#[derive(Debug, Default)]
pub struct Snapshot<'a> {
    pub judged_for: JudgedFor,
    /// The architectures that every list of cells and floors follows.
    pub gpus: Vec<u32>,
    /// How all the files together run. Empty if there is no kernel.
    pub cells: Vec<Cell>,
    /// The bytes on disk.
    pub packed: u64,
    pub findings: Vec<Recorded>,
    /// Sorted by package and path.
    pub files: Vec<File<'a>>,
}

/// The targets on which its findings depend.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct JudgedFor {
    pub gpus: Vec<Arch>,
    pub driver: Option<u32>,
    pub cuda: Option<Version>,
    pub deep: bool,
}

/// How something runs on a GPU, and the oldest driver for that.
pub type Cell = (Support, Option<u32>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recorded {
    pub rule: String,
    pub path: String,
    pub fingerprint: String,
    pub level: Level,
}

/// A file of any kind, once every archive is unpacked.
#[derive(Debug, Default)]
pub struct File<'a> {
    /// Empty for a loose file.
    pub package: Arc<str>,
    pub path: Arc<str>,
    pub bytes: u64,
    /// What it takes on disk, if that can be told from the rest of its archive.
    pub packed: Option<u64>,
    pub sections: Vec<Section>,
    pub images: Vec<ImageSum>,
    /// How it runs, for each way in which it has kernels.
    pub runs: Vec<(Use, Vec<Cell>)>,
    /// For each set of fatbins that were built alike, the driver that they need on each GPU where they run.
    pub batches: Vec<(Use, Vec<Option<u32>>)>,
    pub templates: Vec<Template<'a>>,
    /// `None` if it was stored.
    pub origin: Option<Origin>,
}

/// How a file has its kernels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Own,
    /// As data.
    Embedded,
}

/// What an image is built for: `sm_90` or `compute_90`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    pub kind: ImageKind,
    pub arch: Arch,
}

/// The images of a file for one target.
#[derive(Debug)]
pub struct ImageSum {
    pub target: Target,
    pub stored: u64,
    pub expanded: u64,
    /// The compression of most of those bytes.
    pub codec: String,
}

/// The instantiations of a template, or a kernel that is none; or, named in parentheses, another part of the images.
#[derive(Debug, Default)]
pub struct Template<'a> {
    pub name: Arc<str>,
    /// Its share of the stored images.
    pub stored: Vec<(Target, u64)>,
    pub kernels: Vec<Kernel<'a>>,
}

#[derive(Debug)]
pub struct Kernel<'a> {
    pub label: Label,
    /// Its whole name, unless it was stored.
    pub name: Option<Arc<str>>,
    /// The batch of each copy.
    pub batches: Vec<usize>,
    /// Sorted by target. Files that were compiled apart may have several for one.
    pub builds: Vec<Build<'a>>,
}

/// One kernel's code for one target.
#[derive(Debug, Clone, Copy)]
pub struct Build<'a> {
    pub target: Target,
    /// Equal for the same instructions.
    pub digest: u32,
    pub bytes: u64,
    pub copies: u32,
    pub costs: Costs,
    /// `None` if it was stored.
    pub site: Option<Site<'a>>,
}

/// What a build needs and does. See [`nvscan_model::KernelFacts`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Costs {
    /// Without the bytes of parameters, and the cap on registers.
    pub resources: Resources,
    pub spills: Option<Spills>,
    /// The next is known if this is.
    pub local_instructions: Option<u32>,
    pub fp64_instructions: Option<u32>,
    pub serialises_wgmma: Option<bool>,
    pub is_stub: bool,
}

/// Where a scan has a build.
#[derive(Debug, Clone, Copy)]
pub struct Site<'a> {
    pub part: &'a Part<'a>,
    pub image: &'a Image,
    pub symbol: &'a DeviceSymbol,
}

impl JudgedFor {
    pub fn of(targets: &Targets) -> Self {
        Self {
            gpus: targets.gpus.clone(),
            driver: targets.driver,
            cuda: targets.cuda,
            deep: targets.is_deep,
        }
    }
}

impl Target {
    const PREFIXES: [(ImageKind, &str); 6] = [
        (ImageKind::Cubin, "sm"),
        (ImageKind::Ptx, "compute"),
        (ImageKind::LtoIr, "lto"),
        (ImageKind::OptixIr, "optix"),
        (ImageKind::TileIr, "tile"),
        (ImageKind::Other, "other"),
    ];

    pub fn of(image: &Image) -> Self {
        Self { kind: image.kind, arch: image.arch }
    }

    /// Whether it runs on one of `gpus`, or there are none.
    pub fn serves_any(self, gpus: &[Arch]) -> bool {
        gpus.is_empty() || gpus.iter().any(|gpu| self.kind.serves(self.arch, gpu.sm))
    }
}

impl File<'_> {
    /// Its package and its path.
    pub fn place(&self) -> (&str, &str) {
        (&self.package, &self.path)
    }
}

impl Kernel<'_> {
    /// Its whole name if that is known, else the shortened one.
    pub fn shown(&self, template: &str) -> Arc<str> {
        self.name.clone().unwrap_or_else(|| format!("{template}{}", self.label).into())
    }
}

impl Build<'_> {
    pub fn capacity(&self) -> Capacity {
        let Target { kind, arch } = self.target;
        Capacity::of_build(kind, arch, self.costs.resources, arch.sm)
    }

    /// Whether both have the same instructions, and need the same.
    pub fn is_same_as(&self, other: &Build) -> bool {
        (self.target, self.digest, self.costs) == (other.target, other.digest, other.costs)
    }
}

impl Costs {
    /// Stores and loads together.
    pub fn spilled_bytes(&self) -> Option<u32> {
        self.spills.map(|spills| spills.stores.saturating_add(spills.loads))
    }

    pub fn stack_bytes(&self) -> Option<u32> {
        if let Stack::Bytes(bytes) = self.resources.stack? { Some(bytes) } else { None }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = Self::PREFIXES.iter().find(|it| it.0 == self.kind).map_or("", |it| it.1);
        write!(formatter, "{prefix}_{}", self.arch.number())
    }
}
