use nvscan_model::{Assumption, Origin, Scan};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "development-build",
    assumes: "code that is neither packaged nor in a build of a stated type is not for release",
    evidence: "\
The file is in no package, named archive or environment, and in no CMake tree with a build type.",
    declaration: "\
Scan the package, or configure with `CMAKE_BUILD_TYPE`.",
};

pub fn for_file(scan: &Scan, file: &Origin) -> Guess {
    let has_build_type = scan.tree_of(file).is_some_and(|tree| tree.build_type.is_some());
    (scan.unit_of(file).is_none() && !has_build_type).then_some(&ASSUMPTION)
}
