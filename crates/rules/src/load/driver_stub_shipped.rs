use nvscan_model::{Artifact, Finding, Level, Location};
use nvscan_simulate::{Process, Provider};

use crate::Rule;
use crate::engine::{Context, Outcome};

pub static RULE: Rule = Rule {
    id: "driver-stub-shipped",
    summary: "A binary loads a stub, or a bundled copy, in place of the machine's driver",
    symptoms: &[
        "CUDA driver is a stub library",
        "CUDA_ERROR_STUB_LIBRARY",
        "system has unsupported display driver / cuda driver combination",
    ],
    cause: "\
`libcuda.so.1` belongs to the installed kernel module, and cannot be shipped. A toolkit's `stubs`
folder has a copy to link against, whose every call fails. If that folder ends up on the run path,
or a wheel repair tool bundles the library, the loader takes that copy before the real one.",
    fix: "\
Keep `-L.../stubs` for the link, and drop it from the run path. Exclude the driver from wheel
repair: `auditwheel repair --exclude libcuda.so.1`.",
    reports: "\
An error if a run path leads to a stub of the driver, or to a copy inside the binary's own package.
A note if a run path names a `stubs` folder that does not hold `libcuda.so.1` here, since build
images often add that name. A toolkit's own `stubs` and `compat` folders are healthy.",
    confirm: "Only loading the binary would show this, which nvscan never does.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    for process in &context.groups.processes {
        let linked = process.direct().filter(|dependency| {
            dependency.library().is_some_and(|library| library.name == "cuda")
        });
        let mut found = linked.filter_map(|dependency| match dependency.provider {
            Provider::Found(file) => Some(file),
            _ => None,
        });
        let driver = found.next().or(process.driver_on_run_path.filter(|_| opens_driver(process)));
        outcome.findings.extend(
            driver
                .and_then(|driver| wrong_driver(context, process.root, driver))
                .or_else(|| stubs_on_run_path(process)),
        );
    }
}

/// A static runtime opens the driver by name, through the run path of the file that holds it.
fn opens_driver(process: &Process) -> bool {
    !process.root.containers.is_empty()
        && !process.host.requirements().any(|name| name == "__cudaRegisterFatBinary")
}

fn wrong_driver(context: &Context, file: &Artifact, driver: &Artifact) -> Option<Finding> {
    let package =
        |file: &Artifact| context.scan.package_of(&file.origin).map(|package| &package.root);
    let is_compat = |file: &Artifact| {
        file.origin.inner_path().iter().any(|folder| folder.to_string_lossy().contains("compat"))
    };
    let is_renamed = driver.origin.file_name().starts_with("libcuda-");
    let is_bundled = is_renamed
        || package(file).is_some()
            && package(file) == package(driver)
            && !is_compat(driver)
            && !context.scan.package_of(&file.origin)?.name.contains("driver");
    let (what, symptom, help) = match () {
        () if driver.is_stub() => (
            "the driver's stub",
            "CUDA driver is a stub library (34)",
            "remove the `stubs` folder from the run path; it is only for linking",
        ),
        () if is_bundled => (
            "a bundled copy of the driver",
            "CUDA_ERROR_STUB_LIBRARY, or a mismatch with the kernel module (803)",
            "leave the driver out of the package: `auditwheel repair --exclude libcuda.so.1`",
        ),
        () => return None,
    };
    Some(
        Finding::new(
            Level::Error,
            file.stable_name(),
            format!("`{}` loads {what} in place of the machine's", file.origin.file_name()),
        )
        .at([
            Location::new(&file.origin),
            Location::new(&driver.origin).label("its run path leads here"),
        ])
        .symptom(symptom)
        .help(help),
    )
}

fn stubs_on_run_path(process: &Process) -> Option<Finding> {
    let uses_cuda = !process.root.containers.is_empty()
        || process.dependencies.iter().any(|dependency| dependency.library().is_some());
    let folder = process
        .host
        .run_path
        .iter()
        .find(|folder| uses_cuda && folder.trim_end_matches('/').ends_with("/stubs"))?;
    Some(
        Finding::new(Level::Note, "run path", format!("the run path has {folder}, which replaces the driver on any machine where it holds libcuda.so.1"))
            .at([Location::new(&process.root.origin)])
            .symptom("CUDA driver is a stub library (34)")
            .help("remove the `stubs` folder from the run path; it is only for linking"),
    )
}
