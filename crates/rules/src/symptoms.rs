//! Matches a pasted error message with the rules' symptoms.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::Rule;

/// How linkers, and symptoms that stand for any of them, introduce an undefined name.
const UNDEFINED: [&str; 3] = ["undefined reference to ", "undefined symbol: ", "undefined … `"];

/// The rules that have a symptom which a line of `text` shows, each with that symptom. The
/// longest symptom says the most, and comes first.
pub fn explaining(text: &str) -> Vec<(&'static Rule, &'static str)> {
    let lines = text.lines().unique().map(simplified).collect_vec();
    let is_shown = |symptom: &&str| {
        let pattern = simplified(symptom);
        lines.iter().any(|line| matches(line, &pattern))
    };
    let shown = |rule: &'static Rule| Some((rule, rule.symptoms.iter().copied().find(is_shown)?));
    let rules = crate::all().into_iter().filter_map(shown);
    rules.sorted_by_key(|(_, symptom)| Reverse(symptom.len())).collect()
}

/// Whether `line` has the parts of `pattern` between each `…`, in order.
fn matches(line: &str, pattern: &str) -> bool {
    let mut parts = pattern.split('…').map(str::trim_end);
    parts.try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// Tools differ in case, quotes and spacing, so only words and angle brackets are compared.
fn simplified(text: &str) -> String {
    let text = UNDEFINED
        .iter()
        .fold(text.to_lowercase(), |text, phrase| text.replace(phrase, "undefined "));
    // `cudaHelper(int)` is a program's own C++ function. NVIDIA's are C, and show no arguments.
    let name = text.split_once("undefined ").and_then(|(_, rest)| rest.split(' ').next());
    let is_cpp = name.is_some_and(|name| name.contains('('));
    let text = if is_cpp { text.replace("undefined ", "undefined function ") } else { text };
    let kept =
        text.chars().map(|c| if c.is_alphanumeric() || "_…<>".contains(c) { c } else { ' ' });
    kept.dedup_by(|a, b| *a == ' ' && *b == ' ').collect()
}
