//! A rule and its page, written once for `nvscan explain`, the manual and SARIF.

use itertools::Itertools;

use crate::engine::{Context, Outcome};

/// A prediction about a real tool. The prose is Markdown.
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    /// What it finds, in one line.
    pub summary: &'static str,
    /// What the real tool prints. `…` stands for any text.
    pub symptoms: &'static [&'static str],
    /// Why that happens.
    pub cause: &'static str,
    pub fix: &'static str,
    /// When it reports at which level, and when it stays quiet.
    pub reports: &'static str,
    /// What `--confirm` does.
    pub confirm: &'static str,
    pub(crate) check: fn(&Context, &mut Outcome),
}

impl Rule {
    /// The rule's page.
    pub fn page(&self) -> String {
        let symptoms = self.symptoms.iter().join("\n");
        let symptoms = if symptoms.is_empty() {
            "No error at all.".to_owned()
        } else {
            format!("```text\n{symptoms}\n```")
        };
        let sections = [
            ("What you would see", symptoms.as_str()),
            ("Cause", self.cause),
            ("Fix", self.fix),
            ("When it is reported", self.reports),
            ("With `--confirm`", self.confirm),
        ];
        let sections = sections
            .iter()
            .map(|(title, text)| format!("\n## {title}\n\n{}\n", text.trim()))
            .join("");
        format!("# {}\n\n{}.\n{sections}", self.id, self.summary)
    }
}

/// The rules that have a symptom which a line of `text` shows, each with that symptom.
pub fn explaining(text: &str) -> Vec<(&'static Rule, &'static str)> {
    let text = simplified(text);
    let is_shown = |symptom: &&str| {
        let pattern = simplified(symptom);
        text.lines().any(|line| {
            pattern
                .split('…')
                .try_fold(line, |rest, part| Some(rest.split_once(part.trim_end_matches(' '))?.1))
                .is_some()
        })
    };
    crate::all()
        .into_iter()
        .filter_map(|rule| Some((rule, rule.symptoms.iter().copied().find(is_shown)?)))
        .collect()
}

/// Tools differ in case, quotes and spacing, so only words and angle brackets are compared.
fn simplified(text: &str) -> String {
    let kept = text
        .chars()
        .flat_map(char::to_lowercase)
        .map(|c| if c.is_alphanumeric() || "_…<>\n".contains(c) { c } else { ' ' });
    kept.dedup_by(|a, b| *a == ' ' && *b == ' ').collect()
}
