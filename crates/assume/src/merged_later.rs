use nvscan_model::{Artifact, Assumption};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "merged-later",
    assumes: "its compiler merges this IR with more, and only then gives it a version",
    evidence: "\
The module is a member of an archive, a section of an object, or an object itself.",
    declaration: "\
A `[[suppress]]` with the `path`.",
};

/// For the IR of `artifact`, which is `file` or a member of it.
pub fn for_ir(file: &Artifact, artifact: &Artifact) -> Guess {
    let is_object = artifact.host.is_some() || artifact.origin.file_name().ends_with(".o");
    (artifact.origin != file.origin || is_object).then_some(&ASSUMPTION)
}
