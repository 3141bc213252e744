//! The closing lines of a report.

use itertools::Itertools;
use nvscan_model::{Level, Skipped};

use crate::Report;

/// "1 file" or "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Each reason once, in the order of first use, with its files as "a, b, c and 2 more".
pub fn by_reason<'a>(skipped: impl Iterator<Item = &'a Skipped>) -> Vec<(String, &'a str)> {
    const MAX_NAMED: usize = 3;
    let groups = skipped.enumerate().into_group_map_by(|(_, skipped)| skipped.reason.as_str());
    let line = |(reason, group): (&'a str, Vec<(usize, &Skipped)>)| {
        let named = group.iter().take(MAX_NAMED).map(|(_, skipped)| &skipped.origin).join(", ");
        match group.len().saturating_sub(MAX_NAMED) {
            0 => (named, reason),
            more => (format!("{named} and {more} more"), reason),
        }
    };
    groups.into_iter().sorted_by_key(|(_, group)| group[0].0).map(line).collect()
}

impl Report {
    /// The lines that say under what a result holds, each with its label.
    pub(crate) fn conditions(&self) -> impl Iterator<Item = (&'static str, String)> {
        let configuration = self.configuration.iter().map(|file| ("configuration", file.line()));
        let machine = self.library_path.iter().map(|folders| {
            let path = if folders.is_empty() {
                "no LD_LIBRARY_PATH".to_owned()
            } else {
                format!("LD_LIBRARY_PATH={}", folders.join(":"))
            };
            ("judged for", format!("this machine's libraries, with {path}"))
        });
        configuration.chain(machine).chain(self.folded().map(|line| ("assumed", line)))
    }

    /// "2 errors, 1 note", "No findings", or "Incomplete scan: 1 error".
    pub(crate) fn tally(&self) -> String {
        let levels = [Level::Error, Level::Warning, Level::Note]
            .map(|level| (self.shown().filter(|finding| finding.level == level).count(), level));
        let found = levels
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, level)| count(*number, &level.to_string()))
            .join(", ");
        let found = match (self.errors.is_empty(), found.is_empty()) {
            (true, true) => "No findings".to_owned(),
            (true, false) => found,
            (false, true) if self.coverage.files + self.coverage.link_commands == 0 => {
                "Incomplete scan: nothing was checked".to_owned()
            }
            (false, true) => "Incomplete scan: nothing found in the rest".to_owned(),
            (false, false) => format!("Incomplete scan: {found}"),
        };
        let asides = [
            (self.findings.len() - self.shown().count(), "assumed harmless"),
            (self.suppressed.len(), "suppressed"),
        ];
        let asides = asides.iter().filter(|(number, _)| *number > 0);
        match asides.map(|(number, what)| format!("{number} {what}")).join(", ") {
            none if none.is_empty() => found,
            asides => format!("{found} ({asides})"),
        }
    }

    /// The assumptions behind the notes that are not shown, each with its number of those.
    fn folded(&self) -> Option<String> {
        let assumed = self
            .findings
            .iter()
            .filter(|_| !self.is_verbose)
            .flat_map(|finding| &finding.assumptions);
        let counts = assumed.map(|assumption| assumption.id).sorted().dedup_with_count();
        let counts = counts.map(|(number, id)| format!("{id} ({number})")).join(", ");
        (!counts.is_empty())
            .then(|| format!("{counts}; --verbose shows these notes, and --strict assumes nothing"))
    }

    /// What was read, in sentences.
    pub(crate) fn extent(&self) -> String {
        let Self { totals, coverage, .. } = self;
        let mut text = format!(
            "Read {} and {}",
            count(coverage.files, "file"),
            count(coverage.link_commands, "link command")
        );
        let kinds = [
            (totals.cubin, "cubin"),
            (totals.ptx, "PTX"),
            (totals.lto_ir, "LTO-IR"),
            (totals.nvvm_ir, "NVVM IR"),
            (totals.other, "other"),
        ];
        let images = kinds
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, kind)| format!("{number} {kind}"))
            .join(", ");
        text += &if images.is_empty() { ".".to_owned() } else { format!(": {images}.") };
        if coverage.payloads > 0 {
            text += &format!(
                " Opened {} of {}.",
                coverage.payloads_opened,
                count(coverage.payloads, "payload")
            );
        }
        if coverage.payloads_opened < coverage.payloads {
            text += " --deep checks the rest for damage, stack size and launches.";
        }
        text
    }
}
