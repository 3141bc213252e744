//! Rules about what happens when a finished binary is loaded.

mod driver_stub_shipped;
mod exported_kernel_stub;
mod framework_abi_mismatch;
mod missing_cuda_library;
mod missing_runtime_symbol;
mod unlinked_driver_api;

use crate::Rule;

pub const RULES: &[&Rule] = &[
    &driver_stub_shipped::RULE,
    &exported_kernel_stub::RULE,
    &framework_abi_mismatch::RULE,
    &missing_cuda_library::RULE,
    &missing_runtime_symbol::RULE,
    &unlinked_driver_api::RULE,
];
