//! Maps findings to the lines that a reviewer can change.

mod cmake;
mod definitions;
mod dwarf;
mod memo;
mod sources;
mod symbols;
mod text;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_model::SourceLine as Position;
use nvscan_model::{Finding, Location, Scan};
use rayon::prelude::*;

use self::definitions::Definitions;
use self::sources::Sources;
use crate::repository_of;

/// How many locations of a finding are mapped.
const MAX_LOCATIONS: usize = 8;

/// How many of them have their fatbins named.
const MAX_NAMED: usize = 64;

/// The root of the repository that the scanned build was made from: that of the current
/// directory if it holds the sources, else that of the sources.
pub fn repository(scan: &Scan) -> PathBuf {
    let current = std::env::current_dir().unwrap_or_default();
    let root_of = |path: &Path| repository_of(path).map(Path::to_owned);
    let of_trees = scan.trees.iter().filter_map(|tree| tree.source.as_ref()?.canonicalize().ok());
    let of_compiles = scan.compiles.iter().take(1).filter_map(|compile| {
        compile.directory.join(&compile.source).parent()?.canonicalize().ok()
    });
    let own = root_of(&current);
    match of_trees.chain(of_compiles).next() {
        Some(source) if !own.as_ref().is_some_and(|own| source.starts_with(own)) => {
            root_of(&source).unwrap_or(if source.starts_with(&current) { current } else { source })
        }
        _ => own.unwrap_or(current),
    }
}

/// Puts source locations before the locations in artifacts and commands that they explain.
pub fn locate(findings: &mut [Finding], scan: &Scan, repository: &Path) {
    if findings.is_empty() {
        return;
    }
    let mut sources = Sources::new(scan, repository);
    if findings.iter().flat_map(|it| &it.locations).any(|it| it.is_sought) {
        sources.definitions = Some(Definitions::of(&sources));
    }
    findings.par_iter_mut().for_each(|finding| {
        let explain = |location: &Location| {
            let symbol = location.symbol.clone();
            let found = sources.of(location).into_iter();
            found.map(move |source| Location { symbol: symbol.clone(), ..source })
        };
        let place = |location: &Location| {
            (location.origin.clone(), location.span.as_ref().map(|span| span.line))
        };
        // A rule that has found the line of a setting knows better than a guess at the target's.
        let settings = finding.locations.extract_if(.., |it| it.is_source).collect_vec();
        let guesses = finding.locations.iter().take(MAX_LOCATIONS).flat_map(explain);
        let guesses =
            guesses.filter(|it| settings.is_empty() || !it.origin.path.ends_with("CMakeLists.txt"));
        let mapped = settings.iter().cloned().chain(guesses).unique_by(place).collect_vec();
        // A fault in code is mended in its file, even if only the build file has a known line.
        let is_in_code = finding.locations.first().is_some_and(|first| first.symbol.is_some());
        finding.locations.splice(0..0, mapped);
        finding.locations.sort_by_key(|location| {
            let is_own = location.is_source && sources.is_own(&location.origin.path);
            let is_aside = is_in_code && location.is_source && location.symbol.is_none();
            (!is_own, !location.is_source, is_aside, location.span.is_none())
        });
        finding
            .locations
            .iter_mut()
            .take(MAX_NAMED)
            .for_each(|it| _ = sources.name_fatbin(&mut it.origin));
    });
    sources.boundary.withhold(findings);
}
