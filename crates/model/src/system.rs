//! The machine or the container image on which binaries run.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Artifact, Origin};

/// What the loader is told besides the run paths of files.
#[derive(Debug, Default, Clone)]
pub struct System {
    /// The entries of `LD_LIBRARY_PATH`.
    pub library_path: Vec<String>,
    /// Those of `LD_PRELOAD` and `/etc/ld.so.preload`.
    pub preload: Vec<String>,
    /// The paths that `ld.so.cache` has for each name, the best first.
    pub cache: FxHashMap<String, Vec<String>>,
    /// The folders of `ld.so.conf`, where the cache is yet to be made from them.
    pub configured: Vec<String>,
}

/// The machine that scans.
#[derive(Debug, Default, Clone)]
pub struct Machine {
    pub system: System,
    /// The subfolders of `glibc-hwcaps` that its processor can use, the best first.
    pub capabilities: Vec<&'static str>,
    /// The user has stated its library path, which then holds for loose files too.
    pub is_stated: bool,
}

/// What the loader finds on disk, for every path that it tries. Folders are shown as the scan shows
/// paths, with no link in them.
#[derive(Debug, Default)]
pub struct DiskView {
    pub folders: FxHashMap<PathBuf, PathBuf>,
    pub files: FxHashMap<PathBuf, Arc<Artifact>>,
}

/// Answers the loader's questions about the disk.
pub trait Disk: Sync {
    /// The folder that `path` leads to.
    fn folder(&self, path: &Path) -> Option<&Path>;
    /// The binary that `path` leads to.
    fn file(&self, path: &Path) -> Option<&Artifact>;
}

impl Disk for DiskView {
    fn folder(&self, path: &Path) -> Option<&Path> {
        self.folders.get(path).map(PathBuf::as_path)
    }

    fn file(&self, path: &Path) -> Option<&Artifact> {
        self.files.get(path).map(|file| &**file)
    }
}

/// One platform of a container image, with its layers merged.
#[derive(Debug)]
pub struct ContainerImage {
    /// Its `/`.
    pub root: Origin,
    pub system: System,
    pub layers: Vec<Layer>,
    /// The index of the layer that brought each binary.
    pub brought_by: FxHashMap<Origin, usize>,
    /// Likewise, for each library that is gone, of the layer that removed it.
    pub removed_by: Vec<(Origin, usize)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, schemars::JsonSchema)]
pub struct Layer {
    /// From 1
    pub number: usize,
    pub digest: String,
    /// The instruction that made it, if the image has its history
    pub instruction: Option<String>,
}

/// A machine's NVIDIA driver, as it describes itself.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Driver {
    /// Such as 580.95.05. WSL and Jetson do not tell
    pub release: Option<String>,
    pub branch: Option<u32>,
    /// The newest CUDA that it supports
    pub cuda: String,
    pub gpus: Vec<Device>,
}

#[derive(
    Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
pub struct Device {
    pub name: String,
    pub sm: u32,
}

impl fmt::Display for Driver {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.release {
            Some(release) => write!(formatter, "driver {release}, CUDA {}", self.cuda),
            None => write!(formatter, "driver for CUDA {}", self.cuda),
        }
    }
}
