//! The limits on what an archive may hold.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use super::failure::Failure;

/// How deeply archives may nest. A conda package in a compressed tar of tars takes five levels.
const MAX_DEPTH: usize = 8;
const MAX_ENTRIES: usize = 1_000_000;
pub const MAX_NAME_BYTES: usize = 4096;
/// The most that describes one member of a tar: long names, PAX records and sparse maps.
pub const MAX_TAR_HEADER_BYTES: u64 = 4 << 20;
/// One file may unpack to this many times its size, plus [`FREE_BYTES`].
const MAX_RATIO: u64 = 100;
const FREE_BYTES: u64 = 256 << 20;
/// The most memory that a zstd or xz stream may ask for: 512 MiB.
pub const MAX_WINDOW_LOG: u32 = 29;

fn check(is_within: bool, reason: impl FnOnce() -> String) -> Result<(), Failure> {
    if is_within { Ok(()) } else { Err(Failure::PastLimit(reason())) }
}

pub fn check_depth(depth: usize) -> Result<(), Failure> {
    check(depth <= MAX_DEPTH, || {
        format!("archives are nested past the limit of {MAX_DEPTH} levels")
    })
}

pub fn check_count(entries: usize) -> Result<(), Failure> {
    check(entries <= MAX_ENTRIES, || {
        format!("an archive is past the limit of {MAX_ENTRIES} entries")
    })
}

pub fn check_name(name: &[u8]) -> Result<(), Failure> {
    check(name.len() <= MAX_NAME_BYTES, || {
        format!("a member's name is past the limit of {MAX_NAME_BYTES} bytes")
    })
}

pub fn tar_header_refusal() -> Failure {
    let limit = MAX_TAR_HEADER_BYTES >> 20;
    Failure::PastLimit(format!("a member's header is past the limit of {limit} MiB"))
}

/// The failure, if `error` is a decoder's refusal of a window past [`MAX_WINDOW_LOG`].
pub fn window_refusal(error: &io::Error) -> Option<Failure> {
    let of_xz = error.get_ref()?.downcast_ref() == Some(&liblzma::stream::Error::MemLimit);
    // The zstd crate passes on the text of an error, but not its code.
    let of_zstd = error.to_string().contains("requires too much memory");
    let limit = 1 << (MAX_WINDOW_LOG - 20);
    (of_xz || of_zstd).then(|| {
        Failure::PastLimit(format!("its compression window is past the limit of {limit} MiB"))
    })
}

/// How much one file on disk may unpack to, over all its layers and all threads.
pub struct Allowance {
    limit: u64,
    spent: AtomicU64,
}

impl Allowance {
    pub fn for_file(size: usize) -> Self {
        Self { limit: FREE_BYTES + MAX_RATIO * size as u64, spent: AtomicU64::new(0) }
    }

    pub fn spend(&self, bytes: u64) -> Result<(), Failure> {
        self.check_total(self.spent.fetch_add(bytes, Ordering::Relaxed) + bytes)
    }

    pub fn check_total(&self, bytes: u64) -> Result<(), Failure> {
        let free = FREE_BYTES >> 20;
        check(bytes <= self.limit, || {
            format!("it unpacks past the limit of {MAX_RATIO} times its size plus {free} MiB")
        })
    }
}
