use itertools::Itertools;
use nvscan_model::{Artifact, Finding, HostCode, Level, Location, portable_name};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::names;

pub static RULE: Rule = Rule {
    id: "exported-kernel-stub",
    summary: "Two libraries of one process export the same kernel, and one's launches silently do nothing",
    symptoms: &[
        "invalid device function",
        "cudaErrorInvalidDeviceFunction",
        "failed on 2nd step: cudaErrorInvalidValue",
    ],
    cause: "\
Up to CUDA 12, the host stub of a kernel is an exported symbol, so the loader gives both libraries
the first one's. If each has its own static CUDA runtime, the second library sets up the launch in
its runtime, and the stub looks for it in the other. The launch does nothing, and returns
`cudaSuccess`.",
    fix: "\
Hide the kernels (`-fvisibility=hidden`, `static`, or from CUDA 12.8
`-device-entity-has-hidden-visibility=true -static-global-template-stub=true`), link with
`-Wl,-Bsymbolic`, or let both libraries use the shared runtime. CUDA 13 hides them by default.",
    reports: "\
A warning if two binaries of one `DT_NEEDED` closure export a kernel, the later one calls its
stub through the loader, and they do not share a runtime. A launch that the compiler has inlined
works, and is quiet. Libraries that never meet, such as one per CUDA version, are healthy.",
    confirm: "No tool can judge this without running the kernel, which nvscan never does.",
    check,
};

type Binary<'a> = (&'a Artifact, &'a HostCode);

fn check(context: &Context, outcome: &mut Outcome) {
    let pairs = context.groups.processes.iter().flat_map(|process| {
        let with_kernels =
            process.binaries().filter(|(file, _)| !file.containers.is_empty()).collect_vec();
        with_kernels.into_iter().tuple_combinations::<(Binary, Binary)>()
    });
    let pairs = pairs
        .unique_by(|(first, second)| [first, second].map(|(file, _)| &file.origin))
        .filter(|(first, second)| !share_runtime(first.1, second.1))
        .collect_vec();
    outcome
        .findings
        .par_extend(pairs.into_par_iter().filter_map(|(first, second)| clash(first, second)));
}

fn share_runtime(first: &HostCode, second: &HostCode) -> bool {
    let runtime = |host: &'_ HostCode| {
        host.needed
            .iter()
            .find(|name| name.starts_with("libcudart"))
            .filter(|_| host.requirements().any(|name| name == "__cudaRegisterFatBinary"))
            .cloned()
    };
    runtime(first).is_some_and(|own| Some(own) == runtime(second))
}

fn clash((first, first_host): Binary, (second, second_host): Binary) -> Option<Finding> {
    let exported = |host| {
        HostCode::definitions(host).filter(|name| {
            name.starts_with("_Z") && !name.starts_with("_ZNSt") && !name.starts_with("_ZT")
        })
    };
    let earlier: FxHashSet<_> = exported(first_host).collect();
    let is_kernel = |name: &str| {
        [first_host, second_host].iter().all(|host| host.kernel_names().contains(name))
    };
    let common: FxHashSet<_> =
        exported(second_host).filter(|name| earlier.contains(name) && is_kernel(name)).collect();
    let kernels = (!common.is_empty()).then(|| second_host.interposable(&common))?;
    let kernel = kernels.first()?;
    let [winner, loser] = [first, second].map(|file| file.origin.file_name());
    let message = format!(
        "{winner} and {loser} both export the kernel {} and have separate CUDA runtimes, so its launches in {loser} may do nothing",
        names(kernels.iter().copied())
    );
    Some(
        Finding::new(Level::Warning, format!("{} {}", second.stable_name(), portable_name(kernel)), message)
            .at([Location::new(&second.origin).symbol(kernel).label("loses its own copy"), Location::new(&first.origin).symbol(kernel).label("loaded first")])
            .symptom("no error: the launch returns cudaSuccess, and the kernel does not run")
            .help(format!("build {loser} with `-Xcompiler=-fvisibility=hidden` or `-Xlinker=-Bsymbolic`, or link both with `--cudart=shared`"))
            .about(kernels),
    )
}
