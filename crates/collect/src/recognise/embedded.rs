//! Finds device code that a program keeps as plain data: fatbins, cubins, zstd frames that hold
//! a cubin, and PTX text.

use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use aho_corasick::{AhoCorasick, MatchKind};
use bytes::Bytes;
use nvscan_elf::Cubin;
use nvscan_fatbin::Payload;
use nvscan_model::read::images;
use nvscan_model::{Artifact, Container, Image, Placement, Stored};
use nvscan_ptx::embedded;
use rayon::prelude::*;

/// Threads search this much at a time. It is fixed, so their number cannot change the result.
const CHUNK_BYTES: usize = 4 << 20;
/// No device code is smaller.
const SMALLEST_IMAGE: usize = 32;

/// Markers that lead far and then to nothing could each cost a pass over their section. Together
/// they may cost this many passes, plus [`FREE_WASTE_BYTES`].
const MAX_WASTED_PASSES: usize = 32;
const FREE_WASTE_BYTES: usize = 16 << 20;

/// Reads what starts at a marker, given the file, the section and the marker's offset in that.
type Reader = fn(&Bytes, &[u8], usize) -> Result<Hit, Miss>;

struct Hit {
    range: Range<usize>,
    found: Found,
}

/// The most bytes that were examined in vain.
struct Miss(usize);

const MARKERS: [(&[u8], Reader); 4] = [
    (&nvscan_fatbin::MAGIC, fatbin),
    (&nvscan_elf::MAGIC, cubin),
    (&nvscan_fatbin::ZSTD_MAGIC, compressed_cubin),
    (embedded::MARKER, ptx),
];

static SEARCHER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let searcher = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(MARKERS.map(|(marker, _)| marker));
    searcher.expect("four short patterns are within every limit")
});

enum Found {
    Container(Container),
    Image(Box<Image>),
}

/// Adds what `section`, a part of `file`, holds.
pub fn read(file: &Bytes, section: &[u8], artifact: &mut Artifact) {
    if section.len() < SMALLEST_IMAGE {
        return;
    }
    let wasted = AtomicUsize::new(0);
    let chunks = (0..section.len().div_ceil(CHUNK_BYTES)).into_par_iter().map(|chunk| {
        let start = chunk * CHUNK_BYTES;
        search(file, section, start..section.len().min(start + CHUNK_BYTES), &wasted)
    });
    let Some(chunks) = chunks.collect::<Option<Vec<_>>>() else {
        artifact.refusal = Some(format!(
            "its data has so many false starts of device code that the search is past the limit of {MAX_WASTED_PASSES} passes"
        ));
        return;
    };

    // A chunk that starts inside a container also finds the images of that container.
    let mut covered = 0;
    for Hit { range, found } in chunks.into_iter().flatten() {
        if range.start >= covered {
            covered = range.end;
            match found {
                Found::Container(container) => artifact.add_container(container),
                Found::Image(image) => artifact.images.push(*image),
            }
        }
    }
}

/// What has its marker start within `chunk`; `None` once the section has `wasted` too much.
fn search(
    file: &Bytes,
    section: &[u8],
    chunk: Range<usize>,
    wasted: &AtomicUsize,
) -> Option<Vec<Hit>> {
    let limit = FREE_WASTE_BYTES + MAX_WASTED_PASSES * section.len();
    let end = section.len().min(chunk.end + embedded::MARKER.len());
    let mut hits = Vec::new();
    let mut from = chunk.start;
    while let Some(marker) = section.get(from..end).and_then(|rest| SEARCHER.find(rest))
        && let at = from + marker.start()
        && at < chunk.end
    {
        from = at + 1;
        match MARKERS[marker.pattern()].1(file, section, at) {
            Ok(hit) => {
                from = from.max(hit.range.end);
                hits.push(hit);
            }
            Err(Miss(bytes)) if wasted.fetch_add(bytes, Ordering::Relaxed) + bytes > limit => {
                return None;
            }
            Err(_) => {}
        }
    }
    Some(hits)
}

fn image(start: usize, length: usize, image: Image) -> Hit {
    Hit { range: start..start + length, found: Found::Image(image.into()) }
}

fn fatbin(file: &Bytes, section: &[u8], at: usize) -> Result<Hit, Miss> {
    let parsed =
        nvscan_fatbin::Container::parse(&section[at..]).map_err(|error| Miss(error.offset))?;
    if parsed.entries.is_empty() {
        return Err(Miss(parsed.bytes.len()));
    }
    let found = Found::Container(images::container(file, &parsed, Placement::Data));
    Ok(Hit { range: at..at + parsed.bytes.len(), found })
}

fn cubin(file: &Bytes, section: &[u8], at: usize) -> Result<Hit, Miss> {
    let rest = &section[at..];
    Cubin::from_header(rest).ok_or(Miss(0))?;
    let cubin = Cubin::parse(rest).map_err(|_| Miss(rest.len()))?;
    if cubin.elf.sections().is_empty() {
        return Err(Miss(0));
    }
    let bytes = cubin.bytes();
    Ok(image(at, bytes.len(), images::of_cubin(&cubin, Stored::plain(file.slice_ref(bytes)))))
}

/// Only the ELF header is decompressed.
fn compressed_cubin(file: &Bytes, section: &[u8], at: usize) -> Result<Hit, Miss> {
    let (rest, mut header) = (&section[at..], [0; 64]);
    let has_header = Payload::peek_zstd_frame(rest, &mut header);
    let cubin = Cubin::from_header(&header).filter(|_| has_header).ok_or(Miss(0))?;
    let payload = Payload::zstd_frame(rest).ok_or(Miss(rest.len()))?;
    Ok(image(at, payload.stored.len(), images::of_cubin(&cubin, Stored::within(file, &payload))))
}

fn ptx(file: &Bytes, section: &[u8], at: usize) -> Result<Hit, Miss> {
    let length = embedded::text_length(&section[at..]).ok_or(Miss(0))?;
    let (start, text) = embedded::around(section, at..at + length).ok_or(Miss(length))?;
    let module = images::of_embedded_ptx(file.slice_ref(text.as_bytes())).ok_or(Miss(length))?;
    Ok(image(start, text.len(), module))
}
