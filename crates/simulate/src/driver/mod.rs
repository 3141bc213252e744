//! The CUDA driver.

mod batch;
mod product;
mod selector;

pub use batch::{Batch, Part};
pub use product::{Product, Role};
pub use selector::{Choice, Floor, Reason, Selector};
