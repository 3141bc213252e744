//! Maps files into memory, and survives those that a running build cuts short.
//!
//! Reading a mapped page that is no longer in its file raises SIGBUS. The handler puts a page of
//! zeros there, so the scan goes on and the file can be named afterwards.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use nvscan_model::{Origin, Skipped};

static MAPPED: Mutex<Vec<(PathBuf, usize)>> = Mutex::new(Vec::new());
static HAS_FAULTED: AtomicBool = AtomicBool::new(false);
static PAGE_SIZE: OnceLock<usize> = OnceLock::new();

/// `path` is what to blame if the file shrinks.
pub fn map(file: &File, path: &Path) -> io::Result<Bytes> {
    PAGE_SIZE.get_or_init(install_handler);
    // SAFETY: the map is only read, by parsers that check every bound, and `on_fault` stands in
    // for pages that vanish.
    let map = unsafe { memmap2::Mmap::map(file) }?;
    MAPPED.lock().unwrap_or_else(PoisonError::into_inner).push((path.to_owned(), map.len()));
    Ok(Bytes::from_owner(map))
}

/// The files that were cut short while they were being read.
pub fn shrunken_files() -> Vec<Skipped> {
    if !HAS_FAULTED.load(Ordering::Relaxed) {
        return Vec::new();
    }
    let mapped = MAPPED.lock().unwrap_or_else(PoisonError::into_inner);
    let changed = mapped
        .iter()
        .filter(|(path, size)| path.metadata().is_ok_and(|now| now.len() != *size as u64));
    let paths: Vec<&Path> = changed.map(|(path, _)| path.as_path()).collect();
    let reason = "it shrank while it was being read; scan again when the build has finished";
    let paths = if paths.is_empty() { vec![Path::new("<a scanned file>")] } else { paths };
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
