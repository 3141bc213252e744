//! Undefined symbols of NVIDIA's libraries.

use std::path::Path;

use itertools::Itertools;
use nvscan_model::tables::{self, Library};
use nvscan_model::{Finding, Tool};

use super::Missing;
use crate::failure::Case;
use crate::failure::cuda_library_not_found::installing;
use crate::host_link::{missing_library, unresolved_culibos};
use crate::load::unlinked_driver_api;
use crate::phrases::{list, names};
use crate::site::{Site, directory_of};

pub fn diagnose(case: &Case) -> Option<Finding> {
    // NVIDIA's functions are C, so a name with parameters is the program's own.
    let all = case.missing(|name| !name.contains('('));
    let (symbols, libraries): (Vec<Missing>, Vec<_>) =
        all.into_iter().filter_map(|it| Some((it, library_of(&case.site, it.name)?))).unzip();
    let first = *symbols.first()?;
    let site = case.site_for(&first);
    let libraries = libraries.into_iter().unique().collect_vec();

    let is_static = symbols.iter().any(|it| it.user().contains("_static"))
        || site
            .words()
            .iter()
            .any(|word| word.contains("_static") && !word.contains("cudart_static"));
    let arguments = arguments(&site, &libraries, is_static);
    let files = list(libraries.iter().map(|it| format!("lib{}", it.link_name(is_static))));
    let is_on_line = |library: &&Library| {
        site.command
            .is_some_and(|it| it.inputs.host.iter().any(|input| input.library() == Some(library)))
    };
    let place = match site.command {
        _ if first.is_at_load() => "which it was not linked with",
        Some(_) if libraries.iter().all(is_on_line) => "which the link names too early",
        Some(_) => "which the link lacks",
        None => "which the link lacks, or names too early",
    };
    let cause = format!(
        "{} needs {} from {files}, {place}",
        first.user(),
        names(symbols.iter().map(|it| it.name))
    );
    let help = match first.is_of_library() && !first.is_at_load() && libraries[0].name == "cudart" {
        // The static runtime hides its symbols from shared libraries.
        true => format!("link {} itself with `{}`", first.user(), arguments.join(" ")),
        false => site.linking(&arguments),
    };
    let is_absent = |library: &&&Library| {
        let knows_toolkit = site.around.toolkits.iter().any(|it| it.lib.is_some());
        let is_its = |name: &str| tables::library_of_file(name) == Some(library);
        knows_toolkit && site.around.libraries_named(is_its).next().is_none()
    };
    let help = match libraries.iter().find(is_absent) {
        Some(library) if let Some(removal) = case.removal(|it| &it.libraries, &library.name) => {
            removal.instead.clone()
        }
        Some(library) => {
            format!("for lib{}, {}, and {help}", library.name, installing(&site, library))
        }
        None => help,
    };
    let rule = match &*libraries[0].name {
        "cuda" if libraries.len() == 1 => unlinked_driver_api::RULE.id,
        "culibos" => unresolved_culibos::RULE.id,
        _ => "",
    };
    let fix = site.appending(&arguments);
    Some(Finding {
        rule,
        ..case.undefined(&symbols, &libraries[0].name, &cause).help(help).fix(fix)
    })
}

/// By the table, or else by the exports of the toolkit's own files.
pub fn library_of(site: &Site, symbol: &str) -> Option<&'static Library> {
    let by_exports = || {
        let nvidias = site.around.binaries.iter().filter(|_| symbol.starts_with(['c', 'n']));
        let mut nvidias = nvidias.filter_map(|(path, file)| {
            Some((tables::library_of_file(path.file_name()?.to_str()?)?, file.host.as_ref()?))
        });
        nvidias.find(|(_, host)| host.definitions().any(|name| name == symbol)).map(|it| it.0)
    };
    let is_own = || crate::namesakes::definers(site, symbol).any(|(path, _)| !is_nvidias(path));
    let by_table = tables::library_or_driver_of_symbol(symbol);
    by_table
        .filter(|it| it.separate || it.from_driver || symbol.starts_with("__") || !is_own())
        .or_else(by_exports)
}

fn is_nvidias(path: &Path) -> bool {
    path.file_name().and_then(|name| tables::library_of_file(name.to_str()?)).is_some()
}

/// What to put at the end of the link: the folders, the libraries, and what those need in turn.
pub fn arguments(site: &Site, libraries: &[&'static Library], is_static: bool) -> Vec<String> {
    let is_nvcc = site.tool() == Some(Tool::Nvcc);
    let all = missing_library::with_needs(libraries, is_static);
    let all = all.into_iter().filter(|it| {
        !(is_nvcc && it.name == "cudart" && libraries.iter().all(|it| it.name != "cudart"))
    });
    let (mut folders, mut options) = (Vec::new(), Vec::new());
    for library in all {
        let name = library.link_name(is_static);
        let named =
            |end: &str| site.around.libraries_named(|it| it == format!("lib{name}.{end}")).next();
        let versioned =
            || site.around.libraries_named(|it| it.starts_with(&format!("lib{name}.so."))).next();
        match (named("so").or_else(|| named("a")), versioned()) {
            (Some(file), _) => {
                folders.push(directory_of(file));
                options.push(format!("-l{name}"));
            }
            (None, Some(file)) => {
                folders.push(directory_of(file));
                options.push(format!("-l:{}", file.file_name().unwrap_or_default().display()));
            }
            (None, None) => {
                let stubs = if library.from_driver { "/stubs" } else { "" };
                folders.extend((!library.separate).then(|| site.library_directory() + stubs));
                options.push(format!("-l{name}"));
            }
        }
    }
    let is_searched = |folder: &String| {
        folder.starts_with("/usr/lib/") && !folder.ends_with("stubs")
            || is_nvcc && folder.starts_with(&site.root())
            || site.words().contains(&format!("-L{folder}"))
    };
    let folders = folders
        .into_iter()
        .unique()
        .filter(|it| !is_searched(it))
        .sorted_by_key(|it| it.ends_with("stubs"));
    folders.map(|folder| format!("-L{folder}")).chain(options).collect()
}
