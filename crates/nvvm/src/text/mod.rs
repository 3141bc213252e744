//! Reads a module from textual IR.

mod lexer;
mod parser;
mod syntax;

use self::lexer::Kind::{End, Global, Local, Metadata, Punctuation, Quoted, Word};
use self::lexer::Lexer;
pub(crate) use self::parser::parse;

/// Room for a licence header before the first statement.
const SNIFFED_BYTES: usize = 16 * 1024;
const SNIFFED_TOKENS: usize = 24;

/// Whether `bytes` are textual LLVM IR, for any target.
///
/// The first thing after any comments must be a statement of IR, so source code and prose that
/// merely quote IR do not pass.
pub fn is_text(bytes: &[u8]) -> bool {
    let mut lexer = Lexer::new(&bytes[..bytes.len().min(SNIFFED_BYTES)]);
    let mut line = None;
    let first_line: Vec<_> = std::iter::from_fn(|| lexer.next().ok())
        .take_while(|token| token.kind != End && *line.get_or_insert(token.line) == token.line)
        .take(SNIFFED_TOKENS)
        .map(|token| token.kind)
        .collect();
    match &first_line[..] {
        [Word(b"target"), Word(b"triple" | b"datalayout"), Punctuation(b'='), Quoted(_), ..]
        | [Word(b"source_filename"), Punctuation(b'='), Quoted(_)]
        | [Word(b"module"), Word(b"asm"), Quoted(_)]
        | [Local(_), Punctuation(b'='), Word(b"type"), ..]
        | [Word([b'$', ..]), Punctuation(b'='), Word(b"comdat"), ..]
        | [Metadata(_), Punctuation(b'='), Punctuation(b'!'), Punctuation(b'{'), ..] => true,
        [Word(b"define" | b"declare"), _, rest @ ..] => {
            rest.windows(2).any(|pair| matches!(pair, [Global([_, ..]), Punctuation(b'(')]))
        }
        [Global(_), Punctuation(b'='), rest @ .., _] => {
            rest.iter().any(|kind| matches!(kind, Word(b"global" | b"constant")))
        }
        _ => false,
    }
}
