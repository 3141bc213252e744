//! GCC's command line, which Clang, NVHPC and MPI wrappers follow: what of it reaches the linker.

use crate::arguments::{Argument, is_among, is_for_preprocessor};
use crate::{HostLink, Invocation, Linker, Supplied, Tool, ld};

/// Options whose value is a separate argument, and does not matter here.
const WITH_VALUE: &str = "-I -D -U -J -x -include -imacros -isystem -iquote -idirafter -iprefix
    -isysroot -MF -MT -MQ -MJ -mllvm --param --sysroot -target -wrapper -specs -dumpdir -dumpbase
    -dumpbase-ext -module -tp -arch -gencode -ccbin";

/// Options that end the command before any link.
const EARLIER_PHASES: &str = "-c -S -E -M -MM -fsyntax-only -cc1 -dc --cuda-device-only";

/// Options with which the compiler runs a device link and adds its own CUDA runtime.
const OFFLOADING: &str = "-acc -ta -mp -stdpar -cuda -Mcuda -gpu -fopenacc -fopenmp-targets
    -fgpu-rdc --offload-link --offload-new-driver";

/// One-letter options that go to the linker with their values.
const FOR_LINKER: [&str; 7] = ["-l", "-L", "-T", "-o", "-u", "-z", "-e"];

pub fn parse(arguments: Vec<Argument>, invocation: &mut Invocation) {
    let mut link = HostLink::default();
    if invocation.tool == Tool::Wrapper {
        link.supplied = Supplied::Runtime;
    }
    let mut for_linker = Vec::new();
    let (mut links, mut is_static) = (true, false);
    let rest = &mut arguments.into_iter();
    while let Some(argument) = rest.next() {
        let text = argument.text;
        let (option, value) = text.split_once('=').unwrap_or((text, ""));
        match option {
            _ if is_for_preprocessor(text) => {}
            _ if !text.starts_with('-') => for_linker.push(argument),
            _ if text.starts_with("-Wl,") => for_linker.extend(argument.split(&[',']).skip(1)),
            "-Xlinker" if value.is_empty() => for_linker.extend(rest.next()),
            "-Xlinker" | "--for-linker" => for_linker.push(argument.with(value)),
            "-shared" | "--shared" | "-r" => for_linker.push(argument),
            "-static" | "--static" | "-static-pie" => is_static = true,
            "-rpath" => for_linker.extend([argument].into_iter().chain(rest.next())),
            "-rdynamic" => link.exports_all = true,
            "-fno-lto" | "-fno-use-linker-plugin" => link.without_lto = true,
            "-flto" => link.without_lto = false,
            "-fuse-ld" | "--ld-path" => {
                link.linker = linker_named(value).unwrap_or(link.linker);
                link.names_linker = true;
            }
            "-cudalib" | "-Mcudalib" | "-static-nvidia" => link.supplied = Supplied::Anything,
            _ if is_among(option, OFFLOADING) => {
                link.supplied = link.supplied.max(Supplied::Runtime);
                invocation.offloads |= offloads(invocation.tool, option, value);
            }
            _ if is_among(text, EARLIER_PHASES) => links = false,
            _ if is_among(text, WITH_VALUE) || text.starts_with("-X") && value.is_empty() => {
                rest.next();
            }
            _ => {
                if let Some(directory) = argument.joined("-B", rest) {
                    link.program_search.push(directory.text.to_owned());
                } else if let Some(name) = linker_option(text) {
                    for_linker.push(argument.with(name));
                    for_linker.extend(argument.joined(name, rest));
                }
            }
        }
    }
    if is_static {
        for_linker.insert(0, Argument::implicit("-static"));
    }
    ld::parse(for_linker, link, invocation);
    invocation.host_link.take_if(|_| !links);
}

/// The one-letter option that starts `text`, unless `text` is a longer option.
fn linker_option(text: &str) -> Option<&'static str> {
    const LONGER: [&str; 5] = ["-openmp", "-undef", "-unroll", "-export-dynamic", "-emit-"];
    let is_longer = LONGER.iter().any(|option| text.starts_with(option));
    FOR_LINKER.into_iter().find(|name| text.starts_with(name) && !is_longer)
}

fn linker_named(name: &str) -> Option<Linker> {
    Linker::named(name).or_else(|| Linker::named(&format!("ld.{name}")))
}

/// `-acc` targets the GPU unless it lists other targets only.
fn offloads(tool: Tool, option: &str, value: &str) -> bool {
    let names = |targets| value.split([',', ':']).any(|part| is_among(part, targets));
    matches!(tool, Tool::Nvhpc | Tool::Wrapper)
        && match option {
            "-acc" | "-ta" => names("gpu tesla") || !names("host multicore"),
            "-mp" => names("gpu"),
            _ => false,
        }
}
