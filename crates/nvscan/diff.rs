//! What a release changed.

use itertools::Itertools;
use nvscan_inventory::Change;
use nvscan_model::{Scan, Skipped};
use nvscan_report::{Comparison, Report};

use crate::check::{judge, merge};
use crate::{Baseline, Config};

/// Compares the GPUs, driver floors, kernels and findings of two scans. It compares facts, so no
/// assumption hides a change.
pub fn diff(old: &Scan, new: &Scan, config: &Config) -> Comparison {
    let errors = [old, new].into_iter().flat_map(unreadable).dedup().collect_vec();
    if !errors.is_empty() {
        let configuration = config.in_force(new, &config.targets);
        return Comparison {
            change: None,
            report: Report { errors, configuration, ..Report::default() },
        };
    }
    let change = Change::between(old, new, &config.targets);
    let [mut before, mut report] = [old, new].map(|scan| judge(scan, config, true));
    // Two files that are compared as such are one file, whatever their names.
    if let ([old_file], [new_file]) = (&old.files[..], &new.files[..]) {
        for finding in &mut before.findings {
            let names =
                [old_file, new_file].map(|file| [file.origin.file_name(), file.stable_name()]);
            let renamed = |which: usize| {
                Some(format!(
                    "{}{}",
                    names[1][which],
                    finding.identity.strip_prefix(names[0][which])?
                ))
            };
            if let Some(identity) = renamed(0).or_else(|| renamed(1)) {
                finding.fingerprint = finding.fingerprint_of(&identity);
            }
        }
    }
    let hidden = report.suppressed.len();
    Baseline::of(&before.findings, old).apply(&mut report, new);
    // What the old side had too is not hidden by the configuration.
    report.suppressed.truncate(hidden);
    merge(&mut report, new);
    report.errors.splice(0..0, before.errors);
    report.skipped.extend(old.skipped.iter().filter(|gap| !new.skipped.contains(gap)).cloned());
    Comparison { change: report.errors.is_empty().then_some(change), report }
}

/// What would make the contents of a side seem lost, or gained.
fn unreadable(side: &Scan) -> Vec<Skipped> {
    let named = side.files.iter().filter(|file| side.named.contains(&file.origin));
    let damaged = named.filter_map(|file| {
        Some(Skipped::new(&file.origin, format!("it is damaged: {}", file.damage.first()?)))
    });
    side.errors.iter().cloned().chain(damaged).collect()
}
