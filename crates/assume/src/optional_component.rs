use nvscan_model::Assumption;
use nvscan_simulate::{Dependency, Process};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "optional-component",
    assumes: "only those who install the missing library load this file",
    evidence: "\
The file is a Python module with the library's own name, such as `cutensor`. Or it is a library that
nothing needs, beside one with device code whose own needs are met. No installed package requires the library.",
    declaration: "\
A `[[promise]]` with `optional = true`.",
};

pub fn for_process(all: &[Process], process: &Process, missing: &Dependency) -> Guess {
    let is_optional = match process.host.python_module() {
        Some(module) => missing
            .library()
            .is_some_and(|library| module.trim_matches('_').eq_ignore_ascii_case(library.family())),
        None => {
            process.root.is_shared()
                && !is_needed(all, process)
                && has_working_neighbour(all, process)
        }
    };
    is_optional.then_some(&ASSUMPTION)
}

fn is_needed(all: &[Process], process: &Process) -> bool {
    let mut needed = all.iter().flat_map(Process::direct).filter_map(Dependency::file);
    needed.any(|file| std::ptr::eq(file, process.root))
}

fn has_working_neighbour(all: &[Process], process: &Process) -> bool {
    let folder = process.root.origin.beside("");
    let mut with_device_code = all.iter().filter(|other| !other.root.containers.is_empty());
    with_device_code.any(|other| {
        other.root.origin.beside("") == folder && other.missing_libraries().next().is_none()
    })
}
