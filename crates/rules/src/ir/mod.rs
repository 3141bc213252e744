//! Rules about NVVM IR.

use crate::Rule;

pub const RULES: &[&Rule] = &[];
