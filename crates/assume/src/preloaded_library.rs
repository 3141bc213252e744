use nvscan_model::Assumption;
use nvscan_simulate::{Dependency, Provider};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "preloaded-library",
    assumes: "Python code loads the library by its path, before anything needs it",
    evidence: "\
No run path leads to the library, but its package or environment has a file of that name.",
    declaration: "\
Put its folder on the run path, or add a `[[suppress]]`.",
};

pub fn for_dependency(dependency: &Dependency) -> Guess {
    matches!(dependency.provider, Provider::Preloaded(_) | Provider::Ambiguous)
        .then_some(&ASSUMPTION)
}
