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

/// The file at `real`, if it is recognised and within limits.
pub fn load(real: &Path, paths: &Paths, depth: Depth) -> Option<Arc<Artifact>> {
    let (origin, is_open) = (Origin::file(paths.shown(real)), paths.is_open(real));
    let is_wanted = if is_open { recognise::is_candidate } else { recognise::is_binary };
    let bytes = file::read_if(real, is_wanted).ok()??;
    let artifact =
        contain_panic(|| recognise::artifact(&origin, &bytes, depth, real.parent())).ok()??;
    let files = [Arc::new(if is_open { artifact } else { recognise::muted(artifact) })];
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

    /// Reads those of the files that are new, each as deeply as it is ever asked for.
    pub fn load_missing<'p>(&mut self, files: impl Iterator<Item = (&'p Path, Depth)>) {
        let missing = files.filter(|(real, _)| self.get(real).is_none()).into_grouping_map().max();
        let read = |(real, depth): (&'p Path, Depth)| Some((real, load(real, self.paths, depth)?));
        for (real, artifact) in missing.into_par_iter().filter_map(read).collect::<Vec<_>>() {
            self.insert(real, artifact);
        }
    }
}
