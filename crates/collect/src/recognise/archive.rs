//! Static libraries.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use nvscan_elf::archive::Member;
use nvscan_model::{Artifact, Format, Index, Origin};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Depth, Kind, is_binary, muted, single};
use crate::file;

pub fn read(origin: &Origin, bytes: &Bytes, depth: Depth, directory: Option<&Path>) -> Artifact {
    let (mut members, damage) = nvscan_elf::archive::members(bytes);
    // A thin archive could name one large file a million times.
    let mut seen = FxHashSet::default();
    members.retain(|member| {
        let path = directory.filter(|_| member.data.is_none()).map(|it| it.join(&*member.name));
        path.and_then(|path| path.canonicalize().ok()).is_none_or(|real| seen.insert(real))
    });
    let read_member = |Member { name, data }| {
        let origin = origin.child(&*name);
        let read = |data: Bytes| single(Kind::of(&data)?, &origin, &data, depth);
        // A thin archive can name any file, and one that is gone could have defined anything.
        let on_disk = || file::read_if(&directory?.join(&*name), is_binary).ok()?;
        match data {
            Some(data) => read(bytes.slice_ref(data)),
            None => Some(on_disk().and_then(read).map_or_else(
                || Artifact::new(origin.clone(), Format::Foreign, Bytes::new()),
                muted,
            )),
        }
    };
    Artifact {
        members: members.into_par_iter().filter_map(read_member).map(Arc::new).collect(),
        damage: damage.iter().map(ToString::to_string).collect(),
        ..Artifact::new(origin.clone(), Format::Archive, bytes.clone())
    }
}

/// An archive whose members are read when a link takes them; `None` without a sound index.
pub fn by_index(origin: &Origin, bytes: &Bytes) -> Option<Artifact> {
    Some(Artifact {
        index: Some(Index::of(origin, bytes)?),
        ..Artifact::new(origin.clone(), Format::Archive, bytes.clone())
    })
}
