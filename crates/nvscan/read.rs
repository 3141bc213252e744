//! From paths or a command to facts.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_collect::Options;
use nvscan_model::{Scan, Skipped};

use crate::Config;

/// Reads files, trees, packages, environments and logs. `progress` is told how many files have
/// been read, and of how many. What cannot be read is listed in the scan.
pub fn read(paths: &[PathBuf], config: &Config, progress: &(dyn Fn(usize, usize) + Sync)) -> Scan {
    let excludes =
        |path: &Path| config.settings.exclude.iter().any(|glob| glob.matches_part_of(path));
    let options =
        Options { toolkit: config.targets.toolkit.as_ref(), excludes: &excludes, progress };
    Scan { deep: config.settings.deep, ..nvscan_collect::scan(paths, options) }
}

/// Reads one link command and its inputs, as typed in the current directory.
pub fn read_link(words: &[String], config: &Config) -> Scan {
    let options = Options { toolkit: config.targets.toolkit.as_ref(), ..Options::default() };
    nvscan_collect::link(words, options)
}

/// Why the job could not be done in full: what reading showed, and what came to light `later`.
pub(crate) fn errors(scan: &Scan, later: Vec<Skipped>) -> Vec<Skipped> {
    let all = scan.errors.iter().cloned().chain(later).chain(nvscan_collect::shrunken_files());
    all.sorted().dedup().collect()
}
