//! Workflow commands, which GitHub Actions shows as annotations.

use std::fmt::Write;

use itertools::Itertools;
use nvscan_model::Level;

use crate::{Comparison, Report, plain, prose};

pub fn render(report: &Report) -> String {
    annotations(report) + &crate::text::closing(report)
}

pub fn comparison(comparison: &Comparison) -> String {
    let losses =
        comparison.losses().map(|loss| format!("::error title=nvscan diff::{}\n", data(&loss)));
    let Comparison { report, .. } = comparison;
    format!(
        "{}{}{}{}\n",
        losses.format(""),
        annotations(report),
        crate::text::caveats(report),
        comparison.verdict()
    )
}

pub fn annotations(report: &Report) -> String {
    let mut text = String::new();
    for finding in report.shown() {
        let command = match finding.level {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "notice",
        };
        let place = finding.locations.first().map(|location| {
            let line = location
                .span
                .as_ref()
                .filter(|_| location.origin.members.is_empty())
                .map_or(1, |span| span.line);
            format!("file={},line={line},", property(&report.review_path(location)))
        });
        _ = writeln!(
            text,
            "::{command} {}title=nvscan {}::{}",
            place.unwrap_or_default(),
            finding.rule,
            prose(finding).map(|line| data(&line)).join("%0A")
        );
    }
    text
}

fn data(text: &str) -> String {
    plain(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
