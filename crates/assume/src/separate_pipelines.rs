use nvscan_model::Assumption;
use nvscan_simulate::Pipeline;

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "separate-pipelines",
    assumes: "OptiX modules that do not belong to one ray generation program never meet",
    evidence: "\
They lie in separate folders or binaries that each have such a program, or are two builds with the
same programs. A folder without one is taken to join every folder that has one.",
    declaration: "\
A `[[suppress]]` with the `symbol`.",
};

pub fn for_pipeline(pipeline: &Pipeline) -> Guess {
    pipeline.is_far_fetched.then_some(&ASSUMPTION)
}
