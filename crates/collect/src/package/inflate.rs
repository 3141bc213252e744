//! Inflates a large stream on all cores, while the caller reads what is ready.

use std::io::{self, Read};
use std::sync::OnceLock;

use bytes::Bytes;
use flate2::CrcReader;
use rapidgzip_core::{
    DecodeError, Decoder, DecoderPool, DecoderReader, Format, GzipErrorKind, ReadAt,
};

use super::failure::Failure;

/// A shorter stream is done before threads would pay.
pub const MIN_BYTES: usize = 16 << 20;
/// Beyond this, writing the result is the slower part.
const MAX_THREADS: usize = 16;
/// Threads must guess what came before their part, so fewer than this lose to one that knows.
const MIN_THREADS: usize = 4;

struct Input(Bytes);

impl ReadAt for Input {
    fn len(&self) -> io::Result<u64> {
        ReadAt::len(&self.0[..])
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.0[..].read_at(offset, buffer)
    }
}

fn reader(stream: Bytes, format: Format) -> io::Result<DecoderReader> {
    /// All streams share these threads.
    static POOL: OnceLock<Option<DecoderPool>> = OnceLock::new();
    let threads = rayon::current_num_threads().min(MAX_THREADS);
    let pool = POOL.get_or_init(|| DecoderPool::builder().workers(threads).build().ok());
    let own_threads = if threads < MIN_THREADS { 1 } else { threads };
    let builder = Decoder::builder().format(format).decoder_threads(own_threads);
    let builder = pool.iter().cloned().fold(builder, |builder, pool| builder.decoder_pool(pool));
    builder.build().map_err(io::Error::other)?.reader(Input(stream)).map_err(io::Error::other)
}

/// Where it went wrong may depend on the threads, so it is not told.
fn damage(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Failure::cut_short().into(),
        _ => Failure::Damaged("its compressed data is corrupt".to_owned()).into(),
    }
}

pub struct Gzip(DecoderReader);

impl Gzip {
    pub fn of(stream: Bytes) -> io::Result<Self> {
        reader(stream, Format::Gzip).map(Self)
    }
}

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).or_else(|error| {
            match error.get_ref().and_then(|it| it.downcast_ref()) {
                // gzip itself accepts padding after its stream.
                Some(DecodeError::InvalidGzip {
                    reason: GzipErrorKind::TrailingGarbage, ..
                }) => Ok(0),
                _ => Err(damage(error)),
            }
        })
    }
}

/// A deflated member of a zip.
pub struct ZipMember {
    reader: CrcReader<DecoderReader>,
    checksum: u32,
}

impl ZipMember {
    pub fn of(stream: Bytes, checksum: u32) -> io::Result<Self> {
        Ok(Self { reader: CrcReader::new(reader(stream, Format::RawDeflate)?), checksum })
    }
}

impl Read for ZipMember {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.reader.read(buffer).map_err(damage)? {
            0 if !buffer.is_empty() && self.reader.crc().sum() != self.checksum => {
                Err(damage(io::ErrorKind::InvalidData.into()))
            }
            count => Ok(count),
        }
    }
}
