//! Splits PTX into tokens.

use memchr::{memchr, memchr3, memmem};

/// A token of PTX.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Token<'a> {
    /// A word that starts with a dot, such as `.entry`, or the `.u32` of `ld.u32`.
    Directive(&'a str),
    /// A name, register or opcode.
    Word(&'a str),
    /// A number, with its radix prefix and fraction.
    Number(&'a str),
    /// A string, without its quotes. ptxas knows no escapes: the next quote ends it.
    Text(&'a str),
    /// Any other character.
    Symbol(char),
}

/// Yields tokens, passing over white space, comments and preprocessor lines.
#[derive(Debug, Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    position: usize,
}

pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

impl<'a> Lexer<'a> {
    /// Starts at the beginning of `text`.
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0 }
    }

    /// The offset just past the last token.
    pub fn offset(&self) -> usize {
        self.position
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    /// Moves `length` bytes on, or to the end.
    fn advance(&mut self, length: Option<usize>) {
        self.position = length.map_or(self.text.len(), |length| self.position + length);
    }

    /// Steps back over `directive`, the last token.
    pub(crate) fn unread(&mut self, directive: &str) {
        self.position -= directive.len();
    }

    /// Passes over the rest of the line.
    pub(crate) fn skip_line(&mut self) {
        self.advance(memchr(b'\n', self.rest()));
    }

    /// Passes the next semicolon, and returns what lay before it.
    pub(crate) fn statement(&mut self) -> &'a str {
        let (start, length) = (self.position, memchr(b';', self.rest()));
        self.advance(length.map(|length| length + 1));
        &self.text[start..length.map_or(self.text.len(), |length| start + length)]
    }

    fn skip_comment(&mut self) -> bool {
        match self.rest() {
            [b'/', b'/', ..] => self.skip_line(),
            [b'/', b'*', inside @ ..] => {
                self.advance(memmem::find(inside, b"*/").map(|end| end + 4))
            }
            _ => return false,
        }
        true
    }

    /// Reads the string whose opening quote is next.
    fn string(&mut self) -> &'a str {
        self.position += 1;
        let start = self.position;
        let length = memchr(b'"', self.rest());
        self.advance(length.map(|length| length + 1));
        &self.text[start..length.map_or(self.text.len(), |length| start + length)]
    }

    fn word(&mut self, continues: impl Fn(u8) -> bool) -> &'a str {
        let start = self.position;
        self.position += 1;
        self.advance(self.rest().iter().position(|&byte| !continues(byte)));
        &self.text[start..self.position]
    }

    /// After a `{`, passes the matching `}` and returns what lay between them.
    ///
    /// Bodies are nearly all of a module, so this jumps between the bytes that can matter.
    pub(crate) fn block(&mut self) -> Option<&'a str> {
        let start = self.position;
        let mut depth = 1_usize;
        let mut stop = 0;
        while depth > 0 {
            if stop < self.position {
                stop = self.position + memchr3(b'{', b'}', b'/', self.rest())?;
            }
            if let Some(quote) = memchr(b'"', &self.rest()[..stop - self.position]) {
                self.position += quote;
                self.string();
                continue;
            }
            self.position = stop;
            if !self.skip_comment() {
                match self.rest()[0] {
                    b'{' => depth += 1,
                    b'}' => depth -= 1,
                    _ => {}
                }
                self.position += 1;
            }
        }
        Some(&self.text[start..self.position - 1])
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            return Some(match *self.rest() {
                [byte, ..] if byte.is_ascii_whitespace() => {
                    self.position += 1;
                    continue;
                }
                [b'#', ..] => {
                    self.skip_line();
                    continue;
                }
                [b'/', ..] if self.skip_comment() => continue,
                [b'"', ..] => Token::Text(self.string()),
                [b'.', next, ..] if is_word(next) => Token::Directive(self.word(is_word)),
                [b'0'..=b'9', ..] => Token::Number(self.word(|byte| is_word(byte) || byte == b'.')),
                [byte, ..] if is_word(byte) => Token::Word(self.word(is_word)),
                _ => {
                    let symbol = self.text[self.position..].chars().next()?;
                    self.position += symbol.len_utf8();
                    if symbol == '\u{feff}' {
                        continue;
                    }
                    Token::Symbol(symbol)
                }
            });
        }
    }
}
