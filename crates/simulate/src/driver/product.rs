//! The device code that must all run for a program or library to work on a GPU.

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;

use crate::{Choice, Selector};
use nvscan_model::{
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
    /// Indices of `parts`: see [`Self::kinds`].
    kinds: Vec<usize>,
}

#[derive(Debug, Clone, Copy)]
pub struct Part<'a> {
    pub artifact: &'a Artifact,
    pub container: &'a Container,
    selector: Selector<'a>,
}

/// How a product runs on a GPU, from the worst.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema,
)]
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

    /// Whether its kernels are called after an architecture, as `gemm_sm80` and `turing_scale` are.
    fn names_an_architecture(&self) -> bool {
        let words = tables::gpus().iter().flat_map(|gpu| {
            [format!("sm{}", gpu.sm), format!("sm_{}", gpu.sm), gpu.family.to_lowercase()]
        });
        // "ada" is also part of many words, and CCCL's namespaces list the whole build's targets.
        let words = words.filter(|word| word != "ada").collect_vec();
        let mut kernels = self
            .container
            .smallest(|_| true)
            .and_then(Image::code)
            .into_iter()
            .flat_map(|code| code.kernels());
        kernels.any(|kernel| {
            let name = nvscan_model::portable_name(&kernel.name).to_lowercase();
            words.iter().any(|word| name.contains(word))
        })
    }

    pub fn origin(&self) -> Origin {
        self.artifact.origin.child(format!("fatbin {}", self.container.number))
    }
}

impl<'a> Product<'a> {
    fn new(scan: &'a Scan, file: &'a Artifact, mut parts: Vec<Part<'a>>) -> Self {
        drop_kinds_without_kernels(&mut parts);
        let kinds = (0..parts.len()).unique_by(|&index| parts[index].built_for()).collect();
        Self { file, unit: scan.unit_of(&file.origin), parts, kinds }
    }

    pub fn all(scan: &'a Scan) -> Vec<Self> {
        // Objects, and the fatbins that `--keep` leaves, are only steps towards a product.
        let is_kept =
            |file: &Artifact| file.format == Format::Fatbin && scan.tree_of(&file.origin).is_some();
        let is_object =
            |file: &Artifact| file.host.as_ref().is_some_and(|host| host.kind == FileKind::Object);
        let files = scan.files.par_iter().filter(|file| !file.is_probe() && !is_kept(file));
        let with_parts =
            files.map(|file| (&**file, parts(file))).filter(|(_, parts)| !parts.is_empty());
        let (mut objects, finished): (Vec<_>, Vec<_>) =
            with_parts.partition(|(file, _)| is_object(file));

        objects.retain(|(file, _)| finished.is_empty() || scan.named.contains(&file.origin));
        let pooled = objects.first().map(|&(first, _)| {
            (first, objects.iter().flat_map(|(_, parts)| parts).copied().collect())
        });
        finished
            .into_iter()
            .chain(pooled)
            .collect_vec()
            .into_par_iter()
            .map(|(file, parts)| Self::new(scan, file, parts))
            .filter(|product| !product.parts.is_empty())
            .collect()
    }

    /// How it runs on architecture `sm`, and the oldest driver with which it does.
    pub fn support(&self, sm: u32) -> (Support, Option<u32>) {
        let choices = self.choices(sm).map(|(_, choice)| choice).collect_vec();
        let is_whole = || {
            self.kinds().all(|part| part.choose(sm).is_some() || self.is_narrow_on_purpose(part))
        };
        let support = match choices.len() {
            0 => Support::Unsupported,
            _ if !is_whole() => Support::Partial,
            _ if choices.iter().any(|choice| choice.is_jit) => Support::Jit,
            _ => Support::Native,
        };
        let of_gpu = tables::gpu(sm).map_or(0, |gpu| gpu.driver);
        (support, choices.iter().map(|choice| choice.floor.driver.max(of_gpu)).max())
    }

    /// What the driver would load on `sm`, for each part. Where the host chooses kernels
    /// by architecture, it is not taken to choose another architecture's PTX over machine code.
    /// Nor is an empty kernel taken to matter where the working kernels have machine code.
    pub fn choices(&self, sm: u32) -> impl Iterator<Item = (&Part<'a>, Choice<'a>)> {
        let all = self.parts.iter().filter_map(|part| Some((part, part.choose(sm)?))).collect_vec();
        let native = all.iter().filter(|(_, choice)| !choice.is_jit).count();
        let avoids_jit = 2 * native > all.len() && self.has_many_coverages();
        all.into_iter().filter(move |(_, choice)| {
            !(choice.is_jit && (avoids_jit || native > 0 && only_returns(choice.image)))
        })
    }

    /// One part of each set that was built for the same architectures.
    fn kinds(&self) -> impl Iterator<Item = &Part<'a>> {
        self.kinds.iter().map(|&index| &self.parts[index])
    }

    /// Whether the host presumably avoids `part` on the GPUs that it lacks.
    fn is_narrow_on_purpose(&self, part: &Part) -> bool {
        part.is_specialised() || self.has_many_coverages() || part.names_an_architecture()
    }

    /// One file with the wrong options gives a product a second kind of coverage, not a third.
    fn has_many_coverages(&self) -> bool {
        self.kinds()
            .map(Part::coverage)
            .filter(|coverage| !coverage.is_empty())
            .unique()
            .nth(2)
            .is_some()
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

/// A file with no kernel can still be large, as `curand_kernel.h` makes it. That matters only if it
/// was built for other architectures than most, so only such files are opened.
fn drop_kinds_without_kernels(parts: &mut Vec<Part>) {
    const LARGEST_TABLES: u64 = 4 << 20;
    let kinds = parts.iter().map(|part| (part.built_for(), part.container)).into_group_map();
    let lacks_kernels = |containers: &mut Vec<&Container>| {
        containers
            .sort_by_key(|container| container.smallest(|_| true).map(|image| image.expanded_size));
        containers.iter().all(|container| {
            container.placement != Placement::DeviceLinked
                && container.lacks_kernels(LARGEST_TABLES)
        })
    };
    let rare = kinds.into_par_iter().filter(|(_, containers)| 2 * containers.len() <= parts.len());
    let empty: Vec<_> = rare
        .filter_map(|(kind, mut containers)| lacks_kernels(&mut containers).then_some(kind))
        .collect();
    if !empty.is_empty() {
        parts.retain(|part| !empty.contains(&part.built_for()));
    }
}

/// Whether `image` is PTX whose kernels only return. Libraries keep such a kernel to ask which
/// code the driver would pick.
fn only_returns(image: &Image) -> bool {
    const LARGEST_MODULE: u64 = 1 << 10;
    const LARGEST_BODY: u64 = 16;
    let is_small = image.kind == ImageKind::Ptx && image.expanded_size <= LARGEST_MODULE;
    is_small
        && image.code().is_some_and(|code| code.kernels().all(|kernel| kernel.size <= LARGEST_BODY))
}

fn parts(file: &Artifact) -> Vec<Part<'_>> {
    let members = file.with_members().filter(|member| !member.containers.is_empty()).collect_vec();
    let of_member = |artifact| {
        let selector = Selector::of(artifact);
        let is_linked = Artifact::linked(artifact).is_some() || artifact.format == Format::Pe;
        let loaded =
            artifact.containers.iter().filter(move |container| match container.placement {
                Placement::WholeProgram => true,
                // Until the host link, a device link is represented by its inputs.
                Placement::DeviceLinked => is_linked,
                Placement::Relocatable => {
                    !is_linked && container.images.iter().any(Image::is_readable)
                }
                Placement::Data => false,
            });
        let any_with_kernels = move |placement| {
            artifact
                .containers
                .iter()
                .any(|other| other.placement == placement && other.may_have_kernels())
        };
        // An empty device link stands for its inputs, unless another link has taken them.
        let stands_for_inputs = move |container: &Container| {
            container.placement == Placement::DeviceLinked
                && !any_with_kernels(Placement::DeviceLinked)
                && any_with_kernels(Placement::Relocatable)
        };
        loaded
            .filter(move |container| container.may_have_kernels() || stands_for_inputs(container))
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
