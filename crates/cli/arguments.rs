//! The command line.

use std::path::PathBuf;

use crate::settings::Settings;

/// The linter for compiled CUDA: says what will fail in a build or a package, why, and how to
/// fix it.
#[derive(Debug, clap::Parser)]
#[command(version, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 nothing at or above --fail-on; 1 findings; 2 the job could not be done."
)]
pub struct Arguments {
    /// Build trees, files, packages, environments or saved build logs
    #[arg(default_value = ".", value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub settings: Settings,

    /// Record the current findings in FILE, for --baseline
    #[arg(long, global = true, value_name = "FILE")]
    pub write_baseline: Option<PathBuf>,

    /// Read settings from FILE, instead of the nearest nvscan.toml or pyproject.toml
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,

    /// Read no configuration file
    #[arg(long, global = true, conflicts_with = "config")]
    pub no_config: bool,

    /// Print findings only, with no summary
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Check one link command without running it
    Link {
        /// Then run it, and keep its output and exit status; findings go to stderr
        #[arg(long)]
        exec: bool,

        /// A command of gcc, clang, ld, nvcc, nvlink or nvc++
        #[arg(last = true, required = true, value_name = "COMMAND")]
        words: Vec<String>,
    },

    /// Show the device code inside, and the GPUs and drivers that it runs on
    Inspect(crate::inspect::Arguments),

    /// Show what a release changed; exit 1 on a lost GPU or a raised driver floor
    Diff {
        /// The earlier file, tree or package
        old: PathBuf,
        /// The later one
        new: PathBuf,
    },

    /// Show a rule's page, or the rules that explain an error message; alone, list the rules
    Explain {
        /// A rule, a pasted error message, or `-` to read one from stdin
        #[arg(value_name = "RULE or TEXT", allow_hyphen_values = true)]
        text: Vec<String>,
    },

    /// Print shell completions, the man page or the configuration's JSON schema
    Generate {
        #[command(subcommand)]
        what: Generated,
    },
}

#[derive(Debug, Clone, Copy, clap::Subcommand)]
pub enum Generated {
    /// Completions for a shell
    Completions { shell: clap_complete::Shell },
    /// The man page
    Man,
    /// The JSON schema of nvscan.toml
    ConfigSchema,
}
