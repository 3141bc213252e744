//! Turns paths and commands into a [`Scan`]. This is the only crate that reads the scanned
//! files, and it runs and loads nothing from them.

mod build;
mod file;
mod mapping;
mod paths;
mod recognise;
mod store;
pub mod toolkit;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nvscan_model::{Origin, Scan, Skipped, Toolkit};
use rayon::prelude::*;

pub use crate::build::programs::on_path;
pub use crate::file::read_text;
pub use crate::mapping::shrunken_files;
use crate::paths::Paths;
use crate::recognise::Depth;
use crate::store::Store;

/// How to scan.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Takes the place of the toolkits that commands and build trees name.
    pub toolkit: Option<&'a Arc<Toolkit>>,
    /// Whether to leave out a file or directory of a tree.
    pub excludes: &'a (dyn Fn(&Path) -> bool + Sync),
    /// Told how many files have been read, and of how many.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { toolkit: None, excludes: &|_| false, progress: &|_, _| {} }
    }
}

/// Reads files and trees. No payload is opened yet.
pub fn scan(roots: &[PathBuf], options: Options) -> Scan {
    let mut scan = Scan::default();
    let paths = Paths::new(roots);
    let entries = walk::entries(roots, &paths, options.excludes, &mut scan);

    let done = AtomicUsize::new(0);
    let read = |entry: &walk::Entry| {
        let artifact =
            store::load(&entry.real, &Origin::file(paths.shown(&entry.real)), Depth::Everything);
        (options.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, entries.len());
        artifact
    };
    let loaded: Vec<_> = entries.par_iter().map(read).collect();

    let mut store = Store::new(&paths);
    let mut others = Vec::new();
    for (entry, loaded) in entries.iter().zip(loaded) {
        match loaded {
            Ok(Some(artifact)) => scan.files.push(store.insert(&entry.real, artifact)),
            Ok(None) => others.push(entry),
            Err(error) => {
                let list = if entry.is_named { &mut scan.errors } else { &mut scan.skipped };
                list.push(Skipped::new(&Origin::file(&entry.path), file::describe(&error)));
            }
        }
    }
    let has_records = build::read(&others, &mut store, options.toolkit, &mut scan);

    if scan.files.is_empty() && !has_records && scan.errors.is_empty() {
        let reason =
            "nothing to check: no ELF file, device code, package or build command was recognised";
        scan.errors.extend(roots.iter().map(|root| Skipped::new(&Origin::file(root), reason)));
    }
    scan.files.sort_by(|a, b| a.origin.cmp(&b.origin));
    scan
}

/// Reads one link command, as typed in the current directory.
pub fn link(words: &[String], options: Options) -> Scan {
    let mut scan = Scan::default();
    build::read_typed(words, &mut Store::new(&Paths::new(&[])), options.toolkit, &mut scan);
    scan
}
