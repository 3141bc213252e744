//! The command lines of nvcc and nvlink, and what nvcc passes on. `nvcc --dryrun` shows it.

use crate::arguments::{self, Argument};
use crate::{DeviceLink, Input, InputName, Invocation, Tool, driver};

/// Options whose value may be a separate argument, and does not matter here.
const WITH_VALUE: [&str; 29] = [
    "-rdc",
    "--relocatable-device-code",
    "-I",
    "-D",
    "-U",
    "-x",
    "-isystem",
    "-include",
    "--pre-include",
    "-MF",
    "-MT",
    "-ccbin",
    "--compiler-bindir",
    "--host-ccbin",
    "-Xptxas",
    "--ptxas-options",
    "-Xcudafe",
    "-Xfatbin",
    "-Xcicc",
    "-Xarchive",
    "-std",
    "--std",
    "-t",
    "--threads",
    "-maxrregcount",
    "--maxrregcount",
    "-odir",
    "--keep-dir",
    "--register-link-binaries",
];

/// Options that end the command before any link.
const EARLIER_PHASES: [&str; 22] = [
    "-c",
    "--compile",
    "-dc",
    "--device-c",
    "-dw",
    "--device-w",
    "-E",
    "--preprocess",
    "-M",
    "-MM",
    "-ptx",
    "--ptx",
    "-cubin",
    "--cubin",
    "-fatbin",
    "--fatbin",
    "-optix-ir",
    "--optix-ir",
    "-ltoir",
    "--ltoir",
    "-lib",
    "--lib",
];

#[derive(Default)]
struct Options<'a> {
    files: Vec<Argument<'a>>,
    libraries: Vec<Argument<'a>>,
    for_compiler: Vec<Argument<'a>>,
    for_linker: Vec<Argument<'a>>,
    architecture: Option<&'a str>,
    has_code_list: bool,
    cudart: Option<&'a str>,
    without_cudadevrt: bool,
    stops_early: bool,
    device_link_only: bool,
    without_device_link: bool,
    device: DeviceLink,
}

pub fn parse<'a>(rest: impl Iterator<Item = Argument<'a>>, invocation: &mut Invocation) {
    let mut options = Options::default();
    options.read(rest, &mut invocation.output);
    let is_nvcc = invocation.tool == Tool::Nvcc;
    if is_nvcc && !options.without_cudadevrt {
        options.libraries.push(Argument::implicit("cudadevrt"));
    }
    let links = options.device_link_only || !options.stops_early;
    if is_nvcc && links && !options.device_link_only {
        driver::parse(options.host_arguments().into_iter(), invocation);
    }
    let files = options.files.iter().map(|file| file.text);
    invocation.sources =
        files.filter(|file| arguments::is_source(file)).map(str::to_owned).collect();
    if links && !options.without_device_link && !options.files.is_empty() {
        invocation.device_link = Some(options.device_link());
    }
}

impl<'a> Options<'a> {
    fn read(&mut self, mut rest: impl Iterator<Item = Argument<'a>>, output: &mut Option<String>) {
        let rest = &mut rest;
        while let Some(argument) = rest.next() {
            if let Some(path) = argument.value(&["-o", "--output-file"], rest) {
                *output = Some(path.text.to_owned());
            } else if let Some(list) = argument.value(&["-Xcompiler", "--compiler-options"], rest) {
                self.for_compiler.extend(forwarded(list));
            } else if let Some(list) = argument.value(&["-Xlinker", "--linker-options"], rest) {
                self.for_linker.extend(list.split(&[',', ' ']));
            } else if let Some(list) = argument.value(&["-Xnvlink", "--nvlink-options"], rest) {
                self.read(list.split(&[',', ' ']).collect::<Vec<_>>().into_iter(), output);
            } else if let Some(name) =
                argument.value(&["-arch", "--arch", "--gpu-architecture"], rest)
            {
                self.architecture = Some(name.text);
            } else if let Some(codes) = argument.value(&["-code", "--gpu-code"], rest) {
                self.has_code_list = true;
                self.add_codes(codes.text);
            } else if let Some(pair) = argument.value(&["-gencode", "--generate-code"], rest) {
                self.add_codes(pair.text.split_once("code=").map_or("", |(_, codes)| codes));
            } else if let Some(kind) = argument.value(&["-cudart", "--cudart"], rest) {
                self.cudart = Some(kind.text);
            } else if let Some(kind) = argument.value(&["-cudadevrt", "--cudadevrt"], rest) {
                self.without_cudadevrt = kind.text == "none";
            } else if let Some(path) = argument.value(&["-nvvmpath", "--nvvmpath"], rest) {
                self.device.nvvm_path = Some(path.text.to_owned());
            } else if let Some(path) = argument.value(&["-ldir", "--libdevice-directory"], rest) {
                self.device.nvvm_path = Some(format!("{}/..", path.text));
            } else if argument
                .value(
                    &["-kernels-used", "--kernels-used", "-variables-used", "--variables-used"],
                    rest,
                )
                .is_some()
            {
                self.device.has_overrides = true;
            } else if argument.value(&WITH_VALUE, rest).is_none() {
                self.read_flag(argument, rest);
            }
        }
    }

    fn read_flag(&mut self, argument: Argument<'a>, rest: &mut impl Iterator<Item = Argument<'a>>) {
        match argument.text {
            flag if EARLIER_PHASES.contains(&flag) => self.stops_early = true,
            "-dlink" | "--device-link" => self.device_link_only = true,
            "-nodlink" | "--no-device-link" => self.without_device_link = true,
            "-dlto" | "--dlink-time-opt" | "-lto" | "--lto" | "--link-time-opt" => {
                self.device.lto = true
            }
            "-use-host-info" | "--use-host-info" => self.device.has_overrides = true,
            "-r" | "--relocatable-link" => {
                self.device.incremental = true;
                self.for_compiler.push(argument.with("-r"));
            }
            "-shared" | "--shared" => self.for_compiler.push(argument.with("-shared")),
            "-link" | "-lineinfo" => {}
            file if !file.starts_with('-') => self.files.push(argument),
            _ => {
                if let Some(paths) = argument
                    .value(&["--library-path"], rest)
                    .or_else(|| argument.joined("-L", rest))
                {
                    self.device.search.extend(paths.split(&[',']).map(|path| path.text.to_owned()));
                } else if let Some(names) =
                    argument.value(&["--library"], rest).or_else(|| argument.joined("-l", rest))
                {
                    self.libraries.extend(names.split(&[',']));
                } else if ["-Wl,", "-f", "-static", "-rdynamic"]
                    .iter()
                    .any(|prefix| argument.text.starts_with(prefix))
                {
                    self.for_compiler.push(argument);
                }
            }
        }
    }

    fn add_codes(&mut self, list: &str) {
        let codes = list.split([',', '[', ']', '"', '\\']).filter(|code| code.contains('_'));
        self.device.architectures.extend(codes.map(str::to_owned));
    }

    fn device_link(mut self) -> DeviceLink {
        let named = self.architecture.filter(|_| !self.has_code_list);
        self.device.architectures.extend(named.map(str::to_owned));
        let files = self.files.iter().map(|file| Input::new(InputName::path(file.text), file.word));
        let libraries =
            self.libraries.iter().map(|name| Input::new(InputName::library(name.text), name.word));
        DeviceLink { inputs: files.chain(libraries).collect(), ..self.device }
    }

    /// nvcc puts every input in one group: files, then linker options, then libraries.
    fn host_arguments(&self) -> Vec<Argument<'_>> {
        let implicit = Argument::implicit;
        let with = |option, values: &[Argument<'a>]| {
            values.iter().flat_map(|&value| [implicit(option), value]).collect::<Vec<_>>()
        };
        let cudart = match self.cudart {
            Some("none") => None,
            Some("shared") => Some("-lcudart"),
            _ => Some("-lcudart_static"),
        };
        (self.for_compiler.iter().copied())
            .chain([implicit("-Wl,--start-group")])
            .chain(self.files.iter().copied())
            .chain(with("-Xlinker", &self.for_linker))
            .chain(
                self.device
                    .search
                    .iter()
                    .flat_map(|path| [implicit("-L"), Argument::implicit(path)]),
            )
            .chain(with("-l", &self.libraries))
            .chain(cudart.map(implicit))
            .chain([implicit("-Wl,--end-group")])
            .collect()
    }
}

/// The options in a list for the host compiler, in which `-Wl` has its commas escaped.
fn forwarded(list: Argument<'_>) -> impl Iterator<Item = Argument<'_>> {
    list.split(&[' ']).flat_map(|option| {
        let is_for_linker = option.text.trim_start_matches(['\\', '"']).starts_with("-Wl");
        let parts = option.split(&[',', '\\', '"']).skip(is_for_linker.into());
        parts.flat_map(move |part| {
            is_for_linker.then_some(part.with("-Xlinker")).into_iter().chain([part])
        })
    })
}
