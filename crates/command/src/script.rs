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
    let mut inputs = Vec::new();
    let mut open = Vec::new();
    let mut words = tokens(script).peekable();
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

/// Names and parentheses, without comments and quotes.
fn tokens(mut rest: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || c == ',' || c == ';';
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(is_separator);
        while let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/")?.1.trim_start_matches(is_separator);
        }
        let token;
        (token, rest) = match rest.chars().next()? {
            '"' => rest[1..].split_once('"')?,
            '(' | ')' => rest.split_at(1),
            _ => rest.split_at(rest.find(|c| is_separator(c) || c == '(' || c == ')')?),
        };
        Some(token)
    })
}
