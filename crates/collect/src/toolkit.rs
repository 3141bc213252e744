//! Reads a toolkit's layout as its nvcc would, without running anything.

use std::path::{Path, PathBuf};

use memchr::memmem;
use nvscan_command::profile::{self, Profile};
use nvscan_elf::Elf;
use nvscan_model::{Libnvvm, Toolkit, Version, normalize};

use crate::file;

/// How many links and wrapper scripts may stand before the real nvcc.
const MAX_HOPS: usize = 16;
const PLATFORMS: [&str; 3] = ["x86_64-linux", "sbsa-linux", "aarch64-linux"];

/// The toolkit in `directory`, which may also be its `bin` or its nvcc.
pub fn at(directory: &Path) -> Option<Toolkit> {
    let by_program = [directory.join("bin/nvcc"), directory.join("nvcc"), directory.to_owned()]
        .into_iter()
        .find(|path| path.is_file());
    by_program.and_then(|nvcc| of_program(&nvcc)).or_else(|| {
        // pip installs libnvvm and ptxas without nvcc.
        let root = directory.canonicalize().ok()?;
        let libnvvm = libnvvm(&root.join("nvvm"), &[root.join("lib")]);
        let bin = root.join("bin");
        let version = version(&bin);
        (version.is_some() || libnvvm.found.is_some()).then_some(Toolkit {
            bin,
            version,
            libnvvm: Some(libnvvm),
            ..Toolkit::default()
        })
    })
}

/// The toolkit of the nvcc or nvlink at `program`.
pub fn of_program(program: &Path) -> Option<Toolkit> {
    let (bin, sysroot) = real_directory(program)?;
    let mut toolkit = Toolkit { version: version(&bin), bin, ..Toolkit::default() };
    if let Ok(text) = file::read_text(&toolkit.bin.join("nvcc.profile")) {
        let targets = PLATFORMS.map(|platform| format!("targets/{platform}"));
        let target = targets.iter().find(|target| toolkit.bin.join("..").join(target).is_dir());
        let profile =
            Profile::parse(&text, toolkit.bin.to_str()?, target.map_or("", String::as_str));
        let place = |path: &str| match Path::new(path) {
            path if path.starts_with(&sysroot) => Some(normalize(path)),
            path => Some(normalize(&sysroot.join(path.strip_prefix("/").ok()?))),
        };
        toolkit.library_directories =
            profile.library_directories().iter().filter_map(|path| place(path)).collect();
        let libdevice = profile.get("NVVMIR_LIBRARY_DIR").and_then(place);
        toolkit.libnvvm =
            libdevice.and_then(|path| Some(libnvvm(path.parent()?, &toolkit.library_directories)));
    }
    Some(toolkit)
}

/// Follows links and wrapper scripts to the directory that has `nvcc.profile`. Also returns the
/// directory that stands for `/`, which differs in an unpacked system image.
fn real_directory(program: &Path) -> Option<(PathBuf, PathBuf)> {
    let mut program = std::path::absolute(program).ok()?;
    let mut sysroot = PathBuf::from("/");
    for _ in 0..MAX_HOPS {
        let directory = program.parent()?.canonicalize().ok()?;
        let script = file::read_if(&program, |head| head.starts_with(b"#!")).ok()?;
        let wrapped =
            || profile::wrapped_program(&String::from_utf8_lossy(&script?)).map(PathBuf::from);
        let Some(next) = program
            .read_link()
            .ok()
            .or_else(wrapped)
            .filter(|_| !directory.join("nvcc.profile").exists())
        else {
            return Some((directory, sysroot));
        };
        program = directory.join(&next);
        if let (Ok(relative), false) = (next.strip_prefix("/"), next.exists()) {
            sysroot = directory.ancestors().find(|root| root.join(relative).exists())?.to_owned();
            program = sysroot.join(relative);
        }
    }
    None
}

/// What nvlink finds under `nvvm_path`, and where else the installation has the library.
pub fn libnvvm(nvvm_path: &Path, library_directories: &[PathBuf]) -> Libnvvm {
    const FOLDERS: [&str; 6] = [
        "lib64",
        "lib",
        "nvvm/lib64",
        "x86_64-linux-gnu",
        "aarch64-linux-gnu",
        "powerpc64le-linux-gnu",
    ];
    let expected = nvvm_path.join("lib64/libnvvm.so");
    let nearby = nvvm_path
        .ancestors()
        .take(3)
        .flat_map(|directory| FOLDERS.map(|folder| directory.join(folder)));
    let in_directory = |directory: PathBuf| {
        let files = directory
            .read_dir()
            .ok()?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("libnvvm.so"));
        files.map(|entry| entry.path()).filter(|path| path.is_file()).min()
    };
    let is_in_place = expected.is_file();
    Libnvvm {
        found: is_in_place
            .then(|| expected.clone())
            .or_else(|| library_directories.iter().cloned().chain(nearby).find_map(in_directory)),
        dangles: !is_in_place && expected.is_symlink(),
        is_in_place,
        expected,
    }
}

/// The release that the tools print for `--version`, or that the toolkit's own files state.
fn version(bin: &Path) -> Option<Version> {
    let banner = |tool: &str| {
        let bytes = file::read(&bin.join(tool)).ok()?;
        let strings = Elf::parse(&bytes)
            .ok()
            .and_then(|elf| Some(elf.section(".rodata")?.data))
            .unwrap_or(&bytes);
        number_after(strings, "Cuda compilation tools, release ")?.parse().ok()
    };
    let manifest = || {
        let manifest: serde_json::Value =
            serde_json::from_str(&file::read_text(&bin.join("../version.json")).ok()?).ok()?;
        manifest["cuda"]["version"].as_str()?.parse().ok()
    };
    let header = || {
        let number: u32 = number_after(
            &file::read(&bin.join("../include/cuda.h")).ok()?,
            "#define CUDA_VERSION ",
        )?
        .parse()
        .ok()?;
        Some(Version(number / 1000, number % 1000 / 10))
    };
    ["nvlink", "nvcc", "ptxas"].into_iter().find_map(banner).or_else(manifest).or_else(header)
}

fn number_after(bytes: &[u8], prefix: &str) -> Option<String> {
    let number = |at: usize| {
        bytes[at + prefix.len()..]
            .iter()
            .map(|&byte| char::from(byte))
            .take_while(|&c| c.is_ascii_digit() || c == '.')
            .collect::<String>()
    };
    memmem::find_iter(bytes, prefix).map(number).find(|number| !number.is_empty())
}
