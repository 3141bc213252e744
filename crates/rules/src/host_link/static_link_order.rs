use std::collections::BTreeMap;

use itertools::Itertools;
use nvscan_model::groups::{HostLink, Undefined};
use nvscan_model::tables::{self, Library};
use nvscan_model::{Finding, Fix, Level, Supplied, Tool};

use super::{missing_library, undefined};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{advice, names};

pub static RULE: Rule = Rule {
    id: "static-link-order",
    summary: "A CUDA library is missing from a link, or comes before what needs it",
    symptoms: &[
        "undefined … `cuda…'",
        "undefined … `__cudaRegisterFatBinary'",
        "undefined … `cublas…'",
        "undefined … `cufft…'",
        "undefined … `curand…'",
        "undefined … `cusparse…'",
        "undefined … `__nvJitLink…'",
        "undefined … `nvPTXCompiler…'",
        "undefined … `__fatbinwrap…cuda_device_runtime…'",
    ],
    cause: "\
Static CUDA libraries do not record what they need: cuBLAS needs cuBLASLt, cuSPARSE needs
nvJitLink, a device link that uses dynamic parallelism needs cudadevrt, and all need the runtime.
nvcc adds the runtime and puts everything in one group; the host compiler does neither. GNU ld and
gold search an archive only where it stands, and GNU ld with `--as-needed` forgets a shared
library that nothing has used yet.",
    fix: "Put each library after everything that needs it. The finding gives the arguments to add.",
    reports: "\
An error if the link leaves a symbol of an NVIDIA library undefined, or one that an earlier
library with device code defines. A shared library may leave symbols to the program that loads it,
so there it is a warning, and only if the provider is on the line or a static NVIDIA library needs
it. It is also a warning if a misplaced library matters only to objects that are not built yet.",
    confirm: "The link runs again.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    for link in
        context.groups.host_links.iter().filter(|link| link.options.supplied != Supplied::Anything)
    {
        let mut of_nvidia = BTreeMap::<&Library, Vec<&Undefined>>::new();
        let mut of_own = BTreeMap::<usize, Vec<&Undefined>>::new();
        for symbol in link.undefined.iter().filter(|symbol| matters(link, symbol)) {
            match (owner(link, symbol), symbol.passed_provider) {
                (Some(library), _) if is_lacking(link, library, symbol) => {
                    of_nvidia.entry(library).or_default().push(symbol)
                }
                (None, Some(provider)) if has_device_code(link, provider) && link.is_complete() => {
                    of_own.entry(provider).or_default().push(symbol)
                }
                _ => {}
            }
        }
        let mut likely = BTreeMap::<&Library, Vec<&Undefined>>::new();
        for symbol in link.likely_undefined.iter().filter(|symbol| symbol.passed_provider.is_some())
        {
            if let Some(library) = owner(link, symbol).filter(|library| {
                !of_nvidia.contains_key(library) && is_lacking(link, library, symbol)
            }) {
                likely.entry(library).or_default().push(symbol);
            }
        }

        let level = |symbols: &[&Undefined]| {
            if symbols.iter().any(|symbol| link.rejects(symbol)) {
                Level::Error
            } else {
                Level::Warning
            }
        };
        outcome.findings.extend(of_nvidia.iter().map(|(library, symbols)| {
            missing_library::finding(link, library, symbols, level(symbols), true)
        }));
        outcome.findings.extend(likely.iter().map(|(library, symbols)| {
            missing_library::finding(link, library, symbols, Level::Warning, false)
        }));
        outcome.findings.extend(
            of_own
                .iter()
                .map(|(&provider, symbols)| misplaced(link, provider, symbols, level(symbols))),
        );
    }
}

fn owner(link: &HostLink, symbol: &Undefined) -> Option<&'static Library> {
    symbol.passed_provider.map_or_else(
        || tables::library_of_symbol(symbol.name),
        |provider| link.inputs[provider].library(),
    )
}

/// Whether it is a fault to leave `symbol` undefined.
fn matters(link: &HostLink, symbol: &Undefined) -> bool {
    let loads_nothing_else = || {
        link.inputs.iter().all(|input| {
            input.artifact().is_some_and(|file| !file.is_shared())
                || tables::is_system_library(&input.label())
        })
    };
    let was_meant_to_resolve = || {
        symbol.passed_provider.is_some()
            || missing_library::is_static_nvidia(&link.inputs[symbol.from.input])
                && loads_nothing_else()
    };
    link.rejects(symbol) || !symbol.from.artifact.is_shared() && was_meant_to_resolve()
}

/// Whether `library` is absent or misplaced, and nothing unseen could stand in for it.
fn is_lacking(link: &HostLink, library: &Library, symbol: &Undefined) -> bool {
    let is_supplied = link.options.supplied == Supplied::Runtime
        && matches!(&*library.name, "cudart" | "cudadevrt");
    let is_on_line = link.inputs.iter().any(|input| input.library() == Some(library));
    // Programs name functions of their own `cudaSomething`, but NVIDIA's libraries call none.
    let is_nvidias =
        symbol.name.starts_with("__") || link.inputs[symbol.from.input].library().is_some();
    library.name != "culibos"
        && !is_supplied
        && !link.may_have(library)
        && (symbol.passed_provider.is_some() || !is_on_line && (is_nvidias || link.is_complete()))
}

fn has_device_code(link: &HostLink, input: usize) -> bool {
    link.inputs[input]
        .artifact()
        .is_some_and(|file| file.with_members().any(|member| !member.containers.is_empty()))
}

fn misplaced(link: &HostLink, provider: usize, symbols: &[&Undefined], level: Level) -> Finding {
    let user = symbols[0].from.input;
    let (library, user_label) = (link.inputs[provider].label(), link.inputs[user].label());
    let cause = format!("{user_label} needs {library}, which comes before it");
    let needs = link
        .location_of(user)
        .label(format!("needs {}", names(symbols.iter().map(|symbol| symbol.name))));
    let passed = link
        .location_of(provider)
        .label(format!("{} has already passed this library", link.options.linker));
    let plain = format!(
        "move {library} after {user_label}, or put the inputs between `-Wl,--start-group` and `-Wl,--end-group`"
    );
    let cmake = |target: &str| {
        format!(
            "in `target_link_libraries({target} ...)`, name {library} after {user_label}, or make the one depend on the other"
        )
    };
    undefined::in_link(link, level, &library, symbols, &cause)
        .at([needs, passed])
        .help(advice(link.command, plain, cmake))
        .fix(grouped(link))
}

/// The command with all its inputs in one group.
fn grouped(link: &HostLink) -> Fix {
    let prefix = if matches!(link.command.invocation.tool, Tool::Linker(_)) { "" } else { "-Wl," };
    let mut words = link
        .command
        .words
        .iter()
        .filter(|word| !word.ends_with("--start-group") && !word.ends_with("--end-group"))
        .cloned()
        .collect_vec();
    words.insert(1, format!("{prefix}--start-group"));
    words.push(format!("{prefix}--end-group"));
    Fix { directory: link.command.directory.clone(), commands: vec![words] }
}
