//! What differs between two releases.

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;

use crate::{Contents, GpuSupport, Inventory};
use nvscan_model::{Arch, Image, Scan, portable_name};
use nvscan_simulate::Support;

#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Change {
    /// The GPUs whose support or driver floor differs.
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
}

impl Change {
    /// For `gpus`, or else for every known GPU.
    pub fn between(old: &Scan, new: &Scan, gpus: &[Arch]) -> Self {
        let [before, after] = [old, new].map(|scan| Inventory::of(scan, gpus).all);
        let only_in = |one: &Contents, other: &Contents| {
            let is_shared =
                |label: &String| other.images.iter().any(|images| images.label() == *label);
            one.images
                .iter()
                .map(|images| images.label())
                .filter(|label| !is_shared(label))
                .collect()
        };
        let rows = before
            .gpus
            .iter()
            .chain(&after.gpus)
            .unique_by(|row| row.arch)
            .sorted_by_key(|row| row.arch);
        let (old_kernels, new_kernels) = rayon::join(|| kernel_names(old), || kernel_names(new));
        Self {
            gpus: rows.filter_map(|row| GpuChange::of(row, [&before, &after])).collect(),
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
    fn of(gpu: &GpuSupport, releases: [&Contents; 2]) -> Option<Self> {
        let rows = releases.map(|contents| contents.gpus.iter().find(|row| row.arch == gpu.arch));
        let support = rows.map(|row| row.map_or(Support::Unsupported, |row| row.support));
        let driver = rows.map(|row| row?.driver);
        let lost = support[1] < support[0].min(Support::Jit);
        let floor_raised = support[0] >= support[1].min(Support::Jit)
            && driver[0].zip(driver[1]).is_some_and(|(old, new)| new > old);
        (support[0] != support[1] || driver[0] != driver[1]).then_some(Self {
            arch: gpu.arch,
            names: gpu.names,
            support,
            driver,
            lost,
            floor_raised,
        })
    }
}

/// One image of each container names its kernels.
fn kernel_names(scan: &Scan) -> BTreeSet<String> {
    let of_containers =
        scan.artifacts().flat_map(|artifact| &artifact.containers).filter_map(|container| {
            container
                .smallest(|image| image.kind == nvscan_model::ImageKind::Cubin)
                .or_else(|| container.smallest(|_| true))
        });
    let images: Vec<&Image> =
        of_containers.chain(scan.artifacts().flat_map(|artifact| &artifact.images)).collect();
    let kernels =
        images.into_par_iter().filter_map(Image::code).flat_map_iter(|code| code.kernels());
    let symbols: BTreeSet<&str> = kernels.map(|kernel| &*kernel.name).collect();
    symbols.into_par_iter().map(portable_name).collect()
}
