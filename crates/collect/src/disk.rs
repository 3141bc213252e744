//! Reads what the loader would find for the scanned binaries, by letting a model of it look.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use elsa::sync::FrozenMap;
use nvscan_model::{Artifact, Disk, DiskView, Scan};

use crate::recognise::Depth;
use crate::store::{self, Store};

pub fn view(store: &Store, scan: &Scan) -> DiskView {
    let live = Live {
        store,
        folders: FrozenMap::new(),
        files: FrozenMap::new(),
        outside: FrozenMap::new(),
    };
    nvscan_simulate::probe(scan, &live);
    fn found<T>(asked: FrozenMap<PathBuf, Box<Option<T>>>) -> impl Iterator<Item = (PathBuf, T)> {
        asked.into_tuple_vec().into_iter().filter_map(|(path, answer)| Some((path, (*answer)?)))
    }
    DiskView { folders: found(live.folders).collect(), files: found(live.files).collect() }
}

/// The disk, with a record of every question and its answer.
struct Live<'a> {
    store: &'a Store<'a>,
    folders: FrozenMap<PathBuf, Box<Option<PathBuf>>>,
    files: FrozenMap<PathBuf, Box<Option<Arc<Artifact>>>>,
    /// By real path, so that one file is one artifact.
    outside: FrozenMap<PathBuf, Box<Option<Arc<Artifact>>>>,
}

fn remembered<'m, T>(
    map: &'m FrozenMap<PathBuf, Box<Option<T>>>,
    path: &Path,
    ask: impl FnOnce() -> Option<T>,
) -> Option<&'m T> {
    map.get(path).unwrap_or_else(|| map.insert(path.to_owned(), Box::new(ask()))).as_ref()
}

/// Most paths lead nowhere, which one call tells.
fn real(path: &Path, is_wanted: fn(&Path) -> bool) -> Option<PathBuf> {
    Some(Path::new(".").join(path)).filter(|path| is_wanted(path))?.canonicalize().ok()
}

impl Disk for Live<'_> {
    fn folder(&self, path: &Path) -> Option<&Path> {
        remembered(&self.folders, path, || Some(self.store.paths.shown(&real(path, Path::is_dir)?)))
            .map(PathBuf::as_path)
    }

    fn file(&self, path: &Path) -> Option<&Artifact> {
        let read = || {
            let real = real(path, Path::is_file)?;
            let outside = || {
                remembered(&self.outside, &real, || {
                    store::load(&real, self.store.paths, Depth::ForLinking)
                })
            };
            self.store.get(&real).or_else(outside).cloned()
        };
        remembered(&self.files, path, read).map(|file| &**file)
    }
}
