//! What a driver would load on a GPU. Every GPU rule, `inspect` and `diff` ask this.
//!
//! The driver takes the newest cubin that runs on the GPU, else compiles the newest PTX that
//! can be compiled for it. For the result of a device link it can also link the relocatable
//! inputs again. It never loads LTO-IR.

use nvscan_model::tables::{self, Release};
use nvscan_model::{Artifact, Codec, Container, Image, ImageKind, Placement, Version};

/// How a container runs on a GPU.
#[derive(Debug, Clone, Copy)]
pub struct Choice<'a> {
    /// For a container that is linked again, the input that asks most of the driver.
    pub image: &'a Image,
    /// Whether the driver must compile or link it first.
    pub is_jit: bool,
    pub floor: Floor,
}

/// The oldest driver that will do, and what sets that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Floor {
    /// 0 if the tables do not say.
    pub driver: u32,
    pub reason: Reason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// Machine code of this major CUDA version.
    MachineCode(u32),
    Zstd,
    /// The driver must link machine code of this release.
    Relink(Version),
    /// PTX of this ISA version.
    Ptx(Version),
}

/// The selector for the containers of one file.
#[derive(Debug, Clone, Copy)]
pub struct Selector<'a> {
    file: &'a Artifact,
    /// The major CUDA version of its cubins in ABI 7, whose headers do not tell 11 from 12.
    old_abi_major: Option<u32>,
    /// That of its cubins from sm_100, whose headers do not tell 12 from 13.
    blackwell_major: u32,
}

impl<'a> Selector<'a> {
    pub fn of(file: &'a Artifact) -> Self {
        let images = || file.containers.iter().flat_map(|container| &container.images);
        let of_ptx = images()
            .filter(|image| image.kind == ImageKind::Ptx)
            .filter_map(|ptx| tables::first_release_with_ptx(ptx.version))
            .map(|release| release.cuda.0)
            .max();
        let of_cubin = |is_new: bool| {
            let cubins = images().filter(|image| {
                image.kind == ImageKind::Cubin
                    && (image.version >= ABI_8) == is_new
                    && image.is_readable()
            });
            Some(cubins.min_by_key(|image| image.expanded_size)?.code()?.toolkit?.0)
        };
        let old_abi_major = of_ptx.filter(|&major| major < 13).or_else(|| of_cubin(false));
        let major = old_abi_major.or(of_ptx).or_else(|| of_cubin(true));
        Self { file, old_abi_major, blackwell_major: major.unwrap_or(0).max(12) }
    }

    /// `None` if `container` has nothing for a GPU of architecture `sm`.
    pub fn choose(&self, container: &'a Container, sm: u32) -> Option<Choice<'a>> {
        if container.placement != Placement::DeviceLinked {
            return self.direct(container, sm);
        }
        // A link for an architecture that its inputs lack has none of their kernels.
        self.direct(container, sm).filter(|_| container.may_have_kernels()).or_else(|| {
            let inputs = self
                .file
                .containers
                .iter()
                .filter(|input| input.placement == Placement::Relocatable);
            let choices: Option<Vec<_>> = inputs.map(|input| self.direct(input, sm)).collect();
            choices?.into_iter().map(relinked).max_by_key(|choice| choice.floor)
        })
    }

    fn direct(&self, container: &'a Container, sm: u32) -> Option<Choice<'a>> {
        let is_embedded = tables::gpu(sm).is_some_and(|gpu| gpu.embedded);
        let best = |kind| Image::best_of(&container.images, kind, sm);
        let cubin = best(ImageKind::Cubin).filter(|cubin| !is_embedded || cubin.arch.sm == sm);
        let image = cubin.or_else(|| best(ImageKind::Ptx))?;
        Some(Choice { image, is_jit: cubin.is_none(), floor: self.floor(image) })
    }

    /// What `image` asks of the driver.
    pub fn floor(&self, image: &Image) -> Floor {
        let own = if image.kind == ImageKind::Ptx {
            Floor {
                driver: driver_for(|release| release.ptx >= image.version),
                reason: Reason::Ptx(image.version),
            }
        } else {
            // CUDA 12 writes ABI 8 only from sm_100.
            let major = match (image.version >= ABI_8, image.arch.sm) {
                (true, ..100) => Some(13),
                (true, _) => Some(self.blackwell_major),
                (false, _) => self.old_abi_major,
            };
            Floor {
                driver: major.and_then(tables::major).map_or(0, |major| major.driver),
                reason: Reason::MachineCode(major.unwrap_or(0)),
            }
        };
        let zstd =
            tables::release(tables::first_release_with_zstd()).and_then(|release| release.driver);
        own.max(Floor {
            driver: zstd.filter(|_| image.codec == Some(Codec::Zstd)).unwrap_or(0),
            reason: Reason::Zstd,
        })
    }
}

const ABI_8: Version = Version(1, 8);

/// The driver of the first release that `is_new_enough`. Past the table, that is at least its last.
fn driver_for(is_new_enough: impl Fn(&Release) -> bool) -> u32 {
    let mut known = tables::releases().iter().filter(|release| release.driver.is_some());
    known
        .clone()
        .find(|release| is_new_enough(release))
        .or(known.next_back())
        .and_then(|release| release.driver)
        .unwrap_or(0)
}

/// Like nvlink, the driver's linker refuses cubins from a later release than its own.
fn relinked(input: Choice) -> Choice {
    let release = (!input.is_jit).then(|| input.image.code()?.toolkit).flatten();
    let floor = release.map(|cuda| Floor {
        driver: driver_for(|release| release.cuda >= cuda),
        reason: Reason::Relink(cuda),
    });
    Choice {
        is_jit: true,
        floor: floor.map_or(input.floor, |floor| floor.max(input.floor)),
        ..input
    }
}
