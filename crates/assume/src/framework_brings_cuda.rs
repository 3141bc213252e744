use nvscan_model::{Assumption, Package, tables};
use nvscan_simulate::Dependency;

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "framework-brings-cuda",
    assumes: "PyTorch, JAX or TensorFlow comes with the CUDA libraries, and loads them first",
    evidence: "\
The package depends on one of them, or the binary needs one of PyTorch's libraries.",
    declaration: "\
Depend on the CUDA library itself, or scan the installed environment.",
};

const FRAMEWORKS: [&str; 5] = ["torch", "pytorch", "libtorch", "jax", "tensorflow"];

pub fn for_package(package: &Package) -> Guess {
    let mut required = package.requires.iter().filter(|requirement| !requirement.is_optional);
    required.any(|requirement| FRAMEWORKS.contains(&&*requirement.name)).then_some(&ASSUMPTION)
}

pub fn for_unseen(unseen: &[&Dependency]) -> Guess {
    unseen.iter().any(|dependency| tables::is_torch_library(dependency.name)).then_some(&ASSUMPTION)
}
