//! Evaluates a Ninja manifest into the commands that it would run.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::{MAX_COMMAND_BYTES, shell};

/// How deeply manifests may include one another, and a rule's variables refer to each other.
const MAX_DEPTH: usize = 16;
/// How many files a manifest may include in all.
const MAX_FILES: usize = 100_000;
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

/// A manifest that passes a limit.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Error {
    /// The line, from 1.
    pub line: usize,
    /// The limit.
    pub problem: &'static str,
}

/// The commands of `manifest`. `read` supplies the files that it includes.
pub fn edges(
    manifest: &str,
    mut read: impl FnMut(&str) -> Option<String>,
) -> Result<Vec<Edge>, Error> {
    let mut reader =
        Reader { read: &mut read, edges: Vec::new(), files: 0, budget: MAX_TOTAL_BYTES };
    reader.manifest(manifest, None, &mut Scope::default(), 0)?;
    Ok(reader.edges)
}

type Variables = FxHashMap<String, String>;
type Evaluated<T> = Result<T, &'static str>;

#[derive(Clone, Default)]
struct Scope {
    variables: Variables,
    /// Each rule's variables, not yet evaluated.
    rules: FxHashMap<String, Rc<Variables>>,
}

struct Reader<'r> {
    read: &'r mut dyn FnMut(&str) -> Option<String>,
    edges: Vec<Edge>,
    files: usize,
    budget: usize,
}

/// An unindented line with the indented ones after it.
struct Statement<'a> {
    line: usize,
    text: &'a str,
    head: String,
    bindings: Vec<(String, String)>,
}

impl Reader<'_> {
    fn manifest(
        &mut self,
        text: &str,
        file: Option<&str>,
        scope: &mut Scope,
        depth: usize,
    ) -> Result<(), Error> {
        for statement in statements(text) {
            let at_line = |problem| Error { line: statement.line, problem };
            let (keyword, rest) = statement.head.split_once(' ').unwrap_or_default();
            match keyword {
                "rule" => {
                    _ = scope.rules.insert(
                        rest.trim().to_owned(),
                        Rc::new(statement.bindings.into_iter().collect()),
                    )
                }
                "build" => self.edge(rest, &statement, file, scope).map_err(at_line)?,
                "include" | "subninja" => {
                    self.files += 1;
                    if depth == MAX_DEPTH || self.files > MAX_FILES {
                        return Err(at_line(
                            "manifests nest past 16 levels or 100,000 files; do they include each other?",
                        ));
                    }
                    let name = self.evaluate(rest.trim(), &[&scope.variables]).map_err(at_line)?;
                    let text = (self.read)(&name).unwrap_or_default();
                    self.spend(&text).map_err(at_line)?;
                    let scope = if keyword == "include" { &mut *scope } else { &mut scope.clone() };
                    self.manifest(&text, Some(&name), scope, depth + 1)?;
                }
                _ => {
                    if let Some((name, value)) = binding(&statement.head) {
                        let value = self.evaluate(&value, &[&scope.variables]).map_err(at_line)?;
                        scope.variables.insert(name, value);
                    }
                }
            }
        }
        Ok(())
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
            own.insert(name.clone(), self.evaluate(value, &[&scope.variables])?);
        }
        for (name, paths, separator) in
            [("out", outputs, " "), ("in", inputs, " "), ("in_newline", inputs, "\n")]
        {
            let explicit = paths.iter().take_while(|path| !path.starts_with('|'));
            let quoted = explicit
                .map(|path| Ok(shell::quote(&self.evaluate(path, &[&own, &scope.variables])?)));
            let joined = quoted.collect::<Evaluated<Vec<_>>>()?.join(separator);
            own.insert(name.to_owned(), joined);
        }

        let mut lookup = Lookup { own: &own, rule, outer: &scope.variables, steps: 0 };
        let command = lookup.get("command", 0)?;
        let response_file = (lookup.get("rspfile", 0)?, lookup.get("rspfile_content", 0)?);
        self.spend(&command)?;
        self.spend(&response_file.1)?;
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
        let value = substitute(text, |name| {
            Ok(scopes.iter().find_map(|scope| scope.get(name)).cloned().unwrap_or_default())
        })?;
        self.spend(&value)?;
        Ok(value)
    }

    fn spend(&mut self, text: &str) -> Evaluated<()> {
        self.budget = self
            .budget
            .checked_sub(text.len())
            .ok_or("the manifest expands past the limit of 1 GiB")?;
        Ok(())
    }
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
            _ if depth > MAX_DEPTH || self.steps > 10_000 => {
                Err("a rule's variables refer to each other")
            }
            (None, Some(text)) => substitute(text, |inner| self.get(inner, depth + 1)),
            (own, _) => Ok(own.or(self.outer.get(name)).cloned().unwrap_or_default()),
        }
    }
}

fn substitute(
    mut text: &str,
    mut lookup: impl FnMut(&str) -> Evaluated<String>,
) -> Evaluated<String> {
    let mut value = String::new();
    while let Some((plain, escape)) = text.split_once('$') {
        value.push_str(plain);
        if escape.starts_with(['$', ' ', ':']) {
            value.push_str(&escape[..1]);
            text = &escape[1..];
            continue;
        }
        let bare = || {
            escape.split_at(
                escape
                    .find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')
                    .unwrap_or(escape.len()),
            )
        };
        let (name, rest) =
            escape.strip_prefix('{').and_then(|braced| braced.split_once('}')).unwrap_or_else(bare);
        value.push_str(&lookup(name)?);
        if value.len() > MAX_COMMAND_BYTES {
            return Err("a variable expands past the limit of 64 MiB");
        }
        text = rest;
    }
    Ok(value + text)
}

fn binding(line: &str) -> Option<(String, String)> {
    line.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.trim_start().to_owned()))
}

fn statements(text: &str) -> Vec<Statement<'_>> {
    let mut statements = Vec::<Statement>::new();
    let mut lines = text.split_inclusive('\n').zip(1..);
    let (mut start, mut end) = (0, 0);
    while let Some((first, number)) = lines.next() {
        let mut line = first.trim_end_matches(['\r', '\n']).to_owned();
        let offset = end;
        end += first.len();
        if line.trim_start().starts_with('#') || line.trim().is_empty() {
            continue;
        }
        // An odd number of dollar signs escapes the end of the line.
        while (line.len() - line.trim_end_matches('$').len()) % 2 == 1 {
            let Some((next, _)) = lines.next() else { break };
            end += next.len();
            line.pop();
            line.push_str(next.trim_start_matches(' ').trim_end_matches(['\r', '\n']));
        }
        match statements.last_mut() {
            Some(statement) if line.starts_with(' ') => {
                statement.bindings.extend(binding(&line));
                statement.text = &text[start..end];
            }
            _ => {
                start = offset;
                statements.push(Statement {
                    line: number,
                    text: &text[start..end],
                    head: line,
                    bindings: Vec::new(),
                });
            }
        }
    }
    statements
}

/// Splits at spaces and colons that are not escaped; a colon is itself a word.
fn path_words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'$' => _ = bytes.next(),
            b' ' | b':' => {
                words.extend([&text[start..index], text[index..=index].trim()]);
                start = index + 1;
            }
            _ => {}
        }
    }
    words.push(&text[start..]);
    words.retain(|word| !word.is_empty());
    words
}
