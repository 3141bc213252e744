//! Builds archives in memory.
#![allow(dead_code, reason = "each test target uses a part")]

use std::io::{Cursor, Write};

use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

/// What an archive holds under a name.
#[derive(Clone)]
pub enum Content {
    File(Vec<u8>),
    Symlink(String),
}

pub type Members = [(String, Content)];

pub fn file(name: &str, bytes: impl Into<Vec<u8>>) -> (String, Content) {
    (name.to_owned(), Content::File(bytes.into()))
}

pub fn zip(members: &Members) -> Vec<u8> {
    zip_with(members, CompressionMethod::Deflated)
}

pub fn zip_with(members: &Members, method: CompressionMethod) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(method);
    for (name, content) in members {
        match content {
            Content::File(bytes) => {
                writer.start_file(name, options).unwrap();
                writer.write_all(bytes).unwrap();
            }
            Content::Symlink(target) => writer.add_symlink(name, target, options).unwrap(),
        }
    }
    writer.finish().unwrap().into_inner()
}

/// A header with any name of up to 100 bytes and any size, which the tar crate's builder refuses.
pub fn tar_header(name: &str, kind: tar::EntryType, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(0o644);
    header.set_size(size);
    header.set_cksum();
    header
}

pub fn tar(members: &Members) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let regular =
            |name, bytes: &[u8]| tar_header(name, tar::EntryType::Regular, bytes.len() as u64);
        match content {
            Content::File(bytes) if name.len() <= 100 => {
                builder.append(&regular(name, bytes), &bytes[..])
            }
            Content::File(bytes) => builder.append_data(&mut regular("", bytes), name, &bytes[..]),
            Content::Symlink(target) => {
                builder.append_link(&mut tar_header("", tar::EntryType::Symlink, 0), name, target)
            }
        }
        .unwrap();
    }
    builder.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn xz(bytes: &[u8]) -> Vec<u8> {
    liblzma::encode_all(bytes, 1).unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::bulk::compress(bytes, 1).unwrap()
}

/// A `.conda` package whose `info/index.json` is `index`.
pub fn conda(index: &str, members: &Members) -> Vec<u8> {
    let parts = [
        file("metadata.json", r#"{"conda_pkg_format_version": 2}"#),
        file("pkg-a-1.0-0.tar.zst", zstd(&tar(members))),
        file("info-a-1.0-0.tar.zst", zstd(&tar(&[file("info/index.json", index)]))),
    ];
    zip_with(&parts, CompressionMethod::Stored)
}

pub fn deb(control: &str, members: &Members) -> Vec<u8> {
    let mut builder = ar::Builder::new(Vec::new());
    for (name, bytes) in [
        ("debian-binary", b"2.0\n".to_vec()),
        ("control.tar.gz", gzip(&tar(&[file("./control", control)]))),
        ("data.tar.xz", xz(&tar(members))),
    ] {
        builder.append(&ar::Header::new(name.into(), bytes.len() as u64), &bytes[..]).unwrap();
    }
    builder.into_inner().unwrap()
}
