//! Reads PTX: a module's target, what it declares and defines, and a function's instructions.
//!
//! ```
//! use nvscan_ptx::{Kind, Linkage, Module};
//!
//! let text = ".version 8.7\n.target sm_90\n.weak .entry empty() { ret; }";
//! let module = Module::parse(text)?;
//! assert_eq!((module.header.version, module.header.target), ((8, 7), "sm_90"));
//! let kernel = &module.declarations[0];
//! assert_eq!((kernel.name, kernel.kind, kernel.linkage), ("empty", Kind::Entry, Linkage::Weak));
//! # Ok::<(), nvscan_ptx::Error>(())
//! ```
#![warn(missing_docs)]

mod body;
pub mod embedded;
mod instruction;
mod lexer;
mod module;
mod normal;
mod parser;
mod signature;
pub mod source;

pub use body::SourcePosition;
pub use instruction::Instruction;
pub use lexer::{Lexer, Token};
pub use module::{Declaration, Header, Kind, Linkage, Module, Space, is_ptx};

/// Text that is not well-formed PTX.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at offset {offset}")]
pub struct Error {
    /// Byte offset in the text.
    pub offset: usize,
    /// What is wrong there.
    pub problem: &'static str,
}
