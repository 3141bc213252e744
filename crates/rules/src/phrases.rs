//! Wording that findings share.

use std::fmt::Display;

use itertools::Itertools;
use nvscan_model::{Artifact, Command, Scan, demangle};

/// Longer names are cut in messages. A finding's `symbols` has them whole.
const MAX_NAME_CHARS: usize = 100;

/// A symbol as its author wrote it, in backticks.
pub fn name(symbol: &str) -> String {
    format!("`{}`", shorten(&demangle(symbol)))
}

pub fn shorten(text: &str) -> String {
    match text.char_indices().nth(MAX_NAME_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// "a", "a and b", "a, b and c", or "a, b, c and 4 more". Repeats count once.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items = items.into_iter().map(|item| item.to_string()).unique().collect_vec();
    match items.as_slice() {
        [] | [_] => items.concat(),
        [first @ .., last] if first.len() < 4 => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more", items[..3].join(", "), items.len() - 3),
    }
}

/// "`a`", or "`a` and 2 more".
pub fn names<'a>(symbols: impl IntoIterator<Item = &'a str>) -> String {
    let mut symbols = symbols.into_iter().unique();
    let first = symbols.next().map(name).unwrap_or_default();
    match symbols.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// Advice in CMake's terms if the command is a CMake target's, else in the command line's.
pub fn advice(
    command: &Command,
    plain: impl Into<String>,
    cmake: impl FnOnce(&str) -> String,
) -> String {
    command.cmake_target().map_or_else(|| plain.into(), cmake)
}

/// `name`, with the package of `file` if it has one: "libnccl.so.2 (nvidia-nccl-cu12 2.18.1)".
pub fn owned(scan: &Scan, name: &str, file: &Artifact) -> String {
    scan.owner_of(&file.origin).map_or_else(|| name.to_owned(), |owner| format!("{name} ({owner})"))
}
