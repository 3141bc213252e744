//! Splits textual IR into tokens.

use std::borrow::Cow;

use crate::error::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Names and strings are held without sigil or quotes, and with their escapes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind<'a> {
    /// A keyword, a type or a number.
    Word(&'a [u8]),
    /// `name:`
    Label(&'a [u8]),
    /// `@name`
    Global(&'a [u8]),
    /// `%name`
    Local(&'a [u8]),
    /// `!name` or `!0`
    Metadata(&'a [u8]),
    Quoted(&'a [u8]),
    Punctuation(u8),
    End,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind<'a>,
    pub offset: usize,
    pub line: u32,
}

pub(super) struct Lexer<'a> {
    length: usize,
    rest: &'a [u8],
    line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let rest = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        Self { length: text.len(), rest, line: 1 }
    }

    pub fn next(&mut self) -> Result<Token<'a>> {
        self.skip_blanks()?;
        let (offset, line) = (self.offset(), self.line);
        let kind = match *self.rest {
            [] => Kind::End,
            [b'"', ..] => Kind::Quoted(self.quoted()?),
            [b'@', ..] => Kind::Global(self.name()?),
            [b'%', ..] => Kind::Local(self.name()?),
            [b'!', next, ..] if is_word(next) => Kind::Metadata(self.name()?),
            [first, ..] if is_word(first) => match self.take_while(is_word) {
                word if self.rest.starts_with(b":") => Kind::Label(word),
                word => Kind::Word(word),
            },
            _ => Kind::Punctuation(self.take(1)[0]),
        };
        Ok(Token { kind, offset, line })
    }

    fn offset(&self) -> usize {
        self.length - self.rest.len()
    }

    fn skip_blanks(&mut self) -> Result<()> {
        loop {
            // A buffer dumped from memory may end in NUL, which LLVM reads as a space.
            self.take_while(|byte| byte.is_ascii_whitespace() || byte == 0);
            match self.rest {
                [b';', ..] => self.take_while(|byte| !matches!(byte, b'\n' | b'\r')),
                [b'/', b'*', ..] => self.enclosed(b"*/", "a comment is never closed")?,
                _ => return Ok(()),
            };
        }
    }

    /// The name after a sigil.
    fn name(&mut self) -> Result<&'a [u8]> {
        self.take(1);
        if self.rest.starts_with(b"\"") { self.quoted() } else { Ok(self.take_while(is_word)) }
    }

    fn quoted(&mut self) -> Result<&'a [u8]> {
        self.enclosed(b"\"", "a string is never closed")
    }

    /// What lies between an opening mark here and `close`, which is of the same length.
    fn enclosed(&mut self, close: &[u8], reason: &'static str) -> Result<&'a [u8]> {
        let unclosed = Error { offset: self.offset(), reason };
        self.take(close.len());
        let length = self.rest.windows(close.len()).position(|w| w == close).ok_or(unclosed)?;
        Ok(&self.take(length + close.len())[..length])
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        self.take(self.rest.iter().take_while(|&&byte| wanted(byte)).count())
    }

    fn take(&mut self, length: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        let newlines = taken.iter().filter(|&&byte| byte == b'\n').count();
        self.line = self.line.saturating_add(newlines as u32);
        taken
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-')
}

/// Resolves `\\` and `\XX`, the only escapes that IR has.
pub(super) fn unescape(mut raw: &[u8]) -> Cow<'_, str> {
    if !raw.contains(&b'\\') {
        return String::from_utf8_lossy(raw);
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let mut bytes = Vec::with_capacity(raw.len());
    while let Some(&first) = raw.first() {
        let (byte, length) = match *raw {
            [b'\\', b'\\', ..] => (first, 2),
            [b'\\', high, low, ..] => match digit(high).zip(digit(low)) {
                Some((high, low)) => ((high * 16 + low) as u8, 3),
                None => (first, 1),
            },
            _ => (first, 1),
        };
        bytes.push(byte);
        raw = &raw[length..];
    }
    String::from_utf8_lossy(&bytes).into_owned().into()
}
