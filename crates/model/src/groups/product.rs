//! The device code that must all run for a program or library to work on a GPU.

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;

use crate::selector::{Choice, Selector};
use crate::{
    Arch, Artifact, Container, FileKind, Format, Image, ImageKind, Origin, Placement, Scan, tables,
};

/// A program, library or fatbin file; or all the objects of a scan that has none of those.
pub struct Product<'a> {
    /// The file, or the first of the objects.
    pub file: &'a Artifact,
    /// Its package or environment.
    pub unit: Option<&'a Origin>,
    /// Its containers that have kernels.
    pub parts: Vec<Part<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Part<'a> {
    pub artifact: &'a Artifact,
    pub container: &'a Container,
    selector: Selector<'a>,
}

/// How a product runs on a GPU, from the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Support {
    Unsupported,
    /// Some of its kernels cannot run.
    Partial,
    /// All can, once the driver has compiled some.
    Jit,
    Native,
}

impl<'a> Part<'a> {
    pub fn choose(&self, sm: u32) -> Option<Choice<'a>> {
        self.selector.choose(self.container, sm)
    }

    /// The known desktop GPUs on which it runs.
    pub fn coverage(&self) -> BTreeSet<u32> {
        tables::gpus()
            .iter()
            .filter(|gpu| !gpu.embedded && self.choose(gpu.sm).is_some())
            .map(|gpu| gpu.sm)
            .collect()
    }

    /// The kind and architecture of each image.
    pub fn built_for(&self) -> Vec<(ImageKind, Arch)> {
        self.container.images.iter().map(|image| (image.kind, image.arch)).collect()
    }

    fn is_specialised(&self) -> bool {
        self.container.images.iter().all(|image| image.arch.suffix.is_some())
    }

    /// Whether its kernels are called after the oldest architecture that it has, as in
    /// `gemm_sm80` or `turing_convolution`.
    fn names_its_architecture(&self) -> bool {
        let Some(sm) = self.container.images.iter().map(|image| image.arch.sm).min() else {
            return false;
        };
        let words = [format!("sm{sm}"), format!("sm_{sm}")]
            .into_iter()
            .chain(tables::gpu(sm).map(|gpu| gpu.family.to_lowercase()))
            .collect_vec();
        let mut kernels = self
            .container
            .smallest(|_| true)
            .and_then(Image::code)
            .into_iter()
            .flat_map(|code| code.kernels());
        kernels.any(|kernel| words.iter().any(|word| kernel.name.to_lowercase().contains(word)))
    }

    pub fn origin(&self) -> Origin {
        self.artifact.origin.child(format!("fatbin {}", self.container.number))
    }
}

impl<'a> Product<'a> {
    pub fn all(scan: &'a Scan) -> Vec<Self> {
        let files =
            scan.files.iter().map(|file| &**file).filter(|file| !file.is_probe()).collect_vec();
        let products: Vec<_> = files
            .into_par_iter()
            .map(|file| Self { file, unit: scan.unit_of(&file.origin), parts: parts(file) })
            .filter(|product| !product.parts.is_empty())
            .collect();

        // Objects, and the fatbins that `--keep` leaves, are only steps towards a product.
        let is_object = |product: &Self| {
            product.file.host.as_ref().is_some_and(|host| host.kind == FileKind::Object)
        };
        let (objects, mut finished): (Vec<_>, Vec<_>) = products.into_iter().partition(is_object);
        finished.retain(|product| {
            product.file.format != Format::Fatbin || scan.tree_of(&product.file.origin).is_none()
        });
        let loose = objects
            .into_iter()
            .filter(|object| scan.named.contains(&object.file.origin) || finished.is_empty());
        let pooled = loose.reduce(|mut all, object| {
            all.parts.extend(object.parts);
            all
        });
        finished.extend(pooled);
        finished
    }

    /// How it runs on architecture `sm`, and the oldest driver with which it does.
    pub fn support(&self, sm: u32) -> (Support, Option<u32>) {
        let choices = self.parts.iter().filter_map(|part| part.choose(sm)).collect_vec();
        let support = match choices.len() {
            0 => Support::Unsupported,
            count if count < self.parts.len() && !self.is_dispatched_for(sm) => Support::Partial,
            _ if choices.iter().any(|choice| choice.is_jit) => Support::Jit,
            _ => Support::Native,
        };
        let of_gpu = tables::gpu(sm).map_or(0, |gpu| gpu.driver);
        (support, choices.iter().map(|choice| choice.floor.driver.max(of_gpu)).max())
    }

    /// Whether the parts that do not run on `sm` are narrow on purpose, with the host choosing
    /// among them. One file with the wrong options looks otherwise: it gives a product a second
    /// kind of coverage, but not a third.
    fn is_dispatched_for(&self, sm: u32) -> bool {
        let kinds = || self.parts.iter().unique_by(|part| part.built_for());
        kinds().all(|part| {
            part.choose(sm).is_some() || part.is_specialised() || part.names_its_architecture()
        }) || kinds().map(Part::coverage).filter(|coverage| !coverage.is_empty()).unique().count()
            > 2
    }

    /// Whether it has nothing but `a` and `f` targets.
    pub fn is_specialised(&self) -> bool {
        self.parts.iter().all(Part::is_specialised)
    }

    /// Equal for builds of one library for different CUDA versions or architectures, of which a
    /// package loads one: their paths differ only in numbers.
    pub fn variant_key(&self) -> (Option<&'a Origin>, String) {
        (self.unit, self.file.variant_name())
    }
}

fn parts(file: &Artifact) -> Vec<Part<'_>> {
    let members = file.with_members().filter(|member| !member.containers.is_empty()).collect_vec();
    let of_member = |artifact| {
        let selector = Selector::of(artifact);
        let is_linked = Artifact::linked(artifact).is_some() || artifact.format == Format::Pe;
        let loaded =
            artifact.containers.iter().filter(move |container| match container.placement {
                Placement::WholeProgram | Placement::DeviceLinked => true,
                Placement::Relocatable => {
                    !is_linked && container.images.iter().any(Image::is_readable)
                }
                Placement::Data => false,
            });
        let any_with_kernels = move |placement| {
            artifact
                .containers
                .iter()
                .any(|other| other.placement == placement && other.has_kernels())
        };
        // An empty device link stands for its inputs, unless another link has taken them.
        let stands_for_inputs = move |container: &Container| {
            container.placement == Placement::DeviceLinked
                && !any_with_kernels(Placement::DeviceLinked)
                && any_with_kernels(Placement::Relocatable)
        };
        loaded
            .filter(move |container| container.has_kernels() || stands_for_inputs(container))
            .map(move |container| Part { artifact, container, selector })
    };
    members.into_par_iter().flat_map_iter(of_member).collect()
}

impl std::fmt::Display for Support {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Unsupported => "unsupported",
            Self::Partial => "partial",
            Self::Jit => "JIT",
            Self::Native => "native",
        })
    }
}
