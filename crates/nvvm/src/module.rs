use std::borrow::Cow;

use crate::{Error, bitcode, text};

/// What a module says about itself.
///
/// In bitcode for a triple other than NVPTX, function bodies and metadata are skipped, so the
/// fields that come from them stay empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Module<'a> {
    /// `target triple`.
    pub triple: Option<Cow<'a, str>>,
    /// `target datalayout`.
    pub layout: Option<Cow<'a, str>>,
    /// The writer of bitcode, such as `LLVM7.0.1`. Text, and bitcode before LLVM 3.8, name none.
    pub producer: Option<Cow<'a, str>>,
    /// The distinct strings of `!llvm.ident`, in which front ends name themselves.
    pub idents: Vec<String>,
    /// Major and minor IR version, from the first node of `!nvvmir.version`.
    pub nvvmir_version: Option<(u32, u32)>,
    /// Major and minor debug metadata version, where that node has them too.
    pub debug_version: Option<(u32, u32)>,
    /// Whether the type `ptr` occurs.
    pub opaque_pointers: bool,
    /// The first use of each piece of syntax on which LLVM versions disagree. In bitcode with
    /// opaque pointers, function bodies are not searched.
    pub syntax: Vec<Syntax>,
    /// Functions, variables and aliases, in the order written. A repeated name is listed each time.
    pub definitions: Vec<Definition<'a>>,
    /// The names that are declared and left for another module to define.
    pub declarations: Vec<Declaration<'a>>,
    /// Where the fields above stand in text.
    pub lines: Lines,
}

impl<'a> Module<'a> {
    /// Reads bitcode, bare or in its wrapper header, or else text.
    ///
    /// Any balanced text reads as a module, so ask [`is_text`](crate::is_text) first about bytes
    /// of unknown kind.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        if bitcode::is_bitcode(bytes) { bitcode::parse(bytes) } else { text::parse(bytes) }
    }

    /// Whether the triple names NVIDIA's GPUs.
    pub fn is_nvptx(&self) -> bool {
        self.triple.as_ref().is_some_and(|triple| triple.starts_with("nvptx"))
    }

    pub(crate) fn note_syntax(&mut self, name: &'static str, line: Option<u32>) {
        self.opaque_pointers |= name == "ptr";
        if self.syntax.iter().all(|seen| seen.name != name) {
            self.syntax.push(Syntax { name, line });
        }
    }
}

/// Syntax that LLVM 7 lacks or that later versions dropped. The common cases are known, not all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Syntax {
    /// A keyword such as `ptr` or `noundef`, or a short phrase such as `numbered label`.
    pub name: &'static str,
    /// Its line in text.
    pub line: Option<u32>,
}

/// Line numbers, counted from 1. Bitcode has none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Lines {
    /// The line of `target triple`.
    pub triple: Option<u32>,
    /// The line of `target datalayout`.
    pub layout: Option<u32>,
    /// The line of `!nvvmir.version`.
    pub nvvmir_version: Option<u32>,
}

/// A function with a body, a variable with an initialiser, or an alias.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition<'a> {
    /// The name, without `@`, quotes or escapes. An unnamed value has a number in text, and an
    /// empty name in bitcode.
    pub name: Cow<'a, str>,
    /// How it meets other definitions of the name.
    pub linkage: Linkage,
    /// Whether it is a function.
    pub is_function: bool,
    /// Whether `!nvvm.annotations` or the `ptx_kernel` calling convention makes it a kernel.
    pub is_kernel: bool,
    /// Its line in text.
    pub line: Option<u32>,
}

/// A function without a body, or a variable without an initialiser.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declaration<'a> {
    /// The name, without `@`, quotes or escapes.
    pub name: Cow<'a, str>,
    /// Whether it is `extern_weak`, and so may stay undefined.
    pub is_weak: bool,
}

/// LLVM's linkage types, grouped by what they mean to a linker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Linkage {
    /// A strong definition, which may occur once in a link.
    External,
    /// `weak`, `linkonce`, their `_odr` forms and `common`: copies are merged.
    Weak,
    /// `internal` and `private`: no other module sees it.
    Internal,
    /// `appending`: arrays such as `llvm.used`, which are concatenated.
    Appending,
    /// `available_externally`: a copy for inlining, which is never emitted.
    AvailableExternally,
}
