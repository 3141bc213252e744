//! What differs between two releases.

use std::collections::BTreeSet;

use rayon::prelude::*;

use nvscan_model::{Arch, Image, Scan, Targets, portable_name};
use nvscan_simulate::Product;

use crate::support::Matrix;
use crate::{Contents, FileChange, GpuSupport, Support, losses};

#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Change {
    /// The GPUs whose support or driver floor differs, for the whole or for a file.
    pub gpus: Vec<GpuChange>,
    /// As nvcc's `code=` names them.
    pub architectures_dropped: Vec<String>,
    pub architectures_added: Vec<String>,
    /// Bytes of device code as stored, before and after.
    pub stored_bytes: [u64; 2],
    /// Distinct kernel names, before and after.
    pub kernels: [usize; 2],
    pub kernels_added: Vec<String>,
    pub kernels_removed: Vec<String>,
}

#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct GpuChange {
    pub arch: Arch,
    pub names: &'static [String],
    pub support: [Support; 2],
    pub driver: [Option<u32>; 2],
    /// Kernels that ran there no longer do.
    pub lost: bool,
    pub floor_raised: bool,
    /// The files that lost kernels there, or need a newer driver.
    pub files: Vec<FileChange>,
}

impl Change {
    /// For the GPUs of `targets`, or else for every known GPU. It makes no assumption.
    pub fn between(old: &Scan, new: &Scan, targets: &Targets) -> Self {
        let facts = Targets { gpus: targets.gpus.clone(), is_strict: true, ..Targets::default() };
        let products = [old, new].map(Product::all);
        let matrices =
            [Matrix::of(old, &facts, &products[0]), Matrix::of(new, &facts, &products[1])];
        let by_gpu = losses::between([old, new], matrices.each_ref());
        let before = Contents::of(old.artifacts(), matrices[0].overall());
        let after = Contents::of(new.artifacts(), matrices[1].overall());
        let only_in = |one: &Contents, other: &Contents| {
            let is_shared =
                |label: &String| other.images.iter().any(|images| images.label() == *label);
            one.images
                .iter()
                .map(|images| images.label())
                .filter(|label| !is_shared(label))
                .collect()
        };
        let of_gpu = |(column, files)| {
            GpuChange::of([&before, &after].map(|contents| contents.gpus.get(column)), files)
        };
        let (old_kernels, new_kernels) = rayon::join(|| kernel_names(old), || kernel_names(new));
        Self {
            gpus: by_gpu.into_iter().enumerate().filter_map(of_gpu).collect(),
            architectures_dropped: only_in(&before, &after),
            architectures_added: only_in(&after, &before),
            stored_bytes: [before.stored_bytes(), after.stored_bytes()],
            kernels: [old_kernels.len(), new_kernels.len()],
            kernels_added: new_kernels.difference(&old_kernels).cloned().collect(),
            kernels_removed: old_kernels.difference(&new_kernels).cloned().collect(),
        }
    }

    /// Whether a GPU is lost or a driver floor is raised.
    pub fn is_regression(&self) -> bool {
        self.gpus.iter().any(|gpu| gpu.lost || gpu.floor_raised)
    }
}

impl GpuChange {
    /// `cells` are those of the whole, on a side that has any kernel.
    fn of(cells: [Option<&GpuSupport>; 2], files: Vec<FileChange>) -> Option<Self> {
        let gpu = cells[0].or(cells[1])?;
        let [before, after] = cells.map(|cell| {
            cell.map_or((Support::Unsupported, None), |cell| (cell.support, cell.driver))
        });
        (before != after || !files.is_empty()).then(|| Self {
            arch: gpu.arch,
            names: gpu.names,
            support: [before.0, after.0],
            driver: [before.1, after.1],
            lost: after.0.is_loss_since(before.0) || files.iter().any(|file| file.lost),
            floor_raised: losses::is_raised(before, after)
                || files.iter().any(|file| file.floor_raised),
            files,
        })
    }
}

/// One image of each container names its kernels.
fn kernel_names(scan: &Scan) -> BTreeSet<String> {
    let containers = scan.artifacts().flat_map(|artifact| &artifact.containers);
    let of_containers = containers.filter_map(|container| Image::smallest(&container.images));
    let images: Vec<&Image> =
        of_containers.chain(scan.artifacts().flat_map(|artifact| &artifact.images)).collect();
    let kernels =
        images.into_par_iter().filter_map(Image::code).flat_map_iter(|code| code.kernels());
    let symbols: BTreeSet<&str> = kernels.map(|kernel| &*kernel.name).collect();
    symbols.into_par_iter().map(portable_name).collect()
}
