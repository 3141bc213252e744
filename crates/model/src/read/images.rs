//! Describes images from their headers.

use crate::{Arch, Artifact, Container, Image, ImageKind, Placement, Stored, Suffix, Version};
use bytes::Bytes;
use nvscan_elf::Cubin;
use nvscan_fatbin::{Entry, Error, Kind, Payload};
use nvscan_nvvm::{Level, OpaqueHeader};

/// How far into a file the comments before a PTX header may reach: 1 MiB.
const MAX_PTX_PREAMBLE: usize = 1 << 20;

/// Adds the containers that fill `section`, a part of `file`, up to any damage.
pub fn read_containers(
    file: &Bytes,
    section: &[u8],
    placement: impl Fn(usize) -> Placement,
    artifact: &mut Artifact,
) -> Result<(), Error> {
    for found in nvscan_fatbin::containers(section) {
        let (start, parsed) = found?;
        artifact.add_container(container(file, &parsed, placement(start)));
    }
    Ok(())
}

pub fn container(
    file: &Bytes,
    parsed: &nvscan_fatbin::Container,
    placement: Placement,
) -> Container {
    Container {
        number: 0,
        placement,
        is_offloading: false,
        digest: Default::default(),
        images: parsed
            .entries
            .iter()
            .zip(1..)
            .map(|(entry, number)| of_entry(file, entry, number))
            .collect(),
        stored: Stored::within(file, &Payload::plain(parsed.bytes)),
    }
}

fn of_entry(file: &Bytes, entry: &Entry, number: usize) -> Image {
    let kind = match entry.kind {
        Kind::Cubin => ImageKind::Cubin,
        Kind::Ptx | Kind::RelocatablePtx => ImageKind::Ptx,
        Kind::LtoIr => ImageKind::LtoIr,
        Kind::TileIr => ImageKind::TileIr,
        Kind::Unknown(_) => ImageKind::Other,
    };
    let stored = entry.payload.as_ref().map(|payload| Stored::within(file, payload));
    let mut image =
        Image::new(kind, Arch { sm: entry.sm, suffix: entry.suffix }, entry.version.into(), stored);
    image.number = number;
    image.debug = entry.debug;
    image.options = entry.options.map(|options| options.trim().into());
    image.source = entry.identifier.map(Into::into);
    image.codec = entry.codec;
    image.stored_size = entry.stored_size;
    image.expanded_size = entry.expanded_size;
    image
}

pub fn of_cubin(cubin: &Cubin, stored: Stored) -> Image {
    let suffix = (cubin.is_arch_specific().then_some(Suffix::ArchSpecific))
        .or_else(|| cubin.is_family().then_some(Suffix::Family));
    let mut image = Image::new(
        ImageKind::Cubin,
        Arch { sm: cubin.sm(), suffix },
        Version(1, cubin.abi().into()),
        Some(stored),
    );
    image.debug = cubin.is_debug();
    image
}

pub fn of_ptx(text: Bytes) -> Option<Image> {
    let start = String::from_utf8_lossy(&text[..text.len().min(MAX_PTX_PREAMBLE)]);
    let header = nvscan_ptx::Header::parse(&start)?;
    let mut image = Image::new(
        ImageKind::Ptx,
        Arch::parse(header.target)?,
        header.version.into(),
        Some(Stored::plain(text.clone())),
    );
    image.debug = header.debug;
    Some(image)
}

/// PTX that is data counts only if it is a whole module: programs also carry headers and
/// templates that they complete at run time.
pub fn of_embedded_ptx(text: Bytes) -> Option<Image> {
    of_ptx(text).filter(|image| {
        image.code().is_some_and(|code| code.symbols.iter().any(|symbol| symbol.defined))
    })
}

pub fn of_opaque_ir(header: &OpaqueHeader, size: usize) -> Image {
    let kind = if header.level == Level::Optix { ImageKind::OptixIr } else { ImageKind::LtoIr };
    let arch = Arch {
        sm: header.sm.unwrap_or(0),
        suffix: header.arch_specific.then_some(Suffix::ArchSpecific),
    };
    let mut image = Image::new(kind, arch, header.version.into(), None);
    (image.stored_size, image.expanded_size) = (size as u64, size as u64);
    image
}
