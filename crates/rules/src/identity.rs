//! Keeps what changes from build to build out of fingerprints.

pub use nvscan_model::{is_cccl_namespace, portable_name as of_symbol};
