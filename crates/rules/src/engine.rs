//! Runs the rules in parallel, and puts their findings in order.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;

use itertools::Itertools;
use nvscan_model::{
    Coverage, Examined, Finding, Image, Origin, Scan, Skipped, Targets, contain_panic,
};
use nvscan_simulate::{Groups, Pick};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use crate::Rule;

/// What a rule may look at.
pub(crate) struct Context<'a> {
    pub scan: &'a Scan,
    pub targets: &'a Targets,
    pub groups: Groups<'a>,
    pub examined: Examined,
}

/// What rules found, and what they could not check.
#[derive(Debug, Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub skipped: Vec<Skipped>,
    /// The payloads that are past a limit, and the rules that a bug has stopped.
    pub errors: Vec<Skipped>,
    pub coverage: Coverage,
}

impl Outcome {
    pub(crate) fn report(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    pub(crate) fn skip(&mut self, origin: &Origin, reason: impl ToString) {
        self.skipped.push(Skipped::new(origin, reason));
    }
}

/// Applies `rules` to `scan`. The result does not depend on the number of threads.
pub fn check(scan: &Scan, targets: &Targets, rules: &[&'static Rule]) -> Outcome {
    let groups = Groups::of(scan);
    let examined = Examined::open(scan, linked_images(&groups));
    let context = Context { scan, targets, groups, examined };
    let run = |rule: &&'static Rule| {
        let mut outcome = Outcome::default();
        let bug = contain_panic(|| (rule.check)(&context, &mut outcome)).err();
        outcome
            .errors
            .extend(bug.map(|bug| Skipped::new(&Origin::file(format!("<rule {}>", rule.id)), bug)));
        outcome.findings.iter_mut().for_each(|finding| finding.rule = rule.id);
        outcome
    };
    let outcomes: Vec<_> = rules.par_iter().map(run).collect();

    let (findings, skipped, errors): (Vec<_>, Vec<_>, Vec<_>) = outcomes
        .into_iter()
        .map(|outcome| (outcome.findings, outcome.skipped, outcome.errors))
        .multiunzip();
    let skipped = skipped.into_iter().flatten().chain(crate::gaps::of(&context));
    Outcome {
        findings: merge(findings.into_iter().flatten()),
        skipped: skipped.sorted().dedup().collect(),
        errors: [errors.concat(), context.examined.problems(scan, Image::refusal)].concat(),
        coverage: Coverage::of(scan, &context.examined),
    }
}

/// The images that device links take from the program's own inputs.
fn linked_images<'a>(groups: &Groups<'a>) -> impl Iterator<Item = &'a Image> {
    groups.device_links.iter().flat_map(|link| {
        link.picks().filter_map(|(module, pick)| match pick {
            Pick::Code(image) if !link.modules[module].is_runtime => Some(image),
            _ => None,
        })
    })
}

/// Makes one finding of those that say the same of several copies.
fn merge(findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut merged = FxHashMap::default();
    for finding in findings {
        match merged.entry((finding.rule, finding.identity.clone(), finding.message.clone())) {
            Entry::Vacant(entry) => _ = entry.insert(finding),
            Entry::Occupied(mut entry) => {
                let first = entry.get_mut();
                first.level = first.level.max(finding.level);
                first.locations.extend(finding.locations);
                first.symbols.extend(finding.symbols);
            }
        }
    }
    let finish = |mut finding: Finding| {
        finding.locations = finding.locations.into_iter().unique().collect();
        finding.symbols = finding.symbols.into_iter().unique().collect();
        let digest = Sha256::digest(format!("{}\0{}", finding.rule, finding.identity));
        finding.fingerprint = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        finding
    };
    let order = |finding: &Finding| {
        let origin = finding.locations.first().map(|location| location.origin.clone());
        (
            Reverse(finding.level),
            finding.rule,
            origin,
            finding.message.clone(),
            finding.identity.clone(),
        )
    };
    merged.into_values().map(finish).sorted_by_cached_key(order).collect()
}
