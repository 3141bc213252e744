//! Walks a container's entry headers.

use crate::layout::{self, CONTAINER_HEADER_SIZE, ENTRY_HEADER_SIZE, EntryHeader, flag, kind};
use crate::{Codec, Error, MAGIC, Payload};

/// One fat binary.
#[derive(Debug, Clone)]
pub struct Container<'a> {
    /// The container, from its magic to the end of its last entry.
    pub bytes: &'a [u8],
    /// Its images. A concatenated group is replaced by its members.
    pub entries: Vec<Entry<'a>>,
}

/// One image of a container.
#[derive(Debug, Clone)]
pub struct Entry<'a> {
    /// What the payload is.
    pub kind: Kind,
    /// The architecture number: 90 for `sm_90` and `compute_90`.
    pub sm: u32,
    /// The architecture's suffix.
    pub suffix: Option<Suffix>,
    /// Major and minor code version; for PTX, the ISA version.
    pub version: (u16, u16),
    /// Compiled with `-G`.
    pub debug: bool,
    /// The source's name, recorded with `-G` or `-lineinfo`.
    pub identifier: Option<&'a str>,
    /// Options for ptxas (PTX) or NVVM (LTO-IR).
    pub options: Option<&'a str>,
    /// Bytes that the image takes in the file. Members share their group's in proportion.
    pub stored_size: u64,
    /// Bytes once decompressed.
    pub expanded_size: u64,
    /// How the payload is compressed, if that is known.
    pub codec: Option<Codec>,
    /// `None` for an opaque entry: obfuscated, or of an unknown kind or codec.
    pub payload: Option<Payload<'a>>,
}

/// What an entry holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// PTX text.
    Ptx,
    /// Machine code in an ELF file.
    Cubin,
    /// NVVM IR for link-time optimisation.
    LtoIr,
    /// PTX for a later device link, named by its module id.
    RelocatablePtx,
    /// Tile IR.
    TileIr,
    /// Any other kind, by its number.
    Unknown(u16),
}

/// The letter after an architecture number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Suffix {
    /// `a`: this architecture only.
    ArchSpecific,
    /// `f`: this architecture and later ones of its family.
    Family,
}

impl<'a> Container<'a> {
    /// Reads the container that starts `bytes`; more may follow it.
    ///
    /// The entries must tile the declared size exactly, which also tells a container from a
    /// chance occurrence of [`MAGIC`].
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let bytes = extent(bytes).map_err(|problem| Error { offset: 0, problem })?;
        let mut entries = Vec::new();
        let mut offset = CONTAINER_HEADER_SIZE;
        while offset < bytes.len() {
            offset += read_entry(&bytes[offset..], &mut entries)
                .map_err(|problem| Error { offset, problem })?;
        }
        Ok(Self { bytes, entries })
    }
}

/// The bytes of the container that starts `bytes`.
fn extent(bytes: &[u8]) -> Result<&[u8], &'static str> {
    if !bytes.starts_with(&MAGIC) {
        return Err("no fatbin header");
    }
    let size = layout::u64_at(bytes, 8).ok_or("fatbin header is cut short")?;
    if bytes[4..8] != layout::CONTAINER_VERSION {
        return Err("fatbin header has an unknown version or size");
    }
    layout::slice(bytes, 0, size.saturating_add(CONTAINER_HEADER_SIZE as u64))
        .ok_or("fatbin is shorter than its header declares")
}

/// Reads a section that holds only containers and zero padding, such as `.nv_fatbin`.
///
/// Yields each container with its offset, and ends after the first error.
pub fn containers(section: &[u8]) -> impl Iterator<Item = Result<(usize, Container<'_>), Error>> {
    let mut next = Some(0);
    std::iter::from_fn(move || {
        let from = next.take()?;
        let start = from + section[from..].iter().position(|&byte| byte != 0)?;
        let found = Container::parse(&section[start..]);
        next = found.as_ref().ok().map(|container| start + container.bytes.len());
        let located = |error: Error| Error { offset: start + error.offset, ..error };
        Some(found.map(|container| (start, container)).map_err(located))
    })
}

/// Appends the entry that starts `bytes`, or its members, and returns its length.
fn read_entry<'a>(bytes: &'a [u8], entries: &mut Vec<Entry<'a>>) -> Result<usize, &'static str> {
    let header = EntryHeader::read(bytes).ok_or("fatbin entry header is cut short")?;
    if header.payload_offset < ENTRY_HEADER_SIZE {
        return Err("fatbin entry header declares too small a size");
    }
    let padded = layout::slice(bytes, header.payload_offset, header.payload_size)
        .ok_or("fatbin entry runs past the end of its container")?;
    let head = &bytes[..header.payload_offset];
    let entry = describe(&header, head, stored_payload(&header, padded)?);
    if header.kind == kind::GROUP {
        read_members(&header, head, &entry, entries)
            .ok_or("fatbin group has a bad member table")?;
    } else {
        entries.push(entry);
    }
    Ok(head.len() + padded.len())
}

fn codec(header: &EntryHeader) -> Option<Codec> {
    match (header.has(flag::LZ4), header.has(flag::ZSTD)) {
        (true, false) => Some(Codec::Lz4),
        (false, true) => Some(Codec::Zstd),
        (false, false) if header.compressed_size == 0 => Some(Codec::None),
        _ => None,
    }
}

fn stored_payload<'a>(
    header: &EntryHeader,
    padded: &'a [u8],
) -> Result<Option<Payload<'a>>, &'static str> {
    let obfuscated = header.has(flag::OBFUSCATED) || header.obfuscation_key != 0;
    match codec(header).filter(|_| !obfuscated) {
        None => Ok(None),
        Some(Codec::None) => Ok(Some(Payload::plain(padded))),
        Some(codec) => {
            let stored = padded
                .get(..header.compressed_size)
                .ok_or("fatbin entry is shorter than its compressed size")?;
            let size = header.expanded_size;
            Ok(Some(Payload { stored, codec, stream_size: size, part: 0..size }))
        }
    }
}

fn describe<'a>(header: &EntryHeader, head: &'a [u8], payload: Option<Payload<'a>>) -> Entry<'a> {
    let kind = match header.kind {
        kind::PTX => Kind::Ptx,
        kind::CUBIN => Kind::Cubin,
        kind::LTO_IR => Kind::LtoIr,
        kind::RELOCATABLE_PTX => Kind::RelocatablePtx,
        kind::TILE_IR => Kind::TileIr,
        other => Kind::Unknown(other),
    };
    let suffix = (header.has(flag::ARCH_SPECIFIC).then_some(Suffix::ArchSpecific))
        .or(header.has(flag::FAMILY).then_some(Suffix::Family));
    let readable = header.kind == kind::GROUP || !matches!(kind, Kind::Unknown(_));
    Entry {
        kind,
        sm: header.sm,
        suffix,
        version: header.version,
        debug: header.has(flag::DEBUG),
        identifier: text(head, header.identifier),
        options: header.descriptor(head).and_then(|options| text(head, options)),
        stored_size: header.payload_size,
        expanded_size: match header.expanded_size {
            0 => header.payload_size,
            size => size,
        },
        codec: codec(header),
        payload: payload.filter(|_| readable),
    }
}

/// The string at `offset`, up to a NUL. From sm_100, binary data follows an empty one.
fn text(head: &[u8], (offset, length): (usize, usize)) -> Option<&str> {
    let bytes = layout::slice(head, offset, length as u64)?.split(|&byte| byte == 0).next()?;
    str::from_utf8(bytes).ok().filter(|text| offset != 0 && !text.is_empty())
}

/// Appends the members of a concatenated group, which share one compressed stream.
fn read_members<'a>(
    header: &EntryHeader,
    head: &'a [u8],
    group: &Entry<'a>,
    entries: &mut Vec<Entry<'a>>,
) -> Option<()> {
    let (count, table_size) = header.descriptor(head)?;
    let mut table = layout::slice(head, header.descriptor_offset, table_size as u64)?.get(8..)?;
    for _ in 0..count {
        let member = EntryHeader::read(table)?;
        let start = member.payload_offset as u64;
        let end =
            start.checked_add(member.payload_size).filter(|&end| end <= group.expanded_size)?;
        let payload = group.payload.clone().map(|stream| Payload { part: start..end, ..stream });
        let share = u128::from(group.stored_size) * u128::from(member.payload_size)
            / u128::from(group.expanded_size.max(1));
        entries.push(Entry {
            stored_size: share as u64,
            expanded_size: member.payload_size,
            codec: group.codec,
            ..describe(&member, table, payload)
        });

        // A member header's length is not stored: it ends with its last string.
        let strings = [member.identifier, member.descriptor(table).unwrap_or_default()];
        let length = (strings.iter().map(|(offset, length)| offset + length + 1))
            .fold(ENTRY_HEADER_SIZE, usize::max);
        table = table.get(length.next_multiple_of(8)..).unwrap_or_default();
    }
    Some(())
}
