//! The finding for an NVIDIA library that a shared input needs, and that GNU ld cannot find.

use itertools::Itertools;
use nvscan_model::{Finding, Level, Unfound, tables};
use nvscan_simulate::HostLink;

use super::undefined;
use crate::fixes;
use crate::phrases::advice;

pub fn finding(link: &HostLink, unfound: &Unfound) -> Option<Finding> {
    let Unfound { name, unsearched } = unfound;
    let library = tables::library_of_file(name).filter(|library| !link.may_have(library))?;
    let is_its = |symbol| tables::library_or_driver_of_symbol(symbol) == Some(library);
    let symbols = (link.left_to_unfound.iter())
        .filter(|symbol| is_its(symbol.name) && symbol.from.host.needed.contains(name))
        .collect_vec();
    let user =
        symbols.first().filter(|symbol| link.is_complete() && link.rejects(symbol))?.from.input;
    // A recorded command had an environment of its own.
    let (level, condition) = match link.command.typed {
        true => (Level::Error, ""),
        false => (Level::Warning, ", so only LD_LIBRARY_PATH can lead to it"),
    };
    let cause = format!(
        "{} needs {name}, which is not on the link line or a run path{condition}",
        link.inputs[user].label()
    );
    let option = (unsearched.as_ref()).map(|folder| {
        fixes::for_linker(link.command, &format!("-rpath-link={}", folder.display()))
    });
    let stubs = if library.from_driver { "'s `stubs` folder" } else { "'s libraries" };
    let plain = match &option {
        Some(option) => format!("add `{option}`; GNU ld does not look in `-L` folders for it"),
        None => format!("add `-l{}`, with `-L` for the toolkit{stubs}", library.name),
    };
    let cmake = |target: &str| {
        let named = library.cmake_target(false).unwrap_or_else(|| library.name.clone());
        format!("add `{named}` to `target_link_libraries({target} ...)`")
    };
    Some(
        undefined::in_link(link, level, name, &symbols, &cause)
            .at([undefined::needed_at(link, user, &symbols)])
            .help(advice(link.command, plain, cmake))
            .fix(option.map(|option| fixes::appending(link.command, [option]))),
    )
}
