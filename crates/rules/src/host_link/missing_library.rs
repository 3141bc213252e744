//! The finding for an NVIDIA library that a link lacks, or has in the wrong place.

use itertools::Itertools;
use nvscan_model::groups::{HostLink, Undefined};
use nvscan_model::tables::{self, Library};
use nvscan_model::{Finding, Format, InputName, Level, LinkInput};

use super::undefined;
use crate::phrases::{advice, list, names};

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
    let is_static = passed
        .map_or(library.name == "cudart" || is_static_nvidia(&link.inputs[user]), |index| {
            is_archive(&link.inputs[index])
        });
    let link_name = library.link_name(is_static);
    let provider = present.map_or_else(
        || format!("lib{link_name}.{}", if is_static || library.static_only { "a" } else { "so" }),
        |index| link.inputs[index].label(),
    );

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
    let needs = link
        .location_of(user)
        .label(format!("needs {}", names(symbols.iter().map(|symbol| symbol.name))));
    let passed_at = passed.map(|index| {
        let what = if is_archive(&link.inputs[index]) {
            "passed this archive"
        } else {
            "dropped this library as unused (--as-needed)"
        };
        link.location_of(index).label(format!("{} has already {what}", link.options.linker))
    });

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
        .at([needs].into_iter().chain(passed_at))
        .help(advice(link.command, plain, cmake))
        .fix(undefined::appending(link, arguments))
}

fn is_archive(input: &LinkInput) -> bool {
    input.artifact().is_some_and(|file| file.format == Format::Archive)
}

pub fn is_static_nvidia(input: &LinkInput) -> bool {
    input.library().is_some() && is_archive(input)
}

/// What to append: `library`, and then what its static form needs in turn.
fn arguments(
    link: &HostLink,
    library: &Library,
    is_static: bool,
    passed: Option<usize>,
) -> Vec<String> {
    let on_line = |library: &Library| {
        link.inputs
            .iter()
            .rfind(|input| input.library() == Some(library))
            .map(|input| input.input.name.to_string())
    };
    let by_path =
        link.inputs.iter().filter(|input| input.library().is_some()).find_map(|input| match &input
            .input
            .name
        {
            InputName::File(path) => Some(&path[..path.rfind('/').map_or(0, |slash| slash + 1)]),
            _ => None,
        });
    let fresh = |library: &Library| match (by_path, is_static || library.static_only) {
        (Some(directory), true) => format!("{directory}lib{}.a", library.link_name(true)),
        (Some(directory), false) => format!("{directory}lib{}.so", library.name),
        (None, _) => format!("-l{}", library.link_name(is_static)),
    };
    let first =
        passed.map_or_else(|| fresh(library), |index| link.inputs[index].input.name.to_string());
    let needs = library.needs.iter().filter(|_| is_static).filter_map(|name| tables::library(name));
    let toolkit = link
        .command
        .toolkit
        .iter()
        .filter(|_| link.inputs.iter().all(|input| input.library().is_none()));
    let search = toolkit
        .flat_map(|toolkit| toolkit.library_directories.last())
        .map(|directory| format!("-L{}", directory.display()));
    search
        .chain([first])
        .chain(needs.map(|need| on_line(need).unwrap_or_else(|| fresh(need))))
        .unique()
        .collect()
}
