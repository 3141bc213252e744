use nvscan_assume::{driver_package, link_only_stub};
use nvscan_model::{Artifact, Finding, Level, Location, major_of_file, release_of_file, tables};
use nvscan_simulate::{Dependency, Process, Provider, Route};
use rustc_hash::FxHashSet;

use super::remedy::{self, Remedied};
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
An error if a run path or the library path leads to a stub of the driver, to a copy inside the binary's
own package, or to a forward-compatibility driver older than `--driver`. A stub is known by its code, whatever its folder is called. A warning if a package holds a stub that no
run path leads to. A note if a run path names a `stubs` folder that does not hold `libcuda.so.1` here,
since build images often add that name. A package with a whole driver, or with a stub under the
linker's name, is a note under an [assumption](../assumptions.md).",
    confirm: "Only loading the binary would show this, which nvscan never does.",
    check,
};

const STUB_SYMPTOM: &str = "CUDA driver is a stub library (34)";
const LEAVE_OUT: &str =
    "leave the driver out of the package: `auditwheel repair --exclude libcuda.so.1`";
const OFF_RUN_PATH: &str = "remove the stub's folder from the run path; it is only for linking";

fn check(context: &Context, outcome: &mut Outcome) {
    let mut loaded = FxHashSet::default();
    for process in &context.groups.processes {
        let driver = driver_of(process);
        loaded.extend(driver.map(|(_, driver)| &driver.origin));
        let finding =
            driver.and_then(|(found, driver)| wrong_driver(context, process, &found, driver));
        outcome.findings.extend(finding.or_else(|| stubs_on_run_path(process)));
    }
    let others = context.scan.own_files().filter(|file| !loaded.contains(&file.origin));
    outcome.findings.extend(others.filter_map(|file| packaged_stub(context, file)));
}

fn is_driver(name: &str) -> bool {
    tables::library_of_file(name).is_some_and(|library| library.name == "cuda")
}

/// The `libcuda` that the root gets, by linking it or through its runtime.
fn driver_of<'a>(process: &Process<'a>) -> Option<(Dependency<'a>, &'a Artifact)> {
    let linked = process
        .direct()
        .copied()
        .find(|it| is_driver(it.name) && matches!(it.provider, Provider::Found(_)));
    let driver = linked.or(process.opened_driver.filter(|_| opens_driver(process)))?;
    // NVIDIA's runtime puts the real driver into an image's cache.
    let file = driver
        .file()
        .filter(|file| driver.route != Route::System || file.origin.members.is_empty())?;
    Some((driver, file))
}

fn packaged_stub(context: &Context, file: &Artifact) -> Option<Finding> {
    file.linked()?.soname.as_deref().filter(|soname| is_driver(soname) && file.is_stub())?;
    let package = context.scan.package_of(&file.origin)?;
    let links = context.scan.aliases.iter().filter(|(_, target)| *target == file.origin);
    let names = links.map(|(name, _)| name).chain([&file.origin]);
    let name = names.min_by_key(|name| link_only_stub::for_stub(name))?;
    let message = format!(
        "{} holds the driver's stub as `{}`, which replaces the driver wherever its folder is searched",
        package.name,
        name.file_name()
    );
    Some(
        Finding::new(Level::Warning, "packaged stub", message)
            .at([Location::new(&file.origin)])
            .symptom(STUB_SYMPTOM)
            .help(LEAVE_OUT)
            .assuming(link_only_stub::for_stub(name)),
    )
}

/// The runtime opens the driver by name, through the run path of the file that holds it.
fn opens_driver(process: &Process) -> bool {
    let is_runtime = process.library().is_some_and(|library| library.name == "cudart");
    (is_runtime || !process.root.containers.is_empty())
        && !process.host.requirements().any(|name| name == "__cudaRegisterFatBinary")
}

fn wrong_driver(
    context: &Context,
    process: &Process,
    found: &Dependency,
    driver: &Artifact,
) -> Option<Finding> {
    const MISMATCH: &str = "a mismatch with the kernel module (803)";
    let (scan, file, route) = (context.scan, process.root, found.route);
    let package = |file: &Artifact| scan.package_of(&file.origin).map(|package| &package.root);
    let is_bundled = tables::is_private_name(driver.origin.file_name())
        || package(file).is_some() && package(file) == package(driver);
    let branch = release_of_file(driver.origin.file_name())
        .and(major_of_file(driver.origin.file_name()))
        .filter(|&it| it > 1);
    let older = branch
        .zip(context.targets.driver)
        .filter(|(own, host)| own < host && route != Route::System);
    let (what, symptom, assumption) = match older {
        _ if driver.is_stub() => ("the driver's stub".to_owned(), STUB_SYMPTOM, None),
        Some((own, host)) => (
            format!("a driver {own} for forward compatibility, which cannot work with {host},"),
            MISMATCH,
            None,
        ),
        None if is_bundled => (
            "a bundled copy of the driver".to_owned(),
            MISMATCH,
            driver_package::for_driver(scan, driver),
        ),
        None => return None,
    };
    let help = match route {
        _ if is_bundled => LEAVE_OUT.to_owned(),
        _ if route.is_systems() => format!("take that copy off {}", route.cause()),
        _ => OFF_RUN_PATH.to_owned(),
    };
    let label = if route == Route::RunPath { "its run path" } else { route.cause() };
    let finding = Finding::new(
        Level::Error,
        file.stable_name(),
        format!("`{}` loads {what} in place of the machine's", file.origin.file_name()),
    )
    .at([
        Location::new(&file.origin),
        Location::new(&driver.origin).label(format!("{label} leads here")),
    ])
    .symptom(symptom)
    .help(help)
    .remedied(
        process
            .system
            .and_then(|system| remedy::stop_loading(scan, system, route, found.name, driver)),
    )
    .assuming(assumption);
    Some(if route.is_systems() { finding.caused_by(&driver.origin) } else { finding })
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
            .symptom(STUB_SYMPTOM)
            .help(OFF_RUN_PATH)
            .shared(),
    )
}
