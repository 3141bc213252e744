//! Ninja's lines, words and `$` escapes.

use super::{Evaluated, Problem};
use crate::MAX_COMMAND_BYTES;

/// An unindented line with the indented ones after it.
pub struct Statement<'a> {
    pub line: usize,
    pub text: &'a str,
    pub head: String,
    pub bindings: Vec<(String, String)>,
}

/// `text` with its escapes resolved, and its variables replaced through `lookup`.
pub fn substitute(
    mut text: &str,
    mut lookup: impl FnMut(&str) -> Evaluated<String>,
) -> Evaluated<String> {
    let mut value = String::new();
    while let Some((plain, escape)) = text.split_once('$') {
        value.push_str(plain);
        if escape.starts_with(['$', ' ', ':']) {
            value.push_str(&escape[..1]);
            text = &escape[1..];
            continue;
        }
        let (name, rest) = variable_name(escape);
        value.push_str(&lookup(name)?);
        if value.len() > MAX_COMMAND_BYTES {
            return Err(Problem::TooLarge);
        }
        text = rest;
    }
    Ok(value + text)
}

/// Splits the `name` or `{name}` that starts `text` from the rest.
fn variable_name(text: &str) -> (&str, &str) {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    match text.strip_prefix('{') {
        Some(braced) => braced.split_once('}').unwrap_or((braced, "")),
        None => text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len())),
    }
}

pub fn binding(line: &str) -> Option<(String, String)> {
    line.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.trim_start().to_owned()))
}

pub fn statements(text: &str) -> Vec<Statement<'_>> {
    let mut statements = Vec::<Statement>::new();
    let mut lines = text.split_inclusive('\n').zip(1..);
    let (mut start, mut end) = (0, 0);
    while let Some((first, number)) = lines.next() {
        let mut line = first.trim_end_matches(['\r', '\n']).to_owned();
        let offset = end;
        end += first.len();
        if line.trim_start().starts_with('#') || line.trim().is_empty() {
            continue;
        }
        let mut last = first;
        while is_continued(last)
            && let Some((next, _)) = lines.next()
        {
            end += next.len();
            line.pop();
            line.push_str(next.trim_start_matches(' ').trim_end_matches(['\r', '\n']));
            last = next;
        }
        match statements.last_mut() {
            Some(statement) if line.starts_with(' ') => {
                statement.bindings.extend(binding(&line));
                statement.text = &text[start..end];
            }
            _ => {
                start = offset;
                statements.push(Statement {
                    line: number,
                    text: &text[start..end],
                    head: line,
                    bindings: Vec::new(),
                });
            }
        }
    }
    statements
}

/// An odd number of dollar signs escapes the end of a line.
fn is_continued(line: &str) -> bool {
    line.trim_end_matches(['\r', '\n']).bytes().rev().take_while(|&byte| byte == b'$').count() % 2
        == 1
}

/// Splits at spaces and colons that are not escaped; a colon is itself a word.
pub fn path_words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'$' => _ = bytes.next(),
            b' ' | b':' => {
                words.extend([&text[start..index], text[index..=index].trim()]);
                start = index + 1;
            }
            _ => {}
        }
    }
    words.push(&text[start..]);
    words.retain(|word| !word.is_empty());
    words
}
