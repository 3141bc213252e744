//! The `nvscan` command: options in, exit status out.

mod allocator;
mod arguments;
mod commands;
mod exit;
mod explain;
mod help;
mod launcher;
mod output;

use std::process::ExitCode;

use crate::exit::Exit;

fn main() -> ExitCode {
    if let Some(status) = nvscan::serve_if_asked().or_else(launcher::run_if_asked) {
        return status;
    }
    output::tidy_up_on_signals();
    let exit = commands::run(help::parse()).unwrap_or_else(|error| {
        output::complain(&format!("{error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}
