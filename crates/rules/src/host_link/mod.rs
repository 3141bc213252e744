//! Rules about host links.

mod cccl_namespace_mismatch;
mod conflicting_kernel_bodies;
mod fatbin_relocation_overflow;
mod host_lto_fatbin;
mod local_kernel_stub;
mod missing_device_link;
mod missing_library;
mod static_link_order;
pub mod undefined;
mod unfound_library;
mod unresolved_culibos;

use crate::Rule;

pub const RULES: &[&Rule] = &[
    &cccl_namespace_mismatch::RULE,
    &conflicting_kernel_bodies::RULE,
    &fatbin_relocation_overflow::RULE,
    &host_lto_fatbin::RULE,
    &local_kernel_stub::RULE,
    &missing_device_link::RULE,
    &static_link_order::RULE,
    &unresolved_culibos::RULE,
];
