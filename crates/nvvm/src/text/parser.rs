//! Picks the module-level statements out of the tokens. Bodies need only balanced brackets.

use std::borrow::Cow;
use std::collections::HashMap;

use super::lexer::Kind::{self, End, Global, Metadata, Punctuation, Quoted, Word};
use super::lexer::{Lexer, Token, unescape};
use super::syntax::Spotter;
use crate::error::{Error, Result};
use crate::metadata::{self, Operand};
use crate::{Declaration, Definition, Linkage, Module};

pub(crate) fn parse(text: &[u8]) -> Result<Module<'_>> {
    let mut lexer = Lexer::new(text);
    let mut parser = Parser {
        next: lexer.next()?,
        lexer,
        depth: 0,
        spotter: Spotter::default(),
        module: Module::default(),
        nodes: HashMap::new(),
        named: HashMap::new(),
    };
    while parser.next.kind != End || parser.depth > 0 {
        parser.statement()?;
    }
    Ok(parser.finish())
}

/// An element of a metadata node, known by its last token.
enum Element<'a> {
    Text(Cow<'a, str>),
    Symbol(Cow<'a, str>),
    Integer(u32),
    Node(u64),
    Other,
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    next: Token<'a>,
    /// How many brackets are open before `next`.
    depth: usize,
    spotter: Spotter<'a>,
    module: Module<'a>,
    nodes: HashMap<u64, Vec<Element<'a>>>,
    named: HashMap<&'a [u8], Vec<u64>>,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>> {
        let token = self.next;
        let error = |reason| Error { offset: token.offset, reason };
        match token.kind {
            End => return Err(error("the text ends inside a statement")),
            Punctuation(b'(' | b'[' | b'{') => self.depth += 1,
            Punctuation(b')' | b']' | b'}') => {
                self.depth = self.depth.checked_sub(1).ok_or(error("a bracket closes nothing"))?;
            }
            _ => {}
        }
        self.next = self.lexer.next()?;
        if let Some(name) = self.spotter.spot(token.kind, self.next.kind, self.depth) {
            self.module.note_syntax(name, Some(token.line));
        }
        Ok(token)
    }

    fn eat(&mut self, kind: Kind) -> Result<bool> {
        let found = self.next.kind == kind;
        if found {
            self.advance()?;
        }
        Ok(found)
    }

    /// Reads the start of a statement, or skips one token of its remainder.
    fn statement(&mut self) -> Result<()> {
        let Token { kind, line, .. } = self.advance()?;
        match kind {
            _ if self.depth > 0 => {}
            Word(b"target") if self.eat(Word(b"triple"))? => {
                self.module.triple = self.assigned_string()?;
                self.module.lines.triple = Some(line);
            }
            Word(b"target") if self.eat(Word(b"datalayout"))? => {
                self.module.layout = self.assigned_string()?;
                self.module.lines.layout = Some(line);
            }
            Word(keyword @ (b"define" | b"declare")) => {
                self.function(keyword == b"define", line)?
            }
            Global(name) if self.eat(Punctuation(b'='))? => self.variable(name, line),
            Metadata(name) if self.eat(Punctuation(b'='))? => self.metadata(name, line)?,
            _ => {}
        }
        Ok(())
    }

    fn assigned_string(&mut self) -> Result<Option<Cow<'a, str>>> {
        let offset = self.next.offset;
        match (self.advance()?.kind, self.advance()?.kind) {
            (Punctuation(b'='), Quoted(text)) => Ok((!text.is_empty()).then(|| unescape(text))),
            _ => Err(Error { offset, reason: "`target` lacks its string" }),
        }
    }

    fn function(&mut self, has_body: bool, line: u32) -> Result<()> {
        let first = self.next.kind;
        let mut is_kernel = false;
        let name = loop {
            match self.advance()?.kind {
                Global(name) => break unescape(name),
                Word(b"ptx_kernel" | b"cc71") => is_kernel = true,
                Word(b"cc") => is_kernel = self.next.kind == Word(b"71"),
                _ => {}
            }
        };
        if has_body {
            let (linkage, line) = (linkage(first), Some(line));
            let function = Definition { name, linkage, is_function: true, is_kernel, line };
            self.module.definitions.push(function);
            self.parameters()?;
        } else {
            self.declare(name, first);
        }
        Ok(())
    }

    fn parameters(&mut self) -> Result<()> {
        self.spotter.in_parameters = true;
        self.advance()?;
        while self.depth > 0 {
            self.advance()?;
        }
        self.spotter.in_parameters = false;
        Ok(())
    }

    fn variable(&mut self, name: &'a [u8], line: u32) {
        let name = unescape(name);
        match self.next.kind {
            first @ Word(b"external" | b"extern_weak") => self.declare(name, first),
            first => self.module.definitions.push(Definition {
                name,
                linkage: linkage(first),
                is_function: false,
                is_kernel: false,
                line: Some(line),
            }),
        }
    }

    fn declare(&mut self, name: Cow<'a, str>, linkage: Kind) {
        let is_weak = linkage == Word(b"extern_weak");
        self.module.declarations.push(Declaration { name, is_weak });
    }

    fn metadata(&mut self, name: &'a [u8], line: u32) -> Result<()> {
        // LLVM 3.5 and older wrote `metadata` before each node.
        self.eat(Word(b"metadata"))?;
        self.eat(Word(b"distinct"))?;
        if !(self.eat(Punctuation(b'!'))? && self.eat(Punctuation(b'{'))?) {
            return Ok(());
        }
        let elements = self.elements()?;
        if let Some(id) = number(name) {
            self.nodes.insert(id, elements);
            return Ok(());
        }
        if name == b"nvvmir.version" {
            self.module.lines.nvvmir_version.get_or_insert(line);
        }
        let ids = elements.iter().filter_map(|element| match element {
            Element::Node(id) => Some(id),
            _ => None,
        });
        self.named.entry(name).or_default().extend(ids);
        Ok(())
    }

    /// Reads up to the brace that closes a node.
    fn elements(&mut self) -> Result<Vec<Element<'a>>> {
        let mut elements = Vec::new();
        let mut last = None;
        while self.depth > 0 {
            match (self.advance()?.kind, self.depth) {
                (Punctuation(b','), 1) | (_, 0) => elements.extend(last.take().map(element)),
                (kind, _) => last = Some(kind),
            }
        }
        Ok(elements)
    }

    fn finish(self) -> Module<'a> {
        let Self { mut module, nodes, named, .. } = self;
        metadata::apply(&mut module, |name| {
            metadata::distinct(named.get(name.as_bytes()).map_or(&[], Vec::as_slice))
                .filter_map(|id| Some(nodes.get(&id)?.iter().map(operand).collect()))
                .collect()
        });
        module
    }
}

fn element(last: Kind<'_>) -> Element<'_> {
    match last {
        Quoted(text) => Element::Text(unescape(text)),
        Global(name) => Element::Symbol(unescape(name)),
        Word(digits) => number(digits).map_or(Element::Other, Element::Integer),
        Metadata(digits) => number(digits).map_or(Element::Other, Element::Node),
        _ => Element::Other,
    }
}

fn operand<'m>(element: &'m Element) -> Operand<'m> {
    match element {
        Element::Text(text) => Operand::Text(text),
        Element::Symbol(name) => Operand::Symbol(name),
        Element::Integer(value) => Operand::Integer(*value),
        Element::Node(_) | Element::Other => Operand::Other,
    }
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Option<T> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// Linkage, where it is written, is the first word of a definition.
fn linkage(first: Kind) -> Linkage {
    match first {
        Word(b"private" | b"internal") => Linkage::Internal,
        Word(b"weak" | b"weak_odr" | b"linkonce" | b"linkonce_odr" | b"common") => Linkage::Weak,
        Word(b"appending") => Linkage::Appending,
        Word(b"available_externally") => Linkage::AvailableExternally,
        _ => Linkage::External,
    }
}
