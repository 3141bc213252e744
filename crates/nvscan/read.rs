//! From paths or a command to facts.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_collect::Options;
use nvscan_model::{Scan, Skipped};

use crate::check::judge;
use crate::{Build, Config, InspectOptions, KernelOrder};

/// What a scan is read for. It changes no answer: a scan of many packages takes the facts for this from each
/// in turn, and unpacks a member again if anything else needs it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Check,
    Inspect,
    ListKernels,
    /// A snapshot, or a side of a `diff`.
    Compare,
    /// A check, an inspection and a [`survey`](crate::survey).
    Page,
    /// Every image's bytes are needed.
    Extract,
}

/// Reads files, trees, packages, environments and logs. `progress` is told how many files have
/// been read, and of how many. What cannot be read is listed in the scan.
pub fn read(paths: &[PathBuf], config: &Config, progress: &(dyn Fn(usize, usize) + Sync)) -> Scan {
    read_for(Purpose::Check, paths, config, progress)
}

/// Likewise, for any `purpose`.
pub fn read_for(
    purpose: Purpose,
    paths: &[PathBuf],
    config: &Config,
    progress: &(dyn Fn(usize, usize) + Sync),
) -> Scan {
    let take_facts = |package| rehearse(purpose, &package, config);
    let take_facts: &(dyn Fn(Scan) + Sync) = &take_facts;
    let take_facts = Some(take_facts).filter(|_| purpose != Purpose::Extract);
    collect(paths, config, Options { progress, take_facts, ..Options::default() })
}

fn rehearse(purpose: Purpose, scan: &Scan, config: &Config) {
    let inspect = |kernels| {
        _ = crate::inspect(scan, &InspectOptions { kernels, ..InspectOptions::default() }, config)
    };
    match purpose {
        Purpose::Check => _ = judge(scan, config, &config.targets, None),
        Purpose::Inspect => inspect(None),
        Purpose::ListKernels => inspect(Some(KernelOrder::Size)),
        Purpose::Compare => _ = Build::of(scan).snapshot(config),
        Purpose::Page => {
            _ = Build::of(scan).contents(config);
            [Purpose::Check, Purpose::Inspect]
                .into_iter()
                .for_each(|it| rehearse(it, scan, config));
        }
        Purpose::Extract => {}
    }
}

/// Reads only what the loader needs of an environment, which then counts as installed here.
pub(crate) fn libraries(paths: &[PathBuf], config: &Config) -> Scan {
    let stated = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
    collect(
        paths,
        config,
        Options { libraries_only: true, library_path: Some(&stated), ..Options::default() },
    )
}

fn collect(paths: &[PathBuf], config: &Config, options: Options) -> Scan {
    let excludes = |path: &Path| !config.globs.excluded.matching_part_of(path).is_empty();
    let options = Options {
        toolkit: config.targets.toolkit.as_ref(),
        excludes: &excludes,
        library_path: config.settings.library_path.as_deref().or(options.library_path),
        ..options
    };
    nvscan_collect::scan(paths, options)
}

/// Reads one link command and its inputs, as typed in the current directory.
pub fn read_link(words: &[String], config: &Config) -> Scan {
    let options = Options { toolkit: config.targets.toolkit.as_ref(), ..Options::default() };
    nvscan_collect::link(words, options)
}

/// Why the job could not be done in full: what reading showed, and what came to light `later`.
pub(crate) fn errors(scan: &Scan, later: Vec<Skipped>) -> Vec<Skipped> {
    let lost = scan.late_errors.lock().map(|errors| errors.clone()).unwrap_or_default();
    let all = scan
        .errors
        .iter()
        .cloned()
        .chain(later)
        .chain(lost)
        .chain(nvscan_collect::shrunken_files());
    all.sorted().dedup().collect()
}
