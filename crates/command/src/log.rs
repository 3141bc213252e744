//! Saved output of verbose builds: `make V=1`, `ninja -v`, `pip install -v` and Spack.

use std::path::PathBuf;

/// A line that may be a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogLine {
    /// Its number, from 1.
    pub number: usize,
    /// How many lines of the log it takes.
    pub length: usize,
    /// Where the build was when it printed the line; empty if it has not said.
    pub directory: PathBuf,
    /// The text, with continuation lines joined and any progress counter removed.
    pub command: String,
}

/// The lines of `log` that pass `-o`, each with its directory.
pub fn command_lines(log: &str) -> Vec<LogLine> {
    let mut directories = Vec::<PathBuf>::new();
    let mut commands = Vec::new();
    let mut lines = log.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let directory = directories.last().cloned().unwrap_or_default();
        if let Some(entered) = directory_after(line, &["Entering directory ", "Change Dir: "]) {
            directories.push(directory.join(entered));
        } else if let Some(left) = directory_after(line, &["Leaving directory "]) {
            // Parallel jobs leave their directories in any order.
            if let Some(index) = directories.iter().rposition(|entered| entered.ends_with(left)) {
                directories.remove(index);
            }
        } else {
            let (mut command, mut length) = (without_counter(line).to_owned(), 1);
            while let Some((next, _)) = command.ends_with('\\').then(|| lines.next()).flatten() {
                command.pop();
                command.push_str(next);
                length += 1;
            }
            // `#$` marks the steps that `nvcc -v` takes with temporary files.
            if (command.contains(" -o ") || command.contains("'-o'")) && !command.starts_with("#$")
            {
                commands.push(LogLine { number, length, directory, command });
            }
        }
    }
    commands
}

fn directory_after<'a>(line: &'a str, phrases: &[&str]) -> Option<&'a str> {
    let (_, directory) = phrases.iter().find_map(|phrase| line.split_once(phrase))?;
    Some(directory.trim().trim_matches(['\'', '`', '"', '‘', '’']))
}

/// Removes a prefix such as Ninja's `[3/7]` or Spack's `==> [time]`, and a CI timestamp.
fn without_counter(line: &str) -> &str {
    let is_timestamp =
        |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with('Z');
    let line = line
        .split_once(' ')
        .filter(|(first, _)| is_timestamp(first))
        .map_or(line, |(_, rest)| rest);
    let line = line.trim_start().trim_start_matches("==> ");
    line.strip_prefix('[').and_then(|rest| rest.split_once("] ")).map_or(line, |(_, rest)| rest)
}
