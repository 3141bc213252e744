//! Maps files into memory, and survives those that a running build cuts short.
//!
//! Reading a mapped page that is no longer in its file raises SIGBUS. The handler puts a page of
//! zeros there, so the scan goes on and the file can be named afterwards.
#![allow(unsafe_code)]

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use bytes::Bytes;
use nvscan_model::{Origin, Skipped};

/// Linux gives a process 65,530 maps by default, and the allocator needs some. Further files
/// are read into memory.
const MAX_MAPS: usize = 50_000;

static MAP_COUNT: AtomicUsize = AtomicUsize::new(0);
static WATCHED: Mutex<Vec<(PathBuf, Stamp)>> = Mutex::new(Vec::new());
static HAS_FAULTED: AtomicBool = AtomicBool::new(false);
static PAGE_SIZE: OnceLock<usize> = OnceLock::new();

/// What changes when a file is rewritten.
type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

struct Map(memmap2::Mmap);

impl AsRef<[u8]> for Map {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        MAP_COUNT.fetch_sub(1, Ordering::Relaxed);
    }
}

/// The whole of `file`.
pub fn map(mut file: &File) -> io::Result<Bytes> {
    if MAP_COUNT.load(Ordering::Relaxed) >= MAX_MAPS {
        let mut bytes = Vec::new();
        file.rewind()?;
        return file.read_to_end(&mut bytes).map(|_| bytes.into());
    }
    PAGE_SIZE.get_or_init(install_handler);
    // SAFETY: the map is only read, by parsers that check every bound, and `on_fault` stands in
    // for pages that vanish.
    let map = unsafe { memmap2::Mmap::map(file) }?;
    MAP_COUNT.fetch_add(1, Ordering::Relaxed);
    Ok(Bytes::from_owner(Map(map)))
}

/// Likewise for a file that others can write to, which is at `path` with that `metadata`.
pub fn map_watched(file: &File, path: &Path, metadata: &Metadata) -> io::Result<Bytes> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner).push((path.to_owned(), stamp(metadata)));
    map(file)
}

/// If a mapped file was cut short, those that have changed since they were mapped.
pub fn shrunken_files() -> Vec<Skipped> {
    if !HAS_FAULTED.load(Ordering::Relaxed) {
        return Vec::new();
    }
    let watched = WATCHED.lock().unwrap_or_else(PoisonError::into_inner);
    let changed = watched
        .iter()
        .filter(|(path, then)| !path.metadata().is_ok_and(|now| stamp(&now) == *then));
    let mut paths: Vec<&Path> = changed.map(|(path, _)| path.as_path()).collect();
    // A disk that fails raises the same signal.
    if paths.is_empty() {
        paths.push(Path::new("<a scanned file>"));
    }
    let reason = "it changed while it was being read; scan again when the build has finished";
    paths.into_iter().map(|path| Skipped::new(&Origin::file(path), reason)).collect()
}

/// Returns the page size.
fn install_handler() -> usize {
    // SAFETY: a zeroed `sigaction` is valid, and the handler has the signature of SA_SIGINFO.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = (on_fault as *const ()).addr();
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGBUS, &raw const action, std::ptr::null_mut());
        libc::sysconf(libc::_SC_PAGESIZE) as usize
    }
}

extern "C" fn on_fault(
    _signal: libc::c_int,
    info: *mut libc::siginfo_t,
    _context: *mut libc::c_void,
) {
    HAS_FAULTED.store(true, Ordering::Relaxed);
    let size = PAGE_SIZE.get().copied().unwrap_or(1);
    // SAFETY: the kernel passes a valid `info`, and the page replaced is one that cannot be read.
    unsafe {
        let page = (*info).si_addr().map_addr(|address| address - address % size);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
        if (*info).si_code != libc::BUS_ADRERR
            || libc::mmap(page, size, libc::PROT_READ, flags, -1, 0) == libc::MAP_FAILED
        {
            libc::signal(libc::SIGBUS, libc::SIG_DFL);
        }
    }
}
