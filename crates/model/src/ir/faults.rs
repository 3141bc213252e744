//! Judges a module by the table of what each libnvvm accepts.

use nvscan_llvm::Reach;

use super::libnvvm::{self, Compiler, Generation, Refusal};
use super::{IrModule, Occurrence, Syntax};
use crate::Version;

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
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Acceptance {
    /// For targets before compute_100.
    pub before_blackwell: Vec<Version>,
    pub blackwell: Vec<Version>,
    /// Why functions and variables were left out of the verdict, if they were.
    pub bodies_not_checked: Option<String>,
}

impl IrModule {
    /// How `compiler` rejects this module for `fault`, if it does.
    pub fn refusal(&self, fault: Fault, compiler: Compiler) -> Option<Refusal> {
        let unless_within = |version: Version, limit: Version| {
            (version.0 != limit.0 || version > limit).then_some(Refusal::Both)
        };
        match fault {
            Fault::Layout => compiler.refusal("layout", self.layout_name()),
            Fault::IrVersion => {
                unless_within(self.nvvmir_version.unwrap_or(UNSTATED_VERSION), compiler.ir_version)
            }
            Fault::DebugVersion => unless_within(self.debug_version?, compiler.debug_version),
            Fault::Syntax(syntax) => {
                compiler.refusal(if self.is_bitcode { "bitcode" } else { "text" }, syntax.name)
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

    /// The releases of one generation that reject this module for `fault`.
    pub fn rejecting_releases(&self, fault: Fault, generation: Generation) -> Vec<Version> {
        let rejecting =
            Compiler::all(generation).filter(|&compiler| self.refusal(fault, compiler).is_some());
        rejecting.map(|compiler| compiler.release).collect()
    }

    /// The releases that accept this module. `None` if its triple or layout was not measured.
    /// A fragment may lack its version.
    pub fn acceptance(&self, is_fragment: bool) -> Option<Acceptance> {
        if !self.has_cuda_triple() || !self.has_measured_layout() {
            return None;
        }
        let constructs = self.constructs();
        let mut faults = vec![Fault::Layout];
        if !is_fragment || self.nvvmir_version.is_some() {
            faults.extend([Fault::IrVersion, Fault::DebugVersion]);
        }
        faults.extend(self.syntax.iter().map(Fault::Syntax));
        faults.extend(constructs.unwrap_or_default().iter().map(Fault::Construct));
        let accepting = |generation| {
            let accepts = |compiler: &Compiler| {
                faults.iter().all(|&fault| self.refusal(fault, *compiler).is_none())
            };
            Compiler::all(generation).filter(accepts).map(|compiler| compiler.release).collect()
        };
        Some(Acceptance {
            before_blackwell: accepting(Generation::BeforeBlackwell),
            blackwell: accepting(Generation::Blackwell),
            bodies_not_checked: constructs.err().map(str::to_owned),
        })
    }

    /// Whether the table has this module's layout.
    pub fn has_measured_layout(&self) -> bool {
        libnvvm::row("layout", self.layout_name()).is_some()
    }

    fn layout_name(&self) -> &str {
        self.layout.as_deref().unwrap_or("none")
    }
}
