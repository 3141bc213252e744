//! What a path leads to: on disk, or among the members of an archive or an image.

use std::path::{Component, Path, PathBuf};

use nvscan_model::{Artifact, Disk, Origin, Scan};
use rustc_hash::FxHashMap;

/// How many links may lead to a file, as in Linux.
const MAX_LINKS: usize = 40;

pub struct Files<'a> {
    disk: &'a dyn Disk,
    /// The binaries inside archives, by the places at which they are installed.
    packed: FxHashMap<Origin, &'a Artifact>,
    links: FxHashMap<&'a Origin, &'a Origin>,
    /// Whether any of `packed` is for a level of processor.
    pub has_packed_hwcaps: bool,
}

impl<'a> Files<'a> {
    pub fn new(scan: &'a Scan, disk: &'a dyn Disk) -> Self {
        let packed = scan
            .files
            .iter()
            .filter(|file| !file.origin.members.is_empty() && file.linked().is_some());
        let links = scan.aliases.iter().filter(|(name, _)| !name.members.is_empty());
        Self {
            disk,
            has_packed_hwcaps: packed
                .clone()
                .any(|file| file.origin.inner_path().iter().any(|it| it == "glibc-hwcaps")),
            packed: packed.map(|file| (installed_place(&file.origin), &**file)).collect(),
            links: links.map(|(name, target)| (name, target)).collect(),
        }
    }

    /// The folder that `path` leads to, on the disk or in the archive that holds `near`. There, a
    /// folder need not exist.
    pub fn folder(&self, near: &Origin, path: &Path) -> Option<Origin> {
        match near.members[..] {
            [] => self.disk.folder(path).map(Origin::file),
            _ => self.follow(near, path),
        }
    }

    pub fn file(&self, folder: &Origin, name: &str) -> Option<&'a Artifact> {
        let path = folder.inner_path().join(name);
        match folder.members[..] {
            [] => self.disk.file(&path),
            _ if self.links.is_empty() => self.packed.get(&at(folder, &path)).copied(),
            _ => self.packed.get(&self.follow(folder, &path)?).copied(),
        }
    }

    /// Resolves `path` from the root of the archive that holds `near`, which it cannot leave.
    fn follow(&self, near: &Origin, path: &Path) -> Option<Origin> {
        let (mut real, mut budget) = (PathBuf::new(), MAX_LINKS);
        let mut pending: Vec<_> = path.components().rev().collect();
        while let Some(step) = pending.pop() {
            match step {
                Component::ParentDir => _ = real.pop(),
                Component::Normal(name) => real.push(name),
                _ => continue,
            }
            if let Some(target) = self.links.get(&at(near, &real)) {
                budget = budget.checked_sub(1)?;
                real.clear();
                pending.extend(target.inner_path().components().rev());
            }
        }
        Some(at(near, &real))
    }
}

/// The member `path` of the archive that holds `near`.
fn at(near: &Origin, path: &Path) -> Origin {
    let outer = &near.members[..near.members.len() - 1];
    Origin { path: near.path.clone(), members: outer.to_vec() }.child(path.to_string_lossy())
}

/// An installer moves what a wheel has in `<name>.data/platlib` to its top.
pub fn installed_place(origin: &Origin) -> Origin {
    let text = origin.inner_path().to_string_lossy();
    let parts = [".data/platlib/", ".data/purelib/"].iter().find_map(|mark| text.split_once(mark));
    let Some((before, after)) = parts else { return origin.clone() };
    let path = Path::new(before).with_file_name(after);
    if origin.members.is_empty() { Origin::file(path) } else { at(origin, &path) }
}
