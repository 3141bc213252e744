//! The parent's side: the module goes to the child's stdin, and the reply comes back as JSON.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};

use crate::Reply;

/// Runs `child`, a program that calls `serve`, on one module of text or bitcode.
pub fn ask(child: Command, module: &[u8]) -> Reply {
    let output = run(child, module).map_err(|error| format!("LLVM could not be run: {error}"))?;
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
        Err(format!("LLVM crashed on it, or passed its time or memory limit ({})", output.status))
    })
}

fn run(mut command: Command, module: &[u8]) -> io::Result<Output> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    // The child reads everything before it writes, and it enforces its own time limit.
    let sent = child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(module));
    let output = child.wait_with_output()?;
    sent.map(|()| output)
}
