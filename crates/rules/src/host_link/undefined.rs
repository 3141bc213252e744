//! What every finding about an undefined host symbol has in common.

use nvscan_assume::{Guess, host_program};
use nvscan_model::{
    Artifact, Experiment, Finding, Level, Linker, Location, Trial, bare_name, demangle,
};
use nvscan_simulate::{Groups, HostLink, Process, Undefined};

use crate::engine::Context;
use crate::phrases::{names, shorten};

/// An error if one of `symbols` stops the link or its program; else a warning.
pub fn level(link: &HostLink, symbols: &[&Undefined]) -> Level {
    if symbols.iter().any(|symbol| link.is_fatal(symbol)) { Level::Error } else { Level::Warning }
}

/// Where the command names `user`, which needs `symbols`.
pub fn needed_at(link: &HostLink, user: usize, symbols: &[&Undefined]) -> Location {
    link.location_of(user)
        .label(format!("needs {}", names(symbols.iter().map(|symbol| symbol.name))))
}

/// Where the command names `provider`, before anything needs it.
pub fn passed_at(link: &HostLink, provider: usize) -> Location {
    let what = match link.inputs[provider].artifact().is_some_and(Artifact::is_shared) {
        true => "dropped this library as unused (--as-needed)",
        false => "passed this archive",
    };
    link.location_of(provider).label(format!("{} has already {what}", link.options.linker))
}

/// A finding that `link` leaves `symbols` undefined because of `cause`.
pub fn in_link(
    link: &HostLink,
    level: Level,
    subject: &str,
    symbols: &[&Undefined],
    cause: &str,
) -> Finding {
    let product = link.command.product();
    let shown = shorten(&demangle(symbols[0].name));
    let is_rejected = symbols.iter().any(|symbol| link.rejects(symbol));
    let outcome = match (is_rejected, level) {
        (true, Level::Error) => "will not link",
        (true, _) => "may not link",
        (false, Level::Error) => "will link, but not load",
        (false, _) => "will link, but may not load",
    };
    let symptom = match link.options.linker {
        _ if !is_rejected => format!("{product}: undefined symbol: {}", shorten(symbols[0].name)),
        Linker::Bfd if symbols[0].hiding_provider.is_some() => {
            format!("hidden symbol `{shown}' in … is referenced by DSO")
        }
        Linker::Bfd => format!("undefined reference to `{shown}'"),
        Linker::Gold => format!("undefined reference to '{shown}'"),
        Linker::Lld | Linker::Mold => format!("undefined symbol: {shown}"),
    };
    Finding::new(level, format!("{product} {subject}"), format!("`{product}` {outcome}: {cause}"))
        .symptom(symptom)
        .about(symbols.iter().map(|symbol| symbol.name))
        .proved_by(Experiment::replay(
            link.command,
            symbols.iter().map(|symbol| as_printed(symbol.name)),
        ))
}

/// A finding that a finished program or library has `symbols` undefined because of `cause`.
pub fn in_binary(
    &Process { root: file, host, .. }: &Process,
    subject: &str,
    symbols: &[&str],
    cause: &str,
) -> Finding {
    let name = file.origin.file_name();
    Finding::new(
        Level::Error,
        format!("{name} {subject}"),
        format!("`{name}` will not load: {cause}"),
    )
    .at([Location::new(&file.origin)])
    .symptom(format!("{name}: undefined symbol: {}", shorten(symbols[0])))
    .about(symbols.iter().copied())
    .proved_by(Experiment::new(
        Trial::Resolve(vec![host.stored()]),
        symbols.iter().map(|symbol| as_printed(symbol)),
    ))
}

/// The part of a name that every linker's demangler spells alike.
pub fn as_printed(symbol: &str) -> String {
    bare_name(&demangle(symbol)).rsplit("{anonymous}").next().unwrap_or_default().to_owned()
}

/// A finished program or library, and symbols that nothing loaded with it defines.
pub struct Left<'a> {
    pub process: &'a Process<'a>,
    pub symbols: Vec<&'a str>,
    pub assumption: Guess,
}

/// The binaries that are left without symbols for which `wanted` holds. The output of a link that
/// shows the same fault is left to that link.
pub fn left_in_binaries<'a>(context: &Context<'a>, wanted: impl Fn(&str) -> bool) -> Vec<Left<'a>> {
    let Groups { processes, host_links, .. } = context.groups;
    let left = |process: &'a Process<'a>| {
        let mut symbols = process.undefined(&wanted);
        symbols.first()?;
        for link in host_links.iter().filter(|link| link.command.builds(process.root)) {
            symbols.retain(|name| link.undefined.iter().all(|symbol| symbol.name != *name));
        }
        symbols.first()?;
        Some(Left {
            process,
            assumption: host_program::for_symbols(context.scan, &symbols),
            symbols,
        })
    };
    processes.iter().filter_map(left).collect()
}
