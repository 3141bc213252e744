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
    /// The command whose result says whether this is the cause.
    pub fn telling_command(&self) -> &'static str {
        let is_among = |rules: &[&Self]| rules.iter().any(|rule| rule.id == self.id);
        match self.id {
            "no-kernel-image" | "device-link-arch-mismatch" => "nvscan PATH --gpu YOUR_GPU",
            "driver-too-old" => "nvscan PATH --gpu YOUR_GPU --driver YOUR_DRIVER",
            "corrupt-artifact" | "unbounded-device-stack" => "nvscan PATH --deep",
            "kernel-regression" => "nvscan diff OLD NEW",
            "device-debug-build" => "nvscan PATH --strict",
            "exported-kernel-stub" | "unlinked-driver-api" | "driver-stub-shipped" => "nvscan PATH",
            _ if is_among(crate::load::RULES) => "nvscan doctor",
            _ if is_among(crate::failure::RULES) => "nvscan build.log",
            _ if is_among(crate::host_link::RULES) => "nvscan build.log, or nvscan BUILD_DIR",
            _ => "nvscan BUILD_DIR",
        }
    }

    /// The rule's page.
    pub fn page(&self) -> String {
        let symptoms = self.symptoms.iter().join("\n");
        let is_of_failure = crate::failure::RULES.iter().any(|it| it.id == self.id);
        let symptoms = match self.symptoms {
            [] if is_of_failure => {
                "A failed step, with an error that does not tell the cause.".to_owned()
            }
            [] => "No error at all.".to_owned(),
            _ => format!("```text\n{symptoms}\n```"),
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
