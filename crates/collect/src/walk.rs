//! Lists the regular files of the roots.

use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_model::{Origin, Scan, Skipped, normalize};

use crate::STDIN;
use crate::file::describe;
use crate::paths::Paths;

pub struct Entry {
    /// As the scan shows it, with the name under which it was found.
    pub path: PathBuf,
    /// With every link resolved.
    pub real: PathBuf,
    /// It is itself a root.
    pub is_named: bool,
    /// It is the folder of an OCI image.
    pub is_image: bool,
}

/// Each file once, sorted. Links to files are followed; links to directories are not, so no
/// loop can form.
pub fn entries(
    roots: &[PathBuf],
    paths: &Paths,
    excludes: &dyn Fn(&Path) -> bool,
    scan: &mut Scan,
) -> Vec<Entry> {
    let mut walk =
        Walk { paths, excludes, entries: Vec::new(), skipped: &mut scan.skipped, excluded: 0 };
    for root in roots.iter().filter(|root| *root != Path::new(STDIN)) {
        if let Err(error) = walk.root(root) {
            scan.errors.push(Skipped::new(&Origin::file(root), describe(&error)));
        }
    }
    scan.excluded = walk.excluded;
    let mut entries = walk.entries;
    entries.sort_unstable_by(|a, b| {
        (a.real.as_os_str(), !a.is_named, &a.path).cmp(&(b.real.as_os_str(), !b.is_named, &b.path))
    });
    let links = entries.iter().map(|entry| {
        (Origin::file(normalize(&entry.path)), Origin::file(paths.shown(&entry.real)))
    });
    scan.aliases.extend(links.filter(|(name, target)| name != target));
    entries.into_iter().dedup_by(|a, b| a.real == b.real).collect()
}

struct Walk<'a> {
    paths: &'a Paths,
    excludes: &'a dyn Fn(&Path) -> bool,
    entries: Vec<Entry>,
    skipped: &'a mut Vec<Skipped>,
    excluded: usize,
}

impl Walk<'_> {
    fn root(&mut self, root: &Path) -> io::Result<()> {
        let real = root.canonicalize()?;
        let is_image = real.join("oci-layout").is_file();
        if real.is_dir() && !is_image {
            // Only a root that cannot be listed is an error.
            real.read_dir()?;
            self.directory(&real);
        } else {
            self.entries.push(Entry { path: root.to_owned(), real, is_named: true, is_image });
        }
        Ok(())
    }

    fn directory(&mut self, root: &Path) {
        let mut walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
        while let Some(found) = walk.next() {
            let found = match found {
                Ok(found) => found,
                Err(error) => {
                    let path = self.paths.shown(error.path().unwrap_or(root));
                    self.skip(&path, &error.io_error().map(describe).unwrap_or_default());
                    continue;
                }
            };
            let (kind, path) = (found.file_type(), self.paths.shown(found.path()));
            let is_excluded = (self.excludes)(&path);
            self.excluded += usize::from(is_excluded);
            if is_excluded || found.file_name() == ".git" {
                if kind.is_dir() {
                    walk.skip_current_dir();
                }
            } else if kind.is_symlink() {
                self.link(path, found.path().canonicalize());
            } else if kind.is_dir() && found.path().join("oci-layout").is_file() {
                walk.skip_current_dir();
                self.entries.push(Entry {
                    path,
                    real: found.into_path(),
                    is_named: false,
                    is_image: true,
                });
            } else if !kind.is_dir() {
                self.entries.push(Entry {
                    path,
                    real: found.into_path(),
                    is_named: false,
                    is_image: false,
                });
            }
        }
    }

    fn link(&mut self, path: PathBuf, target: io::Result<PathBuf>) {
        match target {
            Ok(real) if !real.is_dir() => {
                self.entries.push(Entry { path, real, is_named: false, is_image: false })
            }
            Ok(real) if self.paths.is_scanned(&real) => {}
            Ok(_) => {
                self.skip(&path, "it links to a directory outside the scan; name it to scan it")
            }
            Err(error) => self.skip(&path, &format!("the link's target {}", describe(&error))),
        }
    }

    fn skip(&mut self, path: &Path, reason: &str) {
        self.skipped.push(Skipped::new(&Origin::file(path), reason));
    }
}
