//! The counts with which a report ends.

use crate::{Artifact, Examined, ImageKind, Scan};

/// How much device code a scan found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct Totals {
    pub cubin: usize,
    pub ptx: usize,
    pub lto_ir: usize,
    /// OptiX-IR, Tile IR and unknown kinds.
    pub other: usize,
    /// Modules of LLVM IR for NVPTX.
    pub nvvm_ir: usize,
}

/// How much a scan read.
#[derive(Debug, Clone, Copy, Default, serde::Serialize, schemars::JsonSchema)]
pub struct Coverage {
    pub files: usize,
    pub link_commands: usize,
    /// Cubins and PTX modules that can be opened.
    pub payloads: usize,
    /// Those that were checked for damage.
    pub payloads_opened: usize,
}

impl Coverage {
    pub fn of(scan: &Scan, examined: &Examined) -> Self {
        let payloads = || scan.images().filter(|(.., image)| image.is_readable());
        Self {
            files: scan.files.len(),
            link_commands: scan.commands.len(),
            payloads: payloads().count(),
            payloads_opened: payloads().filter(|(.., image)| examined.contains(image)).count(),
        }
    }
}

impl Totals {
    pub fn of<'a>(artifacts: impl Iterator<Item = &'a Artifact>) -> Self {
        let mut totals = Self::default();
        for artifact in artifacts {
            totals.nvvm_ir += artifact.ir.len();
            for (_, image) in artifact.all_images() {
                *match image.kind {
                    ImageKind::Cubin => &mut totals.cubin,
                    ImageKind::Ptx => &mut totals.ptx,
                    ImageKind::LtoIr => &mut totals.lto_ir,
                    _ => &mut totals.other,
                } += 1;
            }
        }
        totals
    }
}
