//! Rules about NVVM IR.

mod constructs;
mod nvvm_ir_dialect;
mod nvvm_ir_version;
mod stale_datalayout;
mod subject;
mod unsupported_nvvm_ir;

use crate::Rule;

pub const RULES: &[&Rule] = &[
    &nvvm_ir_dialect::RULE,
    &nvvm_ir_version::RULE,
    &stale_datalayout::RULE,
    &unsupported_nvvm_ir::RULE,
];
