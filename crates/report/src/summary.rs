//! The closing lines of a report.

use itertools::Itertools;
use nvscan_model::Level;

use crate::Report;

/// "1 file" or "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

impl Report {
    /// "2 errors, 1 note", or "No findings".
    pub(crate) fn tally(&self) -> String {
        let levels = [Level::Error, Level::Warning, Level::Note]
            .map(|level| (self.shown().filter(|finding| finding.level == level).count(), level));
        let found = levels
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, level)| count(*number, &level.to_string()))
            .join(", ");
        let found = if found.is_empty() { "No findings".to_owned() } else { found };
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
    pub(crate) fn folded(&self) -> Option<String> {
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
        if !self.errors.is_empty() {
            text += " The scan is incomplete.";
        }
        if coverage.payloads_opened < coverage.payloads {
            text += " --deep checks the rest for damage and stack size.";
        }
        text
    }
}
