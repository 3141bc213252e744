//! Writes a link's arguments from its parsed inputs and options.

use itertools::Itertools;
use nvscan_command::{DeviceLink, HostLink, Input};
use nvscan_model::{Command, InputName, Linker, OutputKind, Tool};

use super::absolute;

pub struct Writer<'a> {
    pub command: &'a Command,
    pub tool: Tool,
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

    pub fn for_linker(&self, argument: &str) -> Vec<String> {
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

    pub fn linker_choice(&self, link: &HostLink) -> Option<String> {
        self.for_compiler(match link.linker {
            Linker::Bfd => return None,
            Linker::Gold => "-fuse-ld=gold",
            Linker::Lld => "-fuse-ld=lld",
            Linker::Mold => "-fuse-ld=mold",
        })
    }

    pub fn device_arguments(&self, link: &DeviceLink) -> Vec<String> {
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

    pub fn host_arguments(&self, link: &HostLink) -> Vec<String> {
        let is_nvcc = self.tool == Tool::Nvcc;
        let device_link = self.command.invocation.device_link.as_ref();
        let mut arguments = self.search(&link.search);
        let fixed = link.run_path.iter().filter(|folder| !folder.contains('$'));
        let run_path = fixed.flat_map(|folder| ["-rpath-link".to_owned(), self.path(folder)]);
        arguments.extend(run_path.flat_map(|argument| self.for_linker(&argument)));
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
