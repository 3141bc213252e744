//! Turns paths and commands into a [`Scan`]. This is the only crate that reads the scanned
//! files, and it runs and loads nothing from them.

mod build;
mod examine;
mod expansion;
mod file;
mod harvest;
mod mapping;
mod outputs;
mod package;
mod paths;
mod recognise;
mod run_paths;
pub mod source;
mod store;
pub mod toolkit;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nvscan_model::{Origin, Scan, Skipped, Toolkit, contain_panic};
use rayon::prelude::*;

pub use crate::build::programs::on_path;
pub use crate::examine::examine_ir;
pub use crate::file::{cause, read_text};
use crate::harvest::Harvest;
pub use crate::mapping::shrunken_files;
use crate::paths::Paths;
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
    let mut scan = Scan { roots: roots.to_vec(), ..Scan::default() };
    let paths = Paths::new(roots);
    let entries = walk::entries(roots, &paths, options.excludes, &mut scan);

    let done = AtomicUsize::new(0);
    let read = |entry: &walk::Entry| {
        let origin = Origin::file(paths.shown(&entry.real));
        let harvest = (contain_panic(|| read_entry(entry, &origin)).flatten())
            .unwrap_or_else(|reason| Harvest::problem(Skipped::new(&origin, reason), true));
        (options.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, entries.len());
        harvest
    };
    let harvests: Vec<_> = entries.par_iter().map(read).collect();

    let mut store = Store::new(&paths);
    let mut others = Vec::new();
    for (entry, harvest) in entries.iter().zip(harvests) {
        match harvest.files.first().filter(|file| file.origin.members.is_empty()) {
            Some(file) => store.insert(&entry.real, file.clone()),
            None if harvest.is_empty() => others.push(entry),
            None => {}
        }
        harvest.add_to(&mut scan);
    }
    scan.named = entries
        .iter()
        .filter(|entry| entry.is_named)
        .map(|entry| Origin::file(paths.shown(&entry.real)))
        .collect();
    package::sort_out_installed(&mut scan);
    let has_records = build::read(&others, &mut store, options.toolkit, &mut scan);
    outputs::add(&mut store, &mut scan);
    run_paths::follow(&mut store, &mut scan);

    if scan.files.is_empty() && scan.packages.is_empty() && !has_records && scan.errors.is_empty() {
        let reason =
            "nothing to check: no ELF file, device code, package or build command was recognised";
        scan.errors.extend(roots.iter().map(|root| Skipped::new(&Origin::file(root), reason)));
    }
    scan.files.sort_by(|a, b| a.origin.cmp(&b.origin));
    scan
}

/// An error is the limit that the file as a whole is past.
fn read_entry(entry: &walk::Entry, origin: &Origin) -> Result<Harvest, String> {
    match file::read_if(&entry.real, |head| package::is_wanted(origin, head)) {
        Ok(None) => Ok(Harvest::default()),
        Ok(Some(bytes)) => {
            let harvest = package::read(origin, &bytes, entry.real.parent(), entry.is_named);
            expansion::check(&harvest.files, bytes.len()).map(|()| harvest)
        }
        Err(error) => {
            let problem = Skipped::new(&Origin::file(&entry.path), file::describe(&error));
            Ok(Harvest::problem(problem, entry.is_named))
        }
    }
}

/// Reads one link command, as typed in the current directory.
pub fn link(words: &[String], options: Options) -> Scan {
    let mut scan = Scan::default();
    build::read_typed(words, &mut Store::new(&Paths::new(&[])), options.toolkit, &mut scan);
    scan
}
