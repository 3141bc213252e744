//! What a scan holds, added up for `inspect` and `diff`.

mod change;
mod kernels;

use std::collections::BTreeMap;

pub use change::{Change, GpuChange};
use itertools::Itertools;
pub use kernels::{Kernel, KernelOrder, Template, listed_images};
use rayon::prelude::*;

use nvscan_model::ir::IrModule;
use nvscan_model::{Arch, Artifact, ImageKind, Origin, Scan, Totals, tables};
use nvscan_simulate::libnvvm::{self, Acceptance};
use nvscan_simulate::{Product, Support};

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
    /// Empty if the CUDA runtime loads nothing from it.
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

#[derive(Debug, Clone, serde::Serialize, schemars::JsonSchema)]
pub struct GpuSupport {
    pub arch: Arch,
    pub names: &'static [String],
    pub support: Support,
    /// The oldest driver with which it runs there.
    pub driver: Option<u32>,
}

impl<'a> Inventory<'a> {
    /// For `gpus`, or else for every known GPU.
    pub fn of(scan: &'a Scan, gpus: &[Arch]) -> Self {
        let known = || tables::gpus().iter().map(|gpu| Arch::new(gpu.sm)).collect();
        let gpus: Vec<Arch> = if gpus.is_empty() { known() } else { gpus.to_vec() };
        let products = Product::all(scan);
        let matrices: Vec<Vec<_>> = products
            .par_iter()
            .map(|product| gpus.par_iter().map(|&gpu| GpuSupport::of(product, gpu)).collect())
            .collect();
        let matrix_of: BTreeMap<_, _> =
            products.iter().map(|product| &product.file.origin).zip(&matrices).collect();

        let of_file = |file: &'a Artifact| {
            (
                &file.origin,
                Contents::of(
                    file.with_members(),
                    matrix_of.get(&file.origin).map(|matrix| matrix.to_vec()).unwrap_or_default(),
                ),
            )
        };
        let files = scan
            .files
            .iter()
            .map(|file| of_file(file))
            .filter(|(_, contents)| contents.totals != Totals::default());
        let overall = (0..gpus.len()).filter_map(|index| {
            GpuSupport::together(products.iter().zip(matrices.iter().map(|matrix| &matrix[index])))
        });
        Self {
            all: Contents::of(scan.artifacts(), overall.collect()),
            files: files.collect(),
            modules: scan.files.iter().flat_map(|file| ListedIr::all_of(file)).collect(),
        }
    }
}

impl<'a> ListedIr<'a> {
    fn all_of(file: &'a Artifact) -> impl Iterator<Item = Self> {
        file.with_members().flat_map(move |artifact| {
            let is_fragment = artifact.has_ir_fragment(file);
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

impl GpuSupport {
    fn of(product: &Product, arch: Arch) -> Self {
        let (support, driver) = product.support(arch.sm);
        Self { arch, names: tables::gpu(arch.sm).map_or(&[], |gpu| &gpu.names), support, driver }
    }

    /// Every product must run, in the best of its variants. One that has only `a` and `f`
    /// targets is an extra for those GPUs.
    fn together<'p>(rows: impl Iterator<Item = (&'p Product<'p>, &'p Self)>) -> Option<Self> {
        let (extras, general): (Vec<_>, Vec<_>) = rows.partition(|(product, row)| {
            row.support == Support::Unsupported && product.is_specialised()
        });
        let variants = if general.is_empty() { extras } else { general }
            .into_iter()
            .into_grouping_map_by(|(product, _)| product.variant_key());
        let best = variants.max_by_key(|_, (_, row)| {
            (row.support.min(Support::Jit), std::cmp::Reverse(row.driver), row.support)
        });
        let rows = best.into_values().map(|(_, row)| row).collect_vec();
        let support = match rows.iter().map(|row| row.support).minmax().into_option()? {
            (Support::Unsupported, best) if best != Support::Unsupported => Support::Partial,
            (worst, _) => worst,
        };
        Some(Self {
            support,
            driver: rows.iter().filter_map(|row| row.driver).max(),
            ..rows[0].clone()
        })
    }
}
