//! What every finding about an undefined host symbol has in common.

use nvscan_model::{
    Artifact, Experiment, Finding, HostCode, Level, Linker, Location, Trial, bare_name, demangle,
};
use nvscan_simulate::{HostLink, Undefined};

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
    let (outcome, symptom) = match link.options.linker {
        _ if !is_rejected => (
            "will link, but not load",
            format!("{product}: undefined symbol: {}", shorten(symbols[0].name)),
        ),
        Linker::Bfd if symbols[0].hiding_provider.is_some() => {
            ("will not link", format!("hidden symbol `{shown}' in … is referenced by DSO"))
        }
        Linker::Bfd => ("will not link", format!("undefined reference to `{shown}'")),
        Linker::Gold => ("will not link", format!("undefined reference to '{shown}'")),
        Linker::Lld | Linker::Mold => ("will not link", format!("undefined symbol: {shown}")),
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
    file: &Artifact,
    host: &HostCode,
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

/// The finished programs and libraries that need symbols for which `wanted` holds, and that no
/// scanned binary defines. The output of a link that shows the same fault is left to that link.
pub fn left_in_binaries<'a>(
    context: &Context<'a>,
    wanted: impl Fn(&str) -> bool,
) -> Vec<(&'a Artifact, &'a HostCode, Vec<&'a str>)> {
    let binaries = || context.scan.files.iter().filter_map(|file| Some((&**file, file.linked()?)));
    let is_defined =
        |name: &str| binaries().any(|(_, host)| host.definitions().any(|defined| defined == name));
    let is_explained = |file: &Artifact, name: &str| {
        let mut links = context
            .groups
            .host_links
            .iter()
            .filter(|link| link.command.product() == file.origin.file_name());
        links.any(|link| link.undefined.iter().any(|symbol| symbol.name == name))
    };
    let left = binaries().map(|(file, host)| {
        let symbols = host
            .requirements()
            .filter(|name| wanted(name) && !is_explained(file, name) && !is_defined(name));
        (file, host, symbols.collect::<Vec<_>>())
    });
    left.filter(|(.., symbols)| !symbols.is_empty()).collect()
}
