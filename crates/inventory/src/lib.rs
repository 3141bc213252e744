//! What a scan holds, added up for `inspect` and `diff`.

mod change;
mod kernels;
mod loaded;
pub mod snapshot;
mod support;

use std::collections::BTreeMap;

use nvscan_assume::merged_later;
use nvscan_model::ir::IrModule;
use nvscan_model::{Arch, Artifact, ImageKind, Origin, Scan, Targets, Totals, tables};
use nvscan_simulate::Product;
use nvscan_simulate::libnvvm::{self, Acceptance};
use rustc_hash::FxHashMap;

pub use self::change::{
    Cause, CauseKind, Change, Duplicate, FileChange, GpuChange, KernelChanges, Pair, Piece,
    Regression, SizeChange, Subtotal, Weighed,
};
pub use self::kernels::{Kernel, KernelOrder, Template, listed_images};
pub use self::loaded::LoadedLibrary;
use self::support::Matrix;
pub use self::support::{GpuSupport, Support};

/// The device code of a scan.
#[derive(Debug)]
pub struct Inventory<'a> {
    pub all: Contents,
    /// The files that have any.
    pub files: Vec<(&'a Origin, Contents)>,
    pub modules: Vec<ListedIr<'a>>,
}

/// A module of NVVM IR, and the CUDA releases that accept it.
#[derive(Debug)]
pub struct ListedIr<'a> {
    pub origin: &'a Origin,
    pub module: &'a IrModule,
    pub acceptance: Option<Acceptance>,
}

/// The device code of one file, or of all.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Contents {
    pub totals: Totals,
    pub images: Vec<Images>,
    /// Empty if it has no kernel.
    pub gpus: Vec<GpuSupport>,
}

/// The images of one kind and architecture.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Images {
    pub kind: ImageKind,
    pub arch: Arch,
    pub count: usize,
    pub stored_bytes: u64,
    pub expanded_bytes: u64,
}

impl<'a> Inventory<'a> {
    /// For the GPUs of `targets`, or else for every known GPU.
    pub fn of(scan: &'a Scan, targets: &Targets) -> Self {
        let products = Product::all(scan);
        let matrix = Matrix::of(scan, targets, &products).with_shares(targets);
        // What a file registers comes before what it embeds, and stands for it.
        let cells: FxHashMap<_, _> =
            matrix.rows.iter().rev().map(|row| (&row.product.file.origin, &row.cells)).collect();
        let listed = |mut cells: Vec<GpuSupport>| {
            let is_rare = |arch: Arch| {
                tables::gpu(arch.sm).is_some_and(|gpu| gpu.rare) && targets.gpus.is_empty()
            };
            cells.retain(|cell| cell.support != Support::Unsupported || !is_rare(cell.arch));
            cells
        };
        let of_file = |file: &'a Artifact| {
            let gpus = cells.get(&file.origin).map(|cells| cells.to_vec()).unwrap_or_default();
            (&file.origin, Contents::of(file.with_members(), listed(gpus)))
        };
        let files = scan.own_files().map(of_file);
        Self {
            all: Contents::of(
                scan.own_files().flat_map(Artifact::with_members),
                listed(matrix.overall()),
            ),
            files: files.filter(|(_, contents)| contents.totals != Totals::default()).collect(),
            modules: scan.own_files().flat_map(ListedIr::all_of).collect(),
        }
    }
}

impl<'a> ListedIr<'a> {
    fn all_of(file: &'a Artifact) -> impl Iterator<Item = Self> {
        file.with_members().flat_map(move |artifact| {
            let is_fragment = merged_later::for_ir(file, artifact).is_some();
            artifact.ir.iter().map(move |module| Self {
                origin: &artifact.origin,
                module,
                acceptance: libnvvm::acceptance(module, is_fragment),
            })
        })
    }
}

impl Contents {
    fn of<'a>(
        artifacts: impl Iterator<Item = &'a Artifact> + Clone,
        gpus: Vec<GpuSupport>,
    ) -> Self {
        let mut images = BTreeMap::new();
        for (_, image) in artifacts.clone().flat_map(Artifact::all_images) {
            let (kind, arch) = (image.kind, image.arch);
            let sum = images.entry((kind, arch)).or_insert(Images {
                kind,
                arch,
                count: 0,
                stored_bytes: 0,
                expanded_bytes: 0,
            });
            sum.count += 1;
            sum.stored_bytes += image.stored_size;
            sum.expanded_bytes = sum.expanded_bytes.saturating_add(image.expanded_size);
        }
        Self { totals: Totals::of(artifacts), images: images.into_values().collect(), gpus }
    }

    pub fn stored_bytes(&self) -> u64 {
        self.images.iter().map(|images| images.stored_bytes).sum()
    }
}

impl Images {
    pub fn label(&self) -> String {
        self.kind.label(self.arch)
    }
}
