//! nvlink.

mod link;
mod module;
mod symbols;

pub use link::{ArchLink, DeviceLink};
pub use module::{Module, Pick, Target};
pub use symbols::{Clash, DeviceSymbols, Place, needs_definition};
