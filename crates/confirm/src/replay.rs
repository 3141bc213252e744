//! Runs a link again.
//!
//! The command is written anew from its inputs and the options that decide how symbols resolve.
//! No other option is passed on, so none can name a program to run or a file to write.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_command::{DeviceLink, HostLink, Input};
use nvscan_model::{Command, InputName, Linker, Lto, OutputKind, Targets, Tool, tables};

use crate::Answer;
use crate::sandbox::Sandbox;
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

fn program(command: &Command, targets: &Targets, trust: &Trust) -> Result<PathBuf, String> {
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
fn named_code(command: &Command, trust: &Trust) -> Result<Vec<String>, String> {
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

fn check_inputs(command: &Command) -> Result<(), String> {
    for input in command.inputs.host.iter().chain(&command.inputs.device) {
        let is_file = matches!(input.input.name, InputName::File(_) | InputName::Source(_));
        let Some(file) = input.artifact() else {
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

struct Writer<'a> {
    command: &'a Command,
    tool: Tool,
}

impl Writer<'_> {
    fn path(&self, path: &str) -> String {
        absolute(self.command.directory.join(path)).display().to_string()
    }

    fn name(&self, input: &Input) -> String {
        match &input.name {
            InputName::File(path) | InputName::Source(path) => self.path(path),
            library => library.to_string(),
        }
    }

    fn search(&self, directories: &[String]) -> Vec<String> {
        directories.iter().map(|directory| format!("-L{}", self.path(directory))).collect()
    }

    fn for_linker(&self, argument: &str) -> Vec<String> {
        let prefix = (!matches!(self.tool, Tool::Linker(_))).then_some("-Xlinker");
        prefix.into_iter().chain([argument]).map(str::to_owned).collect()
    }

    fn for_compiler(&self, option: &str) -> Option<String> {
        match self.tool {
            Tool::Linker(_) => None,
            Tool::Nvcc => Some(format!("-Xcompiler={option}")),
            _ => Some(option.to_owned()),
        }
    }

    fn linker_choice(&self, link: &HostLink) -> Option<String> {
        self.for_compiler(match link.linker {
            Linker::Bfd => return None,
            Linker::Gold => "-fuse-ld=gold",
            Linker::Lld => "-fuse-ld=lld",
            Linker::Mold => "-fuse-ld=mold",
        })
    }

    fn device_arguments(&self, link: &DeviceLink) -> Vec<String> {
        let architectures =
            link.architectures.iter().map(|name| match nvscan_model::Arch::parse(name) {
                Some(arch) if self.tool == Tool::Nvcc => {
                    format!("-gencode=arch=compute_{},code={name}", arch.number())
                }
                _ => format!("-arch={name}"),
            });
        let is_nvcc = self.tool == Tool::Nvcc;
        let flags = [
            (is_nvcc, "-Wno-deprecated-gpu-targets"),
            (is_nvcc, "--cudadevrt=none"),
            (is_nvcc && self.command.invocation.host_link.is_none(), "-dlink"),
            (link.lto, "-dlto"),
        ];
        // nvlink loads libnvvm from there, so a recorded command may only name an empty place.
        let is_safe = self.command.typed
            || self.command.libnvvm.as_ref().is_some_and(|libnvvm| !libnvvm.is_in_place);
        let nvvm = link
            .nvvm_path
            .iter()
            .filter(|_| !is_nvcc && is_safe)
            .map(|path| format!("-nvvmpath={}", self.path(path)));
        (flags.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned()))
            .chain(architectures)
            .chain(nvvm)
            .chain(self.search(&link.search))
            .chain(link.inputs.iter().map(|input| self.name(input)))
            .collect()
    }

    fn host_arguments(&self, link: &HostLink) -> Vec<String> {
        let is_nvcc = self.tool == Tool::Nvcc;
        let device_link = self.command.invocation.device_link.as_ref();
        let mut arguments = self.search(&link.search);
        arguments.extend(self.linker_choice(link));
        arguments.extend(self.for_compiler("-fno-lto").filter(|_| link.without_lto));
        arguments.extend((link.output_kind == OutputKind::Shared).then(|| "-shared".to_owned()));
        // This also turns nvcc's device link off.
        arguments.extend((is_nvcc && device_link.is_none()).then(|| "--cudart=none".to_owned()));
        let flags = [
            (true, "--no-undefined"),
            (link.collects_sections, "--gc-sections"),
            (link.exports_all, "--export-dynamic"),
            (link.allows_duplicates, "--allow-multiple-definition"),
        ];
        arguments.extend(
            flags
                .into_iter()
                .filter(|(is_on, _)| *is_on)
                .flat_map(|(_, flag)| self.for_linker(flag)),
        );
        arguments.extend(
            link.requested
                .iter()
                .flat_map(|symbol| self.for_linker(&format!("--undefined={symbol}"))),
        );

        // nvcc makes a group of its own, and passes on what it gave the device link.
        let is_passed_on = |input: &Input| {
            device_link.is_some_and(|link| {
                link.inputs.iter().any(|given| given.name == input.name && given.word == input.word)
            })
        };
        for (group, inputs) in &link
            .inputs
            .iter()
            .filter(|input| !is_passed_on(input))
            .chunk_by(|input| input.group.filter(|_| !is_nvcc))
        {
            arguments.extend(group.iter().flat_map(|_| self.for_linker("--start-group")));
            arguments.extend(inputs.flat_map(|input| self.with_its_options(input)));
            arguments.extend(group.iter().flat_map(|_| self.for_linker("--end-group")));
        }
        arguments
    }

    fn with_its_options(&self, input: &Input) -> Vec<String> {
        let as_needed =
            input.as_needed.map(|is_on| if is_on { "--as-needed" } else { "--no-as-needed" });
        let options = [
            input.whole_archive.then_some("--whole-archive"),
            input.static_only.then_some("-Bstatic"),
            as_needed,
        ];
        let (options, name) = (options.into_iter().flatten().collect_vec(), self.name(input));
        if options.is_empty()
            && (self.tool != Tool::Nvcc
                || self.command.invocation.device_link.is_none()
                || name.starts_with("-l"))
        {
            return vec![name];
        }
        ["--push-state"]
            .into_iter()
            .chain(options)
            .chain([&name, "--pop-state"])
            .flat_map(|argument| self.for_linker(argument))
            .collect()
    }
}
