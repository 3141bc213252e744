//! What a build changed.

use itertools::Itertools;
use nvscan_inventory::snapshot::{JudgedFor, Snapshot};
use nvscan_inventory::{Change, Pair, Regression};
use nvscan_model::{Finding, Level, Origin, Scan, Skipped};
use nvscan_report::{Comparison, Report};
use rustc_hash::FxHashSet;

use crate::check::{KERNEL_REGRESSION, judge, merge};
use crate::snapshot::strict;
use crate::{Baseline, Build, Config, Taken};

/// The build that a [`diff`] judges. Making it is most of the work, and needs nothing of the old side.
pub struct NewSide<'a> {
    build: &'a Build<'a>,
    contents: Snapshot<'a>,
}

impl<'a> NewSide<'a> {
    pub fn of(build: &'a Build<'a>, config: &Config) -> Self {
        Self { build, contents: build.contents(config) }
    }
}

/// Compares the GPUs, driver floors, sizes, kernels and findings of two builds. It compares facts, so no
/// assumption hides a change.
pub fn diff<'a>(old: &Taken<'a>, new: &NewSide<'a>, config: &Config) -> Comparison<'a> {
    let NewSide { build: new, contents } = new;
    let scan = new.scan;
    let errors = old.errors.iter().cloned().chain(new.unreadable());
    let unknown = old.snapshot.iter().flat_map(|it| unknown_gpus(it, config));
    let errors = errors.chain(unknown).dedup().collect_vec();
    let Some(before) = old.snapshot.as_ref().filter(|_| errors.is_empty()) else {
        let configuration = config.in_force(scan, &config.targets);
        return Comparison {
            change: None,
            report: Report { errors, configuration, ..Report::default() },
        };
    };
    let change = Change::between(before, contents, &config.targets.gpus);
    let changed = &change.kernels.changed;
    let mut report = judge(scan, config, &strict(&before.judged_for, config), Some(changed));
    keep_new_findings(&mut report, before, scan, config);
    if config.rules().iter().any(|rule| rule.id == KERNEL_REGRESSION) {
        drop_repeated_stubs(&mut report.findings, changed);
    }
    merge(&mut report, scan);

    let gaps = old
        .skipped
        .iter()
        .cloned()
        .chain(new.unopened(config))
        .chain(other_targets(before, config));
    report.skipped = std::mem::take(&mut report.skipped).into_iter().chain(gaps).unique().collect();
    Comparison { change: report.errors.is_empty().then_some(change), report }
}

/// The files and kernels of a build, for [`report::html`](crate::report::html).
pub fn survey<'a>(build: &'a Build<'a>, config: &Config) -> Change<'a> {
    Change::between(&Snapshot::default(), &build.contents(config), &config.targets.gpus)
}

fn keep_new_findings(report: &mut Report, old: &Snapshot, scan: &Scan, config: &Config) {
    // Two files that are compared as such are one file, whatever their names.
    if let ([old_file], [new_file]) = (&old.files[..], &scan.files[..]) {
        let names = [&*old_file.path, new_file.origin.file_name()]
            .map(|it| it.rsplit('/').next().unwrap_or(it));
        let stems = names.map(|name| name.split('.').next().unwrap_or(name));
        for finding in &mut report.findings {
            let renamed = |[old, new]: [&str; 2]| {
                Some(format!("{old}{}", finding.identity.strip_prefix(new)?))
            };
            if let Some(identity) = renamed(names).or_else(|| renamed(stems)) {
                finding.fingerprint = finding.fingerprint_of(&identity);
            }
        }
    }
    let hidden = report.suppressed.len();
    Baseline::of_recorded(&old.findings, config).apply(report, scan);
    // What the old side had too is not hidden by the configuration.
    report.suppressed.truncate(hidden);
    report.findings.iter_mut().for_each(|it| it.fingerprint = it.fingerprint_of(&it.identity));
}

/// A kernel that has become a stub is one finding, unless `stub-kernel` knows that it is an error.
fn drop_repeated_stubs(findings: &mut Vec<Finding>, changed: &[Pair]) {
    let stubs = changed.iter().filter(|pair| pair.regressions.contains(&Regression::Stub));
    let stubs: FxHashSet<_> =
        stubs.filter_map(|pair| Some(&*pair.new?.site?.symbol.name)).collect();
    findings.retain(|it| {
        it.rule != "stub-kernel"
            || it.level == Level::Error
            || !it.symbols.iter().all(|name| stubs.contains(&**name))
    });
}

/// Findings can be compared only for the targets that a stored snapshot has them for.
fn other_targets(old: &Snapshot, config: &Config) -> Option<Skipped> {
    (old.judged_for != JudgedFor::of(&config.targets)).then(|| {
        let options = old.judged_for.to_string();
        let options = if options.is_empty() { "no targets".to_owned() } else { format!("`{}`", options.trim()) };
        let reason = format!("it was taken with {options}, and findings are compared in the same way; take it again with the options of this run");
        Skipped::new(&Origin::file("the snapshot"), reason)
    })
}

/// A snapshot cannot tell what ran on a GPU that was not known when it was taken.
fn unknown_gpus(old: &Snapshot, config: &Config) -> impl Iterator<Item = Skipped> {
    let unknown = config.targets.gpus.iter().filter(|gpu| !old.gpus.contains(&gpu.sm));
    unknown.map(|gpu| {
        let reason =
            format!("it has no facts for {gpu}; take it again with the options of this run");
        Skipped::new(&Origin::file("the snapshot"), reason)
    })
}
