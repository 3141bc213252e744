//! What nvscan knows about a build: small facts with their origins, the tables, and the shape of
//! a finding.
//!
//! Costly facts are derived from a file's bytes on first use and then kept, so a payload is
//! decompressed only if something asks about it. No answer depends on what was asked before.

mod arch;
mod artifact;
mod assumption;
mod build;
mod cccl;
pub mod cmake;
mod contents;
mod device;
mod examined;
mod experiment;
mod failure;
mod finding;
mod gpu_list;
mod host;
mod index;
pub mod ir;
mod lines;
mod linkage;
mod name;
mod once;
mod origin;
mod package;
mod panic;
pub mod read;
mod requirement;
mod role;
mod run_path;
mod scan;
mod sections;
mod size;
mod surroundings;
mod system;
pub mod tables;
mod targets;
mod toolkit;
mod totals;
pub mod units;
mod version;

pub use arch::Arch;
pub use artifact::{Artifact, Format};
pub use assumption::Assumption;
pub use build::{
    BuildTree, Command, Compile, Excerpt, Found, LinkInput, Links, Unfound, library_named,
};
pub use cccl::{is_cccl_namespace, portable_name};
pub use contents::Contents;
pub use device::{
    Behaviour, Bodies, Code, Container, Costly, DeviceSymbol, Image, ImageKind, KernelFacts, Order,
    Outline, Placement, Spills, Stored, Wait,
};
pub use examined::Examined;
pub use experiment::{Confirmation, Experiment, Status, Trial};
pub use failure::{Complaint, Failure};
pub use finding::{Finding, Fix, Level, Location, Owner, Span};
pub use gpu_list::parse_gpus;
pub use host::{FATBIN_WRAPPER, HostCode, HostSymbol, Lto, Offloading, REGISTRATION};
pub use index::Index;
pub use lines::Lines;
pub use linkage::Import;
pub use name::{bare_name, demangle, kernel_name, split_name};
pub use nvscan_command::log::{Builder, Message};
pub use nvscan_command::{
    InputName, Linker, OutputKind, Supplied, Tool, is_nvcc_option, shell::quote,
};
pub use nvscan_elf::{
    Binding, CubinSymbolKind as SymbolKind, FileKind, Resources, SourceLine, Space, Stack,
};
pub use nvscan_fatbin::{Codec, Suffix};
pub use nvscan_launch::{Kernel as HostKernel, Launch, OptIn, Usage};
pub use once::get_or_make;
pub use origin::{Origin, normalize};
pub use package::{Distribution, Installer, Listed, Package};
pub use panic::contain_panic;
pub use requirement::{Ecosystem, Requirement, is_package_of, normalized_name};
pub use role::{major_of_file, release_of_file};
pub use run_path::RunPathEntry;
pub use scan::{LateErrors, Scan, Skipped};
pub use sections::Section;
pub use size::Size;
pub use surroundings::{Installation, Lazy, Surroundings};
pub use system::{ContainerImage, Device, Disk, DiskView, Driver, Layer, Machine, System};
pub use targets::{Promise, Targets};
pub use toolkit::{Libnvvm, Toolkit};
pub use totals::{Coverage, Totals};
pub use version::Version;
