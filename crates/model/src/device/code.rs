//! What an opened cubin or PTX module holds, in terms common to both.

use std::sync::Arc;

use crate::{Binding, Resources, SymbolKind, Version};

#[derive(Debug, Default)]
pub struct Code {
    /// Kernels, functions and variables.
    pub symbols: Vec<DeviceSymbol>,
    /// The release that wrote it, if recorded.
    pub toolkit: Option<Version>,
    /// It was compiled with `-lineinfo` or `-G`.
    pub has_lines: bool,
    /// PTX that calls OptiX's intrinsics.
    pub calls_optix: bool,
    /// Equal for copies of one PTX module.
    pub text_digest: u64,
}

#[derive(Debug)]
pub struct DeviceSymbol {
    pub name: Arc<str>,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub defined: bool,
    /// Bytes of machine code or data; for a PTX function, of text.
    pub size: u64,
    pub resources: Resources,
    /// Where PTX text names it.
    pub text_offset: Option<usize>,
}

/// Facts about the bodies of an image's symbols. Each list is indexed as [`Code::symbols`] is.
#[derive(Debug)]
pub struct Bodies {
    /// The symbols that each one refers to.
    pub uses: Vec<Vec<usize>>,
    /// The symbols whose addresses initialise data.
    pub address_taken: Vec<usize>,
    /// Equal for functions with the same code.
    pub digests: Vec<u64>,
}

impl Code {
    /// The kernels that it defines.
    pub fn kernels(&self) -> impl Iterator<Item = &DeviceSymbol> {
        self.symbols.iter().filter(|symbol| symbol.is_kernel())
    }
}

impl DeviceSymbol {
    pub fn is_kernel(&self) -> bool {
        self.defined && self.kind == SymbolKind::Kernel
    }

    /// Whether other modules can see this definition.
    pub fn is_exported(&self) -> bool {
        self.defined && self.binding != Binding::Local
    }

    /// "kernel", "function" or "variable".
    pub fn noun(&self) -> &'static str {
        match self.kind {
            SymbolKind::Kernel => "kernel",
            SymbolKind::Function => "function",
            _ => "variable",
        }
    }
}

impl Bodies {
    pub(super) fn empty(code: &Code) -> Self {
        let count = code.symbols.len();
        Self { uses: vec![Vec::new(); count], address_taken: Vec::new(), digests: vec![0; count] }
    }
}
