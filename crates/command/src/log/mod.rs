//! Saved output of a build: the commands that it shows, and the steps that failed.

mod builder;
mod commands;
mod directories;
mod failures;
mod lines;
mod message;

use std::path::Path;
use std::sync::Arc;

pub use self::builder::Builder;
use self::directories::Directories;
pub use self::failures::{Complaint, Failure};
pub use self::message::Message;

/// What a log holds.
#[derive(Debug, Default)]
pub struct Transcript {
    /// The lines that may run a compiler or a linker.
    pub commands: Vec<LogLine>,
    /// The steps that failed. Errors that the build went past, as a probe's, are left out.
    pub failures: Vec<Failure>,
    /// The last build system that showed itself.
    pub builder: Builder,
}

/// A line that may be a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogLine {
    /// Its number, from 1.
    pub number: usize,
    /// How many lines of the log it takes.
    pub length: usize,
    /// Where it may have run, the likeliest first: parallel jobs are in several directories at
    /// once. Empty if the log has not said.
    pub directories: Arc<[Arc<Path>]>,
    /// The text, with continuation lines joined and prefixes removed.
    pub command: String,
    /// The variables of nvcc that the log has set by then, each as `NAME=value`.
    pub variables: Arc<[String]>,
    /// The build system that ran it.
    pub builder: Builder,
}

/// Reads a log that has no terminal escapes.
pub fn read(log: &str) -> Transcript {
    let (mut directories, mut reader) = (Directories::default(), failures::Reader::default());
    let (mut commands, mut variables) = (Vec::new(), Arc::<[String]>::default());
    for line in lines::without_findings(lines::lines(log)) {
        reader.read(&line, &directories);
        if directories.follow(&line.text) {
            continue;
        }
        if let Some(assignment) = commands::exported(&line.text) {
            let name = assignment.split('=').next().unwrap_or_default().to_owned();
            let others = variables.iter().filter(|other| !other.starts_with(&name)).cloned();
            variables = others.chain([assignment]).collect();
        } else if let Some(command) = commands::in_line(&line.text) {
            reader.meet_command(&line);
            commands.push(LogLine {
                number: line.number,
                length: line.length,
                directories: directories.current(),
                command,
                variables: variables.clone(),
                builder: reader.builder,
            });
        }
    }
    Transcript { commands, builder: reader.builder, failures: reader.finish() }
}
