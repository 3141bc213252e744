//! Saved output of verbose builds: `make V=1`, `ninja -v`, `pip install -v` and Spack.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;

use crate::shell;

/// How many of the directories that a build has entered are remembered.
const MAX_DIRECTORIES: usize = 256;
/// No system enters a longer path.
const MAX_PATH_BYTES: usize = 4096;

/// How build tools say where the next commands run. Only `make` also says when it leaves.
const ANNOUNCEMENTS: [&str; 4] =
    ["Entering directory ", "Change Dir: ", "Build files have been written to: ", "Build dir: "];

const OUTPUT_OPTIONS: [&str; 4] = [" -o ", " -o=", "'-o'", "--output"];

/// A line that may be a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogLine {
    /// Its number, from 1.
    pub number: usize,
    /// How many lines of the log it takes.
    pub length: usize,
    /// Where it may have run, the likeliest first: parallel jobs are in several directories at
    /// once. Empty if the log has not said.
    pub directories: Vec<Arc<Path>>,
    /// The text, with continuation lines joined and any counter or timestamp removed.
    pub command: String,
}

/// The lines of `log` that name an output file.
pub fn command_lines(log: &str) -> impl Iterator<Item = LogLine> {
    let mut directories = VecDeque::new();
    let mut lines = log.lines().zip(1..);
    std::iter::from_fn(move || {
        loop {
            let (line, number) = lines.next()?;
            let (mut command, mut length) = (without_prefix(line).to_owned(), 1);
            while command.ends_with('\\')
                && let Some((next, _)) = lines.next()
            {
                command.pop();
                command.push_str(next);
                length += 1;
            }
            if let Some(entered) = entered_directory(&command)
                && entered.as_os_str().len() <= MAX_PATH_BYTES
            {
                directories.truncate(MAX_DIRECTORIES - 1);
                directories.push_front(entered);
            } else if let Some(left) = directory_after(&command, "Leaving directory ") {
                // Parallel jobs leave their directories in any order.
                if let Some(index) = directories.iter().position(|open| **open == *left) {
                    directories.remove(index);
                }
            } else if OUTPUT_OPTIONS.iter().any(|option| command.contains(option)) {
                let directories = directories.iter().cloned().collect();
                return Some(LogLine { number, length, directories, command });
            }
        }
    })
}

fn entered_directory(line: &str) -> Option<Arc<Path>> {
    // CMake's Makefiles print `cd dir && cmake -E cmake_link_script ...`, and then the link.
    if line.contains(" cmake_link_script ") {
        let directory = shell::steps(line).pop()?.directory;
        return directory.is_absolute().then(|| directory.into());
    }
    ANNOUNCEMENTS.iter().find_map(|phrase| directory_after(line, phrase)).map(Arc::from)
}

fn directory_after<'a>(line: &'a str, phrase: &str) -> Option<&'a Path> {
    let (_, directory) = line.split_once(phrase)?;
    Some(Path::new(directory.trim().trim_matches(['\'', '`', '"', '‘', '’'])))
}

/// Removes leading words such as Ninja's `[3/7]`, Spack's `==>`, Docker's `#8 1.25` and ISO
/// timestamps. `#$` stays: it makes comments of the steps that `nvcc -v` takes.
fn without_prefix(line: &str) -> &str {
    let is_prefix = |word: &str| {
        word != "#$" && !word.contains(|c: char| c.is_alphabetic() && c != 'T' && c != 'Z')
    };
    let mut rest = line.trim_start();
    while let Some((_, after)) = rest.split_once(' ').filter(|(first, _)| is_prefix(first)) {
        rest = after;
    }
    rest
}
