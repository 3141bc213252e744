//! Opens what people ship, however it is nested, and reads what it declares.

mod failure;
mod limits;
mod metadata;
mod readers;
mod spill;
mod unpack;
mod wrapping;

use std::io::{self, BufRead, Read};
use std::path::Path;

use bytes::Bytes;
use nvscan_model::{Origin, Package, Scan};

use self::limits::Allowance;
use self::unpack::Unpacker;
use self::wrapping::{Compression, Wrapping};
use crate::entry;
use crate::file::HEAD_BYTES;
use crate::harvest::Harvest;
use crate::recognise::{self, Depth};

/// Whether the file at `origin`, which starts with `head`, is worth reading.
pub fn is_wanted(origin: &Origin, head: &[u8]) -> bool {
    Wrapping::of(head).is_some() || recognise::is_candidate(head) || metadata::is_metadata(origin)
}

/// Whether a file that starts with `head` holds other files.
pub fn is_archive(head: &[u8]) -> bool {
    let is_tar = |compression: Compression| {
        let (mut start, mut rest) = (Vec::new(), head);
        // The head of a stream may end before a block does, which proves no text either.
        let read =
            compression.decoder(&mut rest).and_then(|it| it.take(1024).read_to_end(&mut start));
        read.is_err() || Wrapping::of(&start).is_some()
    };
    match Wrapping::of(head) {
        Some(Wrapping::Compressed(compression)) => is_tar(compression),
        other => other.is_some(),
    }
}

/// What `reader` holds, or unpacks to if it is compressed, up to `limit` bytes.
pub fn unpacked(reader: &mut dyn BufRead, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match Wrapping::of(reader.fill_buf()?) {
        Some(Wrapping::Compressed(compression)) => {
            compression.decoder(reader)?.take(limit).read_to_end(&mut bytes)
        }
        _ => reader.take(limit).read_to_end(&mut bytes),
    }?;
    Ok(bytes)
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
    // An archive that the user names is a release, even if it declares nothing.
    let has_members = harvest.files.iter().any(|file| !file.origin.members.is_empty());
    if is_named && has_members && harvest.packages.is_empty() && harvest.environments.is_empty() {
        let (name, version) = (origin.file_name().to_owned(), String::new());
        harvest.packages.push(Package {
            root: origin.clone(),
            name,
            version,
            requires: Vec::new(),
        });
    }
    harvest
}

fn plain(origin: &Origin, bytes: &Bytes, directory: Option<&Path>) -> Harvest {
    match recognise::artifact(origin, bytes, Depth::Everything, directory) {
        Some(artifact) => Harvest::of(artifact),
        None if metadata::is_metadata(origin) => metadata::read(origin, bytes),
        None => entry::of_false_claim(origin, &bytes[..bytes.len().min(HEAD_BYTES)], false),
    }
}

/// Decides what belongs to what. Whatever lies unpacked inside a package is vendored by it, and
/// once installed, a package's files and needs are the environment's.
pub fn sort_out_installed(scan: &mut Scan) {
    scan.sites.sort();
    scan.sites.dedup_by(|inner, outer| outer.contains(inner));
    scan.packages.sort_by(|a, b| a.root.cmp(&b.root));
    let is_vendored =
        |inner: &Origin, outer: &Origin| inner != outer && is_unpacked_in(inner, outer);
    let roots: Vec<_> = scan.packages.iter().map(|package| package.root.clone()).collect();
    scan.sites.retain(|site| !roots.iter().any(|root| is_vendored(site, root)));

    let is_in_environment =
        |site: &&Origin| scan.environments.iter().any(|root| root.contains(site));
    let bare_sites: Vec<_> =
        scan.sites.iter().filter(|site| !is_in_environment(site)).cloned().collect();
    scan.environments.extend(bare_sites);
    scan.environments.sort();
    scan.environments.dedup();

    let is_installed =
        |root: &Origin| scan.environments.iter().any(|outer| is_unpacked_in(root, outer));
    scan.packages.retain(|Package { root, .. }| {
        !is_installed(root) && !roots.iter().any(|outer| is_vendored(root, outer))
    });
    scan.build_roots.sort();
}

/// Whether `inner` is the folder `outer` or one below it, with no archive between them.
fn is_unpacked_in(inner: &Origin, outer: &Origin) -> bool {
    let is_folder = !inner.members.is_empty() || Path::new(".").join(&inner.path).is_dir();
    is_folder && inner.members.len() == outer.members.len() && outer.contains(inner)
}
