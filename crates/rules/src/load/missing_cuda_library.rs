use itertools::Itertools;
use nvscan_model::tables::{self, Library};
use nvscan_model::{Artifact, Finding, Level, Location, Origin, Package, Scan};
use nvscan_simulate::{Dependency, Process, Provider};

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::list;

pub static RULE: Rule = Rule {
    id: "missing-cuda-library",
    summary: "A CUDA library that a binary needs is neither present nor declared, or is there in another major version",
    symptoms: &[
        "libcu… cannot open shared object file",
        "libnv… cannot open shared object file",
        "libnccl… cannot open shared object file",
        "failed to open libnvrtc-builtins",
    ],
    cause: "\
The binary was built against another CUDA major version than its neighbours, or its package neither
bundles nor declares the library. NVRTC also opens `libnvrtc-builtins` by its exact minor version at
run time, so tools that follow `DT_NEEDED` leave that file behind. With a plug-in back end, the
program may silently fall back to the CPU.",
    fix: "Declare or bundle the library, in the major version that the binary was built for.",
    reports: "\
A note in a lone package or tree, since the system may supply the library. A warning in an installed
environment; where only another major version is bundled, declared or installed; and for NVRTC
without its builtins. A note where one process would load two major versions. A note, too, for a
part that only the library's users load: a Python module named after it, such as `cutensor.so`, or a
library that nothing needs, beside others with device code that do load.

Libraries are matched by file name, since Python packages load them by path. A dependency on a
framework or on `cuda-toolkit` counts as declaring them. A package may carry one back end per major
version, and the driver's libraries are never missing.",
    confirm: "Only loading the binary would show this, which nvscan never does.",
    check,
};

/// Why a library is not there.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Lack {
    Undeclared,
    NotInstalled,
    /// With what is there in its place.
    OtherMajor(String),
}

fn check(context: &Context, outcome: &mut Outcome) {
    let processes = &context.groups.processes;
    let lacks = processes.iter().flat_map(|process| {
        let absent =
            process.direct().filter(|dependency| matches!(dependency.provider, Provider::Absent));
        absent.filter_map(|dependency| {
            Some((
                (
                    context.scan.unit_of(&process.root.origin),
                    lack(context, process.root, dependency)?,
                ),
                *dependency,
            ))
        })
    });
    for ((_, lack), dependencies) in
        lacks.into_group_map().into_iter().sorted_by(|a, b| a.0.cmp(&b.0))
    {
        outcome.report(finding(&lack, &dependencies));
    }
    outcome.findings.extend(processes.iter().filter_map(two_majors));
    outcome
        .findings
        .extend(processes.iter().filter_map(|process| nvrtc_builtins(context.scan, process)));
}

/// The names under which the libraries of `unit` can be loaded.
fn installed<'a>(scan: &'a Scan, unit: Option<&'a Origin>) -> impl Iterator<Item = &'a str> {
    let files = scan
        .files
        .iter()
        .filter(|file| file.is_shared() && !file.is_stub())
        .map(|file| &file.origin);
    files
        .chain(scan.aliases.iter().map(|(name, _)| name))
        .filter(move |origin| scan.unit_of(origin) == unit)
        .map(Origin::file_name)
}

fn major(file_name: &str) -> Option<u32> {
    file_name.split_once(".so.")?.1.split('.').next()?.parse().ok()
}

fn lack(context: &Context, file: &Artifact, dependency: &Dependency) -> Option<Lack> {
    let scan = context.scan;
    let library = dependency.library().filter(|library| !library.from_driver)?;
    let (unit, package) = (scan.unit_of(&file.origin), scan.package_of(&file.origin));
    let others = context.groups.processes.iter().flat_map(Process::direct);
    let mut of_variants = others
        .filter(|other| other.name != dependency.name && other.library() == Some(library))
        .filter(|other| other.needed_by.variant_name() == file.variant_name())
        .peekable();
    let has_back_ends = of_variants.peek().is_some();
    if of_variants.any(|other| !matches!(other.provider, Provider::Absent)) {
        return None;
    }

    let is_other_major = |name: &&str| {
        tables::library_of_file(name) == Some(library)
            && major(name).is_some()
            && major(name) != major(dependency.name)
    };
    let other =
        unit.and_then(|_| installed(scan, unit).filter(is_other_major).min()).map(str::to_owned);
    match (other.or_else(|| declared_other_major(package?, library, dependency.name)), package) {
        (Some(other), _) if !has_back_ends => Some(Lack::OtherMajor(other)),
        (_, Some(package))
            if package.requires.iter().any(|requirement| requirement.may_supply(library)) =>
        {
            None
        }
        (_, None) if unit.is_some() && !has_back_ends && !is_optional(context, file, library) => {
            Some(Lack::NotInstalled)
        }
        _ => Some(Lack::Undeclared),
    }
}

/// Whether only those who use `library` would load `file`: it is a Python module named after the
/// library, or an extra that nothing needs, beside CUDA libraries that do load.
fn is_optional(context: &Context, file: &Artifact, library: &Library) -> bool {
    let processes = &context.groups.processes;
    let is_needed = || {
        let mut found = processes.iter().flat_map(Process::direct).filter_map(Dependency::file);
        found.any(|needed| std::ptr::eq(needed, file))
    };
    let loads_beside = |other: &Process| {
        let is_met = |dependency: &Dependency| {
            dependency.file().is_some() || dependency.library().is_none_or(|it| it.from_driver)
        };
        !other.root.containers.is_empty()
            && other.root.origin.beside("") == file.origin.beside("")
            && other.dependencies.iter().all(is_met)
    };
    let name = file.stable_name();
    name.trim_matches('_').eq_ignore_ascii_case(&library.name)
        || name.starts_with("lib") && !is_needed() && processes.iter().any(loads_beside)
}

/// Of the libraries' names, only these end in the CUDA major version.
fn declared_other_major(package: &Package, library: &Library, needed: &str) -> Option<String> {
    let needed = major(needed).filter(|_| {
        matches!(&*library.name, "cudart" | "cublas" | "cublasLt" | "nvJitLink" | "nvrtc")
    })?;
    let declared =
        package.requires.iter().filter(|requirement| requirement.is_of(library)).collect_vec();
    let fits = |requirement: &&nvscan_model::Requirement| match requirement.cuda_major() {
        Some(major) => major == needed,
        None => requirement.floor.is_none_or(|floor| {
            floor.0 == needed
                || floor.0 < needed
                    && !requirement.text.contains(['<', '~'])
                    && !requirement.text.contains("==")
        }),
    };
    declared
        .first()
        .filter(|_| !declared.iter().any(fits))
        .map(|requirement| requirement.text.clone())
}

fn finding(lack: &Lack, dependencies: &[Dependency]) -> Finding {
    let files = list(dependencies.iter().map(|dependency| dependency.needed_by.origin.file_name()));
    let names =
        dependencies.iter().map(|dependency| dependency.name).sorted().dedup().collect_vec();
    let verb = if dependencies
        .iter()
        .map(|dependency| dependency.needed_by.origin.file_name())
        .all_equal()
    {
        "needs"
    } else {
        "need"
    };
    let (level, state, help) = match lack {
        Lack::Undeclared => (
            Level::Note,
            "which the system must supply".to_owned(),
            "if users may lack a CUDA toolkit, declare or bundle these libraries, or link them statically",
        ),
        Lack::NotInstalled => (
            Level::Warning,
            "which this environment lacks, and the system must supply".to_owned(),
            "install the package that provides it, for the same CUDA major version",
        ),
        Lack::OtherMajor(other) => (
            Level::Warning,
            format!("but what comes with it is {other}"),
            "use a build for that CUDA major version, or depend on the one that it was built for",
        ),
    };
    Finding::new(level, names.join(" "), format!("{files} {verb} {}, {state}", list(&names)))
        .at(dependencies.iter().map(|dependency| Location::new(&dependency.needed_by.origin)))
        .symptom(format!("{}: cannot open shared object file", names[0]))
        .help(help)
}

fn two_majors(process: &Process) -> Option<Finding> {
    let runtimes = process
        .dependencies
        .iter()
        .filter(|dependency| dependency.library().is_some_and(|library| library.name == "cudart"));
    let (first, second) = runtimes.unique_by(|dependency| major(dependency.name)).next_tuple()?;
    let message = format!(
        "{} needs {} and {} needs {}, so one process loads two CUDA runtimes",
        first.needed_by.origin.file_name(),
        first.name,
        second.needed_by.origin.file_name(),
        second.name,
    );
    Some(
        Finding::new(Level::Note, format!("{} {}", first.name, second.name), message)
            .at([first, second].map(|dependency| Location::new(&dependency.needed_by.origin)))
            .help("build both for one CUDA major version; until then, both runtimes must be installed"),
    )
}

fn nvrtc_builtins(scan: &Scan, process: &Process) -> Option<Finding> {
    let (file, name) = (process.root, process.root.origin.file_name());
    let unit = scan.unit_of(&file.origin);
    if !name.starts_with("libnvrtc")
        || name.contains("builtins")
        || scan.named.contains(&file.origin)
    {
        return None;
    }
    let wanted = process.host.strings_starting("libnvrtc-builtins").into_iter().min()?;
    let is_declared = |package: &Package| {
        package.requires.iter().any(|requirement| requirement.name.contains("builtins"))
    };
    if installed(scan, unit).any(|present| present == &*wanted)
        || scan.package_of(&file.origin).is_some_and(is_declared)
    {
        return None;
    }
    Some(
        Finding::new(Level::Warning, "nvrtc builtins", format!("{name} comes without {wanted}, so compiling fails unless the system has that exact version"))
            .at([Location::new(&file.origin)])
            .symptom(format!("nvrtc: error: failed to open {wanted}"))
            .help(format!("ship {wanted} beside it, under that name")),
    )
}
