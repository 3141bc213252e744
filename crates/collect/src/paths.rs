//! Gives each file one name, whichever way it was reached.

use std::path::{Path, PathBuf};

use nvscan_model::normalize;

/// The scan's roots, each by its real path and as the user wrote it.
pub struct Paths(Vec<(PathBuf, PathBuf)>);

impl Paths {
    pub fn new(roots: &[PathBuf]) -> Self {
        let written = roots.iter().map(PathBuf::as_path).chain([Path::new(".")]);
        let pair = |root: &Path| {
            let real = root.canonicalize().ok()?;
            // Dropping `..` changes the meaning of a path that goes through a link.
            let short = Some(normalize(root)).filter(|short| {
                Path::new(".").join(short).canonicalize().is_ok_and(|same| same == real)
            });
            Some((real, short.unwrap_or_else(|| root.to_owned())))
        };
        Self(written.filter_map(pair).collect())
    }

    /// The name of the file at `real`: from a root or the current directory if it lies there.
    pub fn shown(&self, real: &Path) -> PathBuf {
        let within = |(root, written): &(PathBuf, PathBuf)| {
            Some(written.iter().chain(real.strip_prefix(root).ok()?).collect())
        };
        self.0.iter().find_map(within).unwrap_or_else(|| real.to_owned())
    }

    /// Likewise for any path, whose file need not exist.
    pub fn shown_loosely(&self, path: &Path) -> PathBuf {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let resolve = |existing: &Path| {
            Some(existing.canonicalize().ok()?.join(absolute.strip_prefix(existing).ok()?))
        };
        self.shown(&normalize(&absolute.ancestors().skip(1).find_map(resolve).unwrap_or_default()))
    }

    /// Whether `real` lies in a root.
    pub fn is_scanned(&self, real: &Path) -> bool {
        self.0
            .split_last()
            .is_some_and(|(_current, roots)| roots.iter().any(|(root, _)| real.starts_with(root)))
    }
}
