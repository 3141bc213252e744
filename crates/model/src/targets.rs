//! What the user says that the software must work with.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{Arch, Artifact, Origin, Toolkit, Version};

#[derive(Debug, Clone, Default)]
pub struct Targets {
    pub gpus: Vec<Arch>,
    /// The oldest driver branch, such as 550.
    pub driver: Option<u32>,
    /// The oldest CUDA release. The later ones of its major version must work too.
    pub cuda: Option<Version>,
    pub toolkit: Option<Arc<Toolkit>>,
    /// What single files promise.
    pub promises: FxHashMap<Origin, Promise>,
    /// Make no assumption.
    pub is_strict: bool,
    /// Open every payload, even in large files.
    pub is_deep: bool,
}

/// What one file promises, in place of the targets of the whole.
#[derive(Debug, Clone, Default)]
pub struct Promise {
    pub gpus: Option<Vec<Arch>>,
    pub driver: Option<u32>,
    /// The software works without it.
    pub is_optional: bool,
    /// Of the files that share this number, one that works is enough.
    pub alternatives: Option<usize>,
}

impl Targets {
    /// The GPUs on which `file` must work.
    pub fn gpus_of(&self, file: &Origin) -> &[Arch] {
        self.promises.get(file).and_then(|promise| promise.gpus.as_ref()).unwrap_or(&self.gpus)
    }

    /// The oldest driver with which `file` must work.
    pub fn driver_of(&self, file: &Origin) -> Option<u32> {
        self.promises.get(file).and_then(|promise| promise.driver).or(self.driver)
    }

    /// Whether every payload of `file` is opened.
    pub fn opens_whole(&self, file: &Artifact) -> bool {
        self.is_deep || file.is_small()
    }

    pub fn is_optional(&self, file: &Origin) -> bool {
        self.promises.get(file).is_some_and(|promise| promise.is_optional)
    }
}
