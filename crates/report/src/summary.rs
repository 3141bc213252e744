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
        let levels = [Level::Error, Level::Warning, Level::Note].map(|level| {
            (self.findings.iter().filter(|finding| finding.level == level).count(), level)
        });
        let found = levels
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, level)| count(*number, &level.to_string()))
            .join(", ");
        let found = if found.is_empty() { "No findings".to_owned() } else { found };
        match self.suppressed.len() {
            0 => found,
            hidden => format!("{found} ({hidden} suppressed)"),
        }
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
