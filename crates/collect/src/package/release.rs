//! Gives back the temporary space of a package's members, and unpacks one again if it is needed after all.

use std::sync::{Arc, PoisonError};

use bytes::Bytes;
use nvscan_model::{LateErrors, Origin, Skipped};

use super::limits::Allowance;
use super::spill;
use super::unpack::{Goal, Unpacker};
use super::wrapping::Wrapping;
use crate::harvest::Harvest;

/// Whether releasing `harvest` would gain anything. The layers of an image are one file system, and stay.
pub fn takes_space(harvest: &Harvest) -> bool {
    harvest.images.is_empty()
        && harvest.files.iter().any(|file| spill::is_spilled(file.bytes.len()))
}

/// `harvest` is that of the file `archive`. A member that cannot be unpacked again is taken to be zeros, and
/// is added to `losses`.
pub fn all(harvest: &mut Harvest, archive: &Bytes, losses: &LateErrors) {
    let files = harvest.files.iter_mut().filter_map(Arc::get_mut);
    for file in files.filter(|file| spill::is_spilled(file.bytes.len())) {
        let (archive, origin, size, losses) =
            (archive.clone(), file.origin.clone(), file.bytes.len(), losses.clone());
        file.release(move |is_same| {
            again(&archive, &origin, is_same).unwrap_or_else(|reason| {
                losses
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(Skipped::new(&origin, reason));
                vec![0; size].into()
            })
        });
    }
}

fn again(
    archive: &Bytes,
    member: &Origin,
    is_same: &dyn Fn(&[u8]) -> bool,
) -> Result<Bytes, String> {
    const CHANGED: &str = "its archive changed while it was being read";
    let (allowance, mut harvest) = (Allowance::for_file(archive.len()), Harvest::default());
    let mut unpacker = Unpacker {
        allowance: &allowance,
        depth: 1,
        goal: Goal::Bytes(member),
        harvest: &mut harvest,
    };
    let outcome =
        unpacker.file(Wrapping::of(archive).ok_or(CHANGED)?, &Origin::file(&member.path), archive);
    // The archive may be damaged after it.
    let found =
        harvest.files.into_iter().find(|file| file.origin == *member && is_same(&file.bytes));
    let failure = || outcome.err().map_or(CHANGED.to_owned(), |failure| failure.to_string());
    Ok(Bytes::from_owner(found.ok_or_else(failure)?.bytes.clone()))
}
