//! Commands that replace a failing one.

use nvscan_model::{Command, Fix};

/// `commands`, run where `command` runs.
pub fn replacing(command: &Command, commands: impl IntoIterator<Item = Vec<String>>) -> Fix {
    Fix { directory: command.directory.clone(), commands: commands.into_iter().collect() }
}

/// `command` with `more` arguments at its end.
pub fn appending(command: &Command, more: impl IntoIterator<Item = String>) -> Fix {
    replacing(command, [command.words.iter().cloned().chain(more).collect()])
}
