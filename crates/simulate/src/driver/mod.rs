//! The CUDA driver.

mod product;
mod selector;

pub use product::{Part, Product, Support};
pub use selector::{Choice, Floor, Reason, Selector};
