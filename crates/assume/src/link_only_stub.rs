use nvscan_model::{Assumption, Origin};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "link-only-stub",
    assumes: "a stub in a package is only linked against",
    evidence: "\
Its name is `libcuda.so`, which the linker looks for and the loader does not.",
    declaration: "\
A `[[suppress]]` with the `path`.",
};

pub fn for_stub(name: &Origin) -> Guess {
    (name.file_name() == "libcuda.so").then_some(&ASSUMPTION)
}
