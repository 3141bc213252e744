//! Refuses a file whose device code would take out of all proportion to decompress.
//!
//! One payload has a limit of its own, but a small file can hold thousands at that limit, or a
//! group whose members all share one such stream.

use std::sync::Arc;

use nvscan_model::{Artifact, Stored};

/// A file's payloads may expand to this many times its size on disk, plus [`FREE_BYTES`].
const MAX_EXPANSION: u64 = 1000;
const FREE_BYTES: u64 = 4 << 30;

/// Checks `files`, which all come from one file of `size` bytes.
pub fn check(files: &[Arc<Artifact>], size: usize) -> Result<(), String> {
    let parts = files.iter().flat_map(|file| file.with_members());
    let payloads =
        parts.flat_map(Artifact::all_images).filter_map(|(_, image)| image.stored.as_ref());
    // A thin archive is as large as the files that it names.
    let members =
        files.iter().filter(|file| file.origin.members.is_empty()).flat_map(|file| &file.members);
    let size = members.map(|member| member.bytes.len() as u64).sum::<u64>().max(size as u64);
    if payloads.map(Stored::cost).sum::<u64>() <= FREE_BYTES + MAX_EXPANSION * size {
        return Ok(());
    }
    Err(format!(
        "its device code expands past the limit of {MAX_EXPANSION} times its size plus {} GiB",
        FREE_BYTES >> 30
    ))
}
