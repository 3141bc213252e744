//! Opens what people ship, however it is nested, and reads what it declares.

mod failure;
mod limits;
mod metadata;
mod readers;
mod spill;
mod unpack;
mod wrapping;

use std::path::Path;

use bytes::Bytes;
use nvscan_model::{Origin, Package, Scan};

use self::limits::Allowance;
use self::unpack::Unpacker;
use self::wrapping::Wrapping;
use crate::harvest::Harvest;
use crate::recognise::{self, Depth};

/// Whether the file at `origin`, which starts with `head`, is worth reading.
pub fn is_wanted(origin: &Origin, head: &[u8]) -> bool {
    Wrapping::of(head).is_some() || recognise::is_candidate(head) || metadata::is_metadata(origin)
}

/// Reads a file on disk, in `directory`.
pub fn read(origin: &Origin, bytes: &Bytes, directory: Option<&Path>, is_named: bool) -> Harvest {
    let Some(wrapping) = Wrapping::of(bytes) else { return plain(origin, bytes, directory) };
    let mut harvest = Harvest::default();
    let allowance = Allowance::for_file(bytes.len());
    let mut unpacker = Unpacker { allowance: &allowance, depth: 1, harvest: &mut harvest };
    if let Err(failure) = unpacker.file(wrapping, origin, bytes) {
        harvest.absorb(failure.harvest(origin, is_named));
    }
    harvest
}

fn plain(origin: &Origin, bytes: &Bytes, directory: Option<&Path>) -> Harvest {
    match recognise::artifact(origin, bytes, Depth::Everything, directory) {
        Some(artifact) => Harvest::of(artifact),
        None => metadata::read(origin, bytes),
    }
}

/// Once installed, a package's files and needs are the environment's.
pub fn sort_out_installed(scan: &mut Scan) {
    scan.environments.sort();
    scan.environments.dedup_by(|inner, outer| {
        outer.contains(inner) && inner.file_name().ends_with("-packages") || inner == outer
    });
    let is_installed = |package: &Package| {
        scan.environments.iter().any(|root| root.contains(&package.root))
            && package.root.members.is_empty()
            && package.root.path.is_dir()
            || scan.environments.contains(&package.root)
    };
    scan.packages.retain(|package| !is_installed(package));
    scan.packages.sort_by(|a, b| a.root.cmp(&b.root));
}
