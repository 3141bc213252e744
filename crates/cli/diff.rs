//! `nvscan diff`.

use std::path::PathBuf;

use anyhow::Result;
use nvscan_model::inventory::Change;

use crate::baseline::Baseline;
use crate::config::Config;
use crate::{Exit, check, output};

pub fn run(old: PathBuf, new: PathBuf, config: &Config) -> Result<Exit> {
    let style = config.document_style("diff")?;
    let [old, new] = [old, new].map(|path| check::collect(&[path], config));
    let change = Change::between(old, new, &config.targets.gpus);
    let [before, mut report] = [old, new].map(|scan| check::report(scan, config));
    Baseline::of(&before.findings).apply(&mut report);
    report.errors.splice(0..0, before.errors);

    let text = style.map_or_else(
        || nvscan_report::diff::json(&change, &report),
        |style| nvscan_report::diff::render(&change, &report, style),
    );
    let regression = change.is_regression().then_some(nvscan_model::Level::Error);
    let levels = report.findings.iter().map(|finding| finding.level).chain(regression);
    Ok(output::deliver(&text, &report.errors, config)?.max(config.exit_for(levels)))
}
