//! What a release changed.

use nvscan_inventory::Change;
use nvscan_model::Scan;
use nvscan_report::Comparison;

use crate::check::{judge, merge};
use crate::{Baseline, Config};

/// Compares the GPUs, driver floors, kernels and findings of two scans. It compares facts, so no
/// assumption hides a change.
pub fn diff(old: &Scan, new: &Scan, config: &Config) -> Comparison {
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
    Baseline::of(&before.findings, old).apply(&mut report, new);
    merge(&mut report, new);
    report.errors.splice(0..0, before.errors);
    Comparison { change, report }
}
