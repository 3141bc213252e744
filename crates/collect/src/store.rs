//! Holds each file that has been read, so that one that many links name is read once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use nvscan_model::{Artifact, Origin, contain_panic};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::paths::Paths;
use crate::recognise::{self, Depth};
use crate::{expansion, file};

pub struct Store<'a> {
    pub paths: &'a Paths,
    by_real_path: FxHashMap<PathBuf, Arc<Artifact>>,
}

/// The file at `path`, if it is recognised and within limits, read as far as a linker or the loader would.
fn load(path: &Path, origin: &Origin) -> Option<Arc<Artifact>> {
    let bytes = file::read_if(path, recognise::is_candidate).ok()??;
    let read = || recognise::artifact(origin, &bytes, Depth::ForLinking, path.parent());
    let files = [Arc::new(contain_panic(read).ok()??)];
    expansion::check(&files, bytes.len()).ok().and(files.into_iter().next())
}

impl<'a> Store<'a> {
    pub fn new(paths: &'a Paths) -> Self {
        Self { paths, by_real_path: FxHashMap::default() }
    }

    pub fn insert(&mut self, real: &Path, artifact: Arc<Artifact>) {
        self.by_real_path.insert(real.to_owned(), artifact);
    }

    pub fn get(&self, real: &Path) -> Option<&Arc<Artifact>> {
        self.by_real_path.get(real)
    }

    /// Reads those of `real_paths` that are new.
    pub fn load_missing<'p>(&mut self, real_paths: impl Iterator<Item = &'p Path>) {
        let missing = real_paths.filter(|real| self.get(real).is_none()).unique().collect_vec();
        let read =
            |real: &'p Path| Some((real, load(real, &Origin::file(self.paths.shown(real)))?));
        for (real, artifact) in missing.into_par_iter().filter_map(read).collect::<Vec<_>>() {
            self.insert(real, artifact);
        }
    }
}
