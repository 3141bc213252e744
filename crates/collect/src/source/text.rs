//! Finds a line by reading the source, where no compiler has recorded one.

use std::path::{Path, PathBuf};

use nvscan_model::demangle;

use super::{Position, Sources};

/// The last name of a symbol: `scale` for `void ns::scale<float>(float*)`.
pub fn identifier(symbol: &str) -> String {
    let name = demangle(symbol).replace("(anonymous namespace)", "");
    name.split(['<', '('])
        .next()
        .and_then(|start| start.rsplit([':', ' ']).next())
        .unwrap_or_default()
        .to_owned()
}

fn included(line: &str) -> Option<&str> {
    line.trim_start()
        .strip_prefix('#')?
        .trim_start()
        .strip_prefix("include")?
        .trim_start()
        .get(1..)?
        .split(['"', '>'])
        .next()
}

/// The line of `unit`, or of a header beside it, that has `name`; a CUDA declaration if any is.
pub fn mention(sources: &Sources, unit: &Path, name: &str) -> Option<Position> {
    let text = sources.read(unit)?;
    let headers = text
        .lines()
        .filter_map(included)
        .filter_map(|header| unit.with_file_name(header).canonicalize().ok());
    let files = [unit.to_owned()]
        .into_iter()
        .chain(headers)
        .filter_map(|file| Some((sources.read(&file)?, file)))
        .collect::<Vec<_>>();
    let has_name = |line: &str| {
        line.split("//")
            .next()
            .unwrap_or_default()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == name)
    };
    let defines = |line: &str| {
        ["__device__", "__global__", "__constant__"].iter().any(|word| line.contains(word))
            && !line.contains("extern ")
    };
    let find = |wanted: &dyn Fn(&str) -> bool| {
        files.iter().find_map(|(text, file)| {
            Some(Position {
                file: file.clone(),
                line: Some(text.lines().position(|line| has_name(line) && wanted(line))? + 1),
            })
        })
    };
    find(&defines).or_else(|| find(&|_| true)).filter(|_| !name.is_empty())
}

/// The `#include` of `unit` that brings in the library that `symbol` belongs to, if one does.
pub fn inclusion(sources: &Sources, unit: PathBuf, symbol: &str) -> Position {
    let name = demangle(symbol);
    let library = name.trim_start_matches("void ").split("::").next().unwrap_or_default();
    // Thrust includes CUB.
    let brings_it = |header: &str| {
        header
            .split('/')
            .next()
            .is_some_and(|first| first == library || library == "cub" && first == "thrust")
    };
    let line = sources
        .read(&unit)
        .and_then(|text| text.lines().position(|line| included(line).is_some_and(brings_it)));
    Position { file: unit, line: line.map(|index| index + 1) }
}
