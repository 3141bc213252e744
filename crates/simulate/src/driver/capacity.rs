//! How large a block of a kernel can be, and how many fit on a multiprocessor.

use nvscan_model::tables::{self, Multiprocessor};
use nvscan_model::{Arch, Image, ImageKind, Launch, OptIn, Resources};

const WARP: u32 = 32;
/// The threads of a block, and its extents, on any GPU.
const MAX_THREADS: u32 = 1024;
const MAX_EXTENTS: [u32; 3] = [1024, 1024, 64];
/// A multiprocessor has four parts, each with its own registers, which a warp gets in multiples.
const PARTS: u32 = 4;
const REGISTERS_OF_PART: u32 = 16_384;
const REGISTER_UNIT: u32 = 256;
/// From sm_80, each block takes this much shared memory beside its own.
const RESERVED_SHARED: u64 = 1024;

/// A kernel on a GPU.
#[derive(Debug, Clone, Copy)]
pub struct Capacity {
    resources: Resources,
    /// Bytes of its own static shared memory.
    pub shared: u64,
    sm: u32,
    limits: Option<&'static Multiprocessor>,
}

/// What a launch asks too much of, and the most that it could have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Excess {
    /// No GPU has a block of that shape.
    Block,
    Bounds {
        threads: u32,
    },
    Registers {
        registers: u32,
        threads: u32,
    },
    /// The GPU's shared memory, less the kernel's static part; as in the next two.
    Gpu {
        bytes: u64,
    },
    NoOptIn {
        bytes: u64,
    },
    OptIn {
        bytes: u64,
    },
}

impl Excess {
    /// A word for it, without its numbers.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Block => "block",
            Self::Bounds { .. } => "bounds",
            Self::Registers { .. } => "registers",
            Self::Gpu { .. } => "gpu",
            Self::NoOptIn { .. } | Self::OptIn { .. } => "opt-in",
        }
    }
}

impl Capacity {
    /// What a block may have of shared memory without opting in.
    const DEFAULT_SHARED: u64 = 48 << 10;

    /// For a kernel of `image` with these `resources`.
    pub fn of(image: &Image, resources: Resources, sm: u32) -> Self {
        Self::of_build(image.kind, image.arch, resources, sm)
    }

    /// Likewise, for an image of that `kind` and `arch`.
    pub fn of_build(kind: ImageKind, arch: Arch, resources: Resources, sm: u32) -> Self {
        let counts_reserved = kind == ImageKind::Cubin && arch.sm >= 90;
        let shared =
            resources.shared.saturating_sub(if counts_reserved { RESERVED_SHARED } else { 0 });
        Self { resources, shared, sm, limits: tables::multiprocessor(sm) }
    }

    /// How many warps its registers allow on a multiprocessor.
    fn warps(&self) -> Option<u32> {
        let of_warp = self.resources.registers.filter(|it| (1..=256).contains(it))? * WARP;
        Some(REGISTERS_OF_PART / of_warp.next_multiple_of(REGISTER_UNIT) * PARTS)
    }

    /// The threads of its largest block. Unknown for PTX, which has no registers yet.
    pub fn max_threads(&self) -> Option<u32> {
        Some(
            (self.warps()? * WARP)
                .min(self.resources.max_threads.unwrap_or(MAX_THREADS))
                .min(MAX_THREADS),
        )
    }

    /// How many blocks of so many `threads` run at once on a multiprocessor, without dynamic shared memory.
    pub fn blocks(&self, threads: u32) -> Option<u32> {
        Some(self.blocks_by_warps()?(threads.div_ceil(WARP)))
    }

    /// The same, as a function of a block's warps.
    fn blocks_by_warps(&self) -> Option<impl Fn(u32) -> u32> {
        let limits = self.limits?;
        let (reserved, unit) = if self.sm >= 80 { (RESERVED_SHARED, 128) } else { (0, 256) };
        let shared = self.shared.saturating_add(reserved).checked_next_multiple_of(unit)?;
        let by_shared = (limits.shared_kib << 10).checked_div(shared).map(|it| it as u32);
        let by_barriers =
            limits.barriers.and_then(|it| it.checked_div(self.resources.barriers.into()));
        let blocks = [by_shared, by_barriers].into_iter().flatten().fold(limits.blocks, u32::min);
        let all_warps = self.warps()?.min(limits.threads / WARP);
        Some(move |warps: u32| blocks.min(all_warps / warps.max(1)))
    }

    /// The share of a multiprocessor's warps that it can keep busy: with the block of its launch
    /// bounds, or else with the best.
    pub fn occupancy(&self) -> Option<f64> {
        let (most, blocks) = (self.max_threads()?.div_ceil(WARP), self.blocks_by_warps()?);
        let sizes = if self.resources.max_threads.is_some() { most..=most } else { 1..=most };
        let busy = sizes.map(|warps| blocks(warps) * warps).max()?;
        Some(f64::from(busy * WARP) / f64::from(self.limits?.threads))
    }

    /// The most static shared memory with which PTX compiles. From sm_90 the driver allows all that the GPU has.
    pub fn max_static_shared(&self) -> Option<u64> {
        match self.sm {
            ..90 => Some(Self::DEFAULT_SHARED),
            _ => Some(self.limits?.block_shared_kib << 10),
        }
    }

    /// Why the driver would refuse `launch`, if that is certain.
    pub fn excess(&self, launch: &Launch, opt_in: OptIn) -> Option<Excess> {
        let of_block = launch.block.and_then(|block| self.of_block(block));
        of_block.or_else(|| self.of_shared(launch.shared_bytes?, opt_in))
    }

    fn of_block(&self, block: [u32; 3]) -> Option<Excess> {
        let threads = block.into_iter().fold(1, u32::saturating_mul);
        let is_misshapen = block.iter().zip(MAX_EXTENTS).any(|(&extent, most)| extent > most);
        match (self.resources.max_threads, self.max_threads().zip(self.resources.registers)) {
            _ if threads > MAX_THREADS || is_misshapen => Some(Excess::Block),
            (Some(bound), _) if threads > bound => Some(Excess::Bounds { threads: bound }),
            (_, Some((most, registers))) if threads > most => {
                Some(Excess::Registers { registers, threads: most })
            }
            _ => None,
        }
    }

    fn of_shared(&self, dynamic: u64, opt_in: OptIn) -> Option<Excess> {
        let left = |total: u64| total.saturating_sub(self.shared);
        let of_gpu = self.limits.map(|limits| left(limits.block_shared_kib << 10));
        let default = left(Self::DEFAULT_SHARED);
        match (opt_in, of_gpu) {
            (_, Some(bytes)) if dynamic > bytes => Some(Excess::Gpu { bytes }),
            (OptIn::Never, _) if dynamic > default => Some(Excess::NoOptIn { bytes: default }),
            (OptIn::Bytes(bytes), _) if dynamic > bytes.max(default) => {
                Some(Excess::OptIn { bytes })
            }
            _ => None,
        }
    }
}
