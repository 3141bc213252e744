//! Reads CUDA fat binaries: the containers in which nvcc stores one translation unit's
//! device code, once per architecture.
//!
//! [`Container::parse`] walks headers only, and borrows from its input. A payload is
//! decompressed when [`Payload::read`] is called, into a buffer that the caller can reuse.
//!
//! ```no_run
//! use nvscan_fatbin::Container;
//!
//! let bytes = std::fs::read("kernel.fatbin")?;
//! let mut buffer = Vec::new();
//! for entry in Container::parse(&bytes)?.entries {
//!     println!("{:?} for sm_{}", entry.kind, entry.sm);
//!     if let Some(payload) = entry.payload {
//!         println!("  {} bytes", payload.read(&mut buffer)?.len());
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![warn(missing_docs)]

mod container;
mod layout;
pub mod offload;
mod payload;

pub use container::{Container, Entry, Kind, Suffix, containers};
pub use layout::MAGIC;
pub use payload::{Codec, MAX_EXPANDED, Payload, PayloadError, ZSTD_MAGIC};

/// A header that breaks the format.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at offset {offset:#x}")]
pub struct Error {
    /// Offset of the header in the input.
    pub offset: usize,
    /// What is wrong with it.
    pub problem: &'static str,
}
