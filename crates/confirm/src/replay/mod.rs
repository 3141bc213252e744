//! Runs a link again.
//!
//! The command is written anew from its inputs and the options that decide how symbols resolve.
//! No other option is passed on, so none can name a program to run or a file to write.

mod guard;
mod writer;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_model::{Command, Linker, Targets, Tool};

use self::guard::{check_inputs, named_code, program};
use self::writer::Writer;
use crate::Answer;
use crate::sandbox::Sandbox;
use crate::trust::Trust;

pub fn tool_name(command: &Command) -> &'static str {
    match command.invocation.host_link.as_ref().map(|link| link.linker) {
        None => "nvlink",
        Some(_) if command.invocation.tool == Tool::Nvcc => "nvcc",
        Some(Linker::Bfd) => "ld",
        Some(Linker::Gold) => "gold",
        Some(Linker::Lld) => "lld",
        Some(Linker::Mold) => "mold",
    }
}

pub fn run(
    command: &Command,
    targets: &Targets,
    trust: &Trust,
    sandbox: &Sandbox,
) -> Result<Answer, String> {
    let trust =
        trust.excluding([command.directory.as_path()].into_iter().filter(|_| !command.typed));
    let program = program(command, targets, &trust)?;
    let named_code = named_code(command, &trust)?;
    check_inputs(command)?;

    let invocation = &command.invocation;
    let is_cuda_tool = matches!(invocation.tool, Tool::Nvcc | Tool::Nvlink);
    let writer = Writer { command, tool: invocation.tool };
    let device = invocation.device_link.iter().flat_map(|link| writer.device_arguments(link));
    let arguments = named_code
        .iter()
        .cloned()
        .chain(device)
        .chain(invocation.host_link.iter().flat_map(|link| writer.host_arguments(link)))
        .collect_vec();
    // nvcc hands its steps to a shell, with paths in double quotes and other values bare.
    let is_inert = |argument: &&String| match argument.strip_prefix("-L").unwrap_or(argument) {
        path if path.starts_with('/') => !path.contains(['$', '`', '"', '\\', '\n']),
        other => other.chars().all(|c| c.is_alphanumeric() || "-_=,.+/:".contains(c)),
    };
    if let Some(argument) =
        arguments.iter().filter(|_| is_cuda_tool).find(|argument| !is_inert(argument))
    {
        return Err(format!("nvcc would pass {argument} through a shell"));
    }

    let mut link = sandbox.command(&program);
    link.args(arguments).args(["-o", "output.o"]);
    let (failed, log) = sandbox.run(link)?;
    let version = match &invocation.host_link {
        Some(link) if !is_cuda_tool => {
            let arguments = named_code
                .into_iter()
                .chain(writer.linker_choice(link))
                .chain(writer.for_linker("--version"))
                .collect_vec();
            version_of(sandbox, &program, &arguments)
        }
        _ => command
            .toolkit
            .as_ref()
            .and_then(|toolkit| toolkit.version)
            .map(|version| format!("CUDA {version}")),
    };
    Ok(Answer { version, failed, log, ..Answer::default() })
}

/// The line in which a linker names itself.
pub fn version_of(
    sandbox: &Sandbox,
    program: &Path,
    arguments: &[impl AsRef<std::ffi::OsStr>],
) -> Option<String> {
    let mut command = sandbox.command(program);
    command.args(arguments);
    let (_, text) = sandbox.run(command).ok()?;
    text.lines()
        .find(|line| {
            ["GNU ", "LLD ", "mold "].iter().any(|name| line.contains(name))
                && !line.starts_with('/')
        })
        .map(str::to_owned)
}

fn absolute(path: PathBuf) -> PathBuf {
    std::path::absolute(&path).unwrap_or(path)
}
