use nvscan_model::ir::IrModule;
use nvscan_model::tables::libnvvm::Generation;
use nvscan_model::{Arch, Assumption};
use nvscan_simulate::libnvvm::{Fault, rejecting_releases};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "blackwell-target",
    assumes: "IR that only the compiler for Blackwell can read is meant for Blackwell",
    evidence: "\
No GPU is named, and the module has syntax that is newer than LLVM 7.",
    declaration: "\
`--gpu`.",
};

pub fn for_module(module: &IrModule, gpus: &[Arch]) -> Guess {
    let is_modern = |syntax| {
        !rejecting_releases(module, Fault::Syntax(syntax), Generation::BeforeBlackwell).is_empty()
    };
    (gpus.is_empty() && module.syntax.iter().any(is_modern)).then_some(&ASSUMPTION)
}
