use itertools::Itertools;
use nvscan_model::ir::Occurrence;
use nvscan_model::tables::libnvvm::Refusal;
use nvscan_model::{Finding, Level, Location};
use nvscan_simulate::libnvvm::Fault;

use super::constructs::Explanation;
use super::subject::{Rejection, Subject, subjects};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::name;

pub static RULE: Rule = Rule {
    id: "unsupported-nvvm-ir",
    summary: "A module is invalid, or uses a part of LLVM IR that NVVM excludes",
    symptoms: &[
        "Illegal instruction: fence",
        "Atomic loads/stores are not supported",
        "Atomic operations on non-i32/i64",
        "Unsupported intrinsic: llvm.",
        "fp128 type is not supported",
        "function attribute is not supported",
        "Invalid identifier name",
        "Invalid address space for global variable",
        "Shared variables can't be initialized",
        "Instruction does not dominate all uses",
    ],
    cause: "\
NVVM IR is a subset of LLVM IR. It excludes fences, most atomic forms, wide floating-point types,
most mathematical intrinsics, names that PTX cannot spell, exceptions, and some linkage types,
attributes and address spaces. The subset differs by release and by target. The verifier of CUDA
12.5 to 12.8 checks almost none of it, so modules that passed there fail again on 12.9.",
    fix: "Each finding names the function or variable, and what to emit in place of the construct.",
    reports: "\
Only a build with the `llvm` feature checks this; any other lists the module as not checked. An
error if a [release that must work](../nvvm-ir.md#which-release) rejects the construct. A warning if
no release is known and the newest one does, or if only code generation fails, since the optimiser
may remove the construct first. IR for LLVM's own back end and libdevice are not reported: see
[NVVM IR](../nvvm-ir.md).

nvscan and libnvvm are known to differ in these cases:

| Case | Difference |
|---|---|
| `llvm.exp2` on `half` | Missed for Blackwell on 12.8 |
| An `fp128` parameter that is stored | Missed on 12.5 to 12.8, where it fails only in code generation |
| A store to address space 2; an unknown `llvm.*` name | Missed for Blackwell from 13.4 |
| An operand bundle | Missed for Blackwell from 13.1 |
| Inline assembly in Intel's dialect | Missed from 13.3 |
| Text that LLVM 19 cannot read, such as `byval` without a type; bitcode from a later LLVM | Listed as not checked |",
    confirm: "libnvvm verifies and compiles the module.",
    check,
};

const CODE_GENERATION_FAILURES: &[&str] =
    &["unsupported operation", "unsupported characters", "NVPTX does not support"];

/// A finding points at this many of the places; its `symbols` has them all.
const MAX_LOCATIONS: usize = 8;

fn check(context: &Context, outcome: &mut Outcome) {
    for subject in &subjects(context, outcome) {
        match subject.module.constructs() {
            Ok(occurrences) => outcome.findings.extend(findings(subject, occurrences)),
            Err(reason) => {
                outcome.skip(subject.origin, format!("{} is not checked: {reason}", RULE.id))
            }
        }
    }
}

/// One finding for each construct, however many functions use it.
fn findings<'a>(
    subject: &'a Subject,
    occurrences: &'a [Occurrence],
) -> impl Iterator<Item = Finding> {
    let rejected = occurrences.iter().filter_map(|occurrence| {
        Some((occurrence, subject.rejection(Fault::Construct(occurrence))?))
    });
    let by_construct = rejected.into_group_map_by(|(occurrence, _)| &occurrence.construct);
    by_construct.into_values().map(|uses| {
        let occurrences = uses.iter().map(|(occurrence, _)| *occurrence).collect_vec();
        finding(&occurrences, &uses[0].1).at(occurrences
            .iter()
            .take(MAX_LOCATIONS)
            .map(|occurrence| location(subject, occurrence)))
    })
}

fn finding(occurrences: &[&Occurrence], rejection: &Rejection) -> Finding {
    let first = occurrences[0];
    let Explanation { what, symptom, help } = Explanation::of(first);
    let function =
        first.symbol.as_deref().map(|symbol| format!(" in {}", name(symbol))).unwrap_or_default();
    let source =
        first.source.as_ref().map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default();
    let more = if occurrences.len() > 1 {
        format!(" and {} more", occurrences.len() - 1)
    } else {
        String::new()
    };

    let mut finding = (rejection.finding(
        &first.construct,
        &format!("{what}{function}{source}{more}"),
        &[&[symptom.as_str()], CODE_GENERATION_FAILURES].concat(),
    ))
    .about(occurrences.iter().filter_map(|occurrence| occurrence.symbol.as_deref()))
    .help(help);
    if rejection.refusal != Refusal::Compile {
        return finding.symptom(symptom);
    }
    finding.level = Level::Warning;
    finding.message.push_str(", if its optimiser leaves it in");
    finding.note(
        "verification passes; code generation then fails or crashes, and names no function"
            .to_owned(),
    )
}

fn location(subject: &Subject, occurrence: &Occurrence) -> Location {
    let symbol = occurrence.symbol.as_deref().unwrap_or_default();
    let definition = subject.module.definitions.iter().find(|definition| definition.name == symbol);
    Location {
        label: occurrence.source.as_ref().map(|(file, line)| format!("from {file}:{line}")),
        symbol: occurrence.symbol.clone(),
        ..subject.location(occurrence.line.or_else(|| definition?.line), &format!("@{symbol}"))
    }
}
