//! Finds the source lines behind one location in an artifact or a command.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use nvscan_model::{
    Artifact, Command, Compile, Container, Excerpt, Lines, Location, Origin, Scan, Span, normalize,
};
use rustc_hash::FxHashMap;

use super::definitions::Definitions;
use super::memo::Memo;
use super::{Position, cmake, symbols, text};
use crate::Boundary;

pub(super) struct Sources<'a> {
    pub scan: &'a Scan,
    pub repository: &'a Path,
    pub boundary: Boundary,
    artifacts: FxHashMap<&'a Origin, &'a Artifact>,
    /// By their objects.
    compiles: FxHashMap<&'a Path, &'a Compile>,
    by_object_name: OnceLock<HashMap<&'a OsStr, Vec<&'a Compile>>>,
    /// The first source with each stem.
    by_stem: OnceLock<FxHashMap<&'a OsStr, &'a str>>,
    /// The commands that make each file, and those that each line of a record belongs to.
    by_output: FxHashMap<&'a Origin, &'a Command>,
    by_line: OnceLock<FxHashMap<(&'a Origin, usize), Recorded<'a>>>,
    texts: Memo<Option<Arc<Lines>>>,
    pub cmake: cmake::Files,
    /// If any is sought.
    pub definitions: Option<Definitions>,
}

#[derive(Clone, Copy)]
enum Recorded<'a> {
    Link(&'a Command),
    Compile(&'a Compile),
}

impl<'a> Sources<'a> {
    pub fn new(scan: &'a Scan, repository: &'a Path) -> Self {
        let artifacts =
            scan.artifacts_and_inputs().map(|artifact| (&artifact.origin, artifact)).collect();
        let compiles =
            scan.compiles.iter().rev().map(|compile| (&*compile.object, compile)).collect();
        let boundary = Boundary::of(scan);
        Self {
            scan,
            repository,
            boundary,
            artifacts,
            compiles,
            by_object_name: OnceLock::new(),
            by_stem: OnceLock::new(),
            by_output: scan
                .commands
                .iter()
                .rev()
                .map(|command| (&command.output, &**command))
                .collect(),
            by_line: OnceLock::new(),
            texts: Memo::default(),
            cmake: cmake::Files::default(),
            definitions: None,
        }
    }

    pub fn of(&self, location: &Location) -> Vec<Location> {
        // An image's origin is its file's, with up to two more members.
        let holder = |depth: usize| {
            let members = location
                .origin
                .members
                .get(..location.origin.members.len().checked_sub(depth)?)?
                .to_vec();
            self.artifacts.get(&Origin { members, ..location.origin.clone() })
        };
        match (0..=2).find_map(holder) {
            Some(artifact) => self.of_artifact(artifact, location),
            None => self.of_command(location).into_iter().collect(),
        }
    }

    /// Puts the name of its source in place of `fatbin 3`.
    pub fn name_fatbin(&self, origin: &mut Origin) -> Option<()> {
        let depth = origin.members.iter().position(|member| member.starts_with("fatbin "))?;
        let artifact = self
            .artifacts
            .get(&Origin { members: origin.members[..depth].to_vec(), ..origin.clone() })?;
        let number: usize = origin.members[depth].strip_prefix("fatbin ")?.parse().ok()?;
        let container = artifact.containers.get(number.checked_sub(1)?)?;
        let stem = artifact.source_stem(container);
        let recorded = container.images.iter().find_map(|image| image.source.as_deref());
        let by_stem = || {
            let sources = self.scan.compiles.iter().rev().map(|it| &*it.source);
            sources.filter_map(|source| Some((Path::new(source).file_stem()?, source))).collect()
        };
        let compiled = || self.by_stem.get_or_init(by_stem).get(OsStr::new(stem?)).copied();
        origin.members[depth] = match recorded.or_else(compiled) {
            Some(path) => path.rsplit('/').next()?.into(),
            None => format!("fatbin of {}", stem?).into(),
        };
        Some(())
    }

    fn of_artifact(&self, artifact: &Artifact, location: &Location) -> Vec<Location> {
        let compile = self.compile_of(artifact).filter(|_| artifact.linked().is_none());
        let directory = compile.map_or_else(
            || artifact.origin.path.with_file_name(""),
            |compile| compile.directory.clone(),
        );
        let resolve = |path: &Path| self.resolve(&directory, path);
        let unit = compile
            .map(|compile| PathBuf::from(&compile.source))
            .or_else(|| symbols::main_file(artifact))
            .map(|path| resolve(&path));
        let unit = unit.filter(|file| self.is_own(file));

        let Some(symbol) = location.symbol.as_deref() else {
            let position = unit.map(|file| Position { file, line: None });
            let built =
                || self.by_output.get(&artifact.origin).filter(|_| artifact.linked().is_some());
            let position = position.or_else(|| cmake::target_line(self, built()?, ""));
            return position
                .map(|position| self.location(position, "", location.label.clone()))
                .into_iter()
                .collect();
        };
        let name = text::identifier(symbol);
        let resolved = |position: Position| Position { file: resolve(&position.file), ..position };
        let is_own = |position: &Position| self.is_own(&position.file);
        let exact = location.recorded.clone().map(resolved);
        if let Some(position) = exact.clone().filter(is_own) {
            return vec![self.location(position, &name, location.label.clone())];
        }
        // A label is about the exact line, if there is one.
        let label = location.label.clone().filter(|_| exact.is_none() || !location.is_sought);
        let location = &Location { label, ..location.clone() };
        let recorded = (exact.filter(|_| !location.is_sought))
            .or_else(|| symbols::position(artifact, &location.origin, symbol).map(resolved))
            .or_else(|| self.sought(artifact, location, &name, unit.as_deref()));
        match (recorded, unit) {
            (Some(position), _) if self.is_own(&position.file) => {
                vec![self.location(position, &name, location.label.clone())]
            }
            (header, Some(unit)) => {
                let written = header.is_none().then(|| text::mention(self, &unit, &name)).flatten();
                let (own, marked) = written.map_or_else(
                    || (text::inclusion(self, unit, symbol), ""),
                    |written| (written, &*name),
                );
                let label = if marked.is_empty() {
                    Some("compiled from here".to_owned())
                } else {
                    location.label.clone()
                };
                let header = header.map(|header| {
                    self.location(header, &name, Some("defined in this header".to_owned()))
                });
                [self.location(own, marked, label)].into_iter().chain(header).collect()
            }
            (_, None) => Vec::new(),
        }
    }

    /// The real path of a file that a compiler in `directory` has named. A build that was made elsewhere, as
    /// in a container, names files that are not the repository's, but end as those do.
    fn resolve(&self, directory: &Path, named: &Path) -> PathBuf {
        let real = directory.join(named).canonicalize().unwrap_or_else(|_| normalize(named));
        // A header's name alone could be any library's.
        let is_unit = real.extension().is_some_and(|it| it == "cu");
        if real.starts_with(self.repository) || real.exists() && !is_unit {
            return real;
        }
        let steps = real.iter().collect_vec();
        let ends = (1..steps.len() - usize::from(!is_unit).min(steps.len()))
            .map(|start| steps[start..].iter().collect::<PathBuf>());
        let mut moved = ends.filter_map(|end| self.repository.join(end).canonicalize().ok());
        moved.find(|file| self.is_own(file)).unwrap_or(real)
    }

    /// The definition of the kernel `name`, unless its `unit` shows it.
    fn sought(
        &self,
        artifact: &Artifact,
        location: &Location,
        name: &str,
        unit: Option<&Path>,
    ) -> Option<Position> {
        let definitions = self.definitions.as_ref().filter(|_| location.is_sought)?;
        if unit.is_some_and(|unit| text::mention(self, unit, name).is_some()) {
            return None;
        }
        let is_named =
            |it: &&Container| location.origin.members.iter().any(|name| **name == it.label());
        let stem =
            artifact.containers.iter().find(is_named).and_then(|it| artifact.source_stem(it));
        definitions.find(name, stem, &artifact.origin.path.canonicalize().ok()?)
    }

    /// Of several on one line, the first link counts.
    fn by_line(&self) -> &FxHashMap<(&'a Origin, usize), Recorded<'a>> {
        let lines = |excerpt: &'a Excerpt, command| {
            excerpt.lines().map(move |line| ((&excerpt.origin, line), command))
        };
        self.by_line.get_or_init(|| {
            let compiles = self
                .scan
                .compiles
                .iter()
                .rev()
                .flat_map(|it| lines(&it.excerpt, Recorded::Compile(it)));
            let links = self.scan.commands.iter().rev().flat_map(|command| {
                command.excerpts.iter().flat_map(move |it| lines(it, Recorded::Link(command)))
            });
            compiles.chain(links).collect()
        })
    }

    fn of_command(&self, location: &Location) -> Option<Location> {
        let span = location.span.as_ref()?;
        let position = match self.by_line().get(&(&location.origin, span.line))? {
            Recorded::Link(command) => {
                cmake::target_line(self, command, &span.text[span.range.clone()])?
            }
            Recorded::Compile(compile) => Position {
                file: compile.directory.join(&compile.source).canonicalize().ok()?,
                line: None,
            },
        };
        self.is_own(&position.file).then(|| self.location(position, "", None))
    }

    /// The command that made an object; for an archive's member, the only one for that name, or
    /// the one of the archive's own target.
    fn compile_of(&self, artifact: &Artifact) -> Option<&Compile> {
        let origin = &artifact.origin;
        if origin.members.is_empty() {
            return self.compiles.get(&*origin.path).copied();
        }
        let by_name = || {
            let compiles = self.scan.compiles.iter();
            compiles.into_group_map_by(|compile| compile.object.file_name().unwrap_or_default())
        };
        let namesakes =
            self.by_object_name.get_or_init(by_name).get(OsStr::new(origin.file_name()))?;
        let candidates =
            namesakes.iter().copied().unique_by(|compile| &compile.source).collect_vec();
        let archive = origin.path.file_stem()?.to_str()?.strip_prefix("lib")?;
        let is_own =
            |compile: &&Compile| Origin::file(&compile.object).cmake_target() == Some(archive);
        candidates
            .iter()
            .copied()
            .find(is_own)
            .or_else(|| candidates.into_iter().exactly_one().ok())
    }

    /// Whether a real path is the project's own, rather than a toolkit's inside its repository.
    pub fn is_own(&self, file: &Path) -> bool {
        const INSTALLED: [&str; 6] =
            ["site-packages", "x86_64-linux", "sbsa-linux", "_deps", ".pixi", ".git"];
        file.strip_prefix(self.repository).is_ok_and(|inner| {
            !inner.iter().any(|folder| INSTALLED.iter().any(|name| folder == *name))
        }) && file.is_file()
    }

    pub fn read_once(&self, file: &Path) -> Option<String> {
        let real = file.canonicalize().ok().filter(|real| self.is_own(real))?;
        self.boundary.read_text(&real).ok()
    }

    pub fn lines(&self, file: &Path) -> Option<Arc<Lines>> {
        self.texts.get(file, || Some(Lines::of(self.read_once(file)?.into()).into()))
    }

    pub fn read(&self, file: &Path) -> Option<Arc<str>> {
        Some(self.lines(file)?.text().clone())
    }

    fn location(&self, position: Position, marked: &str, label: Option<String>) -> Location {
        let span = position.line.map(|line| {
            let shown = self.lines(&position.file).and_then(|lines| lines.span(line, marked));
            shown.unwrap_or(Span { line, text: String::new(), range: 0..0 })
        });
        Location { span, label, is_source: true, ..Location::new(&Origin::file(position.file)) }
    }
}
