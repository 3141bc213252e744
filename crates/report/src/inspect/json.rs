//! An inspection as JSON.

use itertools::Itertools;
use nvscan_model::inventory::{Inventory, ListedIr, Template};
use nvscan_model::{Origin, Stack};
use serde_json::{Value, json};

use super::{Inspection, kernels_of, stack_bytes};
use crate::json;

impl Inspection<'_> {
    pub fn json(&self) -> String {
        let Inventory { all, files, modules } = &self.inventory;
        let with_origin = |origin: &Origin, mut value: Value| {
            value["path"] = json!(origin.path.to_string_lossy());
            value["member"] = json!(origin.member());
            value
        };
        let head = json!({
            "version": json::VERSION,
            "totals": all.totals,
            "images": all.images,
            "gpus": all.gpus,
            "files": files.iter().map(|(origin, contents)| with_origin(origin, json!(contents))).collect_vec(),
            "ir": modules.iter().map(|listed| with_origin(listed.origin, ir_json(listed))).collect_vec(),
            "extracted": self.extracted,
            "skipped": json::skipped(&self.skipped),
            "errors": json::skipped(&self.errors),
        });
        let templates = self.templates.as_ref().map(|templates| templates.iter().take(self.top));
        json::document(Whole {
            head,
            kernels: templates.map(|templates| templates.flat_map(KernelRow::all_of).collect()),
        })
    }
}

/// A library can have hundreds of thousands of kernels, too many to go through [`Value`].
#[derive(serde::Serialize)]
struct Whole<'a> {
    #[serde(flatten)]
    head: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernels: Option<Vec<KernelRow<'a>>>,
}

#[derive(serde::Serialize)]
struct KernelRow<'a> {
    name: &'a str,
    symbol: &'a str,
    template: &'a str,
    kind: nvscan_model::ImageKind,
    arch: nvscan_model::Arch,
    bytes: u64,
    registers: Option<u32>,
    shared_bytes: u64,
    stack_bytes: Option<u32>,
    stack_unknown: bool,
    copies: usize,
}

impl<'a> KernelRow<'a> {
    fn all_of(template: &'a Template) -> impl Iterator<Item = Self> {
        template.kernels.iter().map(|(name, kernel, copies)| Self {
            name,
            symbol: kernel.symbol,
            template: &template.name,
            kind: kernel.kind,
            arch: kernel.arch,
            bytes: kernel.bytes,
            registers: kernel.registers,
            shared_bytes: kernel.shared_bytes,
            stack_bytes: kernel.stack.and_then(stack_bytes),
            stack_unknown: kernel.stack == Some(Stack::Unknown),
            copies: *copies,
        })
    }
}

fn ir_json(ListedIr { module, acceptance, .. }: &ListedIr) -> Value {
    json!({
        "producer": module.producer,
        "idents": module.idents,
        "triple": module.triple,
        "layout": module.layout,
        "nvvmir_version": module.nvvmir_version,
        "debug_version": module.debug_version,
        "kernels": kernels_of(module),
        "accepted_by": acceptance,
    })
}
