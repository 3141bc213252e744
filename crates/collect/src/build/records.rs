//! The files in which build tools record their commands.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_command::{log, make, ninja, shell};
use nvscan_model::{Excerpt, Origin, Skipped, normalize};

use crate::file;
use crate::walk::Entry;

/// A simple command, and where it is written.
pub struct Recorded {
    pub excerpt: Excerpt,
    pub directory: PathBuf,
    pub words: Vec<String>,
    /// Name and content of a response file that exists only while the command runs.
    pub response_file: Option<(String, String)>,
}

type Reader = fn(&Path, &str) -> Result<Vec<Recorded>, String>;

/// The commands in `entry`. Any text file that the user names may be a log.
pub fn read(entry: &Entry) -> Result<Vec<Recorded>, Skipped> {
    // Here a build system tries out the compiler, and expects some attempts to fail.
    const PROBES: [&str; 3] = ["CMakeScratch", "CMakeTmp", "meson-private"];
    let path = &entry.path;
    let reader: Reader = match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        "link.txt" | "dlink.txt" => link_script,
        "build.make" => makefile,
        "compile_commands.json" => compilation_database,
        name if name.ends_with(".ninja") && (name.starts_with("build") || entry.is_named) => {
            ninja_manifest
        }
        _ if entry.is_named && is_text(path) => build_log,
        _ => return Ok(Vec::new()),
    };
    if !entry.is_named && path.iter().any(|part| PROBES.iter().any(|probe| part == *probe)) {
        return Ok(Vec::new());
    }
    let text = file::read_text(path).map_err(|error| file::describe(&error));
    text.and_then(|text| reader(path, &text))
        .map_err(|reason| Skipped::new(&Origin::file(path), reason))
}

fn is_text(path: &Path) -> bool {
    let has_bom = |head: &[u8]| encoding_rs::Encoding::for_bom(head).is_some();
    file::read_if(path, |head| has_bom(head) || !head.contains(&0))
        .is_ok_and(|bytes| bytes.is_some())
}

fn recorded(
    line: &str,
    directory: &Path,
    path: &Path,
    first_line: usize,
    text: &str,
) -> Vec<Recorded> {
    let excerpt = Excerpt { origin: Origin::file(path), first_line, text: text.into() };
    let record = |step: shell::Step| Recorded {
        excerpt: excerpt.clone(),
        directory: directory.join(step.directory),
        words: step.words,
        response_file: None,
    };
    shell::steps(line).into_iter().map(record).collect()
}

fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The directory whose `CMakeFiles/<target>.dir` holds `path`; else the file's own.
fn target_directory(path: &Path) -> PathBuf {
    let own = directory_of(path);
    let is_target = |real: PathBuf| {
        real.parent()
            .is_some_and(|parent| ["CMakeFiles", ".o"].iter().any(|name| parent.ends_with(name)))
    };
    if Path::new(".").join(own).canonicalize().is_ok_and(is_target) {
        normalize(&own.join("../.."))
    } else {
        own.to_owned()
    }
}

fn link_script(path: &Path, text: &str) -> Result<Vec<Recorded>, String> {
    let directory = target_directory(path);
    Ok(text
        .lines()
        .zip(1..)
        .flat_map(|(line, number)| recorded(line, &directory, path, number, line))
        .collect())
}

fn makefile(path: &Path, text: &str) -> Result<Vec<Recorded>, String> {
    let flags = file::read_text(&path.with_file_name("flags.make")).unwrap_or_default();
    let (directory, lines) = (target_directory(path), text.lines().collect_vec());
    let recipes = make::compile_recipes(text, &flags).into_iter();
    Ok(recipes
        .flat_map(|(number, recipe)| recorded(&recipe, &directory, path, number, lines[number - 1]))
        .collect())
}

fn ninja_manifest(path: &Path, text: &str) -> Result<Vec<Recorded>, String> {
    let directory = directory_of(path);
    let edges = ninja::edges(text, |name| file::read_text(&directory.join(name)).ok())
        .map_err(|error| error.to_string())?;
    let commands = edges.into_iter().flat_map(|edge| {
        let file = edge.file.map_or_else(|| path.to_owned(), |name| directory.join(name));
        let steps =
            recorded(&edge.command, directory, &file, edge.line, &edge.statement).into_iter();
        steps.map(move |step| Recorded { response_file: edge.response_file.clone(), ..step })
    });
    Ok(commands.collect())
}

fn compilation_database(path: &Path, text: &str) -> Result<Vec<Recorded>, String> {
    #[derive(serde::Deserialize)]
    struct Compile {
        directory: PathBuf,
        command: Option<String>,
        #[serde(default)]
        arguments: Vec<String>,
    }
    let invalid = |error: serde_json::Error| format!("it is not a compilation database: {error}");
    let mut commands = Vec::new();
    let (mut line, mut counted) = (1, 0);
    for entry in serde_json::from_str::<Vec<&serde_json::value::RawValue>>(text).map_err(invalid)? {
        let offset = entry.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..offset].matches('\n').count();
        counted = offset;
        let compile: Compile = serde_json::from_str(entry.get()).map_err(invalid)?;
        let command = compile
            .command
            .unwrap_or_else(|| compile.arguments.iter().map(|word| shell::quote(word)).join(" "));
        // The tree may have been built elsewhere.
        let directory =
            Some(directory_of(path).join(compile.directory)).filter(|directory| directory.is_dir());
        commands.extend(recorded(
            &command,
            directory.as_deref().unwrap_or(directory_of(path)),
            path,
            line,
            entry.get(),
        ));
    }
    Ok(commands)
}

/// A log does not say where the build started: beside the log, or in the current directory.
fn build_log(path: &Path, text: &str) -> Result<Vec<Recorded>, String> {
    let text = anstream::adapter::strip_str(text).to_string();
    let (commands, lines) = (log::command_lines(&text), text.lines().collect_vec());
    let from = |base: &Path| {
        let record = |line: &log::LogLine| {
            let written = lines[line.number - 1..][..line.length].join("\n");
            recorded(&line.command, &base.join(&line.directory), path, line.number, &written)
        };
        commands.iter().flat_map(record).collect_vec()
    };
    let files_found = |commands: &Vec<Recorded>| {
        let found = |command: &Recorded| {
            command.words.iter().filter(|word| command.directory.join(word).is_file()).count()
        };
        commands.iter().map(found).sum::<usize>()
    };
    Ok([from(Path::new("")), from(directory_of(path))]
        .into_iter()
        .max_by_key(files_found)
        .unwrap_or_default())
}
