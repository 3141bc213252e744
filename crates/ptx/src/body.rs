//! What a body refers to, and where it came from.

use crate::{Declaration, Lexer, Module, Token};

/// A place in a source file, from `.loc`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SourcePosition<'a> {
    /// The file, as `.file` names it.
    pub file: &'a str,
    /// The line, from 1.
    pub line: u32,
}

impl<'a> Declaration<'a> {
    /// The body's tokens, without its `.loc` lines.
    pub fn tokens(&self) -> impl Iterator<Item = Token<'a>> + use<'a> {
        let mut lexer = Lexer::new(self.body.unwrap_or_default());
        std::iter::from_fn(move || {
            loop {
                match lexer.next()? {
                    Token::Directive(".loc") => lexer.skip_line(),
                    token => return Some(token),
                }
            }
        })
    }
}

impl<'a> Module<'a> {
    /// Where `function` starts in its source or, given a `name`, where it first uses that name.
    /// `None` unless the module was compiled with `-lineinfo` or `-G`.
    pub fn source_position(
        &self,
        function: &Declaration<'a>,
        name: Option<&str>,
    ) -> Option<SourcePosition<'a>> {
        let (number, line) = location(function.body?, name)?;
        let &(_, file) = self.files.iter().find(|file| file.0 == number)?;
        Some(SourcePosition { file, line })
    }
}

/// The file number and line of the first `.loc` in `body`, or of the last one before `name`.
fn location(body: &str, name: Option<&str>) -> Option<(u32, u32)> {
    let mut lexer = Lexer::new(body);
    let mut location = None;
    while let Some(token) = lexer.next() {
        match token {
            Token::Directive(".loc") => {
                let mut number = || match lexer.next()? {
                    Token::Number(number) => number.parse().ok(),
                    _ => None,
                };
                // Line 0 marks code that belongs to no line.
                location = Some((number()?, number()?)).filter(|&(_, line)| line > 0).or(location);
                if name.is_none() && location.is_some() {
                    return location;
                }
            }
            Token::Word(word) if name == Some(word) => return location,
            _ => {}
        }
    }
    None
}
