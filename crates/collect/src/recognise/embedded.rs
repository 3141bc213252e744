//! Finds device code that a program keeps as plain data: fatbins, cubins, zstd frames that hold
//! a cubin, and PTX text.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use bytes::Bytes;
use nvscan_elf::Cubin;
use nvscan_fatbin::Payload;
use nvscan_model::{Artifact, Container, Image, Placement, Stored};
use rayon::prelude::*;

use super::images;

/// Threads search this much at a time. It is fixed, so their number cannot change the result.
const CHUNK_BYTES: usize = 4 << 20;
/// No device code is smaller.
const SMALLEST_IMAGE: usize = 32;

type Reader = fn(&Bytes, &[u8], usize) -> Option<(Range<usize>, Found)>;

const MARKERS: [(&[u8], Reader); 4] = [
    (&nvscan_fatbin::MAGIC, fatbin),
    (&nvscan_elf::MAGIC, cubin),
    (&nvscan_fatbin::ZSTD_MAGIC, compressed_cubin),
    (nvscan_ptx::embedded::MARKER, ptx),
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
    let starts =
        (0..section.len().div_ceil(CHUNK_BYTES)).into_par_iter().map(|chunk| chunk * CHUNK_BYTES);
    let chunks: Vec<_> = starts
        .map(|start| search(file, section, start..section.len().min(start + CHUNK_BYTES)))
        .collect();

    // A chunk that starts inside a container also finds the images of that container.
    let mut covered = 0;
    for (range, found) in chunks.into_iter().flatten() {
        if range.start >= covered {
            covered = range.end;
            match found {
                Found::Container(container) => artifact.containers.push(container),
                Found::Image(image) => artifact.images.push(*image),
            }
        }
    }
}

/// What has its marker start within `chunk`.
fn search(file: &Bytes, section: &[u8], chunk: Range<usize>) -> Vec<(Range<usize>, Found)> {
    let end = section.len().min(chunk.end + nvscan_ptx::embedded::MARKER.len());
    let mut all = Vec::new();
    let mut from = chunk.start;
    while let Some(hit) = section
        .get(from..end)
        .and_then(|rest| SEARCHER.find(rest))
        .filter(|hit| from + hit.start() < chunk.end)
    {
        let at = from + hit.start();
        let found = MARKERS[hit.pattern()].1(file, section, at);
        from = found.as_ref().map_or(0, |(range, _)| range.end).max(at + 1);
        all.extend(found);
    }
    all
}

fn image(start: usize, length: usize, image: Image) -> (Range<usize>, Found) {
    (start..start + length, Found::Image(image.into()))
}

fn fatbin(file: &Bytes, section: &[u8], at: usize) -> Option<(Range<usize>, Found)> {
    let parsed = nvscan_fatbin::Container::parse(&section[at..])
        .ok()
        .filter(|parsed| !parsed.entries.is_empty())?;
    Some((
        at..at + parsed.bytes.len(),
        Found::Container(images::container(file, &parsed, Placement::Data)),
    ))
}

fn cubin(file: &Bytes, section: &[u8], at: usize) -> Option<(Range<usize>, Found)> {
    let cubin =
        Cubin::parse(&section[at..]).ok().filter(|cubin| !cubin.elf.sections().is_empty())?;
    let bytes = cubin.bytes();
    Some(image(at, bytes.len(), images::of_cubin(&cubin, Stored::plain(file.slice_ref(bytes)))))
}

/// Only the ELF header is decompressed.
fn compressed_cubin(file: &Bytes, section: &[u8], at: usize) -> Option<(Range<usize>, Found)> {
    let mut header = [0; 64];
    let payload = Payload::zstd_frame(&section[at..], &mut header)?;
    let cubin = Cubin::from_header(&header)?;
    Some(image(at, payload.stored.len(), images::of_cubin(&cubin, Stored::within(file, &payload))))
}

fn ptx(file: &Bytes, section: &[u8], at: usize) -> Option<(Range<usize>, Found)> {
    let (start, text) = nvscan_ptx::embedded::around(section, at)?;
    Some(image(start, text.len(), images::of_embedded_ptx(file.slice_ref(text.as_bytes()))?))
}
