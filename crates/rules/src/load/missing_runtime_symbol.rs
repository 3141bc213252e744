use itertools::Itertools;
use nvscan_model::tables::{self, Library};
use nvscan_model::{Artifact, Experiment, Finding, Import, Level, Location, Trial, Version};
use nvscan_simulate::{Dependency, HostLink, Process, Provider};

use super::remedy::{self, Remedied};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::host_link::undefined;
use crate::phrases::{names, owned};

pub static RULE: Rule = Rule {
    id: "missing-runtime-symbol",
    summary: "The cudart, nvJitLink, NCCL or cuBLAS that loads is older than the binary needs",
    symptoms: &[
        "undefined symbol: … version libcu…",
        "undefined symbol: … version libnv…",
        "undefined symbol: __nvJitLink…",
        "undefined symbol: nccl…",
        "undefined symbol: cublasLt…",
        "undefined … `cudaGetDriverEntryPointByVersion'",
        "undefined … `cudaGetDeviceProperties_v2'",
    ],
    cause: "\
One file name, such as `libcudart.so.12`, covers every minor release, and later releases add
functions. A loose pin installs an older library, or an older one comes first on the search path.
The message is often blamed on the driver, which has no part in it.",
    fix: "Raise the pin of that library to the release that the binary was built with, or link it statically.",
    reports: "\
An error if the library that a link or a run path finds, or that is installed with the binary, lacks
a symbol; a warning if it merely lies in the same tree. With `--cuda`, an error if cudart or
nvJitLink of that release lacks it. A note if a package's pin allows such a release.
A copy that displaces a better one is for `shadowed-cuda-library`.",
    confirm: "The link runs again. A finished library and its provider are handed to the linker to resolve.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    outcome.findings.extend(context.groups.host_links.iter().filter_map(in_link));
    for process in context.groups.processes.iter().chain(&context.groups.borrowed) {
        for (dependency, library) in
            process.direct().filter_map(|dependency| Some((dependency, dependency.library()?)))
        {
            outcome.findings.extend(
                against_provider(context, process, dependency, library)
                    .or_else(|| against_release(context, process, dependency, library)),
            );
        }
    }
}

fn belongs_to(library: &Library) -> impl Fn(&str) -> bool {
    move |symbol| tables::library_of_symbol(symbol) == Some(library)
}

/// The newest of the releases that introduced `symbols`.
fn release_for<'a>(symbols: impl IntoIterator<Item = &'a str>) -> Option<(Version, &'a str)> {
    symbols
        .into_iter()
        .filter_map(|symbol| Some((tables::first_release_of_runtime_symbol(symbol)?, symbol)))
        .max()
        .filter(|(release, _)| release.0 > 0)
}

fn upgrade(library: &Library, symbols: &[&str]) -> String {
    let release = release_for(symbols.iter().copied())
        .map_or("as new as the one that it was built with".to_owned(), |(release, _)| {
            format!("from CUDA {release} or later")
        });
    format!("use a lib{} {release}, and pin it so", library.name)
}

fn against_provider(
    context: &Context,
    process: &Process,
    dependency: &Dependency,
    library: &Library,
) -> Option<Finding> {
    let provider = dependency.file()?;
    // A library that was not found could define a name that only looks like NVIDIA's.
    let is_certain = |import: &Import| {
        process.is_complete()
            || import.version.is_some()
            || tables::first_release_of_runtime_symbol(import.name).is_some()
    };
    // What the displaced copy has is for `shadowed-cuda-library`.
    let is_displaced = |import: &Import| {
        dependency.displaced.and_then(Artifact::linked).is_some_and(|it| it.supplies(*import))
    };
    let unbound = process.unbound_from(dependency).into_iter();
    let symbols =
        unbound.filter(|it| is_certain(it) && !is_displaced(it)).map(|it| it.name).collect_vec();
    symbols.first()?;
    let cause = format!(
        "{} is too old for it, and lacks {}",
        owned(context.scan, dependency.name, provider),
        names(symbols.iter().copied())
    );
    let is_loose = matches!(dependency.provider, Provider::Preloaded(_))
        && context.scan.unit_of(&process.root.origin).is_none();
    let trial =
        Trial::Resolve([process.host, provider.host.as_ref()?].map(|host| host.stored()).to_vec());
    let finding = undefined::in_binary(process, &library.name, &symbols, &cause);
    Some(
        Finding {
            level: if is_loose { Level::Warning } else { Level::Error },
            experiments: vec![Experiment::new(trial, symbols.iter().copied())],
            ..finding
        }
        .at([Location::new(&provider.origin).label("this one would load")])
        .help(upgrade(library, &symbols))
        .remedied(remedy::newer(context.scan, provider)),
    )
}

fn against_release(
    context: &Context,
    process: &Process,
    dependency: &Dependency,
    library: &Library,
) -> Option<Finding> {
    let (needed, symbol) =
        release_for(process.host.requirements().filter(|symbol| belongs_to(library)(symbol)))
            .filter(|(release, _)| release.1 > 0)?;
    let is_bundled =
        dependency.file().is_some_and(|file| context.scan.unit_of(&file.origin).is_some())
            || process.system.is_some() && context.targets.cuda.is_none();
    let (level, allowed) =
        match (context.targets.cuda, context.scan.package_of(&process.root.origin)) {
            _ if is_bundled => return None,
            (Some(cuda), _) if cuda.0 == needed.0 && cuda < needed => {
                (Level::Error, format!("not {cuda}"))
            }
            (_, Some(package)) => {
                let pins = package
                    .requires
                    .iter()
                    .filter(|requirement| requirement.is_of(library) || requirement.is_of_toolkit())
                    .collect_vec();
                let pin = pins
                    .iter()
                    .max_by_key(|pin| pin.floor())
                    .filter(|pin| pin.allows_major(needed.0))
                    .filter(|pin| pin.floor().is_none_or(|floor| floor < needed))?;
                (Level::Note, format!("but its package allows older ones: `{}`", pin.text))
            }
            _ => return None,
        };
    let name = process.root.origin.file_name();
    Some(
        Finding::new(
            level,
            format!("{} {}", process.root.stable_name(), library.name),
            format!(
                "`{name}` needs the {} of CUDA {needed} for `{symbol}`, {allowed}",
                dependency.name
            ),
        )
        .at([Location::new(&process.root.origin)])
        .symptom(format!("undefined symbol: {symbol}, version {}", dependency.name))
        .help(format!(
            "require lib{} {needed} or later, or build with the oldest CUDA that must work",
            library.name
        ))
        .about([symbol]),
    )
}

fn in_link(link: &HostLink) -> Option<Finding> {
    let provider = |symbol: &str| {
        let library = tables::library_of_symbol(symbol)
            .filter(|library| library.name != "culibos" && !link.may_have(library))?;
        Some((library, link.inputs.iter().position(|input| input.library() == Some(library))?))
    };
    let is_nvidias = |symbol: &nvscan_simulate::Undefined| {
        tables::first_release_of_runtime_symbol(symbol.name).is_some()
            || link.inputs[symbol.from.input].library().is_some()
    };
    let symbols = link
        .undefined
        .iter()
        .filter(|symbol| {
            symbol.passed_provider.or(symbol.hiding_provider).is_none()
                && link.rejects(symbol)
                && provider(symbol.name).is_some()
                && is_nvidias(symbol)
        })
        .collect_vec();
    let first = symbols.first()?;
    let (library, input) = provider(first.name)?;
    let all = symbols.iter().map(|symbol| symbol.name).collect_vec();
    let cause = format!(
        "{} is from another release than {} was built for, and lacks {}",
        link.inputs[input].label(),
        link.label(first.from),
        names(all.iter().copied())
    );
    Some(
        undefined::in_link(link, Level::Error, &library.name, &symbols, &cause)
            .at([
                link.location_of(first.from.input).label("built with one toolkit"),
                link.location_of(input).label("from another"),
            ])
            .help(format!("link the lib{} of the toolkit that compiled it", library.name)),
    )
}
