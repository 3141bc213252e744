//! Real output of nvcc 12.0 to 13.5, which `data/build.sh` makes, whole and damaged.

use nvscan_fatbin::{
    Codec, Container, Kind, MAX_EXPANDED, Payload, PayloadError, Suffix, containers,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Offsets in a file of fields of its first entry.
const KIND: usize = 16;
const FLAGS: usize = KIND + 40;
const EXPANDED_SIZE: usize = KIND + 56;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/data/{name}.fatbin")).unwrap()
}

fn patched(name: &str, offset: usize, patch: &[u8]) -> Vec<u8> {
    let mut bytes = fixture(name);
    bytes[offset..][..patch.len()].copy_from_slice(patch);
    bytes
}

fn first_image(bytes: &[u8]) -> Result<Vec<u8>, PayloadError> {
    let payload = Container::parse(bytes).unwrap().entries[0].payload.clone().unwrap();
    payload.read(&mut Vec::new()).map(<[u8]>::to_vec)
}

/// Each image's architecture, whether it is PTX, and its bytes without padding; sorted.
fn images(name: &str) -> Vec<(u32, bool, Vec<u8>)> {
    let (bytes, mut buffer) = (fixture(name), Vec::new());
    let mut images = Vec::new();
    for entry in Container::parse(&bytes).unwrap().entries {
        let image = entry.payload.unwrap().read(&mut buffer).unwrap();
        assert_eq!(image.len() as u64, entry.expanded_size);
        let length = image.iter().rposition(|&byte| byte != 0).unwrap() + 1;
        images.push((entry.sm, entry.kind == Kind::Ptx, image[..length].to_vec()));
    }
    images.sort();
    images
}

#[test]
fn every_codec_gives_the_same_images() {
    let plain = images("plain");
    assert!(plain[0].2.starts_with(b"\x7fELF"));
    assert!(String::from_utf8_lossy(&plain[1].2).contains(".entry fill"));
    for (name, codec) in [("plain", Codec::None), ("lz4", Codec::Lz4), ("zstd", Codec::Zstd)] {
        let bytes = fixture(name);
        let entries = Container::parse(&bytes).unwrap().entries;
        let described: Vec<_> =
            entries.iter().map(|it| (it.kind, it.sm, it.version, it.codec)).collect();
        let codec = Some(codec);
        assert_eq!(described, [(Kind::Cubin, 90, (1, 7), codec), (Kind::Ptx, 90, (8, 7), codec)]);
        assert!(images(name) == plain, "{name}");
    }
}

#[test]
fn groups_give_the_images_that_separate_entries_do() {
    let apart = images("apart");
    assert_eq!(apart.len(), 8);
    for (name, codec) in [("grouped-zstd", Codec::Zstd), ("grouped-lz4", Codec::Lz4)] {
        assert!(images(name) == apart, "{name}");
        let bytes = fixture(name);
        let entries = Container::parse(&bytes).unwrap().entries;
        assert!(entries.iter().map(|entry| entry.stored_size).sum::<u64>() < bytes.len() as u64);
        for entry in entries {
            assert_eq!((entry.identifier, entry.codec), (Some("fill.cu"), Some(codec)));
            assert!(entry.payload.unwrap().cost() > entry.expanded_size);
        }
    }
}

#[test]
fn headers_record_how_an_image_was_compiled() {
    let bytes = fixture("debug");
    let ptx = &Container::parse(&bytes).unwrap().entries[1];
    assert_eq!((ptx.debug, ptx.identifier, ptx.version), (true, Some("fill.cu"), (8, 0)));
    assert!(ptx.options.unwrap().contains("--compile-only"));

    let bytes = fixture("suffixes");
    let entries = Container::parse(&bytes).unwrap().entries;
    let targets: Vec<_> =
        entries.iter().map(|it| (it.sm, it.suffix, it.debug, it.options)).collect();
    let (specific, family) = (Some(Suffix::ArchSpecific), Some(Suffix::Family));
    assert_eq!(targets, [(90, specific, false, None), (100, family, false, None)]);
}

#[test]
fn the_rarer_kinds_are_told_apart() {
    let kinds =
        [("lto", Kind::LtoIr), ("relocatable", Kind::RelocatablePtx), ("tile", Kind::TileIr)];
    for (name, kind) in kinds {
        let bytes = fixture(name);
        assert!(
            Container::parse(&bytes).unwrap().entries.iter().any(|it| it.kind == kind),
            "{name}"
        );
    }
    assert!(
        String::from_utf8_lossy(&first_image(&fixture("relocatable")).unwrap())
            .contains(".entry fill")
    );
    assert!(first_image(&fixture("tile")).unwrap().starts_with(b"\x7fTileIR\0"));
}

#[test]
fn an_opaque_entry_keeps_its_header() {
    let unknown_kind = patched("lz4", KIND, &[0x20]);
    let unknown_codec = patched("lz4", FLAGS + 1, &[0x10]);
    for bytes in [fixture("lto"), unknown_kind, unknown_codec] {
        let entries = Container::parse(&bytes).unwrap().entries;
        let opaque: Vec<_> = entries.iter().filter(|entry| entry.payload.is_none()).collect();
        assert!(
            matches!(opaque[..], [entry] if entry.sm == 90 && entry.expanded_size > 0),
            "{opaque:?}"
        );
    }
}

#[test]
fn a_section_holds_containers_and_padding() {
    let (first, second) = (fixture("lz4"), fixture("zstd"));
    let section = [&first[..], &[0; 8], &second, b"junk"].concat();
    let found = containers(&section).map(|found| found.map(|it| it.0).map_err(|it| it.offset));
    assert_eq!(found.collect::<Vec<_>>(), [Ok(0), Ok(first.len() + 8), Err(section.len() - 4)]);
}

#[test]
fn a_false_size_is_refused_before_memory_is_taken() {
    for name in ["lz4", "zstd"] {
        for size in [1, 100_000, 1 << 42, u64::MAX] {
            let read = first_image(&patched(name, EXPANDED_SIZE, &size.to_le_bytes()));
            assert!(matches!(read, Err(PayloadError::Damaged(_))), "{name} {size}");
        }
    }
    let size = MAX_EXPANDED + 1;
    let payload =
        Payload { stored: &[0; 1 << 17], codec: Codec::Zstd, stream_size: size, part: 0..size };
    let mut buffer = Vec::new();
    assert_eq!(payload.read(&mut buffer), Err(PayloadError::TooLarge(size)));
    assert_eq!((payload.cost(), buffer.capacity()), (0, 0));
}

#[test]
fn a_bare_zstd_frame_is_measured() {
    let frame = zstd::bulk::compress(b"the content", 1).unwrap();
    let data = [&frame[..], b"and more"].concat();
    let mut head = [0; 3];
    assert!(Payload::peek_zstd_frame(&data, &mut head) && &head == b"the");
    assert!(!Payload::peek_zstd_frame(&data, &mut [0; 64]));
    let payload = Payload::zstd_frame(&data).unwrap();
    assert_eq!(payload.stored, frame);
    assert_eq!(payload.read(&mut Vec::new()).unwrap(), b"the content");
    assert!(Payload::zstd_frame(&frame[..frame.len() - 1]).is_none());
}

fn any_fixture() -> impl Strategy<Value = Vec<u8>> {
    select(&["plain", "lz4", "zstd", "debug", "lto", "grouped-lz4", "grouped-zstd"])
        .prop_map(fixture)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_cut_is_noticed(bytes in any_fixture(), length: Index) {
        prop_assert!(Container::parse(&bytes[..length.index(bytes.len())]).is_err());
    }

    #[test]
    fn damaged_headers_stay_in_bounds(mut bytes in any_fixture(), edits in vec((0..400_usize, any::<u8>()), 1..4)) {
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        match Container::parse(&bytes) {
            Err(error) => prop_assert!(error.offset < bytes.len()),
            Ok(container) => for payload in container.entries.into_iter().filter_map(|it| it.payload) {
                if let Ok(image) = payload.read(&mut Vec::new()) {
                    prop_assert!(image.len() as u64 <= payload.cost());
                }
            }
        }
    }
}
