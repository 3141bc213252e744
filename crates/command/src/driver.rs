//! GCC's command line, which Clang, NVHPC and MPI wrappers follow: what of it reaches the linker.

use crate::arguments::Argument;
use crate::{HostLink, Invocation, Linker, Supplied, Tool, ld};

/// Options whose value is a separate argument, and does not matter here.
const WITH_VALUE: [&str; 29] = [
    "-I",
    "-D",
    "-U",
    "-B",
    "-J",
    "-x",
    "-e",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "-MF",
    "-MT",
    "-MQ",
    "-Xassembler",
    "-Xpreprocessor",
    "-Xclang",
    "-mllvm",
    "--param",
    "--sysroot",
    "-target",
    "-wrapper",
    "-specs",
    "-dumpdir",
    "-dumpbase",
    "-module",
    "-tp",
];

pub fn parse<'a>(mut rest: impl Iterator<Item = Argument<'a>>, invocation: &mut Invocation) {
    let supplied =
        if invocation.tool == Tool::Wrapper { Supplied::Runtime } else { Supplied::Nothing };
    let mut link = HostLink { supplied, ..HostLink::default() };
    let mut for_linker = Vec::new();
    let mut links = true;
    let rest = &mut rest;
    while let Some(argument) = rest.next() {
        let (option, value) = argument.text.split_once('=').unwrap_or((argument.text, ""));
        match option {
            "-c" | "-S" | "-E" | "-M" | "-MM" | "-fsyntax-only" => links = false,
            "-Xlinker" => for_linker.extend(rest.next()),
            "-o" | "-u" | "-z" | "-T" | "-l" | "-L" => {
                for_linker.extend([Some(argument), rest.next()].into_iter().flatten())
            }
            "-shared" | "-r" => for_linker.push(argument),
            "-static" | "-static-pie" => for_linker.insert(0, argument.with("-static")),
            "-rdynamic" => for_linker.push(argument.with("--export-dynamic")),
            "-fno-lto" | "-fno-use-linker-plugin" => link.without_lto = true,
            "-flto" => link.without_lto = false,
            "-fuse-ld" | "--ld-path" => link.linker = linker_named(value).unwrap_or(link.linker),
            "-cudalib" | "-Mcudalib" | "-static-nvidia" => link.supplied = Supplied::Anything,
            "-acc" | "-ta" | "-mp" | "-stdpar" | "-cuda" | "-Mcuda" | "-gpu" | "-fopenacc"
            | "-fgpu-rdc" | "--offload-link" => {
                link.supplied = link.supplied.max(Supplied::Runtime);
                invocation.offloads |= offloads(invocation.tool, option, value);
            }
            _ if WITH_VALUE.contains(&argument.text) => _ = rest.next(),
            _ if argument.text.starts_with("-Wl,") => {
                for_linker.extend(argument.split(&[',']).skip(1))
            }
            _ if !option.starts_with('-')
                || ["-l", "-L", "-T"].iter().any(|name| option.starts_with(name)) =>
            {
                for_linker.push(argument);
            }
            _ => {}
        }
    }
    ld::parse(for_linker.into_iter(), link, invocation);
    invocation.host_link.take_if(|_| !links);
}

fn linker_named(name: &str) -> Option<Linker> {
    match Tool::named(name).or_else(|| Tool::named(&format!("ld.{name}")))? {
        Tool::Linker(linker) => Some(linker),
        _ => None,
    }
}

/// `-acc` targets the GPU unless it lists other targets only.
fn offloads(tool: Tool, option: &str, value: &str) -> bool {
    let names = |targets: &[&str]| value.split([',', ':']).any(|part| targets.contains(&part));
    matches!(tool, Tool::Nvhpc | Tool::Wrapper)
        && match option {
            "-acc" | "-ta" => names(&["gpu", "tesla"]) || !names(&["host", "multicore"]),
            "-mp" => names(&["gpu"]),
            _ => false,
        }
}
