use nvscan_model::{Assumption, DeviceSymbol};
use nvscan_simulate::Pipeline;

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "linked-at-run-time",
    assumes: "the program links the PTX modules that need each other",
    evidence: "\
Another scanned module defines every symbol that this one lacks.",
    declaration: "\
A `[[suppress]]` with the `symbol`.",
};

pub fn for_symbols(pipelines: &[Pipeline], missing: &[&DeviceSymbol]) -> Guess {
    let is_defined =
        |missing: &&DeviceSymbol| pipelines.iter().any(|pipeline| pipeline.defines(&missing.name));
    missing.iter().all(is_defined).then_some(&ASSUMPTION)
}
