//! NVIDIA's libraries, by file and by symbol.

use std::sync::LazyLock;

use crate::{FATBIN_WRAPPER, REGISTRATION};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Default, serde::Deserialize)]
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
}

#[derive(serde::Deserialize)]
struct Table {
    library: Vec<Library>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| super::parse(include_str!("../../data/libraries.toml")));

impl Library {
    /// Its name for `-l` and after `CUDA::`.
    pub fn link_name(&self, is_static: bool) -> String {
        let suffix =
            if is_static && !self.static_only && !self.from_driver { "_static" } else { "" };
        format!("{}{suffix}", self.name)
    }
}

pub fn library(name: &str) -> Option<&'static Library> {
    TABLE.library.iter().find(|library| library.name == name)
}

/// The library that a file name denotes, also with the hash that wheel repair tools add.
pub fn library_of_file(file: &str) -> Option<&'static Library> {
    library(stem(file)?.split("_static").next()?)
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

/// Whether `file` is the name of one of PyTorch's libraries.
pub fn is_torch_library(file: &str) -> bool {
    let first_word = stem(file).and_then(|stem| stem.split('_').next());
    matches!(first_word, Some("torch" | "c10" | "shm"))
}

/// The name that libraries share if they are released together.
pub fn family_of_file(file: &str) -> Option<&'static str> {
    match library_of_file(file) {
        Some(library) => Some(library.packages.last().unwrap_or(&library.name)),
        None => is_torch_library(file).then_some("torch"),
    }
}

/// The library whose namespace holds `symbol`.
pub fn library_of_symbol(symbol: &str) -> Option<&'static Library> {
    if symbol.starts_with(FATBIN_WRAPPER) && symbol.contains("_cuda_device_runtime_") {
        return library("cudadevrt");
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
