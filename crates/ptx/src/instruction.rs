//! The instructions of a function.

use std::collections::HashMap;

use crate::{Declaration, Lexer, Token};

/// Blocks that nest deeper count as one.
const MAX_DEPTH: usize = 64;

/// An instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Instruction<'a> {
    /// With its modifiers, as `ld.global.nc.u32`. It is a part of the module's text.
    pub opcode: &'a str,
    /// What follows that.
    pub operands: &'a str,
    /// It has a guard, such as `@%p1`.
    pub is_predicated: bool,
    /// For `bra`, the index of the instruction at its label.
    pub target: Option<usize>,
    /// The number of its source file and its line, from the last `.loc`.
    pub location: Option<(u32, u32)>,
}

impl<'a> Instruction<'a> {
    /// Its opcode without modifiers.
    pub fn mnemonic(&self) -> &'a str {
        &self.opcode[..self.opcode.bytes().take_while(|&byte| byte != b'.').count()]
    }

    /// The modifiers of its opcode, without their dots.
    pub fn modifiers(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.opcode.split('.').skip(1)
    }
}

/// A block's labels, which hide those outside it; and the jumps in it that have yet to find theirs.
#[derive(Default)]
struct Scope<'a> {
    labels: HashMap<&'a str, usize>,
    jumps: Vec<usize>,
}

impl Scope<'_> {
    /// Returns the jumps that lead out of it.
    fn resolve(mut self, instructions: &mut [Instruction]) -> Vec<usize> {
        self.jumps.retain(|&at| {
            instructions[at].target = self.labels.get(instructions[at].operands).copied();
            instructions[at].target.is_none()
        });
        self.jumps
    }
}

impl<'a> Declaration<'a> {
    /// The instructions of its body.
    pub fn instructions(&self) -> Vec<Instruction<'a>> {
        let body = self.body.unwrap_or_default();
        let (mut lexer, mut instructions) = (Lexer::new(body), Vec::new());
        let (mut scope, mut outer) = (Scope::default(), Vec::new());
        let (mut is_predicated, mut location) = (false, None);
        while let Some(token) = lexer.next() {
            match token {
                Token::Symbol('{') if outer.len() < MAX_DEPTH => {
                    outer.push(std::mem::take(&mut scope))
                }
                Token::Symbol('}') if let Some(around) = outer.pop() => {
                    let inner = std::mem::replace(&mut scope, around);
                    scope.jumps.extend(inner.resolve(&mut instructions));
                }
                Token::Symbol('@') => is_predicated = lexer.any(|it| matches!(it, Token::Word(_))),
                Token::Directive(".loc") => {
                    let mut number = || {
                        if let Token::Number(it) = lexer.next()? { it.parse().ok() } else { None }
                    };
                    location = number().zip(number());
                    lexer.skip_line();
                }
                Token::Directive(_) => _ = lexer.statement(),
                Token::Word(label)
                    if body[lexer.offset()..].trim_ascii_start().starts_with(':') =>
                {
                    scope.labels.insert(label, instructions.len());
                }
                Token::Word(word) => {
                    let start = lexer.offset() - word.len();
                    let text = &body[start..][..word.len() + lexer.statement().len()];
                    let (opcode, operands) = text
                        .split_at(text.bytes().take_while(|it| !it.is_ascii_whitespace()).count());
                    scope.jumps.extend((word == "bra").then_some(instructions.len()));
                    instructions.push(Instruction {
                        opcode,
                        operands: operands.trim_ascii(),
                        is_predicated: std::mem::take(&mut is_predicated),
                        target: None,
                        location,
                    });
                }
                _ => {}
            }
        }
        scope.resolve(&mut instructions);
        instructions
    }
}
