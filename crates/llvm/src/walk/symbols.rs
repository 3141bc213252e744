//! Names, linkage and the properties of functions, much of which `llvm-ir` does not carry.

use std::collections::HashSet;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::{LLVMGetGC, LLVMHasPrefixData, LLVMHasPrologueData};
use inkwell::module::{Linkage, Module};
use inkwell::values::{AsValueRef, BasicValue, FunctionValue, GlobalValue};

use super::Found;

const ATTRIBUTES: &[&str] = &[
    "alignstack",
    "jumptable",
    "naked",
    "nobuiltin",
    "noimplicitfloat",
    "nonlazybind",
    "noredzone",
    "returns_twice",
    "safestack",
    "sanitize_address",
    "sanitize_memory",
    "sanitize_thread",
    "ssp",
    "sspreq",
    "sspstrong",
    "uwtable",
];

pub(super) fn walk(module: &Module, kernels: &HashSet<&str>, found: &mut Found) {
    let functions =
        module.get_functions().map(|function| (function.as_global_value(), Some(function)));
    for (global, function) in functions.chain(module.get_globals().map(|global| (global, None))) {
        let name = global.get_name().to_string_lossy();
        if name.starts_with("llvm.") {
            continue;
        }
        let mut constructs =
            Vec::from_iter(spelling(&name, global).into_iter().chain(linkage(global)));
        if global.is_thread_local() && global.as_pointer_value().get_first_use().is_some() {
            constructs.push("thread-local");
        }
        if let Some(function) = function {
            constructs.extend(properties(function, kernels.contains(&*name)));
            for attribute in attributes(function) {
                found.add(&format!("attribute-{attribute}"), &name, None);
            }
        }
        for construct in constructs {
            found.add(construct, &name, None);
        }
    }
}

/// libnvvm renames symbols that are local to the module, and wants PTX identifiers of the rest.
fn spelling(name: &str, global: GlobalValue) -> Option<&'static str> {
    if matches!(global.get_linkage(), Linkage::Internal | Linkage::Private) {
        None
    } else if name.contains(|c: char| !c.is_ascii_alphanumeric() && !"$_.".contains(c)) {
        Some("name-character")
    } else {
        (name.contains('.') || name.starts_with(|c: char| c.is_ascii_digit())).then_some("name")
    }
}

fn linkage(global: GlobalValue) -> Option<&'static str> {
    match global.get_linkage() {
        Linkage::Appending => Some("linkage-appending"),
        Linkage::ExternalWeak => Some("linkage-extern-weak"),
        _ => None,
    }
}

fn attributes(function: FunctionValue) -> impl Iterator<Item = &'static str> {
    ATTRIBUTES.iter().copied().filter(move |name| {
        let kind = Attribute::get_named_enum_kind_id(name);
        function.get_enum_attribute(AttributeLoc::Function, kind).is_some()
    })
}

#[allow(unsafe_code)]
fn properties(function: FunctionValue, is_kernel: bool) -> impl Iterator<Item = &'static str> {
    let raw = function.as_value_ref();
    // SAFETY: `raw` is a function of a module that outlives this call, and these only read it.
    let (has_gc, has_prefix, has_prologue) = unsafe {
        (!LLVMGetGC(raw).is_null(), LLVMHasPrefixData(raw) != 0, LLVMHasPrologueData(raw) != 0)
    };
    [
        (function.as_global_value().get_alignment() != 0, "function-alignment"),
        (function.get_section().is_some_and(|name| !name.is_empty()), "function-section"),
        (function.has_personality_function(), "function-personality"),
        (has_gc, "function-gc"),
        (has_prefix, "function-prefix"),
        (has_prologue, "function-prologue"),
        (is_kernel && function.get_type().get_return_type().is_some(), "kernel-result"),
    ]
    .into_iter()
    .filter_map(|(present, construct)| present.then_some(construct))
}
