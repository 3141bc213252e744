//! `nvscan link --exec`: checks a link, and then becomes it.
//!
//! The check runs in a child process, before any option is parsed here, so that no fault in
//! nvscan or its configuration can stop the link.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::panic::catch_unwind;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use nvscan_command::{Invocation, Tool, response};
use wait_timeout::ChildExt;

use crate::output::complain;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Returns only if the arguments do not ask for this, or the command cannot be started.
pub fn run_if_asked() -> Option<ExitCode> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let (own, rest) = arguments.split_at(arguments.iter().position(|argument| argument == "--")?);
    let command = &rest[1..];
    let (program, rest) = command.split_first()?;
    if !own.contains(&"link".into()) || !own.contains(&"--exec".into()) {
        return None;
    }
    // A panic has printed its message, and must not stop the link either.
    if catch_unwind(|| is_link(command)).unwrap_or(false)
        && let Err(error) = check(own, command)
    {
        complain(&format!("the link was not checked: {error}"));
    }
    let error = Command::new(program).args(rest).exec();
    complain(&format!("{}: {error}", program.display()));
    // As a shell reports a command that is missing, or cannot be run.
    Some(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
}

/// Build systems also put a link launcher before `ar` and `ranlib`, and `$CC` before compiles.
fn is_link(command: &[OsString]) -> bool {
    let words = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let words = response::expand(words, |_| None).unwrap_or_default();
    Tool::find(&words)
        .is_some_and(|(start, tool)| Invocation::parse_as(tool, &words[start..]).links())
}

fn check(own: &[OsString], command: &[OsString]) -> io::Result<()> {
    let is_kept =
        |option: &&OsString| !matches!(option.to_str(), Some("--exec" | "--quiet" | "-q"));
    let mut child = Command::new(std::env::current_exe()?)
        .args(own.iter().filter(is_kept))
        .args(["--quiet", "--"])
        .args(command)
        .stdin(Stdio::null())
        .stdout(io::stderr())
        .spawn()?;
    if child.wait_timeout(TIME_LIMIT)?.is_none() {
        child.kill()?;
        child.wait()?;
        return Err(io::ErrorKind::TimedOut.into());
    }
    Ok(())
}
