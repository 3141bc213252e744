//! Evaluates a Ninja manifest into the commands that it would run.

mod syntax;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::syntax::{Statement, binding, path_words, statements, substitute};
use crate::shell;

/// How deeply manifests may include one another, and a rule's variables refer to each other.
const MAX_DEPTH: usize = 16;
/// How many files a manifest may include in all.
const MAX_FILES: usize = 100_000;
/// How many variables one statement may look up.
const MAX_LOOKUPS: usize = 10_000;
/// The most that a manifest may evaluate to: 1 GiB.
const MAX_TOTAL_BYTES: usize = 1 << 30;

/// A `build` statement that runs a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edge {
    /// The included manifest that holds it; `None` for the main one.
    pub file: Option<String>,
    /// The line on which it starts, from 1.
    pub line: usize,
    /// The statement and its variables, as written.
    pub statement: String,
    /// The shell command.
    pub command: String,
    /// Name and content of the response file that Ninja writes for the command.
    pub response_file: Option<(String, String)>,
}

/// Why a manifest cannot be evaluated, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Error {
    /// The included manifest that has the line; `None` for the main one.
    pub file: Option<String>,
    /// The line, from 1.
    pub line: usize,
    /// What is wrong there.
    pub problem: Problem,
}

/// What stops the evaluation.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// An included file is not supplied.
    #[error("it includes `{0}`, which cannot be read")]
    Unreadable(String),
    /// Too many files, or too deep.
    #[error(
        "manifests nest past the limit of {MAX_DEPTH} levels or {MAX_FILES} files; do they include each other?"
    )]
    TooManyFiles,
    /// A rule's variables form a cycle.
    #[error("a rule's variables refer to each other")]
    Cycle,
    /// A size limit is passed.
    #[error("the manifest expands past the limit of 64 MiB for a variable, or 1 GiB in all")]
    TooLarge,
}

/// The commands of `manifest`. `read` supplies the files that it includes.
pub fn edges(
    manifest: &str,
    mut read: impl FnMut(&str) -> Option<String>,
) -> Result<Vec<Edge>, Error> {
    let mut reader = Reader {
        read: &mut read,
        edges: Vec::new(),
        open: Vec::new(),
        files: 0,
        budget: MAX_TOTAL_BYTES,
    };
    reader.manifest(manifest, None, &mut Scope::default())?;
    Ok(reader.edges)
}

type Variables = FxHashMap<String, Rc<str>>;
type Evaluated<T> = Result<T, Problem>;

#[derive(Clone, Default)]
struct Scope {
    variables: Variables,
    /// Each rule's variables, not yet evaluated.
    rules: FxHashMap<String, Rc<Variables>>,
}

struct Reader<'r> {
    read: &'r mut dyn FnMut(&str) -> Option<String>,
    edges: Vec<Edge>,
    /// The included manifests that are being read, from the outermost.
    open: Vec<String>,
    files: usize,
    budget: usize,
}

impl Reader<'_> {
    fn manifest(&mut self, text: &str, file: Option<&str>, scope: &mut Scope) -> Result<(), Error> {
        for statement in statements(text) {
            let file_name = file.map(str::to_owned);
            let at_line = |problem| Error { file: file_name, line: statement.line, problem };
            let (keyword, rest) = statement.head.split_once(' ').unwrap_or_default();
            match keyword {
                "rule" => {
                    let variables =
                        statement.bindings.into_iter().map(|(name, text)| (name, text.into()));
                    scope.rules.insert(rest.trim().to_owned(), Rc::new(variables.collect()));
                }
                "build" => self.edge(rest, &statement, file, scope).map_err(at_line)?,
                "include" | "subninja" => {
                    let (name, text) = self.included(rest, scope).map_err(at_line)?;
                    let scope = if keyword == "include" { &mut *scope } else { &mut scope.clone() };
                    self.open.push(name.clone());
                    self.manifest(&text, Some(&name), scope)?;
                    self.open.pop();
                }
                _ => {
                    if let Some((name, value)) = binding(&statement.head) {
                        let value = self.evaluate(&value, &[&scope.variables]).map_err(at_line)?;
                        scope.variables.insert(name, value.into());
                    }
                }
            }
        }
        Ok(())
    }

    /// The name and the text of the file at `path`.
    fn included(&mut self, path: &str, scope: &Scope) -> Evaluated<(String, String)> {
        self.files += 1;
        let name = self.evaluate(path.trim(), &[&scope.variables])?;
        if self.open.contains(&name) || self.open.len() == MAX_DEPTH || self.files > MAX_FILES {
            return Err(Problem::TooManyFiles);
        }
        let text = (self.read)(&name).ok_or_else(|| Problem::Unreadable(name.clone()))?;
        // A `subninja` copies the scope.
        let names = scope.variables.keys().chain(scope.rules.keys());
        self.spend(text.len() + names.map(String::len).sum::<usize>())?;
        Ok((name, text))
    }

    fn edge(
        &mut self,
        head: &str,
        statement: &Statement,
        file: Option<&str>,
        scope: &Scope,
    ) -> Evaluated<()> {
        let words = path_words(head);
        let mut sides = words.splitn(2, |word| *word == ":");
        let (Some(outputs), Some([rule, inputs @ ..])) = (sides.next(), sides.next()) else {
            return Ok(());
        };
        let Some(rule) = scope.rules.get(*rule) else { return Ok(()) };

        let mut own = Variables::default();
        for (name, value) in &statement.bindings {
            own.insert(name.clone(), self.evaluate(value, &[&scope.variables])?.into());
        }
        for (name, paths, separator) in
            [("out", outputs, " "), ("in", inputs, " "), ("in_newline", inputs, "\n")]
        {
            let explicit = paths.iter().take_while(|path| !path.starts_with('|'));
            let quoted = explicit
                .map(|path| Ok(shell::quote(&self.evaluate(path, &[&own, &scope.variables])?)));
            let joined = quoted.collect::<Evaluated<Vec<_>>>()?.join(separator);
            own.insert(name.to_owned(), joined.into());
        }

        let mut lookup = Lookup { own: &own, rule, outer: &scope.variables, steps: 0 };
        let command = lookup.get("command", 0)?;
        let response_file = (lookup.get("rspfile", 0)?, lookup.get("rspfile_content", 0)?);
        self.spend(command.len() + response_file.1.len() + lookup.steps)?;
        self.edges.push(Edge {
            file: file.map(str::to_owned),
            line: statement.line,
            statement: statement.text.to_owned(),
            command,
            response_file: Some(response_file).filter(|(name, _)| !name.is_empty()),
        });
        Ok(())
    }

    fn evaluate(&mut self, text: &str, scopes: &[&Variables]) -> Evaluated<String> {
        let value = substitute(text, |name| Ok(first_value(name, scopes)))?;
        self.spend(value.len())?;
        Ok(value)
    }

    fn spend(&mut self, bytes: usize) -> Evaluated<()> {
        self.budget = self.budget.checked_sub(bytes).ok_or(Problem::TooLarge)?;
        Ok(())
    }
}

fn first_value(name: &str, scopes: &[&Variables]) -> String {
    scopes.iter().find_map(|scope| scope.get(name)).map_or("", |value| value).to_owned()
}

/// Finds a variable as Ninja does: in the statement, then in its rule, then in the file.
struct Lookup<'a> {
    own: &'a Variables,
    rule: &'a Variables,
    outer: &'a Variables,
    steps: usize,
}

impl Lookup<'_> {
    fn get(&mut self, name: &str, depth: usize) -> Evaluated<String> {
        self.steps += 1;
        match (self.own.get(name), self.rule.get(name)) {
            _ if depth > MAX_DEPTH || self.steps > MAX_LOOKUPS => Err(Problem::Cycle),
            (None, Some(text)) => substitute(text, |inner| self.get(inner, depth + 1)),
            _ => Ok(first_value(name, &[self.own, self.outer])),
        }
    }
}
