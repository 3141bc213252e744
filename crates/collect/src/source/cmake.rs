//! The line of a `CMakeLists.txt` that gives a target one of its inputs, or defines it.

use std::path::Path;

use nvscan_model::Command;
use serde_json::Value;

use super::{Position, Sources};
use crate::file;

/// `input` is the name of a file or an option on the target's link line.
pub fn target_line(sources: &Sources, command: &Command, input: &str) -> Option<Position> {
    let (target, tree) =
        (command.cmake_target()?, sources.scan.tree_of(&command.excerpts[0].origin)?);
    let top = tree.source.as_ref()?;
    let position = from_file_api(&tree.root.path, top, target, input).or_else(|| {
        let file = top.join(directory_of(command, &tree.root.path, target)).join("CMakeLists.txt");
        Some(Position { line: Some(from_text(&sources.read(&file)?, target, input)?), file })
    })?;
    Some(Position { file: position.file.canonicalize().ok()?, ..position })
}

/// The target's directory within the build tree, which mirrors the source tree.
fn directory_of<'a>(command: &'a Command, root: &Path, target: &str) -> &'a Path {
    let folder = format!("CMakeFiles/{target}.dir");
    let in_ninja =
        command.words.iter().find_map(|word| Some(Path::new(word.split_once(&folder)?.0)));
    let own = command
        .directory
        .strip_prefix(root)
        .ok()
        .filter(|inner| inner.components().next().is_some());
    own.or(in_ninja).unwrap_or(Path::new(""))
}

/// CMake's file API records the call behind each part of a link line. It writes a reply only
/// where something has asked for one, as IDEs and `nvscan_check` do.
fn from_file_api(root: &Path, top: &Path, target: &str, input: &str) -> Option<Position> {
    let files =
        root.join(".cmake/api/v1/reply").read_dir().ok()?.flatten().map(|entry| entry.path());
    let mut files: Vec<_> = files
        .filter(|path| {
            path.file_name().is_some_and(|name| {
                name.to_string_lossy().starts_with(&format!("target-{target}-"))
            })
        })
        .collect();
    files.sort();
    let mut replies = files
        .iter()
        .filter_map(|path| serde_json::from_str::<Value>(&file::read_text(path).ok()?).ok());
    let reply = replies.find(|reply| reply["name"] == target)?;

    let names_input = |part: &&Value| {
        !input.is_empty()
            && part["fragment"].as_str().is_some_and(|text| text.trim_matches('"').ends_with(input))
    };
    let fragments =
        reply["link"]["commandFragments"].as_array().into_iter().flatten().filter(names_input);
    let graph = &reply["backtraceGraph"];
    let callers = |start: &Value| {
        let node = |index: &Value| graph["nodes"].get(index.as_u64()? as usize);
        std::iter::successors(node(start), move |inner| node(&inner["parent"]))
            .take(100)
            .collect::<Vec<_>>()
    };
    // A call inside one of CMake's own modules has an absolute path.
    fragments.chain([&reply]).flat_map(|part| callers(&part["backtrace"])).find_map(|node| {
        let file = Path::new(graph["files"].get(node["file"].as_u64()? as usize)?.as_str()?);
        Some(Position {
            file: top.join(Some(file).filter(|file| file.is_relative())?),
            line: Some(node["line"].as_u64()? as usize),
        })
    })
}

/// The line of a call for `target` that names `input`, else the call that defines `target`.
fn from_text(text: &str, target: &str, input: &str) -> Option<usize> {
    let library = input
        .trim_start_matches("-l")
        .trim_start_matches("lib")
        .split('.')
        .next()
        .filter(|name| !name.is_empty() && !input.ends_with(".o"));
    let (mut call, mut is_for_target) = (String::new(), None);
    let (mut definition, mut link) = (None, None);
    for (line, number) in
        text.lines().map(|line| line.split('#').next().unwrap_or_default()).zip(1..)
    {
        let arguments = match line.split_once('(') {
            Some((name, arguments)) => {
                (call, is_for_target) = (name.trim().to_lowercase(), None);
                arguments
            }
            None => line,
        };
        let mut words =
            arguments.split([' ', '\t', ')', '"']).filter(|word| !word.is_empty()).peekable();
        is_for_target = is_for_target
            .or_else(|| words.peek().map(|first| *first == target || *first == "${PROJECT_NAME}"));
        match call.as_str() {
            _ if is_for_target != Some(true) => {}
            "add_executable" | "add_library" => definition = definition.or(Some(number)),
            "target_link_libraries"
                if library.is_some_and(|library| words.any(|word| word.contains(library))) =>
            {
                return Some(number);
            }
            "target_link_libraries" if library.is_some() && !input.starts_with("-d") => {
                link = link.or(Some(number))
            }
            _ => {}
        }
    }
    link.or(definition)
}
