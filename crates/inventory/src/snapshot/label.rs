//! What tells a kernel from the others of its template, in few enough characters to store.

use std::fmt;

use nvscan_model::split_name;
use xxhash_rust::xxh3::xxh3_64;

/// Longer parts lose their namespaces and their ends, and get a hash.
const MAX_ARGUMENT_BYTES: usize = 80;
const MAX_PARAMETER_BYTES: usize = 24;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label {
    /// `<float, 4>`, or nothing.
    pub arguments: String,
    /// `(float*, int)`, or nothing for `extern "C"`.
    pub parameters: String,
}

impl Label {
    /// The template and the label of a demangled `name`.
    pub fn of(name: &str) -> (String, Self) {
        let (template, rest) = split_name(name);
        let (arguments, parameters) = rest.split_at(start_of_parameters(&rest));
        let label = Self {
            arguments: shortened(arguments, MAX_ARGUMENT_BYTES, '>'),
            parameters: shortened(parameters, MAX_PARAMETER_BYTES, ')'),
        };
        (template, label)
    }

    /// The arguments that it would have with fewer at the end, the most first.
    pub fn with_fewer_arguments(&self) -> impl Iterator<Item = String> {
        let cuts = self.arguments.rmatch_indices(", ").map(|(at, _)| &self.arguments[..at]);
        let lists =
            cuts.map(|list| format!("{list}{}>", if list.ends_with('>') { " " } else { "" }));
        lists.chain((!self.arguments.is_empty()).then(String::new))
    }
}

/// Where the parentheses that end `text` open; its length if none do.
fn start_of_parameters(text: &str) -> usize {
    let mut depth = 0;
    let opens = |byte: u8| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    };
    text.ends_with(')').then(|| text.bytes().rposition(opens)).flatten().unwrap_or(text.len())
}

fn shortened(text: &str, most: usize, close: char) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let room = most - "…12345678>".len();
    let mut start = String::with_capacity(most);
    let mut pieces = text.split("::").peekable();
    while let Some(piece) = pieces.next().filter(|_| start.len() < room) {
        let piece = piece.strip_suffix("{anonymous}").unwrap_or(piece);
        let is_namespace = |c: char| c.is_ascii_alphanumeric() || c == '_';
        start += if pieces.peek().is_some() { piece.trim_end_matches(is_namespace) } else { piece };
    }
    start.truncate(start.floor_char_boundary(room));
    format!("{start}…{:08x}{close}", xxh3_64(text.as_bytes()) as u32)
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.arguments, self.parameters)
    }
}
