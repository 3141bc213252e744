//! Spots the tokens on which LLVM versions disagree.

use super::lexer::Kind::{self, Label, Local, Punctuation, Word};

/// Keywords that LLVM 7 lacks.
const NEWER_KEYWORDS: &[&str] = &[
    "bfloat",
    "byref",
    "captures",
    "dead_on_return",
    "disjoint",
    "fneg",
    "freeze",
    "hot",
    "immarg",
    "memory",
    "mustprogress",
    "nneg",
    "nocallback",
    "nocreateundeforpoison",
    "nofree",
    "nomerge",
    "nosync",
    "noundef",
    "null_pointer_is_valid",
    "poison",
    "ptr",
    "ptrtoaddr",
    "range",
    "samesign",
    "willreturn",
];

/// Looks at each token in turn.
#[derive(Default)]
pub(super) struct Spotter<'a> {
    previous: Option<Kind<'a>>,
    /// Whether the last thing that may end in `, align` was `atomicrmw` or `cmpxchg`.
    in_atomic: bool,
    /// Whether the tokens are the parameters of a definition.
    pub in_parameters: bool,
}

impl<'a> Spotter<'a> {
    /// The name of the syntax that `token` shows, if any. `depth` counts the brackets around it.
    pub fn spot(&mut self, token: Kind<'a>, next: Kind, depth: usize) -> Option<&'static str> {
        let previous = self.previous.replace(token)?;
        match token {
            Word(b"atomicrmw" | b"cmpxchg") => self.in_atomic = true,
            Word(b"load" | b"store" | b"alloca" | b"global" | b"constant") => {
                self.in_atomic = false
            }
            _ => {}
        }
        let typed = next == Punctuation(b'(');
        let starts_parameter = matches!(previous, Punctuation(b'(' | b','));
        let ends_parameter = matches!(next, Punctuation(b')' | b','));
        Some(match token {
            Word(b"byval") if typed => "byval(type)",
            Word(b"byval") => "byval",
            Word(b"sret") if typed => "sret(type)",
            Word(b"sret") => "sret",
            Word(b"fadd" | b"fsub" | b"fmax" | b"fmin") if previous == Word(b"atomicrmw") => {
                "floating-point atomicrmw"
            }
            Word(b"align") if self.in_atomic && previous == Punctuation(b',') => "aligned atomic",
            Word(word) => NEWER_KEYWORDS.iter().find(|keyword| keyword.as_bytes() == word)?,
            Label(b"spFlags") => "spFlags",
            Label(name) if is_number(name) => "numbered label",
            Local(name) if self.in_parameters && depth == 1 && is_number(name) => {
                (ends_parameter && !starts_parameter).then_some("numbered parameter")?
            }
            _ => return None,
        })
    }
}

fn is_number(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(u8::is_ascii_digit)
}
