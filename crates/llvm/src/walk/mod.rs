//! Names the constructs of a valid module. Where libnvvm treats two forms of one thing differently,
//! they have two names.

mod instructions;
mod symbols;
mod types;
mod variables;

use std::collections::HashSet;

use inkwell::OptimizationLevel;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, RelocMode, Target, TargetData, TargetTriple};
use llvm_ir::{DebugLoc, Name};

use crate::{Occurrence, Reach, Reply};

/// NVVM's address spaces.
mod space {
    pub const GENERIC: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const RESERVED: u32 = 2;
    pub const SHARED: u32 = 3;
    pub const CONSTANT: u32 = 4;
    pub const LOCAL: u32 = 5;
    pub const SHARED_CLUSTER: u32 = 7;
    pub const PARAMETER: u32 = 101;
}

pub(crate) fn constructs(module: &Module, outline: &nvscan_nvvm::Module) -> Reply {
    let kernels = outline.definitions.iter().filter(|d| d.is_kernel).map(|d| &*d.name).collect();
    // `llvm-ir` panics on layouts that it does not know, and the walk needs none.
    module.set_data_layout(&TargetData::create("").get_data_layout());
    let tree = llvm_ir::Module::from_ir_str(&module.print_to_string().to_string_lossy())?;

    let mut found = Found::default();
    symbols::walk(module, &kernels, &mut found);
    variables::walk(&tree, &kernels, &mut found);
    instructions::walk(&tree, &mut found);

    run_passes(module, "globaldce")?;
    let is_alias = |name: &str| tree.global_aliases.iter().any(|alias| plain(&alias.name) == name);
    let remains = |name: &str| {
        module.get_function(name).is_some() || module.get_global(name).is_some() || is_alias(name)
    };
    for occurrence in &mut found.occurrences {
        if !occurrence.symbol.as_deref().is_some_and(remains) {
            occurrence.reach = Reach::UnusedSymbol;
        }
    }

    run_passes(module, "function(adce),globaldce")?;
    let names =
        module.get_functions().map(|function| function.get_name().to_string_lossy().into_owned());
    let called: HashSet<_> =
        names.map(|name| instructions::without_type_suffixes(&name).to_owned()).collect();
    for Occurrence { construct, reach, .. } in &mut found.occurrences {
        if *reach == Reach::Live && construct.starts_with("llvm.") && !called.contains(construct) {
            *reach = Reach::UnusedResult;
        }
    }
    Ok(found.occurrences)
}

fn run_passes(module: &Module, passes: &str) -> Result<(), String> {
    Target::initialize_nvptx(&Default::default());
    let triple = TargetTriple::create("nvptx64-nvidia-cuda");
    let (level, relocation, model) =
        (OptimizationLevel::None, RelocMode::Default, CodeModel::Default);
    let machine = Target::from_triple(&triple)
        .ok()
        .and_then(|target| target.create_target_machine(&triple, "", "", level, relocation, model))
        .ok_or("this LLVM lacks the NVPTX target")?;
    module
        .run_passes(passes, &machine, PassBuilderOptions::create())
        .map_err(|error| error.to_string())
}

#[derive(Default)]
struct Found {
    occurrences: Vec<Occurrence>,
    seen: HashSet<(String, String)>,
}

impl Found {
    fn add(&mut self, construct: &str, symbol: &str, source: Option<&DebugLoc>) {
        if self.seen.insert((construct.into(), symbol.into())) {
            self.occurrences.push(Occurrence {
                construct: construct.into(),
                symbol: Some(symbol.to_owned()).filter(|name| !name.is_empty()),
                source: source.filter(|at| at.line > 0).map(|at| (at.filename.clone(), at.line)),
                ..Occurrence::default()
            });
        }
    }
}

/// A global's name as LLVM has it: empty if it is only numbered.
fn plain(name: &Name) -> &str {
    match name {
        Name::Name(name) => name,
        Name::Number(_) => "",
    }
}
