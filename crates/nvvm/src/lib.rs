//! Reads NVVM IR, and any other LLVM IR, at module level. It needs no LLVM.
//!
//! [`Module::parse`] takes bitcode or text and gives the triple, the data layout, the versions and
//! the symbols. It does not check function bodies, and it shows the module as written, where LLVM
//! would upgrade typed pointers or refuse a repeated definition. [`OpaqueHeader`] reads the header
//! of nvcc's LTO-IR and OptiX-IR.
//!
//! ```
//! let text = br#"
//! target triple = "nvptx64-nvidia-cuda"
//! define void @scale(float* %x) { ret void }
//! !nvvm.annotations = !{!0}
//! !nvvmir.version = !{!1}
//! !0 = !{void (float*)* @scale, !"kernel", i32 1}
//! !1 = !{i32 2, i32 0}
//! "#;
//! let module = nvscan_nvvm::Module::parse(text)?;
//! assert_eq!(module.nvvmir_version, Some((2, 0)));
//! assert_eq!(module.definitions[0].name, "scale");
//! assert!(module.definitions[0].is_kernel);
//! # Ok::<(), nvscan_nvvm::Error>(())
//! ```

#![warn(missing_docs)]

mod bitcode;
mod error;
mod metadata;
mod module;
mod opaque;
mod text;

pub use bitcode::is_bitcode;
pub use error::Error;
pub use module::{Declaration, Definition, Lines, Linkage, Module, Syntax};
pub use opaque::{Level, OpaqueHeader};
pub use text::is_text;
