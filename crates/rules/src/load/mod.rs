//! Rules about what happens when a finished binary is loaded.

mod conflicting_packages;
mod driver_stub_shipped;
mod exported_kernel_stub;
mod framework_abi_mismatch;
pub mod host_runtime_too_old;
mod installer;
pub mod missing_cuda_library;
pub mod missing_runtime_symbol;
mod pins;
mod remedy;
mod shadowed_cuda_library;
pub mod unlinked_driver_api;

use crate::Rule;

pub const RULES: &[&Rule] = &[
    &conflicting_packages::RULE,
    &driver_stub_shipped::RULE,
    &exported_kernel_stub::RULE,
    &framework_abi_mismatch::RULE,
    &host_runtime_too_old::RULE,
    &missing_cuda_library::RULE,
    &missing_runtime_symbol::RULE,
    &shadowed_cuda_library::RULE,
    &unlinked_driver_api::RULE,
];
