//! Device code: containers, their images, and what an opened image holds.

mod buffer;
mod code;
mod container;
mod cubin;
mod image;
mod kernel;
mod names;
mod outline;
mod ptx;
mod stored;

pub use code::{Bodies, Code, DeviceSymbol};
pub use container::{Container, Placement};
pub use image::{Image, ImageKind};
pub use kernel::{Behaviour, Costly, KernelFacts, Order, Spills, Wait};
pub(crate) use names::SharedNames;
pub use outline::Outline;
pub use stored::Stored;
