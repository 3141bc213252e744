//! What a comparison of builds needs of an image, beyond the facts of its kernels.
//!
//! Snapshots store the digests, so a release that computes them otherwise needs a new version of those.

use std::cell::Cell;

use nvscan_elf::{Cubin, CubinSymbol};
use nvscan_ptx::{Kind, Module};
use nvscan_sass::{Code, WIDTH};
use xxhash_rust::xxh3::xxh3_64;

use super::{cubin, ptx};
use crate::SymbolKind;

#[derive(Debug, Default)]
pub struct Outline {
    /// Of its kernels, in their order. Equal for those with the same instructions.
    pub digests: Vec<u32>,
    /// Bytes of line tables and other debug information.
    pub debug_bytes: u64,
    /// Bytes of the initial values of variables.
    pub data_bytes: u64,
}

impl Outline {
    pub(super) fn of_cubin(cubin: &Cubin, symbols: &[CubinSymbol]) -> Self {
        let sections = cubin.elf.sections();
        // Symbols may share a section, which is read once.
        let mut digests = vec![None; sections.len()];
        let digest = |section: usize| {
            *digests[section]
                .get_or_insert_with(|| of_machine_code(sections[section].data, cubin.sm()))
        };
        let kernels = symbols.iter().filter(|it| it.kind == SymbolKind::Kernel);
        let bytes = |is_wanted: fn(&str) -> bool| {
            sections.iter().filter(|it| is_wanted(it.name)).map(|it| it.data.len() as u64).sum()
        };
        Self {
            digests: kernels.filter_map(|it| it.section).map(digest).collect(),
            // Every kernel has call frames.
            debug_bytes: bytes(|name| {
                name.starts_with(".nv_debug")
                    || name.starts_with(".debug") && name != ".debug_frame"
            }),
            data_bytes: bytes(|name| name == ".nv.global.init" || name == cubin::USER_CONSTANTS),
        }
    }

    pub(super) fn of_ptx(module: &Module) -> Self {
        let kernels = ptx::listed(module).filter(|it| it.kind == Kind::Entry && it.is_definition());
        Self { digests: kernels.map(|it| ptx::digest(it) as u32).collect(), ..Self::default() }
    }
}

/// Before sm_70, every byte counts.
fn of_machine_code(bytes: &[u8], sm: u32) -> u32 {
    thread_local!(static BUFFER: Cell<Vec<[u8; WIDTH]>> = const { Cell::new(Vec::new()) });
    let Some(code) = Code::new(bytes, sm) else { return xxh3_64(bytes) as u32 };
    let mut words = BUFFER.take();
    words.clear();
    words.extend(code.normalised());
    let digest = xxh3_64(words.as_flattened());
    BUFFER.set(words);
    digest as u32
}
