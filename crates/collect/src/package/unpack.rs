//! Walks zip, tar and deb archives and compressed streams, within limits.

use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use nvscan_elf::archive::{is_ar, is_tar, is_tar_rlib};
use nvscan_model::{Origin, normalize};
use rayon::prelude::*;
use zip::result::ZipError;

use super::{Harvest, spill};
use crate::file::HEAD_BYTES;

/// A container image that holds a conda package has five layers.
const MAX_DEPTH: usize = 8;
const MAX_ENTRIES: usize = 1_000_000;
const MAX_NAME_BYTES: usize = 4096;
/// One file may unpack to this many times its size, plus [`FREE_BYTES`].
const MAX_RATIO: u64 = 100;
const FREE_BYTES: u64 = 256 << 20;
/// The most memory that a zstd or xz stream may ask for: 512 MiB.
const MAX_WINDOW_LOG: u32 = 29;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wrapping {
    Zip,
    Tar,
    Deb,
    Gzip,
    Xz,
    Zstd,
    Bzip2,
}

impl Wrapping {
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0x1f, 0x8b, 8, ..] => Self::Gzip,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Xz,
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..] => Self::Bzip2,
            _ if head.starts_with(&nvscan_fatbin::ZSTD_MAGIC) => Self::Zstd,
            _ if is_ar(head) && head[8..].starts_with(b"debian-binary") => Self::Deb,
            _ if is_tar(head) && !is_tar_rlib(head) => Self::Tar,
            _ => return None,
        })
    }
}

#[derive(Debug)]
pub enum Failure {
    Damaged(String),
    /// Sound, but encrypted or compressed in a way that nvscan does not read.
    Unreadable(String),
    /// This ends the whole file, not only the archive in which it happens.
    PastLimit(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::QuotaExceeded => Self::PastLimit(error.to_string()),
            io::ErrorKind::UnexpectedEof => Self::Damaged("it is cut short".to_owned()),
            _ => Self::Damaged(error.to_string()),
        }
    }
}

impl From<ZipError> for Failure {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            ZipError::InvalidArchive(why) if why.contains("EOCD") => {
                Self::Damaged("it is cut short: the zip directory at its end is missing".to_owned())
            }
            ZipError::InvalidArchive(_) => Self::Damaged(error.to_string()),
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
                Self::Unreadable("the archive is encrypted".to_owned())
            }
            _ => Self::Unreadable(error.to_string()),
        }
    }
}

type Outcome = Result<(), Failure>;

/// Unpacks one file on disk.
pub struct Unpacker {
    limit: u64,
    expanded: AtomicU64,
}

/// Counts what a decompressor yields.
struct Metered<'a, R>(R, &'a Unpacker);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.allow(self.1.expanded.fetch_add(count as u64, Ordering::Relaxed)).map(|()| count)
    }
}

impl Unpacker {
    pub fn new(size: usize) -> Self {
        Self { limit: FREE_BYTES + MAX_RATIO * size as u64, expanded: AtomicU64::new(0) }
    }

    fn allow(&self, bytes: u64) -> io::Result<()> {
        let why = || {
            format!(
                "it unpacks past the limit of {MAX_RATIO} times its size plus {} MiB",
                FREE_BYTES >> 20
            )
        };
        if bytes > self.limit {
            Err(io::Error::new(io::ErrorKind::QuotaExceeded, why()))
        } else {
            Ok(())
        }
    }

    /// Adds to `harvest` all that can be read, even if the archive then fails.
    pub fn unpack(
        &self,
        wrapping: Wrapping,
        origin: &Origin,
        bytes: &Bytes,
        depth: usize,
        harvest: &mut Harvest,
    ) -> Outcome {
        match wrapping {
            Wrapping::Zip => self.zip(origin, bytes, depth, harvest),
            _ => self.stream(wrapping, origin, &mut &bytes[..], depth, harvest),
        }
    }

    fn stream(
        &self,
        wrapping: Wrapping,
        origin: &Origin,
        reader: &mut dyn Read,
        depth: usize,
        harvest: &mut Harvest,
    ) -> Outcome {
        let decoder: Box<dyn Read> = match wrapping {
            Wrapping::Zip => {
                return self.zip(origin, &spill::collect(Vec::new(), reader)?, depth, harvest);
            }
            Wrapping::Tar => return self.tar(origin, reader, depth, harvest),
            Wrapping::Deb => return self.deb(origin, reader, depth, harvest),
            Wrapping::Gzip => Box::new(flate2::read::MultiGzDecoder::new(reader)),
            Wrapping::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(reader)),
            Wrapping::Xz => {
                let stream = liblzma::stream::Stream::new_stream_decoder(
                    1 << MAX_WINDOW_LOG,
                    liblzma::stream::CONCATENATED,
                );
                Box::new(liblzma::read::XzDecoder::new_stream(
                    reader,
                    stream.map_err(io::Error::from)?,
                ))
            }
            Wrapping::Zstd => {
                let mut decoder = zstd::Decoder::new(reader)?;
                decoder.window_log_max(MAX_WINDOW_LOG)?;
                Box::new(decoder)
            }
        };
        self.content(origin, &mut Metered(decoder, self), depth, harvest)
    }

    /// Reads whatever `reader` holds, as far as it is of interest.
    fn content(
        &self,
        origin: &Origin,
        reader: &mut dyn Read,
        depth: usize,
        harvest: &mut Harvest,
    ) -> Outcome {
        let mut head = Vec::with_capacity(HEAD_BYTES);
        reader.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        match Wrapping::of(&head) {
            Some(_) if depth == MAX_DEPTH => {
                return Err(Failure::PastLimit(format!(
                    "archives are nested past the limit of {MAX_DEPTH} levels"
                )));
            }
            Some(wrapping) => {
                return self.stream(
                    wrapping,
                    origin,
                    &mut Cursor::new(head).chain(reader),
                    depth + 1,
                    harvest,
                );
            }
            None if super::is_wanted(origin, &head) => {
                harvest.absorb(super::plain(origin, &spill::collect(head, reader)?, None))
            }
            None => {}
        }
        Ok(())
    }

    /// Reads a member. If it is a damaged archive itself, the other members still count.
    fn member(
        &self,
        archive: &Origin,
        name: &[u8],
        reader: &mut dyn Read,
        depth: usize,
        harvest: &mut Harvest,
    ) -> Outcome {
        let origin = member_origin(archive, name)?;
        let mut watched = Watched { reader, failure: None };
        match (self.content(&origin, &mut watched, depth, harvest), watched.failure) {
            (Err(failure @ Failure::PastLimit(_)), _) => return Err(failure),
            (Err(_), Some(why)) => {
                return Err(Failure::Damaged(format!(
                    "in `{}`: {why}",
                    origin.inner_path().display()
                )));
            }
            (Err(failure), None) => harvest.absorb(super::failed(&origin, failure, false)),
            (Ok(()), _) => {}
        }
        Ok(())
    }

    fn zip(&self, origin: &Origin, bytes: &Bytes, depth: usize, harvest: &mut Harvest) -> Outcome {
        let archive = zip::ZipArchive::new(Cursor::new(&bytes[..]))?;
        check_count(archive.len())?;
        self.allow(
            archive.decompressed_size().map_or(0, |size| size.try_into().unwrap_or(u64::MAX)),
        )?;
        let read = |archive: &mut zip::ZipArchive<_>, index| {
            let mut harvest = Harvest::default();
            let outcome = archive.by_index(index).map_err(Failure::from).and_then(|mut file| {
                let name = file.name_raw().to_owned();
                if file.is_symlink() {
                    let link = member_origin(origin, &name)?;
                    harvest.aliases.push((
                        link.clone(),
                        link.beside(io::read_to_string(file.take(MAX_NAME_BYTES as u64))?),
                    ));
                    return Ok(());
                }
                self.member(origin, &name, &mut Metered(&mut file, self), depth, &mut harvest)
            });
            (harvest, outcome)
        };
        // The largest first, so that it is not left to one thread at the end.
        let mut order: Vec<_> = (0..archive.len()).collect();
        order.sort_by_key(|&index| {
            std::cmp::Reverse(archive.by_index_data(index).map_or(0, |entry| entry.size()))
        });
        let mut members: Vec<_> = order
            .into_iter()
            .par_bridge()
            .map_with(archive, |archive, index| (index, read(archive, index)))
            .collect();
        members.sort_by_key(|(index, _)| *index);

        // Which member meets the limit depends on the threads, so none of them is kept.
        self.allow(self.expanded.load(Ordering::Relaxed))?;
        let outcomes: Vec<_> = members
            .into_iter()
            .map(|(_, (member, outcome))| {
                harvest.absorb(member);
                outcome
            })
            .collect();
        outcomes.into_iter().collect()
    }

    fn tar(
        &self,
        origin: &Origin,
        reader: &mut dyn Read,
        depth: usize,
        harvest: &mut Harvest,
    ) -> Outcome {
        for (entry, count) in tar::Archive::new(reader).entries()?.zip(1..) {
            check_count(count)?;
            let mut entry = entry?;
            let (name, kind) = (entry.path_bytes().into_owned(), entry.header().entry_type());
            match entry.link_name_bytes() {
                Some(target) if kind.is_symlink() => {
                    let link = member_origin(origin, &name)?;
                    harvest
                        .aliases
                        .push((link.clone(), link.beside(&*String::from_utf8_lossy(&target))));
                }
                Some(target) if kind.is_hard_link() => harvest
                    .aliases
                    .push((member_origin(origin, &name)?, member_origin(origin, &target)?)),
                _ if kind.is_file() => {
                    let size = entry.size();
                    self.member(origin, &name, &mut Exact(&mut entry, size), depth, harvest)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn deb(
        &self,
        origin: &Origin,
        reader: &mut dyn Read,
        depth: usize,
        harvest: &mut Harvest,
    ) -> Outcome {
        let mut archive = ar::Archive::new(reader);
        let mut count = 0;
        while let Some(entry) = archive.next_entry() {
            count += 1;
            check_count(count)?;
            let mut entry = entry?;
            let (name, size) = (entry.header().identifier().to_owned(), entry.header().size());
            self.member(origin, &name, &mut Exact(&mut entry, size), depth, harvest)?;
        }
        Ok(())
    }
}

fn check_count(entries: usize) -> Outcome {
    if entries > MAX_ENTRIES {
        Err(Failure::PastLimit("an archive is past the limit of 1,000,000 entries".to_owned()))
    } else {
        Ok(())
    }
}

fn member_origin(archive: &Origin, name: &[u8]) -> Result<Origin, Failure> {
    if name.len() > MAX_NAME_BYTES {
        return Err(Failure::PastLimit(format!(
            "a member's name is past the limit of {MAX_NAME_BYTES} bytes"
        )));
    }
    Ok(archive.child(normalize(String::from_utf8_lossy(name).as_ref().as_ref()).to_string_lossy()))
}

/// Fails if a member ends before the size that its header declares.
struct Exact<R>(R, u64);

impl<R: Read> Read for Exact<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1 = self.1.saturating_sub(count as u64);
        if count == 0 && !buffer.is_empty() && self.1 > 0 {
            Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it is cut short"))
        } else {
            Ok(count)
        }
    }
}

/// Remembers a failure of the outer archive, to tell it from one of the archive inside.
struct Watched<'a> {
    reader: &'a mut dyn Read,
    failure: Option<String>,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect_err(|error| self.failure = Some(error.to_string()))
    }
}
