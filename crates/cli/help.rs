//! Parses the command line. The help of a subcommand leaves out the options that do nothing for it.

use clap::error::ErrorKind;
use clap::{Arg, CommandFactory, Parser};

use crate::arguments::{Arguments, Command};

const OF_A_SCAN: [&str; 4] = ["write_baseline", "baseline", "confirm", "confirm_timeout"];
const OF_FINDINGS: [&str; 5] = ["sarif", "markdown", "select", "ignore", "fail_on"];

/// Exits if help is asked for, or the command line is wrong.
pub fn parse() -> Arguments {
    match Arguments::try_parse() {
        // A pasted message may start with a hyphen, so `explain` takes any word.
        Ok(Arguments { command: Some(Command::Explain { text }), .. }) if matches!(&text[..], [_, flag] if flag == "--help" || flag == "-h") => {
            show(["nvscan", "explain", "--help"])
        }
        Ok(arguments) => arguments,
        Err(error) if error.kind() == ErrorKind::DisplayHelp => show(std::env::args_os()),
        Err(error) => error.exit(),
    }
}

fn show(words: impl IntoIterator<Item = impl Into<std::ffi::OsString> + Clone>) -> ! {
    let mut command = Arguments::command();
    // Only now has each subcommand its copies of the common options.
    command.build();
    let command = command.mut_subcommands(|own| {
        let name = own.get_name().to_owned();
        own.mut_args(|option| match option.is_global_set() && is_idle(&name, &option) {
            true => option.hide(true),
            false => option,
        })
    });
    command.try_get_matches_from(words).expect_err("the words ask for help").exit()
}

fn is_idle(command: &str, option: &Arg) -> bool {
    let id = option.get_id().as_str();
    match command {
        "doctor" => ["write_baseline", "sarif", "markdown"].contains(&id),
        "diff" => OF_A_SCAN.contains(&id),
        "inspect" => OF_A_SCAN.contains(&id) || OF_FINDINGS.contains(&id),
        "snapshot" => is_idle("inspect", option) || ["format", "strict", "verbose"].contains(&id),
        "explain" | "generate" => id != "output",
        _ => false,
    }
}
