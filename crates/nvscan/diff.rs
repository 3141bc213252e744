//! What a release changed.

use nvscan_inventory::Change;
use nvscan_model::Scan;
use nvscan_report::Comparison;

use crate::check::judge;
use crate::{Baseline, Config};

/// Compares the GPUs, driver floors, kernels and findings of two scans.
pub fn diff(old: &Scan, new: &Scan, config: &Config) -> Comparison {
    let change = Change::between(old, new, &config.targets.gpus);
    let [before, mut report] = [old, new].map(|scan| judge(scan, config));
    Baseline::of(&before.findings).apply(&mut report);
    report.errors.splice(0..0, before.errors);
    Comparison { change, report }
}
