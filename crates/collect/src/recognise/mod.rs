//! Tells what a file is by its content, and reads its headers.
//!
//! A format is claimed only at the start of a file or member, or in a fatbin section. Only
//! there is a failed parse damage; anywhere else it is a chance match.

mod archive;
mod embedded;
mod host;
mod images;
mod ir;

use std::path::Path;

use bytes::Bytes;
use nvscan_elf::{Cubin, Elf, pe};
use nvscan_model::{Artifact, Format, Origin, Placement, Stored};
use nvscan_nvvm::OpaqueHeader;
use nvscan_ptx::Lexer;

use crate::file::HEAD_BYTES;

/// The largest C or C++ file that is searched for PTX: 1 GiB.
const MAX_SOURCE_BYTES: usize = 1 << 30;

/// How much of a host file to look through.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// The fatbin sections, which are all that a linker uses.
    ForLinking,
    /// Every data section too.
    Everything,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Elf,
    ForeignElf,
    Cubin,
    Pe,
    Archive,
    Fatbin,
    OpaqueIr,
    Ir,
    /// PTX, or nothing but comments so far.
    Ptx,
    Source,
}

fn kind_of(head: &[u8]) -> Option<Kind> {
    Some(match head {
        _ if Cubin::is_cubin(head) => Kind::Cubin,
        [0x7f, b'E', b'L', b'F', 1, ..] | [0x7f, b'E', b'L', b'F', _, 2, ..] => Kind::ForeignElf,
        _ if head.starts_with(&nvscan_elf::MAGIC) => Kind::Elf,
        _ if head.starts_with(&nvscan_fatbin::MAGIC) => Kind::Fatbin,
        _ if nvscan_elf::archive::is_ar(head) && !head[8..].starts_with(b"debian-binary") => {
            Kind::Archive
        }
        _ if nvscan_elf::archive::is_tar_rlib(head) => Kind::Archive,
        _ if pe::is_pe(head) => Kind::Pe,
        _ if OpaqueHeader::parse(head).is_some() => Kind::OpaqueIr,
        _ if nvscan_nvvm::is_bitcode(head) || nvscan_nvvm::is_text(head) => Kind::Ir,
        _ => {
            let text = str::from_utf8(head)
                .unwrap_or_else(|_| head.utf8_chunks().next().map_or("", |chunk| chunk.valid()));
            if nvscan_ptx::is_ptx(text)
                || text.len() + 4 > HEAD_BYTES && Lexer::new(text).nth(3).is_none()
            {
                Kind::Ptx
            } else {
                nvscan_ptx::embedded::may_be_in_source(text).then_some(Kind::Source)?
            }
        }
    })
}

/// Whether a file that starts with `head` is worth reading.
pub fn is_candidate(head: &[u8]) -> bool {
    kind_of(head).is_some()
}

/// Reads a file. `directory` is where a thin archive's members are.
pub fn artifact(
    origin: &Origin,
    bytes: &Bytes,
    depth: Depth,
    directory: Option<&Path>,
) -> Option<Artifact> {
    match kind_of(&bytes[..bytes.len().min(HEAD_BYTES)])? {
        Kind::Archive => Some(archive::read(origin, bytes, depth, directory)),
        _ => single(origin, bytes, depth),
    }
}

/// Reads a file that is not an archive.
fn single(origin: &Origin, bytes: &Bytes, depth: Depth) -> Option<Artifact> {
    let kind = kind_of(&bytes[..bytes.len().min(HEAD_BYTES)])?;
    let format = match kind {
        Kind::Elf => Format::Elf,
        Kind::Pe => Format::Pe,
        Kind::Fatbin => Format::Fatbin,
        Kind::Cubin | Kind::Ptx | Kind::OpaqueIr => Format::Image,
        Kind::Ir => Format::Ir,
        Kind::Source => Format::Source,
        Kind::ForeignElf | Kind::Archive => Format::Foreign,
    };
    let mut artifact = Artifact::new(origin.clone(), format, bytes.len());
    let read = match kind {
        Kind::Elf => Elf::parse(bytes)
            .and_then(|elf| host::read_elf(&elf, bytes, depth, &mut artifact))
            .map_err(|error| error.to_string()),
        Kind::Pe => host::read_pe(bytes, &mut artifact).map_err(|error| error.to_string()),
        Kind::Fatbin => {
            images::read_containers(bytes, bytes, |_| Placement::WholeProgram, &mut artifact)
                .map_err(|error| error.to_string())
        }
        Kind::Cubin => (Cubin::parse(bytes).map_err(|error| error.to_string())).map(|cubin| {
            artifact.images.push(images::of_cubin(&cubin, Stored::plain(bytes.clone())))
        }),
        Kind::Ir => ir::read(bytes.clone(), &mut artifact),
        Kind::OpaqueIr => {
            artifact.images.push(images::of_opaque_ir(&OpaqueHeader::parse(bytes)?, bytes.len()));
            Ok(())
        }
        Kind::Ptx => {
            artifact.images.push(images::of_ptx(bytes.clone())?);
            Ok(())
        }
        Kind::Source => {
            let modules = nvscan_ptx::embedded::in_source(&String::from_utf8_lossy(
                bytes.get(..MAX_SOURCE_BYTES).unwrap_or(bytes),
            ));
            artifact.images.extend(
                modules.into_iter().filter_map(|text| images::of_embedded_ptx(text.into())),
            );
            artifact.images.first().map(|_| Ok(()))?
        }
        Kind::ForeignElf | Kind::Archive => Ok(()),
    };
    artifact.damage.extend(read.err());
    artifact
        .containers
        .iter_mut()
        .zip(1..)
        .for_each(|(container, number)| container.number = number);
    artifact.images.iter_mut().zip(1..).for_each(|(image, number)| image.number = number);
    Some(artifact)
}
