use nvscan_assume::Excuse;
use nvscan_model::{Artifact, Finding, Installer, Level, Location};
use nvscan_simulate::{Dependency, Process};

use super::remedy::{self, Remedied};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::owned;

pub static RULE: Rule = Rule {
    id: "host-runtime-too-old",
    summary: "A CUDA binary needs a newer C or C++ runtime than the one that loads",
    symptoms: &["version `GLIBCXX_…' not found", "version `CXXABI_…' not found", "version `GLIBC_…' not found"],
    cause: "\
A binary records the symbol versions of the libstdc++ and glibc that it was built with. conda's Python
brings its own libstdc++, which then serves every extension, also one built with the system's newer
compiler. glibc is the system's, and cannot be replaced.",
    fix: "\
Install a newer libstdc++ where the process takes it from, or build with an older compiler. For glibc,
use a build made for an older system.",
    reports: "\
An error if a binary that uses CUDA requires a version that the library which loads for it does not
define. That library is known in an installed environment, in an image, and through a run path.",
    confirm: "Only loading the binary would show this, which nvscan never does.",
    check,
};

/// The first release of GCC whose libstdc++ has `GLIBCXX_3.4.N` and `CXXABI_1.3.N`, for each N.
/// <https://gcc.gnu.org/onlinedocs/libstdc++/manual/abi.html>
const GCC_RELEASES: [(u32, u32, u32); 7] = [
    (9, 28, 12),
    (11, 29, 13),
    (12, 30, 13),
    (13, 32, 14),
    (14, 33, 15),
    (15, 34, 15),
    (16, u32::MAX, u32::MAX),
];

fn check(context: &Context, outcome: &mut Outcome) {
    for process in context.groups.processes.iter().chain(&context.groups.borrowed) {
        outcome.findings.extend(
            process.runtime.iter().filter_map(|dependency| finding(context, process, dependency)),
        );
    }
}

fn numbers(version: &str) -> Vec<u32> {
    version
        .rsplit('_')
        .next()
        .unwrap_or_default()
        .split('.')
        .filter_map(|number| number.parse().ok())
        .collect()
}

fn gcc_with(version: &str) -> Option<u32> {
    let last = *numbers(version).last()?;
    let has_it = |&&(_, library, abi): &&(u32, u32, u32)| {
        last <= if version.starts_with("CXXABI") { abi } else { library }
    };
    GCC_RELEASES.iter().find(has_it).map(|release| release.0)
}

fn finding(context: &Context, process: &Process, dependency: &Dependency) -> Option<Finding> {
    let (scan, provider) = (context.scan, dependency.file()?);
    let lacking = process.host.versions_lacking(dependency.name, provider.linked()?);
    let version = lacking.iter().copied().max_by_key(|version| numbers(version))?;
    if !process.uses_cuda() && process.library().is_none() {
        return None;
    }
    let user = process.root.origin.file_name();
    let message = format!(
        "`{user}` will not load: it needs {version}, which {} lacks",
        owned(scan, &provider.origin.to_string(), provider)
    );
    let is_glibc = version.starts_with("GLIBC_");
    let help = match is_glibc {
        true => "use a build of it for an older system".to_owned(),
        false => format!("install a newer {}, or build with an older compiler", dependency.name),
    };
    let of_conda = scan
        .owner_of(&provider.origin)
        .filter(|owner| owner.installer == Installer::Conda && !is_glibc);
    let remedy = match of_conda {
        Some(owner) => lacking
            .iter()
            .filter_map(|it| gcc_with(it))
            .max()
            .and_then(|gcc| remedy::at_least(scan, owner, gcc)),
        None => process.system.and_then(|system| {
            remedy::stop_loading(scan, system, dependency.route, dependency.name, provider)
        }),
    };
    let works = |other: &Artifact| {
        other.linked().zip(provider.linked()).is_some_and(|(host, provider)| {
            host.versions_lacking(dependency.name, provider).is_empty()
        })
    };
    let excuse = Some(context.guesses.replacement(process.root, works))
        .filter(|&it| it != Excuse::Declared)?;
    Some(
        Finding::new(
            Level::Error,
            format!("{} {}", process.root.stable_name(), dependency.name),
            message,
        )
        .at([
            Location::new(&process.root.origin),
            Location::new(&provider.origin).label("this one loads"),
        ])
        .symptom(format!("{}: version `{version}' not found (required by {user})", dependency.name))
        .help(help)
        .remedied(remedy)
        .assuming(excuse.assumption())
        .caused_by((&provider.origin, version)),
    )
}
