//! From facts to a report.

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use nvscan_collect::source;
use nvscan_model::ir::Consumer;
use nvscan_model::{Scan, normalize};
use nvscan_report::{OtherNames, Report};

use crate::settings::RuleId;
use crate::{Baseline, Config, read, suppression};

/// Applies the rules to `scan`, and then the configuration's levels, suppressions and baseline.
///
/// Fails if the baseline cannot be read, or confirmation has no worker.
pub fn check(scan: &Scan, config: &Config) -> Result<Report> {
    let baseline = config.settings.baseline.as_deref().map(Baseline::read).transpose()?;
    let mut report = judge(scan, config);
    if let Some(baseline) = baseline {
        baseline.apply(&mut report);
    }
    finish(report, scan, config)
}

/// Like [`check`], but hides the findings in a new baseline, which it returns. An incomplete scan
/// gives none, since it would drop entries that still apply.
pub fn record(scan: &Scan, config: &Config) -> Result<(Report, Option<Baseline>)> {
    let mut report = judge(scan, config);
    let baseline = report.errors.is_empty().then(|| Baseline::of(&report.findings));
    if let Some(baseline) = &baseline {
        baseline.apply(&mut report);
    }
    Ok((finish(report, scan, config)?, baseline))
}

/// Runs the rules, and applies the configured levels and suppressions.
pub(crate) fn judge(scan: &Scan, config: &Config) -> Report {
    let rules = config.rules();
    if rules.iter().any(|rule| rule.id == "unsupported-nvvm-ir") {
        let worker = config.worker.as_deref();
        nvscan_collect::examine_ir(scan, worker, |module| module.consumer() != Consumer::Other);
    }
    let mut outcome = nvscan_rules::check(scan, &config.targets, &rules);
    let repository = source::repository(scan);
    source::locate(&mut outcome.findings, scan, &repository);
    for finding in &mut outcome.findings {
        if let Some(&level) = config.settings.levels.get(&RuleId(finding.rule)) {
            finding.level = level;
        }
    }
    outcome.findings.sort_by_key(|finding| Reverse(finding.level));

    let files = outcome.findings.iter().flat_map(|finding| &finding.locations);
    let files = files.map(|location| &location.origin.path).unique();
    let mut report = Report {
        paths: files.map(|path| (path.clone(), other_names(path, &repository))).collect(),
        findings: outcome.findings,
        suppressed: Vec::new(),
        totals: scan.totals(),
        coverage: outcome.coverage,
        skipped: scan.skipped.iter().cloned().chain(outcome.skipped).sorted().collect(),
        errors: read::errors(scan, outcome.errors),
    };
    suppression::apply(config, &mut report);
    report
}

fn other_names(path: &Path, repository: &Path) -> OtherNames {
    let absolute = normalize(&std::path::absolute(path).unwrap_or_default());
    let within = |root: &Path, path: &Path| path.strip_prefix(root).ok().map(Path::to_owned);
    // Code review follows no links.
    let real = path.canonicalize().ok().and_then(|real| within(repository, &real));
    let in_repository = real.or_else(|| within(repository, &absolute)).map(|inner| {
        if inner.as_os_str().is_empty() { ".".to_owned() } else { inner.display().to_string() }
    });
    let nearby = std::env::current_dir().ok().and_then(|current| within(&current, path));
    OtherNames { in_repository, nearby, absolute }
}

fn finish(mut report: Report, scan: &Scan, config: &Config) -> Result<Report> {
    if config.settings.confirm {
        confirm(&mut report, scan, config)?;
    }
    Ok(report)
}

fn confirm(report: &mut Report, scan: &Scan, config: &Config) -> Result<()> {
    // The sources of a tree, and a configuration file's neighbours, may have come with it.
    let beside_config = config.file.iter().map(|file| file.path.with_file_name("."));
    let sources = scan.trees.iter().filter_map(|tree| tree.source.clone());
    let scanned = scan.roots.iter().cloned().chain(sources).chain(beside_config).collect_vec();
    let options = nvscan_confirm::Options {
        targets: &config.targets,
        scanned: &scanned,
        worker: config.worker.as_deref().context("no worker program is set to confirm findings")?,
        time_limit: Duration::from_secs(config.settings.confirm_timeout.unwrap_or(120).into()),
    };
    nvscan_confirm::confirm(&mut report.findings, &options);
    Ok(())
}
