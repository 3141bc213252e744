//! The kernels that a GPU gets, and those that the host registers in vain.

use itertools::Itertools;
use nvscan_model::{
    Artifact, Behaviour, Container, DeviceSymbol, HostKernel, Image, ImageKind, KernelFacts,
    Placement,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Capacity, Part, Product, Role};

/// A kernel of the image that the driver would choose.
#[derive(Debug, Clone, Copy)]
pub struct Loaded<'a> {
    pub part: &'a Part<'a>,
    pub image: &'a Image,
    pub symbol: &'a DeviceSymbol,
    /// Of machine code before sm_70, those of the PTX that it was compiled from.
    pub facts: Option<&'a KernelFacts>,
    sm: u32,
}

/// The same kernel in another image of its fatbin.
#[derive(Debug, Clone, Copy)]
pub struct Sibling<'a> {
    pub image: &'a Image,
    pub facts: &'a KernelFacts,
}

/// A kernel that the host registers, and that no image for a GPU has.
#[derive(Debug, Clone, Copy)]
pub struct Missing<'a> {
    pub artifact: &'a Artifact,
    pub kernel: &'a HostKernel,
    /// Where it is for other GPUs, if anywhere.
    pub elsewhere: Option<(&'a Part<'a>, &'a Image)>,
}

impl<'a> Part<'a> {
    /// What a GPU of architecture `sm` gets: one of its images, or for a device link that has none,
    /// one of each input, which the driver links.
    pub fn images_for(&self, sm: u32) -> Vec<&'a Image> {
        let Some(chosen) = self.choose(sm) else { return Vec::new() };
        if let Some(own) = self.images.iter().find(|image| std::ptr::eq(*image, chosen.image)) {
            return vec![own];
        }
        let inputs = self.artifact.placed(Placement::Relocatable);
        inputs.filter_map(|input| Some(self.selector.among(&input.images, sm)?.image)).collect()
    }

    /// The PTX that `cubin` was compiled from.
    pub fn ptx_of(&self, cubin: &Image) -> Option<&'a Image> {
        self.images.iter().find(|image| image.kind == ImageKind::Ptx && image.arch == cubin.arch)
    }

    pub fn loaded(&'a self, sm: u32) -> impl Iterator<Item = Loaded<'a>> {
        self.images_for(sm).into_iter().flat_map(move |image| {
            let is_unread = image.kind == ImageKind::Cubin && image.arch.sm < 70;
            let source =
                self.ptx_of(image).filter(|_| is_unread).into_iter().flat_map(Image::kernels);
            let source: FxHashMap<_, _> =
                source.map(|(symbol, facts)| (&symbol.name, facts)).collect();
            image.kernels().map(move |(symbol, facts)| {
                let facts = facts.or_else(|| *source.get(&symbol.name)?);
                Loaded { part: self, image, symbol, facts, sm }
            })
        })
    }
}

impl<'a> Loaded<'a> {
    pub fn capacity(&self) -> Capacity {
        Capacity::of(self.image, self.symbol.resources, self.sm)
    }

    /// Whether it has too much static shared memory for its PTX to compile.
    pub fn is_too_large(&self) -> bool {
        let capacity = self.capacity();
        self.image.kind == ImageKind::Ptx
            && capacity.max_static_shared().is_some_and(|most| capacity.shared > most)
    }

    pub fn behaviour(&self) -> Behaviour {
        self.facts.map_or(Behaviour::Acts, |facts| facts.behaviour)
    }

    /// What the host code does with it.
    pub fn on_host(&self) -> Option<&'a HostKernel> {
        self.part.artifact.usage()?.kernel(&self.symbol.name)
    }

    /// The first of its builds for other architectures that is `wanted`. Each is opened for that.
    pub fn sibling(&self, wanted: impl Fn(&KernelFacts) -> bool) -> Option<Sibling<'a>> {
        let others = self.part.images.iter().filter(|image| image.arch != self.image.arch);
        let mut cubins_first = others.sorted_by_key(|image| (image.kind, image.arch));
        cubins_first.find_map(|image| {
            Some(Sibling {
                image,
                facts: image.facts_of(&self.symbol.name).filter(|it| wanted(it))?,
            })
        })
    }
}

impl<'a> Product<'a> {
    /// What `wanted` makes of the kernels that a GPU of architecture `sm` gets. Opens their images.
    pub fn loaded<T: Send>(
        &'a self,
        sm: u32,
        wanted: impl Fn(Loaded<'a>) -> Option<T> + Sync,
    ) -> Vec<T> {
        let parts = self.parts().collect_vec().into_par_iter().with_max_len(1);
        parts.flat_map_iter(|part| part.loaded(sm).filter_map(&wanted)).collect()
    }

    /// A kernel of a fatbin that has nothing for the GPU is not missing: all of that fails.
    pub fn missing(&'a self, sm: u32) -> Vec<Missing<'a>> {
        let parts = self.parts().filter(|_| matches!(self.role, Role::Registered | Role::Unlinked));
        let by_file = parts
            .into_group_map_by(|part| &part.artifact.origin)
            .into_iter()
            .sorted_by_key(|it| it.0);
        let by_file = by_file.map(|it| it.1).collect_vec().into_par_iter();
        by_file.flat_map_iter(|parts| missing_from(&parts, sm).unwrap_or_default()).collect()
    }
}

/// `parts` are those of one file. `None` if something that could have a kernel cannot be read.
fn missing_from<'a>(parts: &[&'a Part<'a>], sm: u32) -> Option<Vec<Missing<'a>>> {
    let artifact = parts.first()?.artifact;
    let registered = artifact.containers.iter().filter(|it| match it.placement {
        Placement::Relocatable => artifact.linked().is_none(),
        placement => placement != Placement::Data,
    });
    let is_whole = registered.count() == parts.len();
    let mut absent: FxHashSet<_> =
        artifact.usage().filter(|_| is_whole)?.kernels.iter().map(|it| &*it.name).collect();
    let (served, unserved): (Vec<&Part>, Vec<&Part>) =
        parts.iter().partition(|part| part.choose(sm).is_some());
    served.first()?;
    let chosen = served.iter().flat_map(|part| part.images_for(sm));
    let smallest = unserved.iter().filter_map(|part| Image::smallest(part.images));
    let is_link_unserved = unserved.iter().any(|it| it.is_device_link());
    let lacks_gpu = |input: &Container| parts[0].selector.among(&input.images, sm).is_none();
    let linked_later = artifact
        .placed(Placement::Relocatable)
        .filter(|input| is_link_unserved || lacks_gpu(input));
    let others =
        unserved.iter().flat_map(|part| part.images).chain(linked_later.flat_map(|it| &it.images));
    for image in chosen.chain(smallest).chain(others) {
        if absent.is_empty() {
            break;
        }
        image.code()?.kernels().for_each(|kernel| _ = absent.remove(&*kernel.name));
    }

    let mut places = FxHashMap::default();
    for (&part, image) in
        served.iter().flat_map(|part| part.images.iter().map(move |image| (part, image)))
    {
        let kernels = (places.len() < absent.len()).then(|| image.code()).flatten();
        for kernel in
            kernels.iter().flat_map(|code| code.kernels()).filter(|it| absent.contains(&*it.name))
        {
            places.entry(&*kernel.name).or_insert((part, image));
        }
    }
    let kernels = artifact.usage()?.kernels.iter().filter(|kernel| absent.contains(&*kernel.name));
    let missing = kernels.map(|kernel| Missing {
        artifact,
        kernel,
        elsewhere: places.get(&*kernel.name).copied(),
    });
    // nvlink drops the kernels that no host code launches.
    let is_dropped = |it: &Missing| {
        it.elsewhere.is_none()
            && it.kernel.launches.is_empty()
            && parts.iter().any(|part| part.is_device_link())
    };
    Some(missing.filter(|it| !is_dropped(it)).collect())
}
