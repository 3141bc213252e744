//! Tells what a file is by its content, and reads its headers.
//!
//! A format is claimed only at the start of a file or member, or in a fatbin section. Only
//! there is a failed parse damage; anywhere else it is a chance match.

mod archive;
mod claim;
mod embedded;
mod host;
mod ir;
mod kind;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use nvscan_elf::{Cubin, Elf};
use nvscan_model::read::images;
use nvscan_model::{Artifact, Format, Image, Origin, Placement, Stored};
use nvscan_nvvm::OpaqueHeader;

pub use self::claim::{FalseClaim, false_claim, is_linker_script};
use self::kind::Kind;

/// The largest C or C++ file that is searched for PTX: 1 GiB.
const MAX_SOURCE_BYTES: usize = 1 << 30;

/// How much of a host file to look through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// As `ForLinking`, and of an archive only the members that are asked for.
    OnDemand,
    /// The fatbin sections, which are all that a linker uses.
    ForLinking,
    /// Every data section too.
    Everything,
}

/// Whether a file that starts with `head` is worth reading.
pub fn is_candidate(head: &[u8]) -> bool {
    Kind::of(head).is_some()
}

/// Whether it is something that a linker or a loader takes, and so has names but no text.
pub fn is_binary(head: &[u8]) -> bool {
    matches!(
        Kind::of(head),
        Some(Kind::Elf | Kind::Archive | Kind::Cubin | Kind::Fatbin | Kind::ForeignElf)
    )
}

/// `artifact` without what its parse errors say, for a file that may not be quoted.
pub fn muted(mut artifact: Artifact) -> Artifact {
    artifact.damage.fill("name it to see how".to_owned());
    artifact.members = (artifact.members.into_iter())
        .map(|member| {
            Arc::try_unwrap(member).map_or_else(|shared| shared, |own| Arc::new(muted(own)))
        })
        .collect();
    artifact
}

/// Reads a file. `directory` is where a thin archive's members are.
pub fn artifact(
    origin: &Origin,
    bytes: &Bytes,
    depth: Depth,
    directory: Option<&Path>,
) -> Option<Artifact> {
    match Kind::of(bytes)? {
        Kind::Archive => (depth == Depth::OnDemand)
            .then(|| archive::by_index(origin, bytes))
            .flatten()
            .or_else(|| Some(archive::read(origin, bytes, depth, directory))),
        kind => single(kind, origin, bytes, depth),
    }
}

/// Reads a file that is not an archive.
fn single(kind: Kind, origin: &Origin, bytes: &Bytes, depth: Depth) -> Option<Artifact> {
    let new = |format| Artifact::new(origin.clone(), format, bytes.clone());
    let of_images = |format, images| Artifact { images, ..new(format) };
    let mut artifact = match kind {
        Kind::Elf => {
            filled(new(Format::Elf), |file| host::read_elf(&Elf::parse(bytes)?, bytes, depth, file))
        }
        Kind::Pe => filled(new(Format::Pe), |file| host::read_pe(bytes, file)),
        Kind::Fatbin => filled(new(Format::Fatbin), |file| {
            images::read_containers(bytes, bytes, |_| Placement::WholeProgram, file)
        }),
        Kind::Cubin => filled(new(Format::Image), |file| {
            let stored = Stored::plain(bytes.clone());
            Cubin::parse(bytes).map(|cubin| file.images.push(images::of_cubin(&cubin, stored)))
        }),
        Kind::Ir => filled(new(Format::Ir), |file| ir::read(bytes.clone(), file)),
        Kind::OpaqueIr => {
            let image = images::of_opaque_ir(&OpaqueHeader::parse(bytes)?, bytes.len());
            of_images(Format::Image, vec![image])
        }
        Kind::Ptx => of_images(Format::Image, vec![images::of_ptx(bytes.clone())?]),
        Kind::Source => of_images(Format::Source, modules_in_source(bytes)?),
        Kind::ForeignElf | Kind::Archive => new(Format::Foreign),
    };
    for (image, number) in artifact.images.iter_mut().zip(1..) {
        image.number = number;
    }
    Some(artifact)
}

/// `artifact` with what `read` adds to it, and the damage that ends the reading.
fn filled<E: ToString>(
    mut artifact: Artifact,
    read: impl FnOnce(&mut Artifact) -> Result<(), E>,
) -> Artifact {
    if let Err(damage) = read(&mut artifact) {
        artifact.damage.push(damage.to_string());
    }
    artifact
}

fn modules_in_source(bytes: &[u8]) -> Option<Vec<Image>> {
    let source = String::from_utf8_lossy(bytes.get(..MAX_SOURCE_BYTES).unwrap_or(bytes));
    let modules = nvscan_ptx::source::modules(&source).into_iter();
    let images: Vec<_> = modules.filter_map(|text| images::of_embedded_ptx(text.into())).collect();
    (!images.is_empty()).then_some(images)
}
