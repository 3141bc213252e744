//! Hides the findings that the configuration accepts.

use std::path::PathBuf;

use nvscan_model::{Finding, Location, Skipped, demangle};
use nvscan_report::{Report, Suppressed};

use crate::config::Config;
use crate::settings::{Glob, RuleId};

/// Hides the findings that match all the keys given.
#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suppression {
    rule: Option<RuleId>,
    /// Matches a part of the path of any of the finding's locations
    path: Option<Glob>,
    /// Matches every symbol of the finding, mangled or demangled
    symbol: Option<Glob>,
    /// Why the finding is acceptable
    reason: Reason,
}

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
struct Reason(String);

impl TryFrom<String> for Reason {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("a suppression needs a reason") } else { Ok(Self(text)) }
    }
}

impl Suppression {
    pub fn matches_all(&self) -> bool {
        self.rule.is_none() && self.path.is_none() && self.symbol.is_none()
    }

    fn matches(&self, finding: &Finding, report: &Report) -> bool {
        // From the repository's root, so that where it is checked out makes no difference.
        let path_of = |location: &Location| {
            let file = PathBuf::from(report.review_path(location));
            location.origin.members.iter().fold(file, |path, member| path.join(&**member))
        };
        let in_path = |glob: &Glob| {
            finding.locations.iter().any(|location| glob.matches_part_of(&path_of(location)))
        };
        let in_symbols = |glob: &Glob| {
            !finding.symbols.is_empty()
                && finding
                    .symbols
                    .iter()
                    .all(|symbol| glob.matches(symbol) || glob.matches(&demangle(symbol)))
        };
        self.rule.is_none_or(|rule| rule.0 == finding.rule)
            && self.path.as_ref().is_none_or(in_path)
            && self.symbol.as_ref().is_none_or(in_symbols)
    }
}

/// Moves matching findings aside, and lists each suppression that matched none.
pub fn apply(config: &Config, report: &mut Report) {
    let rules = config.rules();
    for entry in &config.settings.suppress {
        let suppression = entry.get_ref();
        let is_used = report
            .suppressed
            .iter()
            .map(|hidden| &hidden.finding)
            .chain(&report.findings)
            .any(|finding| suppression.matches(finding, report));
        let has_run = suppression.rule.is_none_or(|id| rules.iter().any(|rule| rule.id == id.0));
        if let Some(file) = config.file.as_ref().filter(|_| !is_used && has_run) {
            report.skipped.insert(
                0,
                Skipped::new(
                    &file.place(entry.span().start),
                    "unused suppression: it matches no finding",
                ),
            );
        }
        let findings = std::mem::take(&mut report.findings).into_iter();
        let (hidden, shown): (Vec<_>, _) =
            findings.partition(|finding| suppression.matches(finding, report));
        report.findings = shown;
        report.suppressed.extend(
            hidden
                .into_iter()
                .map(|finding| Suppressed { finding, reason: suppression.reason.0.clone() }),
        );
    }
}
