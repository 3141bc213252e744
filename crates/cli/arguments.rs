//! The command line.

use std::path::PathBuf;

use nvscan::KernelOrder;
use nvscan::settings::Settings;

/// The linter for compiled CUDA: says what will fail in a build or a package, why, and how to
/// fix it.
#[derive(Debug, clap::Parser)]
#[command(version, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 nothing at or above --fail-on; 1 findings; 2 the job could not be done."
)]
pub struct Arguments {
    /// Build trees, files, packages, environments, images or saved build logs; `-` reads a log from stdin
    #[arg(default_value = ".", value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub settings: Settings,

    #[command(flatten)]
    pub options: Options,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// Record the findings of a scan in FILE, for --baseline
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
    Inspect(Inspect),

    /// Show what a build changed; exit 1 on a worse kernel, a lost GPU or a raised driver floor
    Diff {
        /// The earlier file, tree or package, or its snapshot
        old: PathBuf,
        /// The later build
        #[arg(required = true)]
        new: Vec<PathBuf>,
    },

    /// Write what `diff` needs of its old side, as a small file to keep
    Snapshot {
        /// Files, trees or packages
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },

    /// Check an environment against this machine's GPUs, driver and libraries
    Doctor {
        /// A venv or conda environment [default: the active one]
        environment: Option<PathBuf>,
    },

    /// Show a rule's page, or the rules that explain an error message; alone, list the rules
    Explain {
        /// A rule, an assumption, a pasted error message, or `-` to read one from stdin
        #[arg(value_name = "RULE or TEXT", allow_hyphen_values = true)]
        text: Vec<String>,
    },

    /// Print shell completions, the man page or a JSON schema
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
    /// The JSON schema of `--format json`
    ReportSchema,
}

#[derive(Debug, clap::Args)]
pub struct Inspect {
    /// Files, trees or packages
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// List kernels with their size and resources, grouped by template
    #[arg(long)]
    pub kernels: bool,

    /// What to sort kernels by
    #[arg(long, value_name = "KEY", default_value = "size", requires = "kernels")]
    pub sort: Sort,

    /// List only kernels whose demangled name contains TEXT
    #[arg(long, value_name = "TEXT", requires = "kernels")]
    pub filter: Option<String>,

    /// How many templates to list [default: 25; in JSON, all]
    #[arg(long, value_name = "N", requires = "kernels")]
    pub top: Option<usize>,

    /// Write every cubin and PTX module into DIR
    #[arg(long, value_name = "DIR")]
    pub extract: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Sort {
    Size,
    Registers,
    Shared,
    Stack,
    Spills,
    /// The largest block that a kernel can have, the smallest first
    Block,
    /// The lowest first
    Occupancy,
    Fp64,
    Stubs,
    Copies,
    Name,
}

impl From<Sort> for KernelOrder {
    fn from(sort: Sort) -> Self {
        match sort {
            Sort::Size => Self::Size,
            Sort::Registers => Self::Registers,
            Sort::Shared => Self::Shared,
            Sort::Stack => Self::Stack,
            Sort::Spills => Self::Spills,
            Sort::Block => Self::Block,
            Sort::Occupancy => Self::Occupancy,
            Sort::Fp64 => Self::Fp64,
            Sort::Stubs => Self::Stubs,
            Sort::Copies => Self::Copies,
            Sort::Name => Self::Name,
        }
    }
}
