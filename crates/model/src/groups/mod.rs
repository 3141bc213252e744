//! The groups in which symbols meet. Names conflict, or go unresolved, only within one.

mod catalogue;
mod device_link;
mod device_module;
mod device_symbols;
mod host_link;
mod live_sections;
mod pipeline;
mod process;
mod product;
mod resolver;

pub use device_link::{ArchLink, DeviceLink};
pub use device_module::{Module, Pick, Target, registered_by};
pub use device_symbols::{Clash, DeviceSymbols, Place, needs_definition};
pub use host_link::{HostLink, Object, Undefined};
pub use pipeline::{Pipeline, PtxModule, is_optix_program};
pub use process::{Dependency, Process, Provider};
pub use product::{Part, Product, Support};

use rayon::prelude::*;

use crate::Scan;

/// An rdc object defines this, followed by its module id, and a device link refers to it.
pub const FATBIN_WRAPPER: &str = "__fatbinwrap";
/// An rdc object refers to this, followed by its module id, and a device link defines it.
pub const REGISTRATION: &str = "__cudaRegisterLinkedBinary";

/// Every group of a scan.
pub struct Groups<'a> {
    pub host_links: Vec<HostLink<'a>>,
    pub device_links: Vec<DeviceLink<'a>>,
    pub pipelines: Vec<Pipeline<'a>>,
    pub processes: Vec<Process<'a>>,
    pub products: Vec<Product<'a>>,
}

impl<'a> Groups<'a> {
    pub fn of(scan: &'a Scan) -> Self {
        let device_links: Vec<_> = scan.commands.par_iter().filter_map(DeviceLink::of).collect();
        Self {
            host_links: HostLink::all(scan, &device_links),
            device_links,
            pipelines: Pipeline::all(scan),
            processes: Process::all(scan),
            products: Product::all(scan),
        }
    }
}
