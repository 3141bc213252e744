//! Writes results, one file per format. Names from scanned files are only ever written as text.

mod configuration;
mod diff;
pub mod doctor;
mod document;
mod escape;
pub mod github;
pub mod html;
pub mod inspect;
pub mod json;
mod kernels;
pub mod markdown;
pub mod sarif;
mod summary;
pub mod text;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use configuration::Configuration;
pub use diff::Comparison;
pub use doctor::Diagnosis;
pub use document::Style;
pub use escape::plain;
pub use inspect::Inspection;
use nvscan_model::{Coverage, Finding, Location, Skipped, Totals};

/// The result of a scan.
#[derive(Debug, Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub suppressed: Vec<Suppressed>,
    /// Formats for people show the notes that rest on an assumption, and do not only count them.
    pub is_verbose: bool,
    pub totals: Totals,
    pub coverage: Coverage,
    pub skipped: Vec<Skipped>,
    /// Why the job could not be done in full.
    pub errors: Vec<Skipped>,
    pub configuration: Option<Configuration>,
    /// Its `LD_LIBRARY_PATH`, if files were judged as they load on this machine.
    pub library_path: Option<Vec<String>>,
    /// The other names of each file that a finding points to.
    pub paths: HashMap<Arc<Path>, OtherNames>,
}

/// How readers who do not share nvscan's working directory know a file.
#[derive(Debug, Default)]
pub struct OtherNames {
    /// From the root of the repository, if it lies there.
    pub in_repository: Option<String>,
    /// From the working directory, if it lies there.
    pub nearby: Option<PathBuf>,
    pub absolute: PathBuf,
}

/// A finding that the configuration or the baseline hides.
#[derive(Debug)]
pub struct Suppressed {
    pub finding: Finding,
    pub reason: String,
}

impl Report {
    /// The findings that formats for people show in full.
    fn shown(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| self.is_verbose || finding.assumptions.is_empty())
    }

    fn names_of(&self, location: &Location) -> Option<&OtherNames> {
        self.paths.get(&location.origin.path)
    }

    /// [`Self::review_path`], with the member and the line.
    fn place(&self, location: &Location) -> String {
        let member = location.origin.member().map(|member| format!("!{member}"));
        let line = location.span.as_ref().map(|span| format!(":{}", span.line));
        self.review_path(location) + &member.unwrap_or_default() + &line.unwrap_or_default()
    }

    /// The path that code review knows a location's file by.
    pub fn review_path(&self, location: &Location) -> String {
        let in_repository = self.names_of(location).and_then(|names| names.in_repository.clone());
        in_repository.unwrap_or_else(|| location.origin.path.display().to_string())
    }
}

/// Whether `text` is a report of a scan or a `diff`, in any format.
pub fn is_report(text: &str) -> bool {
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(json) => {
            let is_sarif = json["runs"][0]["tool"]["driver"]["name"] == "nvscan";
            is_sarif
                || ["version", "findings", "totals", "skipped"]
                    .iter()
                    .all(|key| !json[key].is_null())
        }
        Err(_) if text.starts_with(html::START) => true,
        Err(_) => {
            let last = text.lines().last().unwrap_or_default();
            let is_of_scan = last.split_once("Read ").is_some_and(|(_, rest)| {
                rest.starts_with(|c: char| c.is_ascii_digit()) && rest.contains(" link command")
            });
            is_of_scan || diff::is_verdict(last)
        }
    }
}

/// What follows a finding's message, each part with its name.
fn details(finding: &Finding) -> Vec<(&'static str, String)> {
    let first = finding.locations.first().and_then(|location| location.span.as_ref());
    let is_news = |symptom: &&String| {
        first.is_none_or(|span| !span.text.contains(symptom.trim_end_matches('…')))
    };
    let symptom = finding.symptom.iter().filter(is_news).map(|it| ("you would see", it.clone()));
    let notes = finding.notes.iter().map(|note| ("note", note.clone()));
    let assumed = (finding.assumptions.iter())
        .map(|assumption| ("assumed", format!("{} ({})", assumption.assumes, assumption.id)));
    symptom.chain(notes).chain(assumed).chain([("help", finding.help.clone())]).collect()
}

/// A finding as lines of prose, for the formats that give it one message.
fn prose(finding: &Finding) -> impl Iterator<Item = String> {
    let details = details(finding).into_iter().map(|(name, text)| format!("{name}: {text}"));
    let verdicts = finding.confirmations.iter().map(verdict);
    [finding.message.clone()].into_iter().chain(details).chain(verdicts)
}

/// A confirmation without its log: "confirmed by ld (GNU ld 2.40)".
fn verdict(confirmation: &nvscan_model::Confirmation) -> String {
    let version = confirmation.version.iter().map(|version| format!(" ({version})"));
    let gpu = confirmation.gpu.iter().map(|gpu| format!(" on {gpu}"));
    let reason = confirmation.reason.iter().map(|reason| format!(": {reason}"));
    let preposition =
        if confirmation.status == nvscan_model::Status::Unavailable { "from" } else { "by" };
    format!(
        "{} {preposition} {}{}",
        confirmation.status,
        confirmation.by,
        version.chain(gpu).chain(reason).collect::<String>()
    )
}
