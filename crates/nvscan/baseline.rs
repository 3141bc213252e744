//! A record of the findings that a project has, so that only new ones fail its build.

use std::path::Path;

use anyhow::{Context, Result, bail};
use nvscan_model::{Finding, Level};
use nvscan_report::{Report, Suppressed};
use serde::{Deserialize, Serialize};

/// Every later release must read this version, and compute the same fingerprints.
const VERSION: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    version: u64,
    findings: Vec<Entry>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    rule: String,
    fingerprint: String,
    level: Level,
    /// For the reader; not compared.
    #[serde(default)]
    message: String,
}

impl Baseline {
    pub fn of(findings: &[Finding]) -> Self {
        let entry = |finding: &Finding| Entry {
            rule: finding.rule.to_owned(),
            fingerprint: finding.fingerprint.clone(),
            level: finding.level,
            message: finding.message.clone(),
        };
        let mut findings: Vec<_> = findings.iter().map(entry).collect();
        findings.sort();
        Self { version: VERSION, findings }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let value: serde_json::Value = serde_json::from_str(&nvscan_collect::read_text(path)?)?;
            match value["version"].as_u64() {
                Some(version) if version > VERSION => {
                    bail!("it has version {version}, which needs a newer nvscan")
                }
                _ => Ok(serde_json::from_value(value)?),
            }
        };
        read().with_context(|| format!("{}: cannot be read as a baseline", path.display()))
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }

    /// Each entry hides one finding, unless that has become more severe.
    pub(crate) fn apply(&self, report: &mut Report) {
        let mut entries: Vec<_> = self.findings.iter().collect();
        let hidden = report.findings.extract_if(.., |finding| {
            let entry = entries.iter().position(|entry| {
                entry.fingerprint == finding.fingerprint && entry.level >= finding.level
            });
            entry.map(|index| entries.remove(index)).is_some()
        });
        report.suppressed.extend(
            hidden.map(|finding| Suppressed { finding, reason: "in the baseline".to_owned() }),
        );
    }
}
