use nvscan_model::{Artifact, Assumption, Scan};

use crate::Guess;

pub static ASSUMPTION: Assumption = Assumption {
    id: "driver-package",
    assumes: "a package that holds a whole driver is installed where that driver fits",
    evidence: "\
The copy of `libcuda` is no stub, and has the driver's PTX compiler beside it, as in NVIDIA's driver
and forward-compatibility packages. Repair tools do not bundle that file.",
    declaration: "\
A `[[suppress]]` with the `path`.",
};

pub fn for_driver(scan: &Scan, driver: &Artifact) -> Guess {
    let is_compiler = |file: &Artifact| {
        let soname = file.host.as_ref().and_then(|host| host.soname.as_deref());
        soname == Some("libnvidia-ptxjitcompiler.so.1")
            && file.origin.beside("") == driver.origin.beside("")
    };
    (!driver.is_stub() && scan.own_files().any(is_compiler)).then_some(&ASSUMPTION)
}
