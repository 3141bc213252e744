//! Joins the command line with a configuration file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use nvscan_collect::Boundary;
use nvscan_model::{Origin, Scan, Skipped, Targets, Toolkit};
use nvscan_report::Configuration;
use nvscan_rules::Rule;

use crate::glob::Globs;
use crate::settings::Settings;
use crate::{ConfigFile, Source, Trust};

/// Everything that decides how a command runs. The default has no targets and every rule.
#[derive(Default)]
pub struct Config {
    pub settings: Settings,
    pub targets: Targets,
    pub file: Option<ConfigFile>,
    /// A program that calls [`serve_if_asked`](crate::serve_if_asked), for LLVM and confirmations.
    pub worker: Option<PathBuf>,
    /// What a file that came with a scanned path was not allowed, or why it could not be used.
    ignored_keys: Vec<&'static str>,
    pub(crate) skipped: Option<Skipped>,
    /// The baseline, if the user and not a found file has named it.
    named_baseline: Option<PathBuf>,
    pub(crate) globs: Patterns,
}

/// The globs of the settings, numbered as their entries are.
#[derive(Default)]
pub(crate) struct Patterns {
    pub excluded: Globs,
    pub promised: Globs,
    pub suppressed_paths: Globs,
    pub suppressed_symbols: Globs,
}

impl Patterns {
    fn of(settings: &Settings) -> Result<Self> {
        let suppressions = || settings.suppress.iter().map(|entry| entry.get_ref());
        Ok(Self {
            excluded: Globs::of(settings.exclude.iter().map(Some))?,
            promised: Globs::of(settings.promise.iter().map(|entry| Some(&entry.get_ref().path)))?,
            suppressed_paths: Globs::of(suppressions().map(|it| it.path.as_ref()))?,
            suppressed_symbols: Globs::of(suppressions().map(|it| it.symbol.as_ref()))?,
        })
    }
}

impl Config {
    /// `settings`, with those of the file where they are silent.
    pub fn load(settings: Settings, source: Source) -> Result<Self> {
        let mut config = Self { file: source.file()?, ..Self::default() };
        let trust = config.file.as_ref().map(|file| file.trust);
        let of_file = match config.file.as_ref().map(ConfigFile::settings) {
            None => Settings::default(),
            Some(read) if trust != Some(Trust::Scanned) => read?,
            Some(Ok(of_file)) => {
                let targets;
                (targets, config.ignored_keys) = of_file.only_targets(&settings);
                targets
            }
            Some(Err(error)) => {
                let place = Origin::file("configuration");
                (config.file, config.skipped) =
                    (None, Some(Skipped::new(&place, format!("{error:#}"))));
                Settings::default()
            }
        };
        let is_named = trust == Some(Trust::Named);
        let toolkit_is_trusted = is_named || settings.toolkit.is_some();
        config.named_baseline =
            settings.baseline.clone().or(of_file.baseline.clone().filter(|_| is_named));
        let settings = settings.or(of_file);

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
            is_deep: settings.deep,
        };
        Ok(Self { globs: Patterns::of(&settings)?, settings, targets, ..config })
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

    /// Whether a parse error may quote the baseline at `path`.
    pub(crate) fn may_quote_baseline(&self, path: &Path) -> bool {
        let directory = self.file.as_ref().map(ConfigFile::directory);
        let places = self.named_baseline.iter().chain(&directory);
        !Boundary::around(places.map(PathBuf::as_path)).is_left_by(path)
    }

    /// What a report says of the file, before any finding is hidden or lowered.
    pub(crate) fn in_force(&self, scan: &Scan, targets: &Targets) -> Option<Configuration> {
        let file = self.file.as_ref()?;
        Some(Configuration {
            path: file.path.display().to_string(),
            targets_only: file.trust == Trust::Scanned,
            ignored_keys: self.ignored_keys.clone(),
            rules_off: nvscan_rules::all().len() - self.rules().len(),
            paths_excluded: scan.excluded,
            files_with_promises: targets.promises.len(),
            fail_on: self.settings.fail_on.unwrap_or_default().name(),
            ..Configuration::default()
        })
    }
}
