//! Facts about LLVM IR for NVPTX.

use crate::{Stored, Version};

/// A module of NVVM IR, as bitcode or text.
#[derive(Debug)]
pub struct IrModule {
    pub triple: Option<String>,
    pub layout: Option<String>,
    pub producer: Option<String>,
    pub nvvmir_version: Option<Version>,
    pub definitions: Vec<IrDefinition>,
    pub stored: Stored,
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
