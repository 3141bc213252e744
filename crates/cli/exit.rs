//! The exit status.

use nvscan::{Config, Level};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Clean = 0,
    Findings = 1,
    /// The job could not be done.
    Failed = 2,
}

impl Exit {
    /// The status for findings of these levels.
    pub fn for_levels(mut levels: impl Iterator<Item = Level>, config: &Config) -> Self {
        let fail_on = config.settings.fail_on.unwrap_or_default();
        if levels.any(|level| fail_on.includes(level)) { Self::Findings } else { Self::Clean }
    }
}
