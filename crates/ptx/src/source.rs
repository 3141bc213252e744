//! Finds PTX in the C or C++ that `bin2c`, `xxd -i` or a build script generates.

use memchr::memmem;

use crate::embedded::MARKER;
use crate::is_ptx;
use crate::parser::integer;

/// Whether the start of a file is C or C++ that may hold PTX in an array or a string.
pub fn may_hold_ptx(head: &str) -> bool {
    // Room for the marker as an array, however widely that is spaced.
    const WINDOW: usize = 256;
    let spells_marker = |at: usize| {
        initialiser(&mut &head[at..head.floor_char_boundary(at + WINDOW)]).starts_with(MARKER)
    };
    let find = |text: &'static [u8]| memmem::find_iter(head.as_bytes(), text);
    // The marker as text, or from its dot as hexadecimal or decimal bytes.
    find(MARKER).next().is_some()
        || ["0x2e", "0x2E", "46,"].map(str::as_bytes).into_iter().flat_map(find).any(spells_marker)
}

/// The modules that `source` assigns as byte arrays, string literals or raw strings.
pub fn modules(mut source: &str) -> Vec<String> {
    let mut modules = Vec::new();
    while let Some((_, value)) = source.split_once('=') {
        source = value;
        let bytes = initialiser(&mut source);
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        modules.extend(str::from_utf8(text).ok().filter(|text| is_ptx(text)).map(str::to_owned));
    }
    modules
}

/// Takes the literals that start `source`, and returns the bytes that they denote.
fn initialiser(source: &mut &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        *source = source.trim_start();
        if take(source, "//") {
            take_through(source, "\n");
        } else if take(source, "/*") {
            take_through(source, "*/");
        } else if take(source, "R\"") {
            let delimiter = take_through(source, "(");
            bytes.extend(take_through(source, &format!("){delimiter}\"")).bytes());
        } else if take(source, "\"") {
            take_string(source, &mut bytes);
        } else if let Some(byte) = take_byte(source) {
            bytes.push(byte);
            // Only here: after a string, a comma starts another value.
            *source = source.trim_start();
            take(source, ",");
        } else if !take(source, "{") {
            return bytes;
        }
    }
}

fn take(source: &mut &str, prefix: &str) -> bool {
    source.strip_prefix(prefix).map(|rest| *source = rest).is_some()
}

/// What comes before `end`, or all that is left.
fn take_through<'a>(source: &mut &'a str, end: &str) -> &'a str {
    let taken;
    (taken, *source) = source.split_once(end).unwrap_or((source, ""));
    taken
}

fn take_byte(source: &mut &str) -> Option<u8> {
    let literal;
    let length = source.bytes().take_while(u8::is_ascii_alphanumeric).count();
    (literal, *source) = source.split_at(length);
    integer(literal)?.try_into().ok()
}

/// Takes a string whose opening quote has been passed.
fn take_string(source: &mut &str, bytes: &mut Vec<u8>) {
    while let Some(stop) = source.find(['"', '\\', '\n']) {
        bytes.extend(&source.as_bytes()[..stop]);
        let is_escape = source[stop..].starts_with('\\');
        *source = &source[stop + 1..];
        if !is_escape {
            return;
        }
        bytes.extend(take_escape(source));
    }
    *source = "";
}

/// Takes what follows a backslash. Before a line's end, that stands for nothing.
fn take_escape(source: &mut &str) -> Option<u8> {
    let (radix, most) = if take(source, "x") { (16, 2) } else { (8, 3) };
    let length = source.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
    if length > 0 {
        let digits;
        (digits, *source) = source.split_at(length);
        return u8::from_str_radix(digits, radix).ok();
    }
    if take(source, "\r\n") || take(source, "\n") {
        return None;
    }
    let letter;
    (letter, *source) = source.split_at_checked(1)?;
    Some(match letter {
        "n" => b'\n',
        "r" => b'\r',
        "t" => b'\t',
        _ => letter.as_bytes()[0],
    })
}
