mod device_code;
mod host_code;
mod installed;

use nvscan_model::{Artifact, Finding, Level, Location, tables};
use nvscan_simulate::{Floor, Reason};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Rule;
use crate::engine::{Context, Outcome};

pub static RULE: Rule = Rule {
    id: "driver-too-old",
    summary: "Device code, the runtime or a driver call needs a newer driver than the oldest that must work",
    symptoms: &[
        "the provided PTX was compiled with an unsupported toolchain",
        "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        "CUDA driver version is insufficient for CUDA runtime version",
        "device kernel image is invalid",
    ],
    cause: "\
Machine code runs on any driver of its major CUDA version, but PTX needs a driver as new as the
toolkit that wrote it. So a GPU that is served only through PTX needs a newer driver than the rest.
zstd compression (`--compress-mode=size` or `balance`) needs driver 550, and a call into `libcuda`
needs the driver that introduced it.",
    fix: "\
Ship machine code for that GPU, build with an older toolkit, compress with `--compress-mode=speed`,
look new driver calls up with `cuGetProcAddress`, or raise the stated floor.",
    reports: "\
With `--driver`, an error if what the driver would load on a `--gpu` needs a newer one. Without
`--gpu`, only if that holds on every GPU that the driver supports. PTX is irrelevant where a cubin
matches. A loose cubin or PTX file is an error if you name it, and a warning if a scanned binary does.

A kernel with over 4 KiB of parameters needs driver 530; in a large file that is seen with `--gpu` or `--deep`.

It is an error, too, if a binary links against a newer driver call, or uses the runtime of a newer
major CUDA version, shared or static. For the runtime, `--cuda` stands for that release's driver.

In an installed environment or an image, all that needs one driver is one finding, which names the packages.

Code that the host seems to avoid is a note under an [assumption](../assumptions.md).
Forward-compatibility packages are not considered.

The floors of drivers older than 580 cannot be measured here. They come from the
[PTX release notes](https://docs.nvidia.com/cuda/parallel-thread-execution/),
[minor version compatibility](https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html)
and `--compress-mode` in the [nvcc manual](https://docs.nvidia.com/cuda/cuda-compiler-driver-nvcc/).",
    confirm: "The driver is given the fatbin, if this machine has such a GPU and a driver below the floor.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    let products = context.groups.products.par_iter();
    let of_device_code: Vec<_> =
        products.flat_map_iter(|product| device_code::findings(context, product)).collect();

    // A runtime is not worth a finding of its own where the kernels ask as much.
    let certain = of_device_code.iter().filter(|it| it.finding.assumptions.is_empty());
    let reported: FxHashMap<_, _> = certain.map(|it| (&it.file.origin, it.floor)).collect();
    let mut all = of_device_code;
    all.par_extend(context.groups.processes.par_iter().flat_map_iter(|process| {
        let known = reported.get(&process.root.origin).copied().unwrap_or(0);
        host_code::of_runtime(context, process, known)
            .into_iter()
            .chain(host_code::of_calls(context, process))
    }));
    installed::join(context, &mut all);
    outcome.findings.extend(all.into_iter().map(|it| it.finding));
}

/// A file that needs a newer driver than the `promised` one.
struct Need<'a> {
    file: &'a Artifact,
    floor: u32,
    promised: u32,
    finding: Finding,
}

/// A finding that `file` has this `floor`, which `message` explains.
fn above_floor(level: Level, file: &Artifact, floor: Floor, message: String) -> Finding {
    let symptom = match floor.reason {
        Reason::Ptx(_) => "the provided PTX was compiled with an unsupported toolchain (222)",
        Reason::Relink(_) => "no kernel image is available for execution on the device (209)",
        Reason::Parameters => "operation not supported (801), at the launch",
        Reason::Zstd => "device kernel image is invalid (200)",
        Reason::MachineCode(_) | Reason::Runtime(_) => {
            "CUDA driver version is insufficient for CUDA runtime version (35)"
        }
    };
    let identity = |driver: u32| format!("{} {driver}", file.stable_name());
    // Version 1 baselines date from a table that ended with driver 610.
    let former_identities = vec![identity(floor.driver.min(610))];
    Finding { former_identities, ..Finding::new(level, identity(floor.driver), message) }
        .at([Location::new(&file.origin)])
        .symptom(symptom)
}

/// The newest CUDA whose PTX `driver` compiles, in words.
fn release_for(driver: u32) -> String {
    let newest = tables::releases()
        .iter()
        .rfind(|release| release.driver.is_some_and(|needs| needs <= driver));
    newest.map_or("an older CUDA".to_owned(), |release| format!("CUDA {} or older", release.cuda))
}
