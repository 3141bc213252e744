//! NVIDIA's libraries, by file and by symbol.

use std::sync::LazyLock;

use crate::{FATBIN_WRAPPER, REGISTRATION, major_of_file};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Default, serde::Deserialize)]
#[serde(default)]
pub struct Library {
    pub name: String,
    pub prefixes: Vec<String>,
    pub needs: Vec<String>,
    pub packages: Vec<String>,
    /// It comes with the driver, and is never shipped.
    pub from_driver: bool,
    /// It has no shared form, and so no `_static` in its name.
    pub static_only: bool,
    /// It is released apart from the toolkit.
    pub separate: bool,
    /// How the names of the parts start that it opens at run time.
    pub opens: Option<String>,
    /// Its package on PyPI and on conda-forge, where that is not `nvidia-<name>` and `lib<name>`.
    pypi: Option<String>,
    conda: Option<String>,
    /// Further files of its package.
    parts: Vec<String>,
}

#[derive(serde::Deserialize)]
struct Table {
    library: Vec<Library>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let Table { library } = super::parse(include_str!("../../data/libraries.toml"));
    let with_parts = |whole: Library| {
        let part = |name: &String| Library {
            name: name.clone(),
            packages: vec![whole.family().to_owned()],
            prefixes: Vec::new(),
            needs: Vec::new(),
            opens: whole.opens.clone().filter(|start| format!("lib{name}").starts_with(start)),
            ..whole.clone()
        };
        whole.parts.iter().map(part).chain([whole.clone()]).collect::<Vec<_>>()
    };
    Table { library: library.into_iter().flat_map(with_parts).collect() }
});

impl Library {
    /// The name that libraries share if they are released together.
    pub fn family(&self) -> &str {
        self.packages.last().unwrap_or(&self.name)
    }

    /// Its package on PyPI, for that major version of CUDA.
    pub fn pypi_package(&self, cuda: u32) -> String {
        let name =
            self.pypi.clone().unwrap_or_else(|| format!("nvidia-{}", self.family().to_lowercase()));
        // From CUDA 13, only what is released apart has the version in its name.
        if cuda < 13 || self.separate { format!("{name}-cu{cuda}") } else { name }
    }

    /// The major version of CUDA, if its file `name` ends in that. Few do.
    pub fn cuda_major_of(&self, name: &str) -> Option<u32> {
        let follows_cuda = matches!(
            &*self.name,
            "cudart" | "cublas" | "cublasLt" | "nvJitLink" | "nvrtc" | "cupti"
        );
        major_of_file(name).filter(|_| follows_cuda)
    }

    pub fn conda_package(&self) -> String {
        self.conda.clone().unwrap_or_else(|| format!("lib{}", self.family().to_lowercase()))
    }

    /// Its target in CMake's FindCUDAToolkit, if it has one.
    pub fn cmake_target(&self, is_static: bool) -> Option<String> {
        match &*self.name {
            "cuda" => Some("CUDA::cuda_driver".to_owned()),
            "nvidia-ml" => Some("CUDA::nvml".to_owned()),
            "nvrtc-builtins" if is_static => Some("CUDA::nvrtc_builtins_static".to_owned()),
            "cudadevrt" | "nvvm" | "nvrtc-builtins" => None,
            _ if self.separate || self.from_driver => None,
            _ => Some(format!("CUDA::{}", self.link_name(is_static))),
        }
    }

    /// Its name for `-l`.
    pub fn link_name(&self, is_static: bool) -> String {
        let suffix =
            if is_static && !self.static_only && !self.from_driver { "_static" } else { "" };
        format!("{}{suffix}", self.name)
    }
}

pub fn library(name: &str) -> Option<&'static Library> {
    TABLE.library.iter().find(|library| library.name == name)
}

/// The library that a file name denotes, also with the hash that wheel repair tools add. NVML stands
/// for all the `libnvidia-*` of the driver.
pub fn library_of_file(file: &str) -> Option<&'static Library> {
    let name = stem(file)?.split("_static").next()?;
    library(if name.starts_with("nvidia-") { "nvidia-ml" } else { name })
}

/// `cudart` for `libcudart.so.13` and `libcudart-0a1b2c3d.so.13`.
fn stem(file: &str) -> Option<&str> {
    let stem = file.strip_prefix("lib")?.split('.').next()?;
    Some(stem.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map_or(stem, |(stem, _)| stem))
}

fn is_hash(text: &str) -> bool {
    text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a wheel repair tool has put a hash into this name, so that no system has such a file.
pub fn is_private_name(file: &str) -> bool {
    let name = file.split(".so").next().unwrap_or_default();
    name.rsplit_once(['-', '.']).is_some_and(|(_, last)| is_hash(last))
}

/// Whether `package` is PyTorch, as PyPI or conda names it.
pub fn is_torch_package(package: &str) -> bool {
    matches!(package, "torch" | "pytorch")
}

/// Whether `file` is the name of one of PyTorch's libraries.
pub fn is_torch_library(file: &str) -> bool {
    let first_word = stem(file).and_then(|stem| stem.split('_').next());
    matches!(first_word, Some("torch" | "c10" | "shm"))
}

/// The name that libraries share if they are released together.
pub fn family_of_file(file: &str) -> Option<&'static str> {
    match library_of_file(file) {
        Some(library) => Some(library.family()),
        None => is_torch_library(file).then_some("torch"),
    }
}

/// The library whose namespace holds `symbol`.
pub fn library_of_symbol(symbol: &str) -> Option<&'static Library> {
    if symbol.starts_with(FATBIN_WRAPPER) && symbol.contains("_cuda_device_runtime_") {
        return library("cudadevrt");
    }
    if symbol.starts_with("__nvrtc_builtins_static") {
        return library("nvrtc-builtins");
    }
    if !symbol.trim_start_matches('_').starts_with(['c', 'n']) || symbol.starts_with(REGISTRATION) {
        return None;
    }
    let prefixes = TABLE
        .library
        .iter()
        .flat_map(|library| library.prefixes.iter().map(move |prefix| (prefix, library)));
    let fits = |prefix: &str| {
        symbol
            .strip_prefix(prefix)
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
    };
    prefixes
        .filter(|(prefix, _)| fits(prefix))
        .max_by_key(|(prefix, _)| prefix.len())
        .map(|(_, library)| library)
}

/// Likewise, or the driver for one of its functions, which have no namespace of their own.
pub fn library_or_driver_of_symbol(symbol: &str) -> Option<&'static Library> {
    match super::first_release_of_driver_symbol(symbol) {
        Some(_) => library("cuda"),
        None => library_of_symbol(symbol),
    }
}

/// Whether `file` belongs to the C or C++ runtime, zlib or OpenSSL, which know nothing of CUDA.
pub fn is_system_library(file: &str) -> bool {
    const NAMES: [&str; 19] = [
        "c", "m", "dl", "rt", "pthread", "util", "resolv", "mvec", "z", "stdc++", "c++", "c++abi",
        "gcc", "gcc_s", "gomp", "atomic", "gfortran", "ssl", "crypto",
    ];
    let stem = file
        .strip_prefix("lib")
        .or(file.strip_prefix("-l"))
        .and_then(|name| name.split('.').next());
    file.starts_with("ld-linux")
        || stem.is_some_and(|stem| NAMES.contains(&stem)) && !is_private_name(file)
}

/// Whether the C++ runtime, which compilers add to a link unasked, may define `symbol`.
pub fn is_cpp_runtime_symbol(symbol: &str) -> bool {
    const PREFIXES: [&str; 9] =
        ["_ZNS", "_ZNKS", "_ZS", "_ZT", "_ZGTt", "_Zn", "_Zd", "_ZN9__gnu", "_ZN10__cxx"];
    PREFIXES.iter().any(|prefix| symbol.starts_with(prefix))
}
