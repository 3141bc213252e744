//! An installed CUDA toolkit.

use std::path::PathBuf;

use crate::Version;

/// A toolkit, as its nvcc would see it.
#[derive(Debug, Clone, Default)]
pub struct Toolkit {
    /// The user named it on the command line, so `--confirm` may run it wherever it is.
    pub is_trusted: bool,
    /// The directory that holds the real nvcc, behind any link or wrapper script.
    pub bin: PathBuf,
    /// The release of its nvlink, or else of its headers.
    pub version: Option<Version>,
    /// The directories that nvcc adds with `-L`.
    pub library_directories: Vec<PathBuf>,
    /// `None` if `nvcc.profile` does not say, or uses a variable that nvscan does not know.
    pub libnvvm: Option<Libnvvm>,
}

/// The libnvvm that nvlink loads for device LTO.
#[derive(Debug, Clone)]
pub struct Libnvvm {
    /// `<nvvmpath>/lib64/libnvvm.so`, the only path that nvlink tries.
    pub expected: PathBuf,
    /// The file there, or else one elsewhere in the installation.
    pub found: Option<PathBuf>,
    pub is_in_place: bool,
    /// `expected` is a link to nothing.
    pub dangles: bool,
}
