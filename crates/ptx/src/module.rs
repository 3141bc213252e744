//! Reads a module's header and top-level declarations. Bodies are delimited, not parsed.

use crate::{Error, Lexer, Token};

/// A PTX module.
#[derive(Debug, Clone)]
pub struct Module<'a> {
    /// Its `.version` and `.target`.
    pub header: Header<'a>,
    /// The source files that `.loc` refers to, each with its number.
    pub files: Vec<(u32, &'a str)>,
    /// Functions and variables, in order. A prototype and its body are listed apart.
    pub declarations: Vec<Declaration<'a>>,
}

/// The directives that start a module.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Header<'a> {
    /// Major and minor ISA version.
    pub version: (u32, u32),
    /// The architecture that `.target` names, such as `sm_90a`.
    pub target: &'a str,
    /// Whether the target is marked `debug`, as `-G` does.
    pub debug: bool,
}

/// A function or variable at module level.
#[derive(Debug, Clone)]
pub struct Declaration<'a> {
    /// Its name.
    pub name: &'a str,
    /// Byte offset of the name in the text.
    pub offset: usize,
    /// What it is.
    pub kind: Kind,
    /// How far the name reaches.
    pub linkage: Linkage,
    /// A function's body or a variable's initialiser, without the outer braces.
    pub body: Option<&'a str>,
    /// A variable's size in bytes; 0 for a function or an unsized array.
    pub size: u64,
}

/// What a declaration declares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A kernel.
    Entry,
    /// A device function.
    Function,
    /// A variable.
    Variable(Space),
}

/// A variable's state space.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Space {
    /// `.global`.
    Global,
    /// `.shared`.
    Shared,
    /// `.const`.
    Constant,
}

/// A declaration's linking directive.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    /// None: private to the module.
    Internal,
    /// `.visible`.
    Visible,
    /// `.weak` or `.common`.
    Weak,
    /// `.extern`.
    Extern,
}

/// Whether `text` starts as PTX must: `.version` and then `.target`, after any comments.
pub fn is_ptx(text: &str) -> bool {
    Header::parse(text).is_some()
}

impl<'a> Header<'a> {
    /// Reads only the start of `text`.
    pub fn parse(text: &'a str) -> Option<Self> {
        Self::read(&mut Lexer::new(text))
    }

    fn read(lexer: &mut Lexer<'a>) -> Option<Self> {
        let (Token::Directive(".version"), Token::Number(version)) = (lexer.next()?, lexer.next()?)
        else {
            return None;
        };
        let (Token::Directive(".target"), Token::Word(target)) = (lexer.next()?, lexer.next()?)
        else {
            return None;
        };
        let (major, minor) = version.split_once('.')?;
        let mut options =
            lexer.clone().take_while(|token| matches!(token, Token::Symbol(',') | Token::Word(_)));
        let debug = options.any(|option| option == Token::Word("debug"));
        Some(Self { version: (major.parse().ok()?, minor.parse().ok()?), target, debug })
    }
}

impl<'a> Module<'a> {
    /// Reads `text`, up to a NUL if it has one.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let text = &text[..memchr::memchr(0, text.as_bytes()).unwrap_or(text.len())];
        let mut parser = Parser { text, lexer: Lexer::new(text) };
        let header = Header::read(&mut parser.lexer)
            .ok_or(Error { offset: 0, problem: "PTX does not start with .version and .target" })?;
        let mut module = Self { header, files: Vec::new(), declarations: Vec::new() };
        parser.items(&mut module)?;
        Ok(module)
    }
}

impl Declaration<'_> {
    /// Whether this defines the name, rather than only declaring it.
    pub fn is_definition(&self) -> bool {
        match self.kind {
            Kind::Variable(_) => self.linkage != Linkage::Extern,
            Kind::Entry | Kind::Function => self.body.is_some(),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
}

impl<'a> Parser<'a> {
    fn items(&mut self, module: &mut Module<'a>) -> Result<(), Error> {
        let mut linkage = Linkage::Internal;
        while let Some(token) = self.lexer.next() {
            let declarations = &mut module.declarations;
            let pending = std::mem::replace(&mut linkage, Linkage::Internal);
            match token {
                Token::Directive(".visible") => linkage = Linkage::Visible,
                Token::Directive(".weak" | ".common") => linkage = Linkage::Weak,
                Token::Directive(".extern") => linkage = Linkage::Extern,
                Token::Directive(".entry") => {
                    declarations.push(self.function(Kind::Entry, pending)?)
                }
                Token::Directive(".func") => {
                    declarations.push(self.function(Kind::Function, pending)?)
                }
                Token::Directive(".global") => {
                    self.variables(Space::Global, pending, declarations)?
                }
                Token::Directive(".shared") => {
                    self.variables(Space::Shared, pending, declarations)?
                }
                Token::Directive(".const") => {
                    self.variables(Space::Constant, pending, declarations)?
                }
                Token::Directive(".file") => {
                    if let (Some(Token::Number(number)), Some(Token::Text(path))) =
                        (self.lexer.next(), self.lexer.next())
                    {
                        module.files.extend(number.parse().ok().map(|number| (number, path)));
                    }
                }
                Token::Symbol('{') => _ = self.block()?,
                Token::Symbol('}') => {
                    return Err(self.error("PTX closes a block that was never opened"));
                }
                Token::Symbol('@') => self.lexer.skip_line(),
                _ => {}
            }
        }
        Ok(())
    }

    fn error(&self, problem: &'static str) -> Error {
        Error { offset: self.lexer.offset(), problem }
    }

    fn token(&mut self) -> Result<Token<'a>, Error> {
        self.lexer.next().ok_or_else(|| self.error("PTX ends inside a declaration"))
    }

    fn block(&mut self) -> Result<&'a str, Error> {
        let unclosed = self.error("PTX ends inside the block that opens");
        self.lexer.block().ok_or(unclosed)
    }

    /// The next token that is outside parentheses.
    fn outer_token(&mut self) -> Result<Token<'a>, Error> {
        let mut depth = 0_usize;
        loop {
            match self.token()? {
                Token::Symbol('(') => depth += 1,
                Token::Symbol(')') => depth = depth.saturating_sub(1),
                token if depth == 0 => return Ok(token),
                _ => {}
            }
        }
    }

    fn declaration(&self, name: &'a str, kind: Kind, linkage: Linkage) -> Declaration<'a> {
        Declaration {
            name,
            offset: self.lexer.offset() - name.len(),
            kind,
            linkage,
            body: None,
            size: 0,
        }
    }

    fn function(&mut self, kind: Kind, linkage: Linkage) -> Result<Declaration<'a>, Error> {
        let mut function = loop {
            match self.outer_token()? {
                Token::Word(name) => break self.declaration(name, kind, linkage),
                Token::Symbol(_) => return Err(self.error("PTX function has no name")),
                _ => {}
            }
        };
        loop {
            match self.outer_token()? {
                // A pragma's semicolon does not end the declaration.
                Token::Directive(".pragma") => while self.token()? != Token::Symbol(';') {},
                Token::Symbol(';') => return Ok(function),
                Token::Symbol('{') => {
                    function.body = Some(self.block()?);
                    return Ok(function);
                }
                _ => {}
            }
        }
    }

    /// Reads `.align 4 .b8 first[8] = {1, 2}, second;`.
    fn variables(
        &mut self,
        space: Space,
        linkage: Linkage,
        into: &mut Vec<Declaration<'a>>,
    ) -> Result<(), Error> {
        let mut element_size = 1_u64;
        loop {
            match self.outer_token()? {
                Token::Directive(kind) => {
                    element_size = element_size.saturating_mul(size_factor(kind))
                }
                Token::Word(name) => {
                    let mut variable = self.declaration(name, Kind::Variable(space), linkage);
                    variable.size = element_size;
                    let is_last = self.dimensions_and_value(&mut variable)?;
                    into.push(variable);
                    if is_last {
                        return Ok(());
                    }
                }
                Token::Symbol(';') => return Ok(()),
                _ => {}
            }
        }
    }

    /// Reads up to the comma or semicolon after a variable's name; true for the semicolon.
    fn dimensions_and_value(&mut self, variable: &mut Declaration<'a>) -> Result<bool, Error> {
        let mut value_start = None;
        loop {
            match self.outer_token()? {
                Token::Symbol('[') if value_start.is_none() => {
                    let count = match self.token()? {
                        Token::Number(count) => count.parse().unwrap_or(0),
                        _ => 0,
                    };
                    variable.size = variable.size.saturating_mul(count);
                }
                Token::Symbol('=') => value_start = Some(self.lexer.offset()),
                Token::Symbol('{') => variable.body = Some(self.block()?),
                Token::Symbol(end @ (',' | ';')) => {
                    let value = value_start.map(|start| &self.text[start..self.lexer.offset() - 1]);
                    variable.body = variable.body.or(value);
                    return Ok(end == ';');
                }
                _ => {}
            }
        }
    }
}

/// The bytes of a scalar type such as `.u32`, or the width of a vector such as `.v4`.
fn size_factor(directive: &str) -> u64 {
    match (directive.as_bytes()[1], directive[2..].parse::<u64>()) {
        (b'b' | b'f' | b's' | b'u', Ok(bits)) => bits / 8,
        (b'v', Ok(width)) => width,
        _ => 1,
    }
}
