//! Reads a toolkit's layout as its nvcc would, without running anything.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memchr::memmem;
use nvscan_command::profile::{self, Profile};
use nvscan_elf::Elf;
use nvscan_model::{Libnvvm, Tool, Toolkit, Version, normalize};

use crate::file;

/// How many links and wrapper scripts may stand before the real nvcc.
const MAX_HOPS: usize = 16;
const PLATFORMS: [&str; 3] = ["x86_64-linux", "sbsa-linux", "aarch64-linux"];

/// The toolkit in `directory`, which may also be its `bin` or its nvcc.
pub fn at(directory: &Path) -> Option<Toolkit> {
    let programs = [directory.join("bin/nvcc"), directory.join("nvcc"), directory.to_owned()];
    let nvcc = programs.into_iter().find(|path| path.is_file());
    nvcc.and_then(|nvcc| of_program(&nvcc)).or_else(|| without_nvcc(directory))
}

/// pip installs libnvvm and ptxas without nvcc.
fn without_nvcc(directory: &Path) -> Option<Toolkit> {
    let root = directory.canonicalize().ok()?;
    let libnvvm = libnvvm(&root.join("nvvm"), &[root.join("lib")]);
    let bin = root.join("bin");
    let version = version(&bin);
    let has_parts = version.is_some() || libnvvm.found.is_some();
    has_parts.then(|| Toolkit { bin, version, libnvvm: Some(libnvvm), ..Toolkit::default() })
}

/// The toolkit of the nvcc or nvlink at `program`.
pub fn of_program(program: &Path) -> Option<Toolkit> {
    let home = Home::of(program)?;
    let mut toolkit = Toolkit { version: version(&home.bin), ..Toolkit::default() };
    if let Some(profile) = home.profile() {
        let directories = profile.library_directories();
        toolkit.library_directories =
            directories.iter().filter_map(|path| home.place(path)).collect();
        let libdevice = profile.get("NVVMIR_LIBRARY_DIR").and_then(|path| home.place(path));
        let nvvm_path = libdevice.as_deref().and_then(Path::parent);
        toolkit.libnvvm = nvvm_path.map(|path| libnvvm(path, &toolkit.library_directories));
    }
    Some(Toolkit { bin: home.bin, ..toolkit })
}

/// Where the real nvcc is.
struct Home {
    bin: PathBuf,
    /// The directory that stands for `/`, which differs in an unpacked system image.
    sysroot: PathBuf,
}

impl Home {
    /// Follows links and wrapper scripts. A script that is not understood, or a link to another
    /// program such as ccache, says nothing about the toolkit.
    fn of(program: &Path) -> Option<Self> {
        let mut program = std::path::absolute(program).ok()?;
        let mut sysroot = PathBuf::from("/");
        for _ in 0..MAX_HOPS {
            let bin = program.parent()?.canonicalize().ok()?;
            if bin.join("nvcc.profile").exists() {
                return Some(Self { bin, sysroot });
            }
            let next = match program.read_link() {
                Ok(target) => target,
                Err(_) => match file::read_if(&program, |head| head.starts_with(b"#!")).ok()? {
                    Some(script) => {
                        profile::wrapped_program(&String::from_utf8_lossy(&script))?.into()
                    }
                    None => return Tool::named(program.to_str()?).map(|_| Self { bin, sysroot }),
                },
            };
            program = bin.join(&next);
            if let Ok(relative) = next.strip_prefix("/")
                && !next.exists()
            {
                sysroot = bin.ancestors().find(|root| root.join(relative).exists())?.to_owned();
                program = sysroot.join(relative);
            }
        }
        None
    }

    fn profile(&self) -> Option<Profile> {
        let text = file::read_text(&self.bin.join("nvcc.profile")).ok()?;
        let targets = PLATFORMS.map(|platform| format!("targets/{platform}"));
        let target = targets.iter().find(|target| self.bin.join("..").join(target).is_dir());
        Some(Profile::parse(&text, self.bin.to_str()?, target.map_or("", String::as_str)))
    }

    /// Where an absolute path of the profile leads.
    fn place(&self, path: &str) -> Option<PathBuf> {
        let path = Path::new(path);
        let relative = path.strip_prefix(&self.sysroot).or(path.strip_prefix("/")).ok()?;
        Some(normalize(&self.sysroot.join(relative)))
    }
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
    let is_in_place = expected.is_file();
    let found = if is_in_place {
        Some(expected.clone())
    } else {
        let parents = nvvm_path.ancestors().take(3);
        let nearby = parents.flat_map(|parent| FOLDERS.map(|folder| parent.join(folder)));
        library_directories.iter().cloned().chain(nearby).find_map(|path| libnvvm_in(&path))
    };
    Libnvvm { dangles: !is_in_place && expected.is_symlink(), found, is_in_place, expected }
}

fn libnvvm_in(directory: &Path) -> Option<PathBuf> {
    let entries = directory.read_dir().ok()?.flatten();
    let named = entries.filter(|entry| entry.file_name().as_bytes().starts_with(b"libnvvm.so"));
    named.map(|entry| entry.path()).filter(|path| path.is_file()).min()
}

/// The release that the tools print for `--version`, or that the toolkit's own files state.
fn version(bin: &Path) -> Option<Version> {
    let mut tools = ["nvlink", "nvcc", "ptxas"].into_iter();
    (tools.find_map(|tool| release_of(&bin.join(tool))))
        .or_else(|| version_of_manifest(&bin.join("../version.json")))
        .or_else(|| version_of_header(&bin.join("../include/cuda.h")))
}

/// The release in the banner that a tool prints for `--version`, and that libnvvm writes into PTX.
pub fn release_of(path: &Path) -> Option<Version> {
    let bytes = file::read(path).ok()?;
    let strings = Elf::parse(&bytes).ok().and_then(|elf| Some(elf.section(".rodata")?.data));
    number_after(strings.unwrap_or(&bytes), "Cuda compilation tools, release ")?.parse().ok()
}

fn version_of_manifest(path: &Path) -> Option<Version> {
    let manifest: serde_json::Value = serde_json::from_str(&file::read_text(path).ok()?).ok()?;
    manifest["cuda"]["version"].as_str()?.parse().ok()
}

fn version_of_header(path: &Path) -> Option<Version> {
    let bytes = file::read(path).ok()?;
    let number: u32 = number_after(&bytes, "#define CUDA_VERSION ")?.parse().ok()?;
    Some(Version(number / 1000, number % 1000 / 10))
}

fn number_after<'a>(bytes: &'a [u8], prefix: &str) -> Option<&'a str> {
    let number_at = |at: usize| {
        let mut runs = bytes[at + prefix.len()..].split(|byte| !b"0123456789.".contains(byte));
        str::from_utf8(runs.next()?).ok().filter(|number| !number.is_empty())
    };
    memmem::find_iter(bytes, prefix).find_map(number_at)
}
