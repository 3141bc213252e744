//! `nvscan link --exec`: checks a link, and then becomes it.
//!
//! The check runs in a child process, before any option is parsed here, so that no fault in
//! nvscan or its configuration can stop the link.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

use crate::output::complain;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Returns only if the arguments do not ask for this, or the command cannot be started.
pub fn run_if_asked() -> Option<ExitCode> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let (own, [_, program, rest @ ..]) =
        arguments.split_at(arguments.iter().position(|argument| argument == "--")?)
    else {
        return None;
    };
    if !own.contains(&"link".into()) || !own.contains(&"--exec".into()) {
        return None;
    }
    let options = own
        .iter()
        .filter(|option| !["--exec", "--quiet", "-q"].iter().any(|dropped| option == dropped));
    if let Err(error) = check(options.chain(&["--quiet".into()]).chain(&arguments[own.len()..])) {
        complain(&format!("the link was not checked: {error}"));
    }
    let error = Command::new(program).args(rest).exec();
    complain(&format!("{}: {error}", program.display()));
    // As a shell reports a command that is missing, or cannot be run.
    Some(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
}

fn check<'a>(arguments: impl Iterator<Item = &'a OsString>) -> io::Result<()> {
    let mut child = Command::new(std::env::current_exe()?)
        .args(arguments)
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
