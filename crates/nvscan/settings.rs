//! The options that can stand both on the command line and in a configuration file.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use nvscan_model::{Level, Version};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::budget::Budget;
pub use crate::glob::Glob;
use crate::promise::Promise;
use crate::suppression::Suppression;
pub use crate::values::{Driver, FailOn, Format, Gpus, RuleId, suggestion};

/// Settings of nvscan.
#[derive(Debug, Default, clap::Args, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[command(about = None, long_about = None, next_help_heading = "Common options")]
pub struct Settings {
    /// How to write the report [default: text]
    #[arg(long, global = true)]
    pub format: Option<Format>,

    /// Write the report to FILE instead of stdout
    #[arg(long, short, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Also write SARIF to FILE
    #[arg(long, global = true, value_name = "FILE")]
    pub sarif: Option<PathBuf>,

    /// Also write Markdown to FILE
    #[arg(long, global = true, value_name = "FILE")]
    pub markdown: Option<PathBuf>,

    /// The lowest level that makes the exit status 1 [default: warning]
    #[arg(long, global = true, value_name = "LEVEL")]
    pub fail_on: Option<FailOn>,

    /// Put each finding to the real linker, driver, OptiX or libnvvm
    #[arg(long, global = true)]
    pub confirm: bool,

    /// Seconds that one confirmation may take [default: 120]
    #[arg(long, global = true, value_name = "SECONDS")]
    pub confirm_timeout: Option<u32>,

    /// Run only these rules
    #[arg(long, global = true, value_name = "RULES", value_delimiter = ',')]
    pub select: Vec<RuleId>,

    /// Do not run these rules
    #[arg(long, global = true, value_name = "RULES", value_delimiter = ',')]
    pub ignore: Vec<RuleId>,

    /// Leave out the files and directories that match GLOB
    #[arg(long, global = true, value_name = "GLOB")]
    pub exclude: Vec<Glob>,

    /// Hide the findings that FILE records
    #[arg(long, global = true, value_name = "FILE")]
    pub baseline: Option<PathBuf>,

    /// Open every payload, also in large files
    #[arg(long, global = true)]
    pub deep: bool,

    /// Make no assumption, so that every finding has its full level
    #[arg(long, global = true)]
    pub strict: bool,

    /// Show the notes that rest on an assumption, instead of counting them
    #[arg(long, short, global = true)]
    pub verbose: bool,

    /// How many threads to use [default: one per core]
    #[arg(long, short, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    /// GPUs that must work: `sm_80,sm_90`, `h100`, `8.0;9.0+PTX` or `90a-real`
    #[arg(long, global = true, value_name = "GPUS")]
    pub gpu: Option<Gpus>,

    /// The oldest driver that must work, such as 550
    #[arg(long, global = true, value_name = "BRANCH")]
    pub driver: Option<Driver>,

    /// The oldest CUDA release that must work, such as 12.4; so must the later ones of its major version
    #[arg(long, global = true, value_name = "VERSION")]
    pub cuda: Option<Version>,

    /// The CUDA toolkit to assume, and to confirm with
    #[arg(long, global = true, value_name = "DIR")]
    pub toolkit: Option<PathBuf>,

    /// The LD_LIBRARY_PATH to assume, in place of this machine's; empty for none
    #[arg(long, global = true, value_name = "DIRS")]
    pub library_path: Option<String>,

    /// The level at which to report a rule's findings
    #[arg(skip)]
    pub levels: BTreeMap<RuleId, Level>,

    /// Findings to hide, each with a reason
    #[arg(skip)]
    #[schemars(with = "Vec<Suppression>")]
    pub suppress: Vec<toml::Spanned<Suppression>>,

    /// What single files promise, in place of the targets of the whole
    #[arg(skip)]
    #[schemars(with = "Vec<Promise>")]
    pub promise: Vec<toml::Spanned<Promise>>,

    /// The most that packages, files and kernels may take
    #[arg(skip)]
    pub budget: Budget,
}

impl Settings {
    /// The files that reports go to.
    pub fn reports(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.output, &self.sarif, &self.markdown].into_iter().flatten()
    }

    /// The targets among these settings, and the keys of all else that they set. A promise may
    /// narrow these targets, but not those that the user has `given`.
    pub(crate) fn only_targets(self, given: &Self) -> (Self, Vec<&'static str>) {
        let Self {
            format,
            output,
            sarif,
            markdown,
            fail_on,
            confirm,
            confirm_timeout,
            select,
            ignore,
            exclude,
            baseline,
            deep,
            strict,
            verbose,
            jobs,
            toolkit,
            library_path,
            levels,
            suppress,
            gpu,
            driver,
            cuda,
            promise,
            budget,
        } = self;
        let (promise, hiding): (Vec<_>, Vec<_>) =
            promise.into_iter().partition(|it| it.get_ref().only_states_targets(given));
        let others = [
            ("baseline", baseline.is_some()),
            ("budget", !budget.is_empty()),
            ("confirm", confirm),
            ("confirm-timeout", confirm_timeout.is_some()),
            ("deep", deep),
            ("exclude", !exclude.is_empty()),
            ("fail-on", fail_on.is_some()),
            ("format", format.is_some()),
            ("ignore", !ignore.is_empty()),
            ("jobs", jobs.is_some()),
            ("levels", !levels.is_empty()),
            ("library-path", library_path.is_some()),
            ("markdown", markdown.is_some()),
            ("output", output.is_some()),
            ("promise", !hiding.is_empty()),
            ("sarif", sarif.is_some()),
            ("select", !select.is_empty()),
            ("strict", strict),
            ("suppress", !suppress.is_empty()),
            ("toolkit", toolkit.is_some()),
            ("verbose", verbose),
        ];
        let keys = others.into_iter().filter(|(_, is_set)| *is_set).map(|(key, _)| key).collect();
        (Self { gpu, driver, cuda, promise, ..Self::default() }, keys)
    }

    /// These settings, with `file`'s where these are silent. Exclusions add up.
    pub fn or(self, file: Self) -> Self {
        Self {
            format: self.format.or(file.format),
            output: self.output.or(file.output),
            sarif: self.sarif.or(file.sarif),
            markdown: self.markdown.or(file.markdown),
            fail_on: self.fail_on.or(file.fail_on),
            confirm: self.confirm || file.confirm,
            confirm_timeout: self.confirm_timeout.or(file.confirm_timeout),
            ignore: self
                .ignore
                .into_iter()
                .chain(file.ignore.into_iter().filter(|rule| !self.select.contains(rule)))
                .collect(),
            select: if self.select.is_empty() { file.select } else { self.select },
            exclude: [self.exclude, file.exclude].concat(),
            baseline: self.baseline.or(file.baseline),
            deep: self.deep || file.deep,
            strict: self.strict || file.strict,
            verbose: self.verbose || file.verbose,
            jobs: self.jobs.or(file.jobs),
            gpu: self.gpu.or(file.gpu),
            driver: self.driver.or(file.driver),
            cuda: self.cuda.or(file.cuda),
            toolkit: self.toolkit.or(file.toolkit),
            library_path: self.library_path.or(file.library_path),
            levels: file.levels,
            suppress: file.suppress,
            promise: file.promise,
            budget: file.budget,
        }
    }
}
