//! What a link may run or load when it is replayed.

use std::path::{Path, PathBuf};

use nvscan_model::{Command, Found, InputName, Lto, Targets, Tool, tables};

use super::absolute;
use crate::trust::Trust;

/// Options whose value is a program, a library or a specs file that the tool would run or load.
const NAMING_CODE: [&str; 14] = [
    "-wrapper",
    "-specs",
    "--specs",
    "-B",
    "--prefix",
    "-fplugin",
    "-fpass-plugin",
    "-plugin",
    "--plugin",
    "--ld-path",
    "-fuse-ld",
    "-ccbin",
    "--compiler-bindir",
    "--host-ccbin",
];

pub fn program(command: &Command, targets: &Targets, trust: &Trust) -> Result<PathBuf, String> {
    let written = &command.words[0];
    let own = match command.program.clone().filter(|_| command.typed) {
        Some(typed) => Ok(absolute(typed)),
        None => trust.program(written),
    };
    let name = match command.invocation.tool {
        Tool::Nvcc => "nvcc",
        Tool::Nvlink => "nvlink",
        _ => return own,
    };
    match (&targets.toolkit, &command.toolkit) {
        (None, _) if command.typed => own,
        // The real program is run, not a wrapper script that leads to it.
        (None, Some(toolkit)) => {
            own.and_then(|_| trust.program(&toolkit.bin.join(name).to_string_lossy()))
        }
        _ => crate::toolkits::find(targets, None, trust, name, |toolkit| {
            Some(toolkit.bin.join(name))
        })
        .map(|(_, path)| path),
    }
}

/// The options that name code, if all of it may run; of them, those that change the link.
pub fn named_code(command: &Command, trust: &Trust) -> Result<Vec<String>, String> {
    let forwarded = |word: &'_ String| {
        word.starts_with("-W")
            || word.starts_with("-X")
            || word.starts_with("--compiler-options")
            || word.starts_with("--linker-options")
    };
    let parts = command.words[1..].iter().flat_map(|word| match forwarded(word) {
        true => word.split([',', '=', ' ']).skip(1).collect(),
        false if word.starts_with('-') => word.splitn(2, '=').collect(),
        false => vec![word.as_str()],
    });
    let mut parts = parts.flat_map(|part| match part.strip_prefix("-B") {
        Some(
            "static"
            | "dynamic"
            | "symbolic"
            | "symbolic-functions"
            | "symbolic-non-weak-functions"
            | "no-symbolic"
            | "shareable"
            | "group",
        ) => vec![],
        Some(directory) if !directory.is_empty() => vec!["-B", directory],
        _ => vec![part],
    });

    let mut kept = Vec::new();
    while let Some(option) = parts.find(|part| NAMING_CODE.contains(part)) {
        let value = parts.next().unwrap_or_default();
        let is_compiler = option.ends_with("ccbin") || option == "--compiler-bindir";
        let path = match option {
            "-fuse-ld" if !value.contains('/') => continue,
            _ if command.typed && is_compiler && !value.contains('/') => value.into(),
            _ if command.typed => absolute(value.into()),
            "-wrapper" => {
                return Err(
                    "the command has its compiler run other programs through -wrapper".to_owned()
                );
            }
            _ if is_compiler => trust.program(value)?,
            _ => trust
                .check(&if value.starts_with('/') {
                    value.into()
                } else {
                    Path::new(".").join(value)
                })
                .map(|()| value.into())?,
        };
        match option {
            "-B" if command.invocation.tool != Tool::Nvcc => {
                kept.push(format!("-B{}", path.display()))
            }
            _ if is_compiler
                && command.invocation.tool == Tool::Nvcc
                && (path.is_dir() || Tool::named(value).is_some()) =>
            {
                kept.extend(["-ccbin".to_owned(), path.display().to_string()]);
            }
            _ => {}
        }
    }
    Ok(kept)
}

pub fn check_inputs(command: &Command) -> Result<(), String> {
    for input in command.inputs.host.iter().chain(&command.inputs.device) {
        let is_file = matches!(input.input.name, InputName::File(_) | InputName::Source(_));
        let Some(file) = input.artifact() else {
            // A linker would take it for a script, and print the line at which that fails.
            if matches!(input.found, Found::Unreadable) {
                return Err(format!("{} is not an object or a library", input.label()));
            }
            if is_file && !tables::is_system_library(&input.label()) {
                return Err(format!("{} is not built; build it, and confirm again", input.label()));
            }
            continue;
        };
        // GCC hands the options that an LTO object records to the programs that it then runs.
        let objects = file
            .with_members()
            .flat_map(|member| &member.host)
            .filter(|host| host.lto != Lto::No && !command.typed);
        let mut options = objects.filter_map(|host| {
            Some(String::from_utf8_lossy(host.elf().ok()?.section(".gnu.lto_.opts")?.data))
        });
        if options.any(|options| {
            [
                "-Xassembler",
                "-Wa,",
                "plugin",
                "-wrapper",
                "-specs",
                "'-B",
                "-foffload",
                "-fdump",
                "-fopt-info",
            ]
            .iter()
            .any(|option| options.contains(option))
        }) {
            return Err(format!(
                "{} records options that could run a program or write a file",
                input.label()
            ));
        }
    }
    Ok(())
}
