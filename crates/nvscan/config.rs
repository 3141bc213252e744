//! Finds and reads the configuration file, and joins it with the command line.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use nvscan_collect::read_text;
use nvscan_model::{Origin, Span, Targets, Toolkit, normalize};
use nvscan_rules::Rule;

use crate::settings::{Settings, suggestion};

/// Everything that decides how a command runs. The default has no targets and every rule.
#[derive(Default)]
pub struct Config {
    pub settings: Settings,
    pub targets: Targets,
    pub file: Option<ConfigFile>,
    /// A program that calls [`serve_if_asked`](crate::serve_if_asked), for LLVM and confirmations.
    pub worker: Option<PathBuf>,
}

/// Where to take a configuration file from.
#[derive(Debug, Clone, Copy)]
pub enum Source<'a> {
    None,
    /// This file, which is trusted.
    Named(&'a Path),
    /// The nearest to the current directory, else to the first of these paths.
    Nearest(&'a [PathBuf]),
}

pub struct ConfigFile {
    pub path: PathBuf,
    text: String,
}

impl Config {
    /// `settings`, with those of the file where they are silent.
    pub fn load(settings: Settings, source: Source) -> Result<Self> {
        let file = match source {
            Source::None => None,
            Source::Named(path) => Some(ConfigFile::read(path)?),
            Source::Nearest(paths) => discover(paths)?,
        };
        let is_named = matches!(source, Source::Named(_));
        let toolkit_is_trusted = is_named || settings.toolkit.is_some();
        let of_file = file.as_ref().map(|file| file.settings(is_named)).transpose()?;
        let settings = settings.or(of_file.unwrap_or_default());

        let toolkit = settings.toolkit.as_ref().map(|directory| {
            let toolkit = nvscan_collect::toolkit::at(directory)
                .with_context(|| format!("{}: no CUDA toolkit is there", directory.display()))?;
            anyhow::Ok(Arc::new(Toolkit { is_trusted: toolkit_is_trusted, ..toolkit }))
        });
        let targets = Targets {
            gpus: settings.gpu.clone().map(|gpus| gpus.0).unwrap_or_default(),
            driver: settings.driver.map(|driver| driver.0),
            cuda: settings.cuda,
            toolkit: toolkit.transpose()?,
            promises: Default::default(),
            is_strict: settings.strict,
        };
        Ok(Self { settings, targets, file, worker: None })
    }

    /// The rules to run.
    pub fn rules(&self) -> Vec<&'static Rule> {
        let Settings { select, ignore, .. } = &self.settings;
        let is_in =
            |list: &[crate::settings::RuleId], rule: &Rule| list.iter().any(|id| id.0 == rule.id);
        nvscan_rules::all()
            .into_iter()
            .filter(|rule| (select.is_empty() || is_in(select, rule)) && !is_in(ignore, rule))
            .collect()
    }
}

/// The nearest file from the current directory up, else from the first path up. The search
/// ends at the root of a repository.
fn discover(paths: &[PathBuf]) -> Result<Option<ConfigFile>> {
    for start in [Path::new(".")].into_iter().chain(paths.first().map(PathBuf::as_path)) {
        for directory in normalize(&std::path::absolute(start)?).ancestors() {
            for path in ["nvscan.toml", "pyproject.toml"]
                .map(|name| directory.join(name))
                .iter()
                .filter(|path| path.is_file())
            {
                let file =
                    ConfigFile::read(path.strip_prefix(std::env::current_dir()?).unwrap_or(path))?;
                if file.has_settings() {
                    return Ok(Some(file));
                }
            }
            if directory.join(".git").exists() {
                break;
            }
        }
    }
    Ok(None)
}

impl ConfigFile {
    fn read(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            text: read_text(path).with_context(|| path.display().to_string())?,
        })
    }

    fn is_pyproject(&self) -> bool {
        self.path.ends_with("pyproject.toml")
    }

    /// A `pyproject.toml` that does not parse is nvscan's concern only if it names nvscan.
    fn has_settings(&self) -> bool {
        !self.is_pyproject()
            || match self.text.parse::<toml::Table>() {
                Ok(table) => table.get("tool").is_some_and(|tools| tools.get("nvscan").is_some()),
                Err(_) => self.text.contains("[tool.nvscan"),
            }
    }

    /// The file, and the line of the byte at `offset`.
    pub fn place(&self, offset: usize) -> Origin {
        let line = Span::within(&self.text, 1, offset..offset).map_or(1, |span| span.line);
        Origin::file(format!("{}:{line}", self.path.display()))
    }

    /// Its settings, with paths taken from its directory. A file that nvscan found by itself may
    /// have come with the scanned tree, and can direct output only into its own directory.
    fn settings(&self, is_named: bool) -> Result<Settings> {
        #[derive(serde::Deserialize)]
        struct Pyproject {
            tool: Tools,
        }
        #[derive(serde::Deserialize)]
        struct Tools {
            nvscan: Settings,
        }
        let parsed = match self.is_pyproject() {
            true => toml::from_str::<Pyproject>(&self.text).map(|file| file.tool.nvscan),
            false => toml::from_str::<Settings>(&self.text),
        };
        let mut settings = parsed.map_err(|error| {
            anyhow!(
                "{}: {}",
                self.place(error.span().map_or(0, |span| span.start)),
                helpful(error.message())
            )
        })?;

        if let Some(entry) = settings.suppress.iter().find(|entry| entry.get_ref().matches_all()) {
            let place = self.place(entry.span().start);
            bail!("{place}: a suppression needs a `rule`, a `path`, a `symbol` or a `gpu`");
        }
        if let Some(entry) = settings.promise.iter().find(|entry| entry.get_ref().is_empty()) {
            let place = self.place(entry.span().start);
            bail!("{place}: a promise needs a `gpu`, a `driver`, `optional` or `alternatives`");
        }

        let directory = self.path.with_file_name(".");
        for path in [
            &mut settings.output,
            &mut settings.sarif,
            &mut settings.markdown,
            &mut settings.baseline,
            &mut settings.toolkit,
        ]
        .into_iter()
        .flatten()
        {
            *path = normalize(&directory.join(&path));
        }
        let root = directory.canonicalize()?;
        let is_barred = |real: PathBuf| {
            !real.strip_prefix(&root).is_ok_and(|inner| inner.iter().all(|name| name != ".git"))
        };
        let leaves = |path: &&PathBuf| {
            path.is_symlink() || path.with_file_name(".").canonicalize().is_ok_and(is_barred)
        };
        let reports = [&settings.output, &settings.sarif, &settings.markdown];
        if let Some(path) = reports.into_iter().flatten().find(leaves).filter(|_| !is_named) {
            bail!(
                "{}: {} is outside this file's directory, or in .git; name the file with --config to allow that",
                self.path.display(),
                path.display()
            );
        }
        Ok(settings)
    }
}

/// Adds a suggestion to serde's messages, such as "unknown field `x`, expected one of `a`, `b`".
fn helpful(message: &str) -> String {
    if message.ends_with("expected a string") && message.contains("floating point") {
        return format!("{message}; put it in quotes");
    }
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next().filter(|_| message.starts_with("unknown "));
    match unknown.map(|word| (word, suggestion(word, quoted))) {
        Some((word, hint)) if !hint.is_empty() => format!(
            "unknown {} `{word}`{hint}",
            if message.starts_with("unknown field") { "key" } else { "value" }
        ),
        _ => message.to_owned(),
    }
}
