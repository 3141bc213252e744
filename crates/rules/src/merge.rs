//! One cause is one finding, however many links, copies or files show it. Files that only share
//! a name keep a finding each.

use std::cmp::Reverse;
use std::hash::Hash;

use itertools::Itertools;
use nvscan_model::{Artifact, Finding, Origin, Scan};
use rustc_hash::FxHashMap;

use crate::phrases::list;

/// What findings must share to be joined, besides their rule and assumptions.
#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Cause(String),
    /// Their identity and message, and the first file with the bytes of their subject.
    Copies(String, String, Option<Origin>),
}

/// Joins the findings that say the same of one file.
pub(crate) fn within_files(findings: Vec<Finding>) -> Vec<Finding> {
    joined(findings, |finding| {
        (finding.identity.clone(), finding.message.clone(), finding.subject.clone())
    })
}

/// Joins the findings of [`check`](crate::check) across files, and sorts them, the most severe first.
pub fn merge(findings: Vec<Finding>, scan: &Scan) -> Vec<Finding> {
    let mut originals = FxHashMap::<(String, usize), Vec<&Artifact>>::default();
    let mut original = |finding: &Finding| {
        let subject = finding.subject.as_ref()?;
        let Some(file) = scan.file_of(subject).filter(|file| !file.bytes.is_empty()) else {
            return Some(subject.clone());
        };
        let alike = originals.entry((finding.fingerprint.clone(), file.bytes.len())).or_default();
        let first = alike.iter().copied().find(|other| other.has_same_bytes(file));
        alike.extend(first.is_none().then_some(file));
        Some(first.unwrap_or(file).origin.clone())
    };
    let mut findings = joined(findings, |finding| match &finding.cause {
        Some(cause) => Likeness::Cause(cause.clone()),
        None => {
            Likeness::Copies(finding.identity.clone(), finding.message.clone(), original(finding))
        }
    });
    for finding in &mut findings {
        // Source lines lead, and keep the order that has the place to mend first.
        finding.locations.sort_by_key(|it| (!it.is_source).then_some(it.span.is_none()));
    }
    tell_namesakes_apart(&mut findings, scan);
    findings.sort_by_cached_key(|finding| {
        let place = finding.locations.iter().find(|location| !location.is_source);
        let is_folded = !finding.assumptions.is_empty();
        (
            Reverse(finding.level),
            is_folded,
            finding.rule,
            place.map(|it| it.origin.clone()),
            finding.message.clone(),
        )
    });
    findings
}

/// One finding for each `key`, in the order in which they first appear.
fn joined<K: Hash + Eq>(
    findings: Vec<Finding>,
    mut key: impl FnMut(&Finding) -> K,
) -> Vec<Finding> {
    let mut groups = Vec::<Vec<Finding>>::new();
    let mut index_of = FxHashMap::default();
    for finding in findings {
        let key = (finding.rule, finding.assumptions.clone(), key(&finding));
        let index = *index_of.entry(key).or_insert(groups.len());
        match groups.get_mut(index) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.into_iter().map(join).collect()
}

fn join(mut group: Vec<Finding>) -> Finding {
    let mut first = group.remove(0);
    let reworded = group.iter().filter(|other| other.message != first.message);
    let others = list(reworded.filter_map(|other| Some(other.subject.as_ref()?.file_name())));
    first.notes.extend((!others.is_empty()).then(|| format!("the same holds for {others}")));
    for other in group {
        first.level = first.level.max(other.level);
        first.locations.extend(other.locations);
        first.symbols.extend(other.symbols);
    }
    first.locations = first.locations.into_iter().unique().collect();
    first.symbols = first.symbols.into_iter().unique().collect();
    first
}

/// Where findings about different files share a fingerprint, each one's path goes into it.
fn tell_namesakes_apart(findings: &mut [Finding], scan: &Scan) {
    let pairs =
        findings.iter().map(|finding| (finding.fingerprint.clone(), finding.subject.clone()));
    let subjects = pairs.unique().counts_by(|(fingerprint, _)| fingerprint);
    for finding in findings.iter_mut().filter(|finding| subjects[&finding.fingerprint] > 1) {
        let path = finding.subject.as_ref().map(|subject| scan.portable_path(subject));
        finding.fingerprint =
            finding.fingerprint_of(&format!("{}\0{}", finding.identity, path.unwrap_or_default()));
    }
}
