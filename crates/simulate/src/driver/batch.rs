//! The fatbins of a file, in batches that were built with the same options.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use itertools::Itertools;
use nvscan_model::{
    Arch, Artifact, Container, DeviceSymbol, Image, ImageKind, Origin, Placement, Stored, tables,
};
use rustc_hash::FxHashMap;

use crate::{Choice, Selector};

/// The device code of one source file or device link: a fatbin, or a bare image.
#[derive(Debug, Clone, Copy)]
pub struct Part<'a> {
    pub artifact: &'a Artifact,
    pub container: Option<&'a Container>,
    pub images: &'a [Image],
    pub(super) selector: Selector<'a>,
}

/// Parts for which the driver makes the same choice on every GPU. Judging them together lets a
/// library of thousands of fatbins be judged without opening them.
#[derive(Debug, Default)]
pub struct Batch<'a> {
    /// The cheapest to open first. Some may have no kernel.
    pub parts: Vec<Part<'a>>,
    has_kernels: OnceLock<bool>,
    native: OnceLock<BTreeSet<u32>>,
}

impl<'a> Part<'a> {
    /// What the driver would load on a GPU of architecture `sm`, if anything.
    pub fn choose(&self, sm: u32) -> Option<Choice<'a>> {
        match self.container {
            Some(container) => self.selector.choose(container, sm),
            None => self.selector.among(self.images, sm),
        }
    }

    pub fn is_device_link(&self) -> bool {
        self.container.is_some_and(|container| container.placement == Placement::DeviceLinked)
    }

    /// Whether it has a kernel, or cannot be read. Every file that nvcc compiles or links gets a
    /// fatbin, so many have none.
    pub fn has_kernels(&self) -> bool {
        let any_with_kernels = |placement| {
            self.artifact.placed(placement).any(|other| Image::have_kernels(&other.images))
        };
        // An empty device link stands for its inputs, unless another link has taken them.
        Image::have_kernels(self.images)
            || self.is_device_link()
                && !any_with_kernels(Placement::DeviceLinked)
                && any_with_kernels(Placement::Relocatable)
    }

    /// The kernels of one of its images.
    pub fn kernels(&self) -> impl Iterator<Item = &'a DeviceSymbol> + use<'a> {
        Image::sample(self.images).and_then(Image::code).into_iter().flat_map(|code| code.kernels())
    }

    /// Its cubins, or its PTX if it has none.
    pub fn builds(&self) -> impl Iterator<Item = &'a Image> + use<'a> {
        let has_cubin = self.images.iter().any(|image| image.kind == ImageKind::Cubin);
        let kind = if has_cubin { ImageKind::Cubin } else { ImageKind::Ptx };
        self.images.iter().filter(move |image| image.kind == kind)
    }

    /// The fatbins that keep it from running on `sm`: for a device link, those of its inputs.
    pub fn culprits(&self, sm: u32) -> Vec<&'a Container> {
        let inputs = self.artifact.placed(Placement::Relocatable).filter(|_| self.is_device_link());
        let lacking = inputs
            .filter(|input| self.selector.among(&input.images, sm).is_none())
            .collect::<Vec<_>>();
        if lacking.is_empty() { Vec::from_iter(self.container) } else { lacking }
    }

    pub fn origin(&self) -> Origin {
        match self.container {
            Some(container) => self.artifact.origin.child(container.label()),
            None => self.artifact.origin_of(None, &self.images[0]),
        }
    }

    /// What the driver can be given by itself. The result of a device link needs its inputs.
    pub fn loadable(&self) -> Option<Stored> {
        match self.container {
            Some(container) if container.is_offloading => None,
            Some(container)
                if matches!(container.placement, Placement::WholeProgram | Placement::Data) =>
            {
                Some(container.stored.clone())
            }
            Some(_) => None,
            None => self.images[0].stored.clone(),
        }
    }

    fn cost(&self) -> u64 {
        Image::smallest(self.images).map_or(0, |image| image.expanded_size)
    }
}

impl<'a> Batch<'a> {
    /// The batches of `parts`, the cheapest to open first.
    pub(super) fn all(parts: Vec<Part<'a>>) -> Vec<Self> {
        let options = |part: &Part| {
            let images = part.images.iter();
            let images = images.map(|image| (image.kind, image.arch, image.version, image.codec));
            // What a device link can do depends on the inputs beside it.
            let link = part.container.filter(|_| part.is_device_link()).map(std::ptr::from_ref);
            (images.collect_vec(), part.selector.releases(), link)
        };
        let (mut batches, mut index_of) = (Vec::new(), FxHashMap::default());
        for part in parts.into_iter().sorted_by_cached_key(Part::cost) {
            let index = *index_of.entry(options(&part)).or_insert_with(|| {
                batches.push(Self::default());
                batches.len() - 1
            });
            batches[index].parts.push(part);
        }
        batches
    }

    /// See [`Part::choose`].
    pub fn choose(&self, sm: u32) -> Option<Choice<'a>> {
        self.parts[0].choose(sm)
    }

    pub fn has_kernels(&self) -> bool {
        *self.has_kernels.get_or_init(|| self.parts.iter().any(Part::has_kernels))
    }

    /// The architectures of its images.
    pub fn targets(&self) -> impl Iterator<Item = Arch> + Clone {
        self.parts[0].images.iter().map(|image| image.arch)
    }

    /// The known desktop GPUs on which it runs.
    pub fn coverage(&self) -> BTreeSet<u32> {
        tables::desktop_gpus().map(|gpu| gpu.sm).filter(|&sm| self.choose(sm).is_some()).collect()
    }

    /// Those of them for which it has machine code.
    pub fn native(&self) -> &BTreeSet<u32> {
        let is_native = |&sm: &u32| self.choose(sm).is_some_and(|choice| !choice.is_jit);
        self.native
            .get_or_init(|| tables::desktop_gpus().map(|gpu| gpu.sm).filter(is_native).collect())
    }

    /// Whether it has machine code for older and for newer GPUs than `sm`.
    pub fn surrounds(&self, sm: u32) -> bool {
        let native = self.native();
        native.first().is_some_and(|&oldest| oldest < sm)
            && native.last().is_some_and(|&newest| newest > sm)
    }
}
