use itertools::Itertools;
use nvscan_model::{Artifact, Finding, Level, Location, Scan, Version};
use nvscan_simulate::{Dependency, Process, Route};
use rustc_hash::FxHashSet;

use super::remedy::{self, Remedied};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{names, owned, shorten};

pub static RULE: Rule = Rule {
    id: "shadowed-cuda-library",
    summary: "Another copy of a CUDA library is loaded ahead of the one that fits",
    symptoms: &[
        "undefined symbol: __nvJitLink…",
        "Could not load library libcudnn… undefined symbol",
        "cuDNN version incompatibility",
        "CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH",
    ],
    cause: "\
A process holds one library of each name, and the first to be loaded serves all. `LD_LIBRARY_PATH`
comes before a `DT_RUNPATH`, so a system toolkit there replaces the libraries that came with a
package. It may replace only some, and then parts of cuBLAS or cuDNN from two releases meet.",
    fix: "\
Take the other toolkit off `LD_LIBRARY_PATH`; packages find their own libraries without it. Within one
program, lead every run path to the same copy.",
    reports: "\
| The copy that loads | Level |
|---|---|
| Lacks a symbol that the displaced copy has | Error |
| Is of another release than the rest of its family, or is an older cuDNN | Warning |
| Comes from the system, and seems to work | Note |

The library path is this machine's for an installed environment, an image's own, or `--library-path`.",
    confirm: "Only loading the binary would show this, which nvscan never does.",
    check,
};

#[derive(PartialEq, Eq)]
enum Effect<'a> {
    Lacks(Vec<&'a str>),
    MixesReleases,
    OlderCudnn,
    Works,
}

fn check(context: &Context, outcome: &mut Outcome) {
    let processes = context.groups.processes.iter().chain(&context.groups.borrowed);
    let mut found = Vec::new();
    for process in processes {
        for dependency in
            process.direct().chain(process.opened()).filter(|it| it.library().is_some())
        {
            let Some((winner, displaced)) = dependency.file().zip(dependency.displaced) else {
                continue;
            };
            let effect = Effect::of(context.scan, process, dependency, winner, displaced);
            if effect != Effect::Works || dependency.route.is_systems() {
                found.push((
                    winner,
                    finding(context, process, dependency, [winner, displaced], effect),
                ));
            }
        }
    }
    // One copy is reported for the worst that it does.
    let worst = found
        .iter()
        .map(|(winner, finding)| (&winner.origin, finding.level))
        .into_grouping_map()
        .max();
    let worst: FxHashSet<_> = worst.into_iter().collect();
    let kept =
        found.iter().filter(|(winner, finding)| worst.contains(&(&winner.origin, finding.level)));
    outcome.findings.extend(kept.map(|(_, finding)| finding.clone()));
}

impl<'a> Effect<'a> {
    fn of(
        scan: &Scan,
        process: &Process<'a>,
        dependency: &Dependency,
        winner: &Artifact,
        displaced: &Artifact,
    ) -> Self {
        let unbound = process.unbound_from(dependency).into_iter();
        let lacking =
            unbound.filter(|&import| displaced.linked().is_some_and(|host| host.supplies(import)));
        let lacking = lacking.map(|import| import.name).collect_vec();
        let family = dependency.library().map(|library| library.family());
        let release = |file: &Artifact| scan.release_of(&file.origin)?.parse::<Version>().ok();
        let releases = release(winner).zip(release(displaced));
        if !lacking.is_empty() {
            Self::Lacks(lacking)
        } else if process.library().map(|library| library.family()) == family
            && releases.is_none_or(|(one, other)| one != other)
        {
            Self::MixesReleases
        } else if family == Some("cudnn")
            && releases.is_some_and(|(winner, displaced)| winner < displaced)
        {
            Self::OlderCudnn
        } else {
            Self::Works
        }
    }
}

fn finding(
    context: &Context,
    process: &Process,
    dependency: &Dependency,
    [winner, displaced]: [&Artifact; 2],
    effect: Effect,
) -> Finding {
    let (scan, user) = (context.scan, process.root.origin.file_name());
    let lead = match dependency.route {
        route if route.is_systems() => format!("{} puts {} ahead of", route.cause(), winner.origin),
        _ => format!("{} is loaded first, and stands in for", winner.origin),
    };
    let (level, consequence, symptom) = match &effect {
        Effect::Lacks(symbols) => (
            Level::Error,
            format!("it lacks {}, so `{user}` will not load", names(symbols.iter().copied())),
            Some(format!("{user}: undefined symbol: {}", shorten(symbols[0]))),
        ),
        Effect::MixesReleases => {
            (Level::Warning, format!("`{user}` then runs with a part of another release"), None)
        }
        Effect::OlderCudnn => (
            Level::Warning,
            "it is older, which frameworks refuse".to_owned(),
            Some("cuDNN version incompatibility".to_owned()),
        ),
        Effect::Works => (Level::Note, "it has all the symbols that are needed".to_owned(), None),
    };
    let message = format!(
        "{lead} the {} that belongs here; {consequence}",
        owned(scan, dependency.name, displaced)
    );
    // A library of the system may in turn be displaced by the environment's.
    let users = context.groups.processes.iter().flat_map(|process| &process.dependencies);
    let leading = users.filter(|other| {
        other.route.is_systems()
            && other.file().is_some_and(|file| std::ptr::eq(file, process.root))
    });
    let culprit = [dependency].into_iter().filter(|it| it.route.is_systems()).chain(leading).next();
    let remedy = culprit
        .and_then(|it| remedy::stop_loading(scan, process.system?, it.route, it.name, it.file()?));
    let help = match culprit.map(|it| it.route) {
        Some(route @ (Route::LibraryPath | Route::Preload)) => {
            format!("take that copy off {}", route.cause())
        }
        _ => format!("make every binary of the process load {}", displaced.origin),
    };
    let symbols = if let Effect::Lacks(symbols) = effect { symbols } else { Vec::new() };
    Finding { symptom, ..Finding::new(level, dependency.name, message) }
        .at([
            Location::new(&process.root.origin),
            Location::new(&winner.origin).label("this one loads"),
            Location::new(&displaced.origin).label("this one belongs here"),
        ])
        .about(symbols)
        .help(help)
        .remedied(remedy)
        .caused_by((&winner.origin, level))
}
