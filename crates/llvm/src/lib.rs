//! Lists the constructs of an IR module that NVVM may exclude.
//!
//! `inkwell` parses and verifies the module, and `llvm-ir` walks it. Both abort on damaged input,
//! so the work is done in a child process: the parent calls [`ask`], and the child calls `serve`.
//! Which libnvvm rejects which construct is for the caller to know.

#[cfg(feature = "llvm")]
mod child;
mod parent;
#[cfg(feature = "llvm")]
mod read;
#[cfg(feature = "llvm")]
mod walk;

#[cfg(feature = "llvm")]
pub use child::serve;
pub use parent::ask;
use serde::{Deserialize, Serialize};

/// The hidden first argument that asks a program to `serve`.
pub const ARGUMENT: &str = "__examine-ir";

/// Whether this build has LLVM, and so `serve`.
pub const AVAILABLE: bool = cfg!(feature = "llvm");

/// The constructs of a module, or why it could not be examined.
pub type Reply = Result<Vec<Occurrence>, String>;

/// How much clean-up a construct survives.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    /// Nothing uses the function or variable that has it.
    UnusedSymbol,
    /// It is an intrinsic whose result nothing uses.
    UnusedResult,
    #[default]
    Live,
}

/// The first use of one construct in one function or variable.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occurrence {
    /// A name such as `fence`, `attribute-uwtable` or `llvm.sin`.
    pub construct: String,
    /// The function or variable, where one is known.
    pub symbol: Option<String>,
    pub reach: Reach,
    /// The source file and line, from debug information.
    pub source: Option<(String, u32)>,
    /// The line of textual IR, where the parser stopped.
    pub line: Option<u32>,
    /// What LLVM said, where the module is invalid.
    pub complaint: Option<String>,
}
