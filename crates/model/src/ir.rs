//! Facts about LLVM IR for NVPTX.

use std::sync::OnceLock;

pub use nvscan_llvm::{Occurrence, Reach};
pub use nvscan_nvvm::{Lines, Syntax};

use crate::{Span, Stored, Version};

/// A module of NVVM IR, as bitcode or text.
#[derive(Debug)]
pub struct IrModule {
    pub is_bitcode: bool,
    pub triple: Option<String>,
    pub layout: Option<String>,
    pub producer: Option<String>,
    /// The front ends that `!llvm.ident` names.
    pub idents: Vec<String>,
    pub nvvmir_version: Option<Version>,
    /// The version of its debug metadata, which `!nvvmir.version` may give too.
    pub debug_version: Option<Version>,
    pub syntax: Vec<Syntax>,
    pub definitions: Vec<IrDefinition>,
    pub lines: Lines,
    pub stored: Stored,
    /// LLVM's answer, which is put here while the scan is collected.
    pub examined: OnceLock<nvscan_llvm::Reply>,
}

/// A function or variable that a module defines.
#[derive(Debug)]
pub struct IrDefinition {
    pub name: String,
    pub is_function: bool,
    pub is_kernel: bool,
    /// Its line in a text module.
    pub line: Option<u32>,
}

/// The compiler that a module was written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consumer {
    Libnvvm,
    /// libnvvm or LLVM's own NVPTX back end: the module does not show which.
    Unknown,
    /// LLVM's back end, or any compiler that links it in as a library, like libdevice.
    Other,
}

impl IrModule {
    pub fn consumer(&self) -> Consumer {
        let front_end_has_back_end =
            |ident: &String| ident.contains("clang") || ident.contains("rustc");
        if !self.has_cuda_triple() {
            Consumer::Other
        } else if self.layout.as_ref().is_some_and(|layout| layout.starts_with("e-p:64:64:64-")) {
            // NVIDIA's specification spells out the defaults, which LLVM's back end leaves unsaid.
            Consumer::Libnvvm
        } else if self.idents.iter().any(front_end_has_back_end) {
            Consumer::Other
        } else {
            Consumer::Unknown
        }
    }

    /// The place of `part` on `line` of a text module.
    pub fn span_of(&self, line: Option<u32>, part: &str) -> Option<Span> {
        let line = line? as usize;
        self.stored.read(|text| Span::of_line(&String::from_utf8_lossy(text), line, part)).ok()?
    }

    pub fn has_cuda_triple(&self) -> bool {
        self.triple
            .as_ref()
            .is_some_and(|triple| triple.starts_with("nvptx64-") && triple.ends_with("-cuda"))
    }

    /// What its functions and variables use, or why that is not known.
    pub fn constructs(&self) -> Result<&[Occurrence], &str> {
        self.examined.get().ok_or("LLVM was not asked")?.as_deref().map_err(String::as_str)
    }
}
