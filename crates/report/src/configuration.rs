//! The configuration file that a report was made under.

use itertools::Itertools;

use crate::summary::count;

/// The configuration file in force, and what the settings have turned off.
#[derive(Debug, Clone, Default, serde::Serialize, schemars::JsonSchema)]
pub struct Configuration {
    pub path: String,
    /// It was found through a scanned path, so only its targets count
    pub targets_only: bool,
    /// The keys that were not applied for that reason
    pub ignored_keys: Vec<&'static str>,
    pub rules_off: usize,
    /// Files, and whole folders
    pub paths_excluded: usize,
    /// By suppressions and by the baseline
    pub findings_hidden: usize,
    /// The findings whose level `[levels]` has lowered
    pub findings_lowered: usize,
    /// The files that promises exempt from the targets of the whole
    pub files_with_promises: usize,
    /// The lowest level that fails the run
    pub fail_on: &'static str,
}

impl Configuration {
    /// "nvscan.toml: 2 rules off, 1 finding hidden".
    pub(crate) fn line(&self) -> String {
        let counts = [
            (self.rules_off, "rule", "off"),
            (self.paths_excluded, "path", "excluded"),
            (self.findings_hidden, "finding", "hidden"),
            (self.findings_lowered, "finding", "lowered"),
            (self.files_with_promises, "file", "under a promise"),
        ];
        let counts = counts.into_iter().filter(|(number, ..)| *number > 0);
        let status = match self.fail_on {
            "error" => Some("only errors fail the run".to_owned()),
            "never" => Some("no finding fails the run".to_owned()),
            _ => None,
        };
        let effects = counts
            .map(|(number, noun, fate)| format!("{} {fate}", count(number, noun)))
            .chain(status)
            .join(", ");
        let effects = if effects.is_empty() { "nothing turned off" } else { &effects };
        let limit = match (self.targets_only, &self.ignored_keys[..]) {
            (false, _) => String::new(),
            (true, []) => "; it came with a scanned path, so only its targets count".to_owned(),
            (true, keys) => format!(
                "; it came with a scanned path, so {} would need --config",
                keys.iter().map(|key| format!("`{key}`")).format(", ")
            ),
        };
        format!("{}: {effects}{limit}", self.path)
    }
}
