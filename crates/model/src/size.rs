//! How large files are, packed and unpacked.

use itertools::Itertools;

use crate::{Origin, Scan};

/// A file of any kind, on disk or in an archive.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Size {
    pub origin: Origin,
    pub bytes: u64,
    /// Of a zip's member, what it takes there.
    pub packed: Option<u64>,
}

impl Scan {
    /// Every file that is software, and every archive, sorted. Outside packages and environments, only what is compiled counts.
    fn weighed(&self) -> Vec<Size> {
        let is_listed =
            |origin: &Origin| self.sizes.binary_search_by(|it| it.origin.cmp(origin)).is_ok();
        let unlisted = self.files.iter().filter(|file| !is_listed(&file.origin)).map(|file| Size {
            origin: file.origin.clone(),
            bytes: file.bytes.len() as u64,
            packed: None,
        });
        let all = self
            .sizes
            .iter()
            .cloned()
            .merge_by(unlisted, |a, b| a.origin <= b.origin)
            .collect_vec();
        let counts = |&(at, Size { origin, .. }): &(usize, &Size)| match self.file_of(origin) {
            Some(_) => !self.is_probe(origin),
            None => {
                !origin.members.is_empty() || is_archive(&all, at) || self.unit_of(origin).is_some()
            }
        };
        all.iter().enumerate().filter(counts).map(|(_, size)| size.clone()).collect()
    }

    /// The files as they are on disk, and the files that remain once every archive is unpacked.
    pub fn packed_and_unpacked(&self) -> (Vec<Size>, Vec<Size>) {
        let all = self.weighed();
        let unpacked = |size: &Size| match self.file_of(&size.origin) {
            // It may be compressed by itself.
            Some(file) if !file.bytes.is_empty() => {
                Size { bytes: file.bytes.len() as u64, ..size.clone() }
            }
            _ => size.clone(),
        };
        let leaves = (0..all.len())
            .filter(|&at| !is_archive(&all, at))
            .map(|at| unpacked(&all[at]))
            .collect();
        (all.into_iter().filter(|size| size.origin.members.is_empty()).collect(), leaves)
    }
}

/// Whether the one `at` that index of `sorted` holds the next.
fn is_archive(sorted: &[Size], at: usize) -> bool {
    let outer = &sorted[at].origin;
    sorted.get(at + 1).map(|next| &next.origin).is_some_and(|inner| {
        outer.path == inner.path && outer != inner && inner.members.starts_with(&outer.members)
    })
}
