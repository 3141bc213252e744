//! The finding for an NVIDIA library that a link lacks, or has in the wrong place.

use itertools::Itertools;
use nvscan_model::tables::{self, Library};
use nvscan_model::{Finding, InputName, Level, LinkInput, Tool};
use nvscan_simulate::{HostLink, Undefined};

use super::undefined;
use crate::fixes;
use crate::phrases::{advice, list};

/// `symbols` of `library` are undefined in `link`. Unless `is_certain`, that depends on inputs
/// that are not built yet.
pub fn finding(
    link: &HostLink,
    library: &Library,
    symbols: &[&Undefined],
    level: Level,
    is_certain: bool,
) -> Finding {
    let user = symbols.iter().map(|symbol| symbol.from.input).max().unwrap_or_default();
    let user_label = link.inputs[user].label();
    let passed = symbols.iter().find_map(|symbol| symbol.passed_provider);
    let present =
        passed.or_else(|| link.inputs.iter().rposition(|input| input.library() == Some(library)));
    // The static runtime hides its symbols from shared libraries.
    let needs_static_runtime = library.name == "cudart" && !symbols[0].from.artifact.is_shared();
    let is_static = match passed {
        Some(provider) => link.inputs[provider].is_archive(),
        None => needs_static_runtime || is_static_nvidia(&link.inputs[user]),
    };
    let link_name = library.link_name(is_static);
    let provider =
        present.map_or_else(|| file_name(library, is_static), |index| link.inputs[index].label());

    let place = match (passed, present) {
        (Some(_), _) => "which comes before it",
        (None, Some(_)) => "but the one on the link line lacks those symbols",
        (None, None) => "which is not on the link line",
    };
    let cause = match is_certain {
        true => format!("{user_label} needs {provider}, {place}"),
        false => format!(
            "if {} calls into {user_label}, that needs {provider}, {place}",
            list(link.unknown_inputs().map(LinkInput::label))
        ),
    };
    let locations = [undefined::needed_at(link, user, symbols)]
        .into_iter()
        .chain(passed.map(|provider| undefined::passed_at(link, provider)));

    let arguments = arguments(link, library, is_static, passed);
    let plain = match passed {
        Some(_) => format!(
            "put {provider} after {user_label}: end the command with `{}`",
            arguments.join(" ")
        ),
        None => format!("add `{}` at the end of the command", arguments.join(" ")),
    };
    let cmake = |target: &str| {
        let user = link.inputs[user]
            .library()
            .map_or(user_label.clone(), |user| format!("`CUDA::{}`", user.link_name(true)));
        format!(
            "put {provider} last; in `target_link_libraries({target} ...)`, link `CUDA::{link_name}` after {user}"
        )
    };
    undefined::in_link(link, level, &library.name, symbols, &cause)
        .at(locations)
        .help(advice(link.command, plain, cmake))
        .fix(fixes::appending(link.command, arguments))
}

pub fn is_static_nvidia(input: &LinkInput) -> bool {
    input.library().is_some() && input.is_archive()
}

/// What to append: `library`, and then what its static form needs in turn.
fn arguments(
    link: &HostLink,
    library: &Library,
    is_static: bool,
    passed: Option<usize>,
) -> Vec<String> {
    let nvidias = || link.inputs.iter().filter(|input| input.library().is_some());
    let folder = nvidias().find_map(|input| match &input.input.name {
        InputName::File(path) => Some(path.trim_end_matches(|c| c != '/')),
        _ => None,
    });
    // In the style of the libraries that are there: by path, or by `-l`.
    let fresh = |library: &Library| match folder {
        Some(folder) => format!("{folder}{}", file_name(library, is_static)),
        None => format!("-l{}", library.link_name(is_static)),
    };
    let again = |library: &Library| {
        let on_line = nvidias().rfind(|input| input.library() == Some(library));
        on_line.map_or_else(|| fresh(library), |input| input.input.name.to_string())
    };
    let first =
        passed.map_or_else(|| fresh(library), |index| link.inputs[index].input.name.to_string());
    let needs = library.needs.iter().filter(|_| is_static).filter_map(|name| tables::library(name));
    let search = (link.command.toolkit.as_ref())
        .filter(|_| nvidias().next().is_none() && link.command.invocation.tool != Tool::Nvcc)
        .and_then(|toolkit| toolkit.library_directories.last())
        .map(|directory| format!("-L{}", directory.display()));
    search.into_iter().chain([first]).chain(needs.map(again)).unique().collect()
}

fn file_name(library: &Library, is_static: bool) -> String {
    let extension = if is_static || library.static_only { "a" } else { "so" };
    format!("lib{}.{extension}", library.link_name(is_static))
}
