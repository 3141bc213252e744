//! Lists the regular files of the roots.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_model::{Origin, Scan, Skipped, normalize};

use crate::file::describe;
use crate::paths::Paths;

pub struct Entry {
    /// As the scan shows it, with the name under which it was found.
    pub path: PathBuf,
    /// With every link resolved.
    pub real: PathBuf,
    /// It is itself a root.
    pub is_named: bool,
}

/// Each file once, sorted. Links to files are followed; links to directories are not, so no
/// loop can form.
pub fn entries(
    roots: &[PathBuf],
    paths: &Paths,
    excludes: &dyn Fn(&Path) -> bool,
    scan: &mut Scan,
) -> Vec<Entry> {
    let mut entries = Vec::new();
    for root in roots {
        match root.canonicalize() {
            Ok(real) if real.is_dir() => {
                if let Err(error) =
                    directory(&real, paths, excludes, &mut entries, &mut scan.skipped)
                {
                    scan.errors.push(Skipped::new(&Origin::file(root), describe(&error)));
                }
            }
            Ok(real) => entries.push(Entry { path: root.clone(), real, is_named: true }),
            Err(error) => scan.errors.push(Skipped::new(&Origin::file(root), describe(&error))),
        }
    }
    entries.sort_unstable_by(|a, b| {
        (a.real.as_os_str(), !a.is_named, &a.path).cmp(&(b.real.as_os_str(), !b.is_named, &b.path))
    });
    let links = entries.iter().map(|entry| {
        (Origin::file(normalize(&entry.path)), Origin::file(paths.shown(&entry.real)))
    });
    scan.aliases.extend(links.filter(|(name, target)| name != target));
    entries.into_iter().dedup_by(|a, b| a.real == b.real).collect()
}

fn directory(
    root: &Path,
    paths: &Paths,
    excludes: &dyn Fn(&Path) -> bool,
    entries: &mut Vec<Entry>,
    skipped: &mut Vec<Skipped>,
) -> io::Result<()> {
    root.read_dir()?;
    let mut walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
    while let Some(found) = walk.next() {
        let mut skip = |path: &Path, reason: &str| {
            skipped.push(Skipped::new(&Origin::file(paths.shown(path)), reason))
        };
        let found = match found {
            Ok(found) => found,
            Err(error) => {
                skip(
                    error.path().unwrap_or(root),
                    &error.io_error().map(describe).unwrap_or_default(),
                );
                continue;
            }
        };
        let (kind, path) = (found.file_type(), paths.shown(found.path()));
        if found.file_name() == ".git" || excludes(&path) {
            if kind.is_dir() {
                walk.skip_current_dir();
            }
        } else if kind.is_symlink() {
            match found.path().canonicalize() {
                Ok(real) if !real.is_dir() => entries.push(Entry { path, real, is_named: false }),
                Ok(real) if paths.is_scanned(&real) => {}
                Ok(_) => skip(
                    found.path(),
                    "it links to a directory outside the scan; name it to scan it",
                ),
                Err(error) => {
                    skip(found.path(), &format!("the link's target {}", describe(&error)))
                }
            }
        } else if !kind.is_dir() {
            entries.push(Entry { path, real: found.into_path(), is_named: false });
        }
    }
    Ok(())
}
