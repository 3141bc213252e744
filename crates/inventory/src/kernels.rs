//! Kernels, with their copies counted and their templates found.

use std::cmp::Reverse;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use nvscan_model::{
    Arch, Artifact, Container, Image, ImageKind, Placement, Scan, Spills, Stack, bare_name,
    portable_name,
};
use nvscan_simulate::Capacity;

/// One kernel for one architecture. Of copies that differ, the largest stands for all.
#[derive(Debug, Clone, PartialEq)]
pub struct Kernel<'a> {
    pub symbol: &'a str,
    pub kind: ImageKind,
    pub arch: Arch,
    /// Of one copy: machine code, or PTX text.
    pub bytes: u64,
    pub registers: Option<u32>,
    pub shared_bytes: u64,
    pub stack: Option<Stack>,
    pub spills: Option<Spills>,
    pub max_threads: Option<u32>,
    /// See [`Capacity::occupancy`].
    pub occupancy: Option<f64>,
    pub fp64_instructions: Option<u32>,
    /// It only returns, prints or traps.
    pub is_stub: Option<bool>,
}

/// The instantiations of a template, or a kernel that is none.
#[derive(Debug)]
pub struct Template<'a> {
    pub name: String,
    /// Each with its demangled name and its number of copies.
    pub kernels: Vec<(std::sync::Arc<str>, Kernel<'a>, usize)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KernelOrder {
    Size,
    Registers,
    Shared,
    Stack,
    Spills,
    /// The smallest first, as the next.
    Block,
    Occupancy,
    Fp64,
    Stubs,
    Copies,
    Name,
}

impl KernelOrder {
    /// What is compared, and what a bar shows. An unknown stack counts as the largest.
    pub fn measure(self, kernel: &Kernel, copies: usize) -> u64 {
        match self {
            Self::Size | Self::Name => kernel.bytes.saturating_mul(copies as u64),
            Self::Registers => kernel.registers.unwrap_or(0).into(),
            Self::Shared => kernel.shared_bytes,
            Self::Stack => kernel
                .stack
                .map_or(0, |stack| if let Stack::Bytes(bytes) = stack { bytes } else { u32::MAX })
                .into(),
            Self::Spills => {
                kernel.spills.map_or(0, |it| u64::from(it.stores) + u64::from(it.loads))
            }
            // What they lack counts, so that the worst come first.
            Self::Block => kernel.max_threads.map_or(0, |threads| 1024 - threads).into(),
            Self::Occupancy => kernel.occupancy.map_or(0, |share| ((1.0 - share) * 1000.0) as u64),
            Self::Fp64 => kernel.fp64_instructions.unwrap_or(0).into(),
            Self::Stubs => (kernel.is_stub == Some(true)).into(),
            Self::Copies => copies as u64,
        }
    }
}

impl<'a> Template<'a> {
    /// The kernels of [`listed_images`] whose demangled names contain `filter`.
    pub fn all(scan: &'a Scan, gpus: &[Arch], filter: &str, order: KernelOrder) -> Vec<Self> {
        let images = listed_images(scan, gpus).collect_vec();
        let mut kernels: Vec<_> =
            images.into_par_iter().with_max_len(1).flat_map_iter(kernels_of).collect();
        kernels.par_sort_by_key(|it| {
            (it.symbol, it.kind, it.arch, Reverse((it.max_threads.is_some(), it.bytes)))
        });

        let filter = filter.to_lowercase();
        let by_symbol = kernels.par_chunk_by(|a, b| a.symbol == b.symbol).filter_map(|copies| {
            let name: std::sync::Arc<str> = portable_name(copies[0].symbol).into();
            let rows = copies
                .iter()
                .dedup_by_with_count(|one, other| (one.kind, one.arch) == (other.kind, other.arch))
                .map(|(count, kernel)| (name.clone(), kernel.clone(), count));
            (filter.is_empty() || name.to_lowercase().contains(&filter))
                .then(|| (bare_name(&name), rows.collect_vec()))
        });
        let mut templates = FxHashMap::<String, Vec<_>>::default();
        for (template, rows) in by_symbol.collect::<Vec<_>>() {
            templates.entry(template).or_default().extend(rows);
        }

        let mut templates =
            templates.into_iter().map(|(name, kernels)| Self { name, kernels }).collect_vec();
        templates.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        if order != KernelOrder::Name {
            templates.par_iter_mut().for_each(|template| {
                template
                    .kernels
                    .sort_by_key(|(_, kernel, copies)| Reverse(order.measure(kernel, *copies)))
            });
            templates.sort_by_cached_key(|template| Reverse(template.measure(order)));
        }
        templates
    }

    /// Sizes and copies add up; of resources, the largest counts.
    pub fn measure(&self, order: KernelOrder) -> u64 {
        let each = self.kernels.iter().map(|(_, kernel, copies)| order.measure(kernel, *copies));
        match order {
            KernelOrder::Size | KernelOrder::Name | KernelOrder::Copies | KernelOrder::Stubs => {
                each.fold(0, u64::saturating_add)
            }
            _ => each.max().unwrap_or(0),
        }
    }
}

/// Every cubin that runs on one of `gpus` (if any are given), and PTX that has no cubin beside it.
pub fn listed_images<'a>(scan: &'a Scan, gpus: &[Arch]) -> impl Iterator<Item = &'a Image> {
    let has_cubin =
        |container: &Container| container.images.iter().any(|image| image.kind == ImageKind::Cubin);
    let is_listed = move |container: Option<&Container>, image: &Image| {
        (image.kind == ImageKind::Cubin || !container.is_some_and(has_cubin))
            && (gpus.is_empty() || gpus.iter().any(|gpu| image.serves(gpu.sm)))
    };
    // A linked file keeps the inputs of its device link, whose kernels are in that too.
    let is_spent = move |file: &Artifact, container: Option<&Container>| {
        container.is_some_and(|it| it.placement == Placement::Relocatable)
            && file.linked().is_some()
    };
    let of_file = move |file: &'a Artifact| {
        let images = file.all_images();
        images.filter(move |&(container, image)| {
            is_listed(container, image) && !is_spent(file, container)
        })
    };
    scan.own_files().flat_map(Artifact::with_members).flat_map(of_file).map(|(_, image)| image)
}

fn kernels_of(image: &Image) -> impl Iterator<Item = Kernel<'_>> {
    image.kernels().map(|(kernel, facts)| {
        let capacity = Capacity::of(image, kernel.resources, image.arch.sm);
        Kernel {
            symbol: &kernel.name,
            kind: image.kind,
            arch: image.arch,
            bytes: kernel.size,
            registers: kernel.resources.registers,
            shared_bytes: kernel.resources.shared,
            stack: kernel.resources.stack,
            spills: facts.and_then(|facts| facts.spills),
            max_threads: capacity.max_threads(),
            occupancy: capacity.occupancy(),
            fp64_instructions: facts.and_then(|facts| facts.fp64_instructions),
            is_stub: facts.map(|facts| facts.behaviour.is_idle()),
        }
    })
}
