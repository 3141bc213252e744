//! Linker scripts that stand in for a library, such as glibc's `libc.so`.

use crate::InputName;

/// An input that a script names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScriptInput {
    /// A path, or `-lname`.
    pub name: InputName,
    /// Inside `GROUP`.
    pub grouped: bool,
    /// Inside `AS_NEEDED`.
    pub as_needed: bool,
}

/// What the `INPUT` and `GROUP` commands of `script` name.
pub fn inputs(script: &str) -> Vec<ScriptInput> {
    let mut parts = script.split("/*");
    let code =
        parts.next().into_iter().chain(parts.filter_map(|part| Some(part.split_once("*/")?.1)));
    let spaced = code
        .collect::<Vec<_>>()
        .join(" ")
        .replace('(', " ( ")
        .replace(')', " ) ")
        .replace([',', '"'], " ");

    let mut inputs = Vec::new();
    let mut open = Vec::new();
    let mut words = spaced.split_whitespace().peekable();
    while let Some(word) = words.next() {
        if words.next_if_eq(&"(").is_some() {
            open.push(word);
        } else if word == ")" {
            open.pop();
        } else if let [command @ ("INPUT" | "GROUP"), inner @ ..] = open.as_slice() {
            let name = word
                .strip_prefix("-l")
                .map_or_else(|| InputName::File(word.to_owned()), InputName::library);
            inputs.push(ScriptInput {
                name,
                grouped: *command == "GROUP",
                as_needed: !inner.is_empty(),
            });
        }
    }
    inputs
}
