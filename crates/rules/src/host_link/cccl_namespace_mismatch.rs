use std::cell::LazyCell;

use itertools::Itertools;
use nvscan_model::{Artifact, Finding, Location, demangle, is_cccl_namespace, portable_name};
use nvscan_simulate::HostLink;
use rustc_hash::FxHashMap;

use super::undefined;
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{advice, shorten};

pub static RULE: Rule = Rule {
    id: "cccl-namespace-mismatch",
    summary: "A function with Thrust or CUB types is called from a file built for other architectures or another version",
    symptoms: &[
        "undefined … thrust::THRUST_…",
        "undefined … cub::CUB_…",
        "undefined … thrust::_V_…",
        "undefined … cub::_V_…",
    ],
    cause: "\
Thrust and CUB put their version and the list of architectures into an inline namespace, such as
`THRUST_200700_800_900_NS`, so both are part of the name of every function that takes their types.
A `.cpp` file, which has no architectures, or a `.cu` file built with another list asks for a name
that no object defines.",
    fix: "\
Keep Thrust and CUB types out of the interface, or compile both files with nvcc, one toolkit and
one list of architectures.",
    reports: "\
An error if a link leaves a symbol undefined that an input defines in another such namespace; in a
shared library, a warning. Different namespaces side by side are the intended state, and quiet.",
    confirm: "The link runs again.",
    check,
};

pub fn mentions_cccl(symbol: &str) -> bool {
    symbol.contains("6thrust") || symbol.contains("3cub")
}

fn namespace(symbol: &str) -> String {
    demangle(symbol)
        .split("::")
        .find(|part| is_cccl_namespace(part))
        .map_or("no inline namespace".to_owned(), |part| format!("`{part}`"))
}

fn check(context: &Context, outcome: &mut Outcome) {
    let links = context.groups.host_links.iter().filter(|link| link.has_all_files());
    outcome.findings.extend(links.filter_map(in_link));
}

/// The link's definitions with Thrust or CUB types, by their names without the inline namespace.
fn definitions<'a>(link: &HostLink<'a>) -> FxHashMap<String, (&'a str, &'a Artifact)> {
    let of_file = |file: &'a Artifact| {
        let names =
            file.host.iter().flat_map(|host| host.definitions()).filter(|name| mentions_cccl(name));
        names.map(move |name| (portable_name(name), (name, file)))
    };
    link.own_files().flat_map(of_file).collect()
}

fn in_link(link: &HostLink) -> Option<Finding> {
    const OTHERWISE: &str = "or keep Thrust and CUB types out of the interface";
    let twins = LazyCell::new(|| definitions(link));
    let crossing = (link.undefined.iter())
        .filter(|symbol| mentions_cccl(symbol.name) && symbol.passed_provider.is_none())
        .filter(|symbol| {
            twins.get(&portable_name(symbol.name)).is_some_and(|(twin, _)| *twin != symbol.name)
        })
        .collect_vec();
    let first = crossing.first()?;
    let function = portable_name(first.name);
    let (twin, definer) = twins[&function];
    let cause = format!(
        "{} calls `{}` with {}, but {} defines it with {}",
        link.label(first.from),
        shorten(&function),
        namespace(first.name),
        definer.origin.file_name(),
        namespace(twin),
    );
    let plain = format!(
        "compile both files with nvcc, one toolkit and the same `-gencode` options, {OTHERWISE}"
    );
    let cmake = |target: &str| {
        format!(
            "compile both files as CUDA, with the same `CUDA_ARCHITECTURES` for `{target}` and its libraries, {OTHERWISE}"
        )
    };
    Some(
        undefined::in_link(link, undefined::level(link, &crossing), &function, &crossing, &cause)
            .at([
                Location::new(&first.from.artifact.origin).symbol(first.name).label("called here"),
                Location::new(&definer.origin).symbol(twin).label("defined here"),
            ])
            .help(advice(link.command, plain, cmake)),
    )
}
