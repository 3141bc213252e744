//! The files in which build tools record their commands.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use nvscan_command::{ninja, shell};
use nvscan_model::{Excerpt, Origin, Skipped};
use serde_json::value::RawValue;

use super::{cmake, log};
use crate::file;
use crate::walk::Entry;

/// A file that records commands.
pub struct Record<'a> {
    pub path: &'a Path,
    pub text: String,
    is_named: bool,
}

/// A simple command, and where it is written.
pub struct Recorded {
    pub excerpt: Excerpt,
    pub directory: PathBuf,
    pub words: Vec<String>,
    /// The user typed it, so a shell has already expanded it.
    pub is_typed: bool,
    /// Name and content of a response file that exists only while the command runs.
    pub response_file: Option<Arc<(String, String)>>,
}

/// Why a record gave no commands.
pub struct Problem {
    pub skipped: Skipped,
    /// The user named the file, or it passes a limit.
    pub stops_job: bool,
}

type Commands = Result<Vec<Recorded>, Problem>;

/// The commands in `entry`. Any text file that the user names may be a log.
pub fn read(entry: &Entry) -> Commands {
    let Entry { path, is_named, .. } = entry;
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let reader: fn(&Record) -> Commands = match name {
        "link.txt" | "dlink.txt" => |record| Ok(cmake::link_script(record)),
        "build.make" => |record| Ok(cmake::makefile(record)),
        "compile_commands.json" => compilation_database,
        _ if name.ends_with(".ninja") && (name.starts_with("build") || *is_named) => ninja_manifest,
        _ if *is_named && is_text(path) => |record| Ok(log::commands(record)),
        _ => return Ok(Vec::new()),
    };
    let mut record = Record { path, text: String::new(), is_named: *is_named };
    record.text = file::read_text(path).map_err(|error| record.problem(file::describe(&error)))?;
    reader(&record)
}

fn is_text(path: &Path) -> bool {
    let has_bom = |head: &[u8]| encoding_rs::Encoding::for_bom(head).is_some();
    file::read_if(path, |head| has_bom(head) || !head.contains(&0))
        .is_ok_and(|bytes| bytes.is_some())
}

impl Record<'_> {
    pub fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }

    /// The lines `text` of this record.
    pub fn excerpt(&self, first_line: usize, text: &str) -> Excerpt {
        Excerpt { origin: Origin::file(self.path), first_line, text: text.into() }
    }

    fn problem(&self, reason: impl ToString) -> Problem {
        Problem {
            skipped: Skipped::new(&Origin::file(self.path), reason),
            stops_job: self.is_named,
        }
    }
}

impl Recorded {
    /// The simple commands of the shell line that `excerpt` stands for.
    pub fn steps(excerpt: Excerpt, line: &str, directory: &Path) -> Vec<Self> {
        let recorded = |step: shell::Step| Self {
            excerpt: excerpt.clone(),
            directory: directory.join(step.directory),
            words: step.words,
            is_typed: false,
            response_file: None,
        };
        shell::steps(line).into_iter().map(recorded).collect()
    }

    pub fn typed(words: &[String]) -> Self {
        let origin = Origin::file("<command>");
        Self {
            excerpt: Excerpt { origin, first_line: 1, text: shell_line(words).into() },
            directory: PathBuf::new(),
            words: words.to_vec(),
            is_typed: true,
            response_file: None,
        }
    }
}

fn shell_line(words: &[String]) -> String {
    words.iter().map(|word| shell::quote(word)).join(" ")
}

fn ninja_manifest(record: &Record) -> Commands {
    let directory = record.directory();
    let origin_of = |included: &Option<String>| match included {
        Some(name) => Origin::file(directory.join(name)),
        None => Origin::file(record.path),
    };
    let problem = |error: ninja::Error| Problem {
        stops_job: record.is_named || !matches!(error.problem, ninja::Problem::Unreadable(_)),
        skipped: Skipped::new(&origin_of(&error.file), error),
    };
    let read = |name: &str| file::read_text(&directory.join(name)).ok();
    let mut commands = Vec::new();
    for edge in ninja::edges(&record.text, read).map_err(problem)? {
        let (origin, text) = (origin_of(&edge.file), edge.statement.into());
        let excerpt = Excerpt { origin, first_line: edge.line, text };
        let response_file = edge.response_file.map(Arc::new);
        for step in Recorded::steps(excerpt, &edge.command, directory) {
            commands.push(Recorded { response_file: response_file.clone(), ..step });
        }
    }
    Ok(commands)
}

fn compilation_database(record: &Record) -> Commands {
    #[derive(serde::Deserialize)]
    struct Compile {
        directory: PathBuf,
        command: Option<String>,
        #[serde(default)]
        arguments: Vec<String>,
    }
    let text = &record.text;
    let invalid = |error| record.problem(format!("it is not a compilation database: {error}"));
    let mut commands = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for entry in serde_json::from_str::<Vec<&RawValue>>(text).map_err(invalid)? {
        let offset = entry.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..offset].matches('\n').count();
        counted = offset;
        let compile: Compile = serde_json::from_str(entry.get()).map_err(invalid)?;
        let command = compile.command.unwrap_or_else(|| shell_line(&compile.arguments));
        // The tree may have been built elsewhere.
        let stated = record.directory().join(compile.directory);
        let directory = if stated.is_dir() { &stated } else { record.directory() };
        commands.extend(Recorded::steps(record.excerpt(line, entry.get()), &command, directory));
    }
    Ok(commands)
}
