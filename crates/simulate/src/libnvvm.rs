//! Judges a module by the table of what each libnvvm accepts.

use nvscan_model::Version;
use nvscan_model::ir::{IrModule, Occurrence, Reach, Syntax};
use nvscan_model::tables::libnvvm::{self, Compiler, Generation, Refusal};

/// What libnvvm takes a module without `!nvvmir.version` to have.
const UNSTATED_VERSION: Version = Version(1, 0);

/// Something about a module for which a libnvvm may reject it.
#[derive(Debug, Clone, Copy)]
pub enum Fault<'m> {
    Layout,
    IrVersion,
    DebugVersion,
    Syntax(&'m Syntax),
    Construct(&'m Occurrence),
}

/// The CUDA releases whose libnvvm verifies and compiles a module, oldest first.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, schemars::JsonSchema)]
pub struct Acceptance {
    /// For targets before compute_100.
    pub before_blackwell: Vec<Version>,
    pub blackwell: Vec<Version>,
    /// Why functions and variables were left out of the verdict, if they were.
    pub bodies_not_checked: Option<String>,
}

/// How `compiler` rejects `module` for `fault`, if it does.
pub fn refusal(module: &IrModule, fault: Fault, compiler: Compiler) -> Option<Refusal> {
    let unless_within = |version: Version, limit: Version| {
        (version.0 != limit.0 || version > limit).then_some(Refusal::Both)
    };
    match fault {
        Fault::Layout => compiler.refusal("layout", layout_name(module)),
        Fault::IrVersion => {
            unless_within(module.nvvmir_version.unwrap_or(UNSTATED_VERSION), compiler.ir_version)
        }
        Fault::DebugVersion => unless_within(module.debug_version?, compiler.debug_version),
        Fault::Syntax(syntax) => {
            compiler.refusal(if module.is_bitcode { "bitcode" } else { "text" }, syntax.name)
        }
        Fault::Construct(occurrence) => {
            let refusal = compiler.refusal("construct", &occurrence.construct)?;
            match (occurrence.reach, compiler.generation) {
                (Reach::Live, _) => Some(refusal),
                // Only the older verifier runs before unused symbols are dropped.
                (Reach::UnusedSymbol, Generation::Blackwell) => None,
                _ => (refusal != Refusal::Compile).then_some(Refusal::Verify),
            }
        }
    }
}

/// The releases of one generation that reject `module` for `fault`.
pub fn rejecting_releases(module: &IrModule, fault: Fault, generation: Generation) -> Vec<Version> {
    let rejecting =
        Compiler::all(generation).filter(|&compiler| refusal(module, fault, compiler).is_some());
    rejecting.map(|compiler| compiler.release).collect()
}

/// The releases that accept `module`. `None` if its triple or layout was not measured.
/// A fragment may lack its version.
pub fn acceptance(module: &IrModule, is_fragment: bool) -> Option<Acceptance> {
    if !module.has_cuda_triple() || !has_measured_layout(module) {
        return None;
    }
    let constructs = module.constructs();
    let mut faults = vec![Fault::Layout];
    if !is_fragment || module.nvvmir_version.is_some() {
        faults.extend([Fault::IrVersion, Fault::DebugVersion]);
    }
    faults.extend(module.syntax.iter().map(Fault::Syntax));
    faults.extend(constructs.unwrap_or_default().iter().map(Fault::Construct));
    let accepting = |generation| {
        let accepts = |compiler: &Compiler| {
            faults.iter().all(|&fault| refusal(module, fault, *compiler).is_none())
        };
        Compiler::all(generation).filter(accepts).map(|compiler| compiler.release).collect()
    };
    Some(Acceptance {
        before_blackwell: accepting(Generation::BeforeBlackwell),
        blackwell: accepting(Generation::Blackwell),
        bodies_not_checked: constructs.err().map(str::to_owned),
    })
}

/// Whether the table has `module`'s layout.
pub fn has_measured_layout(module: &IrModule) -> bool {
    libnvvm::has_row("layout", layout_name(module))
}

fn layout_name(module: &IrModule) -> &str {
    module.layout.as_deref().unwrap_or("none")
}
