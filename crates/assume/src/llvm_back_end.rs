use nvscan_model::ir::{Consumer, IrModule};
use nvscan_model::{Assumption, Targets};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "llvm-back-end",
    assumes: "IR with LLVM's own data layout goes to LLVM's back end, and never meets libnvvm",
    evidence: "\
The layout is not the long one of NVIDIA's specification, and no front end names itself.",
    declaration: "\
`--cuda` or `--toolkit`.",
};

pub fn for_module(module: &IrModule, targets: &Targets) -> Guess {
    let names_cuda = targets.cuda.is_some() || targets.toolkit.is_some();
    (module.consumer() == Consumer::Unknown && !names_cuda).then_some(&ASSUMPTION)
}
