//! The `nvscan` command.

mod arguments;
mod baseline;
mod check;
mod config;
mod diff;
mod explain;
mod inspect;
mod launcher;
mod output;
mod settings;
mod suppression;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::arguments::{Arguments, Command, Generated};
use crate::config::Config;

/// The exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Clean = 0,
    Findings = 1,
    /// The job could not be done.
    Failed = 2,
}

fn main() -> ExitCode {
    if std::env::args_os()
        .nth(1)
        .is_some_and(|argument| argument == nvscan_confirm::worker::ARGUMENT)
    {
        return nvscan_confirm::worker::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    #[cfg(feature = "llvm")]
    if std::env::args_os().nth(1).is_some_and(|word| word == nvscan_model::ir::EXAMINE_SUBCOMMAND) {
        return nvscan_llvm::serve().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    if let Some(status) = launcher::run_if_asked() {
        return status;
    }
    output::tidy_up_on_signals();
    let exit = run(Arguments::parse()).unwrap_or_else(|error| {
        output::complain(&format!("{error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn run(Arguments { paths, command, options }: Arguments) -> Result<Exit> {
    match command {
        None => check::paths(&paths, &Config::load(options, &paths)?),
        Some(Command::Link { words, .. }) => check::link(&words, &Config::load(options, &[])?),
        Some(Command::Inspect(arguments)) => {
            inspect::run(&arguments, &Config::load_for_document(options)?)
        }
        Some(Command::Diff { old, new }) => {
            diff::run(old, new, &Config::load_for_document(options)?)
        }
        Some(Command::Explain { text }) => explain::run(&text),
        Some(Command::Generate { what }) => generate(what),
    }
}

fn generate(what: Generated) -> Result<Exit> {
    let mut text = Vec::new();
    match what {
        Generated::Completions { shell } => {
            clap_complete::generate(shell, &mut Arguments::command(), "nvscan", &mut text)
        }
        Generated::Man => clap_mangen::Man::new(Arguments::command()).render(&mut text)?,
        Generated::ConfigSchema => {
            text = format!("{:#}\n", schemars::schema_for!(settings::Settings).as_value()).into()
        }
    }
    output::print(&String::from_utf8_lossy(&text))?;
    Ok(Exit::Clean)
}
