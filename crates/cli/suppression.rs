//! Hides the findings that the configuration accepts.

use std::path::Path;

use nvscan_model::{Finding, Skipped, demangle};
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
    fn matches(&self, finding: &Finding) -> bool {
        let in_path = |glob: &Glob| {
            finding.locations.iter().any(|location| {
                glob.matches_part_of(Path::new(&location.origin.to_string().replace('!', "/")))
            })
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
            .any(|finding| suppression.matches(finding));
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
        let hidden = report.findings.extract_if(.., |finding| suppression.matches(finding));
        report.suppressed.extend(
            hidden.map(|finding| Suppressed { finding, reason: suppression.reason.0.clone() }),
        );
    }
}
