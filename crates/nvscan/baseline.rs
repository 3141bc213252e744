//! A record of the findings that a project has, so that only new ones fail its build.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;
use nvscan_inventory::snapshot::Recorded;
use nvscan_model::{Finding, Level, Scan};
use nvscan_report::{Report, Suppressed};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::Config;

/// Every later release must read this version and version 1, and compute the same fingerprints.
const VERSION: u64 = 2;

/// The findings that [`record`](crate::record) saw.
#[derive(Debug, Serialize, Deserialize)]
pub struct Baseline {
    version: u64,
    findings: Vec<Entry>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry {
    rule: String,
    fingerprint: String,
    /// The file that it is about. Version 1 does not say.
    #[serde(default)]
    path: Option<String>,
    level: Level,
    /// For the reader; not compared.
    #[serde(default)]
    message: String,
}

impl Baseline {
    /// `findings` have not been merged across files.
    pub(crate) fn of(findings: &[Finding], scan: &Scan) -> Self {
        let entry = |finding: &Finding| Entry {
            rule: finding.rule.to_owned(),
            fingerprint: finding.fingerprint.clone(),
            path: Some(path_of(finding, scan)),
            level: finding.level,
            message: finding.message.clone(),
        };
        Self { version: VERSION, findings: findings.iter().map(entry).sorted().collect() }
    }

    /// Of a snapshot's findings, at the levels that `config` gives them.
    pub(crate) fn of_recorded(findings: &[Recorded], config: &Config) -> Self {
        let entry = |finding: &Recorded| {
            let configured = config.settings.levels.iter().find(|(rule, _)| rule.0 == finding.rule);
            Entry {
                rule: finding.rule.clone(),
                fingerprint: finding.fingerprint.clone(),
                path: Some(finding.path.clone()),
                level: configured.map_or(finding.level, |(_, &level)| level),
                message: String::new(),
            }
        };
        Self { version: VERSION, findings: findings.iter().map(entry).collect() }
    }

    pub(crate) fn read(path: &Path, may_quote: bool) -> Result<Self> {
        let read = || {
            let text = nvscan_collect::read_text(path).map_err(|error| match error.kind() {
                ErrorKind::NotFound => anyhow!("it does not exist; --write-baseline writes one"),
                _ => anyhow!(nvscan_collect::cause(&error)),
            })?;
            let value: serde_json::Value = serde_json::from_str(&text)?;
            match value["version"].as_u64() {
                Some(version) if version > VERSION => {
                    bail!("it has version {version}, which needs a newer nvscan")
                }
                _ => Ok(serde_json::from_value(value)?),
            }
        };
        let read = read().map_err(|error| {
            if may_quote { error } else { anyhow!("name its real path with --baseline to see why") }
        });
        read.with_context(|| format!("{}: cannot be read as a baseline", path.display()))
    }

    /// The text of its file.
    pub fn to_json(&self) -> String {
        nvscan_report::json::text(self)
    }

    /// Each entry hides one finding, unless that has become more severe: the one in its own file,
    /// or in any if its file is gone.
    pub(crate) fn apply(&self, report: &mut Report, scan: &Scan) {
        let mut open = Open::of(&report.findings, scan);
        // The most severe first, so that an entry is not spent on a lesser finding.
        let entries = self.findings.iter().sorted_by_key(|entry| Reverse(entry.level));
        let (placed, of_version_1): (Vec<_>, Vec<_>) =
            entries.partition(|entry| entry.path.is_some());
        let unmatched = placed
            .into_iter()
            .filter(|entry| open.hide_one(entry, entry.path.as_deref()).is_none());

        let present = LazyCell::new(|| scanned_paths(scan));
        for entry in unmatched.collect_vec() {
            if entry.path.as_ref().is_some_and(|path| !present.contains(path)) {
                open.hide_one(entry, None);
            }
        }
        if !of_version_1.is_empty() {
            open.hide_as_version_1(&of_version_1);
        }

        let mut is_hidden = open.is_hidden.into_iter();
        let hidden = report.findings.extract_if(.., |_| is_hidden.next() == Some(true));
        report.suppressed.extend(
            hidden.map(|finding| Suppressed { finding, reason: "in the baseline".to_owned() }),
        );
    }
}

pub(crate) fn path_of(finding: &Finding, scan: &Scan) -> String {
    finding.subject.as_ref().map(|subject| scan.portable_path(subject)).unwrap_or_default()
}

/// The paths that a finding could be about.
fn scanned_paths(scan: &Scan) -> FxHashSet<String> {
    let files = scan.files.iter().map(|file| &file.origin);
    files
        .chain(scan.commands.iter().map(|command| &command.output))
        .map(|origin| scan.portable_path(origin))
        .collect()
}

/// The findings that entries can yet hide.
struct Open<'a> {
    findings: &'a [Finding],
    is_hidden: Vec<bool>,
    /// Indices by fingerprint and path, and by fingerprint alone. The most severe is last.
    by_key: FxHashMap<(String, Option<String>), Vec<usize>>,
}

impl<'a> Open<'a> {
    fn of(findings: &'a [Finding], scan: &Scan) -> Self {
        let mut by_key = FxHashMap::<_, Vec<_>>::default();
        for (index, finding) in
            findings.iter().enumerate().rev().sorted_by_key(|(_, finding)| finding.level)
        {
            for path in [Some(path_of(finding, scan)), None] {
                by_key.entry((finding.fingerprint.clone(), path)).or_default().push(index);
            }
        }
        Self { findings, is_hidden: vec![false; findings.len()], by_key }
    }

    /// Hides the most severe finding at `path`, or anywhere, that `entry` covers.
    fn hide_one(&mut self, entry: &Entry, path: Option<&str>) -> Option<()> {
        let candidates =
            self.by_key.get_mut(&(entry.fingerprint.clone(), path.map(str::to_owned)))?;
        while candidates.pop_if(|index| self.is_hidden[*index]).is_some() {}
        let is_covered =
            |&index: &usize| !self.is_hidden[index] && self.findings[index].level <= entry.level;
        let index = candidates.remove(candidates.iter().rposition(is_covered)?);
        self.is_hidden[index] = true;
        Some(())
    }

    /// A version 1 entry stands for all the files that said the same, and its finding may since have
    /// been split by assumptions.
    fn hide_as_version_1(&mut self, entries: &[&Entry]) {
        let numbered = || self.findings.iter().enumerate();
        let fingerprints = |(index, finding): (usize, &'a Finding)| {
            let former = finding.former_identities.iter().map(|it| finding.fingerprint_of(it));
            former.chain([finding.fingerprint.clone()]).unique().map(move |it| (it, index))
        };
        let by_fingerprint = numbered().flat_map(fingerprints).into_group_map();
        let by_cause =
            numbered().filter_map(|(index, it)| Some(((it.rule, it.cause.as_ref()?), index)));
        let by_cause = by_cause.into_group_map();
        for entry in entries {
            let is_open = |&index: &usize| {
                !self.is_hidden[index] && self.findings[index].level <= entry.level
            };
            let covered = by_fingerprint
                .get(&entry.fingerprint)
                .into_iter()
                .flatten()
                .copied()
                .filter(is_open);
            let Some(first) = covered
                .clone()
                .map(|index| &self.findings[index])
                .min_by_key(|it| Reverse(it.level))
            else {
                continue;
            };
            let says_the_same = |&index: &usize| {
                let other = &self.findings[index];
                other.message == first.message
                    || other.subject == first.subject && !other.former_identities.is_empty()
            };
            let of_cause = first
                .cause
                .iter()
                .flat_map(|cause| &by_cause[&(first.rule, cause)])
                .copied()
                .filter(is_open);
            for index in covered.filter(says_the_same).chain(of_cause).collect_vec() {
                self.is_hidden[index] = true;
            }
        }
    }
}
