//! The entries of a tar, within the limits.

use std::cell::Cell;
use std::io::{Cursor, Read};

use ::tar::{self, EntryType};
use bytes::Bytes;

use super::failure::Failure;
use super::limits::{self, Allowance, MAX_TAR_HEADER_BYTES};
use super::readers::{Member, Metered, Rationed};

pub enum Item<'a> {
    File(Member<'a>),
    /// A file of a tar that is itself in memory.
    Stored(Bytes),
    Symlink(Vec<u8>),
    HardLink(Vec<u8>),
    Directory,
    /// The tar crate would hand it out without its holes.
    PaxSparse,
    Other,
}

type Visit<'v> = &'v mut dyn FnMut(&[u8], Item) -> Result<(), Failure>;

/// Hands each entry of a stream to `visit`, with its name.
pub fn read(reader: &mut dyn Read, allowance: &Allowance, visit: Visit) -> Result<(), Failure> {
    let ration = Cell::new(MAX_TAR_HEADER_BYTES);
    walk(tar::Archive::new(Rationed(reader, &ration)).entries()?, None, &ration, allowance, visit)
}

/// Likewise, without touching the bytes of any file.
pub fn read_in_place(bytes: &Bytes, allowance: &Allowance, visit: Visit) -> Result<(), Failure> {
    let ration = Cell::new(MAX_TAR_HEADER_BYTES);
    let mut archive = tar::Archive::new(Rationed(Cursor::new(&bytes[..]), &ration));
    walk(archive.entries_with_seek()?, Some(bytes), &ration, allowance, visit)
}

fn walk(
    entries: tar::Entries<impl Read>,
    whole: Option<&Bytes>,
    ration: &Cell<u64>,
    allowance: &Allowance,
    visit: Visit,
) -> Result<(), Failure> {
    for (entry, count) in entries.zip(1..) {
        limits::check_count(count)?;
        let mut entry = entry?;
        let (kind, size) = (entry.header().entry_type(), entry.size());
        let stored = if kind.is_gnu_sparse() { entry.header().entry_size()? } else { size };
        let unread = if whole.is_some() && !kind.is_gnu_sparse() { 0 } else { stored };
        ration.set(unread.saturating_add(MAX_TAR_HEADER_BYTES));

        let name = entry.path_bytes().into_owned();
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        match (kind, whole) {
            (EntryType::Symlink, _) => visit(&name, Item::Symlink(target)),
            (EntryType::Link, _) => visit(&name, Item::HardLink(target)),
            (EntryType::Directory, _) => visit(&name, Item::Directory),
            (EntryType::Regular, _) if is_pax_sparse(&mut entry)? => visit(&name, Item::PaxSparse),
            (EntryType::Regular | EntryType::Continuous, Some(whole)) => {
                let start = entry.raw_file_position() as usize;
                let data =
                    whole.get(start..).and_then(|rest| rest.get(..usize::try_from(size).ok()?));
                visit(&name, Item::Stored(whole.slice_ref(data.ok_or_else(Failure::cut_short)?)))
            }
            (EntryType::Regular | EntryType::Continuous, None) => {
                visit(&name, Item::File(Member::new(&mut entry, size)))
            }
            // Its holes are a compression of their own.
            (EntryType::GNUSparse, _) => {
                visit(&name, Item::File(Member::new(&mut Metered(entry, allowance), size)))
            }
            _ => visit(&name, Item::Other),
        }?;
    }
    Ok(())
}

fn is_pax_sparse(entry: &mut tar::Entry<impl Read>) -> Result<bool, Failure> {
    let mut records = entry.pax_extensions()?.into_iter().flatten().flatten();
    Ok(records.any(|record| record.key_bytes().starts_with(b"GNU.sparse.")))
}
