//! Compares nvscan's findings with the real tools' verdicts.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use serde_json::Value;

use crate::common::findings;
use crate::verdict::{Outcome, Verdict};

/// One generated link.
pub struct Link {
    pub project: usize,
    pub command: String,
    pub report: Value,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Right,
    /// Not found, and the report says that LTO-IR could not be checked.
    Opaque,
    Missed,
    /// A warning on a link about which the tools say nothing.
    Warned,
    FalseAlarm,
}

impl Link {
    fn rules(&self, levels: &[&str]) -> Vec<String> {
        let of_level = |finding: &String| {
            let (level, rule) = finding.split_once(' ')?;
            levels.contains(&level).then(|| rule.to_owned())
        };
        findings(&self.report).iter().filter_map(of_level).collect()
    }

    pub fn fails(&self) -> bool {
        self.verdict.outcome == Outcome::Fails
    }

    /// The rule that both nvscan and the tool's messages name.
    fn agreed_cause(&self) -> Option<String> {
        let rules = self.rules(if self.fails() { &["error"] } else { &["error", "warning"] });
        rules.into_iter().find(|rule| self.verdict.causes.contains(rule.as_str()))
    }

    pub fn grade(&self) -> Grade {
        let errors = self.rules(&["error"]);
        let is_unfounded = |rule: &String| !self.verdict.causes.contains(rule.as_str());
        match self.verdict.outcome {
            _ if !self.fails() && errors.iter().any(is_unfounded) => Grade::FalseAlarm,
            Outcome::Sound if self.rules(&["warning"]).is_empty() => Grade::Right,
            Outcome::Sound => Grade::Warned,
            _ if self.agreed_cause().is_some() => Grade::Right,
            _ if self.report["skipped"].to_string().contains("LTO-IR") => Grade::Opaque,
            _ => Grade::Missed,
        }
    }

    /// Its row of the table.
    fn kind(&self) -> (Outcome, String) {
        let cause = match self.verdict.outcome {
            Outcome::Sound => self.rules(&["warning"]).into_iter().next(),
            _ => self.agreed_cause().or(self.verdict.causes.first().map(ToString::to_string)),
        };
        (self.verdict.outcome, cause.unwrap_or_default())
    }
}

impl fmt::Display for Link {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { project, command, report, verdict } = self;
        writeln!(formatter, "{:?} in project {project}: {command}", self.grade())?;
        writeln!(formatter, "  tool: {:?} {:?}", verdict.outcome, verdict.causes)?;
        for line in verdict.log.lines().filter(|line| !line.starts_with('\t')).take(4) {
            writeln!(formatter, "    {line}")?;
        }
        for finding in report["findings"].as_array().unwrap() {
            writeln!(formatter, "  nvscan: {} {}", finding["rule"], finding["message"])?;
        }
        Ok(())
    }
}

/// How many links of each kind got each grade, in Markdown.
pub fn table(links: &[Link]) -> String {
    const GRADES: [Grade; 5] =
        [Grade::Right, Grade::Opaque, Grade::Missed, Grade::Warned, Grade::FalseAlarm];
    let kinds: BTreeMap<_, _> =
        links.iter().into_group_map_by(|link| link.kind()).into_iter().collect();
    let rows = kinds.iter().map(|((outcome, cause), links)| {
        let count = |grade| links.iter().filter(|link| link.grade() == grade).count();
        format!(
            "| {outcome:?} | {cause} | {} | {} |",
            links.len(),
            GRADES.map(count).iter().join(" | ")
        )
    });
    let header = [
        "| Outcome | Cause | Links | Right | Opaque | Missed | Warned | False alarm |",
        "|---|---|--:|--:|--:|--:|--:|--:|",
    ];
    header.map(str::to_owned).into_iter().chain(rows).join("\n")
}
