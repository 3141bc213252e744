//! `nvscan PATH...` and `nvscan link`: from facts to a report and an exit status.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use nvscan_model::{Scan, Skipped};
use nvscan_report::{Coverage, Report};

use crate::baseline::Baseline;
use crate::config::Config;
use crate::settings::{Format, RuleId};
use crate::{Exit, output, suppression};

pub fn paths(paths: &[PathBuf], config: &Config) -> Result<Exit> {
    finish(collect(paths, config), paths, config)
}

pub fn link(words: &[String], config: &Config) -> Result<Exit> {
    let options =
        nvscan_collect::Options { toolkit: config.targets.toolkit.as_ref(), ..Default::default() };
    finish(Box::leak(Box::new(nvscan_collect::link(words, options))), &[], config)
}

/// Reads `paths`. The facts live until the process ends, which frees them faster than dropping.
pub fn collect(paths: &[PathBuf], config: &Config) -> &'static Scan {
    let style = ProgressStyle::with_template("reading {wide_bar} {pos}/{len} files")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = if config.quiet {
        ProgressBar::hidden()
    } else {
        ProgressBar::no_length().with_style(style)
    };
    let options = nvscan_collect::Options {
        toolkit: config.targets.toolkit.as_ref(),
        excludes: &|path: &Path| {
            config.settings.exclude.iter().any(|glob| glob.matches_part_of(path))
        },
        progress: &|done, total| {
            bar.update(|state| {
                state.set_len(total as u64);
                state.set_pos(done as u64);
            });
        },
    };
    let scan = Scan { deep: config.settings.deep, ..nvscan_collect::scan(paths, options) };
    bar.finish_and_clear();
    Box::leak(Box::new(scan))
}

/// Runs the rules, and applies the configured levels and suppressions.
pub fn report(scan: &Scan, config: &Config) -> Report {
    let outcome = nvscan_rules::check(scan, &config.targets, &config.rules());
    let mut report = Report {
        findings: outcome.findings,
        totals: scan.totals(),
        coverage: Coverage::of(scan),
        skipped: [scan.skipped.clone(), outcome.skipped].concat(),
        errors: [errors(scan), outcome.errors].concat(),
        repository: nvscan_collect::source::repository(scan),
        suppressed: Vec::new(),
    };
    nvscan_collect::source::locate(&mut report.findings, scan, &report.repository);
    report.skipped.sort();
    for finding in &mut report.findings {
        finding.level =
            config.settings.levels.get(&RuleId(finding.rule)).copied().unwrap_or(finding.level);
    }
    report.findings.sort_by_key(|finding| std::cmp::Reverse(finding.level));
    suppression::apply(config, &mut report);
    report
}

/// Why the job could not be done in full, including what came to light as payloads were opened.
pub fn errors(scan: &Scan) -> Vec<Skipped> {
    let refused = scan.images().filter_map(|(artifact, container, image)| {
        Some(Skipped::new(&artifact.origin_of(container, image), image.refusal()?))
    });
    let mut errors: Vec<_> = scan
        .errors
        .iter()
        .cloned()
        .chain(refused)
        .chain(nvscan_collect::shrunken_files())
        .collect();
    errors.sort();
    errors.dedup();
    errors
}

fn finish(scan: &Scan, paths: &[PathBuf], config: &Config) -> Result<Exit> {
    let settings = &config.settings;
    let mut report = report(scan, config);
    match (&config.write_baseline, &settings.baseline) {
        // An incomplete scan would drop entries that still apply.
        (Some(path), _) if report.errors.is_empty() => {
            let baseline = Baseline::of(&report.findings);
            baseline.write(path)?;
            baseline.apply(&mut report);
        }
        (None, Some(path)) => Baseline::read(path)?.apply(&mut report),
        _ => {}
    }
    if settings.confirm {
        // The sources of a tree, and a configuration file's neighbours, may have come with it.
        let beside_config = config.file.iter().map(|file| file.path.with_file_name("."));
        let sources = scan.trees.iter().filter_map(|tree| tree.source.clone());
        let scanned: Vec<_> = paths.iter().cloned().chain(sources).chain(beside_config).collect();
        let time_limit = Duration::from_secs(settings.confirm_timeout.unwrap_or(120).into());
        nvscan_confirm::confirm(
            &mut report.findings,
            &nvscan_confirm::Options {
                targets: &config.targets,
                scanned: &scanned,
                worker: &std::env::current_exe()?,
                time_limit,
            },
        );
    }

    let text = match settings.format.unwrap_or_default() {
        Format::Text if config.quiet => nvscan_report::text::findings(&report),
        Format::Text => nvscan_report::text::render(&report),
        Format::Json => nvscan_report::json::render(&report),
        Format::Sarif => nvscan_report::sarif::render(&report),
        Format::Github => nvscan_report::github::render(&report),
        Format::Markdown => nvscan_report::markdown::render(&report),
    };
    let exit = output::deliver(&text, &report.errors, config)?;
    if let Some(path) = &settings.sarif {
        output::write(path, &nvscan_report::sarif::render(&report))?;
    }
    if let Some(path) = &settings.markdown {
        output::write(path, &nvscan_report::markdown::render(&report))?;
    }
    Ok(exit.max(config.exit_for(report.findings.iter().map(|finding| finding.level))))
}
