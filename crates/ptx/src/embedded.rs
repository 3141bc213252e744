//! Finds PTX that a program carries as data: in a binary, or in the C source that `bin2c`,
//! `xxd -i` or a build script generates.

use memchr::memmem;

use crate::{Lexer, Token, is_ptx};

/// Text that every module contains, for a search to start from.
pub const MARKER: &[u8] = b".version ";

/// The most that is taken for the comments before `.version`.
const MAX_PREAMBLE: usize = 4096;

fn is_text(byte: u8) -> bool {
    byte >= b' ' && byte != 0x7f && byte < 0xf5 || byte.is_ascii_whitespace()
}

/// The module around the [`MARKER`] at `marker` in `data`, with its offset.
///
/// It must be clean text up to a NUL or the end of `data`. That rules out compressed streams,
/// whose first literals are readable, and messages that mention `.version`.
pub fn around(data: &[u8], marker: usize) -> Option<(usize, &str)> {
    let head = &data[marker..data.len().min(marker + 256)];
    if !is_ptx(head.utf8_chunks().next()?.valid()) {
        return None;
    }
    let length = data[marker..].iter().position(|&byte| !is_text(byte));
    let end = length.map_or(data.len(), |length| marker + length);
    if data.get(end).is_some_and(|&byte| byte != 0) {
        return None;
    }

    // Comments before the marker belong to the module; a neighbouring string does not.
    let before = data[..marker].iter().rev().take(MAX_PREAMBLE).take_while(|&&byte| is_text(byte));
    [marker - before.count(), marker].into_iter().find_map(|start| {
        let text = str::from_utf8(&data[start..end]).ok()?;
        is_ptx(text).then_some((start, text))
    })
}

/// Whether the start of a file is C or C++ that may hold PTX in an array or a string.
pub fn may_be_in_source(head: &str) -> bool {
    let spells_marker = |at: usize| {
        let numbers = Lexer::new(&head[at..])
            .take(2 * MARKER.len())
            .filter(|token| *token != Token::Symbol(','));
        numbers.map(byte_literal).eq(MARKER.iter().copied().map(Some))
    };
    let find = |text: &'static str| memmem::find_iter(head.as_bytes(), text);
    // The marker as text, or from its dot as hexadecimal or decimal bytes.
    find(".version ").next().is_some()
        || ["0x2e", "0x2E", "46,"].into_iter().flat_map(find).any(spells_marker)
}

/// The modules that C or C++ `source` holds as byte arrays, string literals or raw strings.
pub fn in_source(source: &str) -> Vec<String> {
    let mut modules = Vec::new();
    let mut rest = source;
    while let Some((_, value)) = rest.split_once('=') {
        let (bytes, length) = initialiser(value);
        rest = &value[length..];
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        modules.extend(str::from_utf8(text).ok().filter(|text| is_ptx(text)).map(str::to_owned));
    }
    modules
}

/// The bytes that the initialiser at the start of `source` denotes, and how much of it was read.
fn initialiser(source: &str) -> (Vec<u8>, usize) {
    if let Some(text) = raw_string(source.trim_start()) {
        return (text.into(), text.len());
    }
    // C and PTX agree on comments, strings and numbers.
    let mut lexer = Lexer::new(source);
    let mut bytes = Vec::new();
    loop {
        let read = lexer.offset();
        match lexer.next() {
            Some(Token::Symbol('{' | ',')) => {}
            Some(Token::Text(text)) => unescape(text, &mut bytes),
            Some(token) if let Some(byte) = byte_literal(token) => bytes.push(byte),
            _ => return (bytes, read),
        }
    }
}

fn raw_string(source: &str) -> Option<&str> {
    let (delimiter, text) = source.strip_prefix("R\"")?.split_once('(')?;
    Some(text.split_once(&format!("){delimiter}\"")).map_or(text, |(text, _)| text))
}

fn byte_literal(token: Token) -> Option<u8> {
    let Token::Number(number) = token else { return None };
    match number.get(..2) {
        Some("0x" | "0X") => u8::from_str_radix(&number[2..], 16).ok(),
        _ => number.parse().ok(),
    }
}

fn unescape(text: &str, into: &mut Vec<u8>) {
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        into.extend(match byte {
            b'\\' => match bytes.next() {
                Some(b'n') => Some(b'\n'),
                Some(b't') => Some(b'\t'),
                Some(b'r') => Some(b'\r'),
                Some(b'0') => Some(0),
                Some(b'\n' | b'\r') => None,
                other => other,
            },
            _ => Some(byte),
        });
    }
}
