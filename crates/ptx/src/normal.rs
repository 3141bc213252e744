//! The text of a body, without what differs between builds of one source.

use std::collections::HashMap;
use std::fmt::Write;

use crate::Declaration;
use crate::lexer::is_word;

impl Declaration<'_> {
    /// Its body without comments, `.loc` lines, indentation and blank lines. Parameters lose the name of
    /// their function, and the names that the compiler has made up are numbered as they appear.
    pub fn normalised(&self) -> String {
        let body = self.body.unwrap_or_default();
        let mut text = String::with_capacity(body.len());
        let mut generated = HashMap::new();
        // Most lines have only opcodes, registers and numbers, and are copied as they are.
        let mut marks = memchr::memchr3_iter(b'$', b'_', b'/', body.as_bytes()).peekable();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', body.as_bytes()).chain([body.len()]) {
            let is_marked = std::iter::from_fn(|| marks.next_if(|&at| at < end)).count() > 0;
            let line = &body[std::mem::replace(&mut start, end + 1)..end];
            let line = if is_marked { without_comment(line) } else { line }.trim_ascii();
            if line.is_empty() || line.starts_with(".loc\t") || line.starts_with(".loc ") {
                continue;
            }
            match is_marked {
                true => self.push_renamed(line, &mut generated, &mut text),
                false => text.push_str(line),
            }
            text.push('\n');
        }
        text
    }

    fn push_renamed<'a>(
        &self,
        line: &'a str,
        generated: &mut HashMap<&'a str, usize>,
        text: &mut String,
    ) {
        let mut start = 0;
        for run in line.as_bytes().chunk_by(|&one, &next| is_word(one) == is_word(next)) {
            let piece = &line[start..start + run.len()];
            start += run.len();
            match piece.strip_prefix(self.name) {
                Some(parameter) if parameter.starts_with("_param_") => text.push_str(parameter),
                _ if is_generated(piece) => {
                    let next = generated.len();
                    _ = write!(text, "${}", generated.entry(piece).or_insert(next));
                }
                _ => text.push_str(piece),
            }
        }
    }
}

fn without_comment(line: &str) -> &str {
    let start = line.as_bytes().windows(2).position(|pair| pair == b"//");
    &line[..start.unwrap_or(line.len())]
}

/// Whether the compiler made this name up, from counters or hashes that depend on the rest of the file.
fn is_generated(word: &str) -> bool {
    const PREFIXES: [&str; 5] =
        ["__unnamed_", "__local_depot", "prototype_", "__nv_static_", "__func_local"];
    !word.starts_with('%')
        && (word.contains('$')
            || PREFIXES.iter().any(|prefix| word.starts_with(prefix))
            || word.starts_with("_Z")
                && (word.contains("_INTERNAL_") || word.contains("_GLOBAL__N_")))
}
