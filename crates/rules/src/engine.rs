//! Runs the rules in parallel, and applies what holds for the findings of them all.

use std::cell::LazyCell;
use std::sync::OnceLock;

use itertools::Itertools;
use nvscan_assume::Guesses;
use nvscan_model::{
    Coverage, Examined, Finding, Image, Level, Origin, Scan, Skipped, Targets, contain_panic,
};
use nvscan_simulate::{Groups, Pick};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::site::UNKNOWN_ROOT;
use crate::{Review, Rule, failure, gaps, kernel, merge, provenance};

/// What a rule may look at.
pub(crate) struct Context<'a> {
    pub scan: &'a Scan,
    pub targets: &'a Targets,
    pub review: &'a Review<'a>,
    pub groups: &'a Groups<'a>,
    pub guesses: Guesses<'a>,
    pub examined: Examined,
    /// The CMake target that compiled each fatbin, by its digest.
    pub makers: OnceLock<FxHashMap<u64, &'a str>>,
}

/// What rules found, and what they could not check.
#[derive(Debug, Default)]
pub struct Outcome {
    /// One for each file that shows a cause; [`merge`](crate::merge()) joins them.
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
pub fn check(scan: &Scan, targets: &Targets, review: &Review, rules: &[&'static Rule]) -> Outcome {
    let groups = &Groups::of(scan);
    let context = Context {
        scan,
        targets,
        review,
        groups,
        guesses: Guesses::new(scan, targets, &groups.products),
        examined: Examined::open(scan, targets, linked_images(groups)),
        makers: OnceLock::new(),
    };
    if kernel::RULES.iter().any(|own| rules.iter().any(|rule| rule.id == own.id)) {
        // A bug there shows again in the rules.
        _ = contain_panic(|| kernel::prepare(&context));
    }
    let mut all = Outcome {
        findings: Vec::new(),
        skipped: gaps::of(&context),
        errors: context.examined.problems(scan, Image::refusal),
        coverage: Coverage::of(scan, &context.examined),
    };
    for outcome in rules.par_iter().map(|rule| run(rule, &context)).collect::<Vec<_>>() {
        all.findings.extend(outcome.findings);
        all.skipped.extend(outcome.skipped);
        all.errors.extend(outcome.errors);
    }
    set_subjects(&mut all.findings, scan);
    if let Err(bug) = contain_panic(|| failure::weigh(scan, &mut all.findings)) {
        all.errors.push(Skipped::new(&Origin::file("<the errors of a log>"), bug));
    }
    all.findings.retain(|finding| rules.iter().any(|rule| rule.id == finding.rule));
    set_subjects(&mut all.findings, scan);
    for finding in &mut all.findings {
        settle(finding, targets);
        provenance::add(finding, scan);
    }
    Outcome {
        findings: merge::within_files(all.findings),
        skipped: all.skipped.into_iter().sorted().dedup().collect(),
        ..all
    }
}

fn run(rule: &'static Rule, context: &Context) -> Outcome {
    let mut outcome = Outcome::default();
    if let Err(bug) = contain_panic(|| (rule.check)(context, &mut outcome)) {
        outcome.errors.push(Skipped::new(&Origin::file(format!("<rule {}>", rule.id)), bug));
    }
    outcome.findings.iter_mut().for_each(|finding| finding.rule = rule.id);
    outcome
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

/// A finding is about the file of its main location, or about what the command there builds.
fn set_subjects(findings: &mut [Finding], scan: &Scan) {
    let commands = LazyCell::new(|| {
        let mut by_line = FxHashMap::default();
        for command in &scan.commands {
            for excerpt in &command.excerpts {
                by_line.extend(excerpt.lines().map(|line| ((&excerpt.origin, line), command)));
            }
        }
        by_line
    });
    for finding in findings.iter_mut().filter(|finding| finding.subject.is_none()) {
        let Some(main) = finding.locations.first() else { continue };
        let built =
            || Some(commands.get(&(&main.origin, main.span.as_ref()?.line))?.output.clone());
        let scanned = scan.file_of(&main.origin).map(|file| file.origin.clone());
        finding.subject = scanned.or_else(built).or_else(|| Some(Origin::file(&main.origin.path)));
    }
}

/// Gives a finding its fingerprint, and the level that assumptions and promises leave it.
fn settle(finding: &mut Finding, targets: &Targets) {
    finding.fingerprint = finding.fingerprint_of(&finding.identity);
    if targets.is_strict {
        finding.assumptions.clear();
    }
    if finding.help.contains(UNKNOWN_ROOT) {
        finding.notes.push(format!(
            "{UNKNOWN_ROOT} stands for your toolkit, which neither the build nor this machine shows"
        ));
    }
    finding.assumptions.sort();
    finding.assumptions.dedup();
    if !finding.assumptions.is_empty() {
        finding.level = Level::Note;
    } else if finding.subject.as_ref().is_some_and(|file| targets.is_optional(file)) {
        finding.level = Level::Note;
        finding.notes.push("a promise declares this file optional".to_owned());
    }
}
