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
        let mut lexer = Lexer::new(function.body?);
        let mut position = None;
        while let Some(token) = lexer.next() {
            match token {
                Token::Directive(".loc") => {
                    let mut number = || match lexer.next()? {
                        Token::Number(number) => number.parse::<u32>().ok(),
                        _ => None,
                    };
                    let (file, line) = (number()?, number()?);
                    let file = self.files.iter().find(|(number, _)| *number == file)?.1;
                    position = (line > 0).then_some(SourcePosition { file, line }).or(position);
                    if name.is_none() && position.is_some() {
                        return position;
                    }
                }
                Token::Word(word) if name == Some(word) => return position,
                _ => {}
            }
        }
        None
    }
}
