//! Commands that replace a failing one.

use nvscan_model::{Command, Fix, Tool};

/// `commands`, run where `command` runs.
pub fn replacing(command: &Command, commands: impl IntoIterator<Item = Vec<String>>) -> Fix {
    Fix { directory: command.directory.clone(), commands: commands.into_iter().collect() }
}

/// `command` with `more` arguments at its end.
pub fn appending(command: &Command, more: impl IntoIterator<Item = String>) -> Fix {
    replacing(command, [command.words.iter().cloned().chain(more).collect()])
}

/// A linker's `option`, as the tool of `command` takes it.
pub fn for_linker(command: &Command, option: &str) -> String {
    let prefix = if matches!(command.invocation.tool, Tool::Linker(_)) { "" } else { "-Wl," };
    format!("{prefix}{option}")
}
