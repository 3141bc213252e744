//! Decompresses an image.

use std::cell::RefCell;
use std::ops::Range;

use zstd::zstd_safe::{self, DCtx, InBuffer, OutBuffer, ResetDirective};

/// The most that one payload may expand to: 2 GiB, which is also the most a fatbin can address.
pub const MAX_EXPANDED: u64 = 2 << 30;

/// The first four bytes of a zstd frame.
pub const ZSTD_MAGIC: [u8; 4] = 0xFD2F_B528_u32.to_le_bytes();

thread_local! {
    static ZSTD: RefCell<DCtx<'static>> = RefCell::new(DCtx::create());
}

/// How a payload is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Codec {
    /// As it is.
    None,
    /// One raw LZ4 block.
    Lz4,
    /// One zstd frame.
    Zstd,
}

/// An image's bytes as they are stored.
#[derive(Debug, Clone)]
pub struct Payload<'a> {
    /// The stored stream, without padding if it is compressed.
    pub stored: &'a [u8],
    /// How the stream is compressed.
    pub codec: Codec,
    /// The declared size of the stream once decompressed.
    pub stream_size: u64,
    /// The image's place in the decompressed stream: all of it, except in a group.
    pub part: Range<u64>,
}

/// Why a payload cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PayloadError {
    /// It declares more than [`MAX_EXPANDED`], or more than memory allows.
    #[error("it would expand to {0} bytes, past the limit of 2 GiB or the memory available")]
    TooLarge(u64),
    /// The codec rejected it.
    #[error("it does not decompress: {0}")]
    Damaged(String),
}

impl<'a> Payload<'a> {
    /// An image that is stored as it is.
    pub fn plain(stored: &'a [u8]) -> Self {
        let size = stored.len() as u64;
        Self { stored, codec: Codec::None, stream_size: size, part: 0..size }
    }

    /// Fills `head` with the start of the content of the bare zstd frame that starts `bytes`.
    /// False if the frame is no longer than that, is damaged there, or does not declare its size.
    pub fn peek_zstd_frame(bytes: &[u8], head: &mut [u8]) -> bool {
        let wanted = head.len();
        let mut output = OutBuffer::around(head);
        let decompress = |context: &mut DCtx| {
            context.reset(ResetDirective::SessionOnly)?;
            context.decompress_stream(&mut output, &mut InBuffer::around(bytes))
        };
        // Given room for the whole content, zstd would first walk all of the frame.
        matches!(zstd_safe::get_frame_content_size(bytes), Ok(Some(size)) if size > wanted as u64)
            && ZSTD.with_borrow_mut(decompress).is_ok()
            && output.pos() == wanted
    }

    /// The bare zstd frame that starts `bytes`, if it is whole and declares its size.
    pub fn zstd_frame(bytes: &'a [u8]) -> Option<Self> {
        let size = zstd_safe::get_frame_content_size(bytes).ok()??;
        let stored = bytes.get(..zstd_safe::find_frame_compressed_size(bytes).ok()?)?;
        Some(Self { stored, codec: Codec::Zstd, stream_size: size, part: 0..size })
    }

    /// How many bytes [`Self::read`] would decompress or hand out: none if it refuses the declared
    /// size, and for a member of a group, the whole group's.
    pub fn cost(&self) -> u64 {
        self.checked_size().map_or(0, |size| size as u64)
    }

    /// How much room [`Self::read_into`] needs: none if it is not compressed, or would refuse.
    pub fn room(&self) -> usize {
        if self.codec == Codec::None { 0 } else { self.checked_size().unwrap_or(0) }
    }

    /// Fills `head` with the start of the image, as far as that can be decompressed by itself. The rest stays as
    /// it is. A member of a group has no start of its own.
    pub fn peek(&self, head: &mut [u8]) {
        match self.codec {
            _ if self.part.start != 0 || self.part.end < head.len() as u64 => {}
            Codec::None => head.iter_mut().zip(self.stored).for_each(|(to, from)| *to = *from),
            // It stops with an error at the first sequence that does not fit.
            Codec::Lz4 => _ = lz4rip::block::decompress_into(self.stored, head),
            Codec::Zstd => _ = Self::peek_zstd_frame(self.stored, head),
        }
    }

    /// The image's bytes: borrowed from the input if it is not compressed, else from `buffer`.
    pub fn read<'b>(&self, buffer: &'b mut Vec<u8>) -> Result<&'b [u8], PayloadError>
    where
        'a: 'b,
    {
        let missing = self.room().saturating_sub(buffer.len());
        buffer.try_reserve_exact(missing).map_err(|_| PayloadError::TooLarge(self.stream_size))?;
        buffer.resize(buffer.len() + missing, 0);
        self.read_into(buffer)
    }

    /// Likewise, with a `buffer` that does not grow.
    pub fn read_into<'b>(&self, buffer: &'b mut [u8]) -> Result<&'b [u8], PayloadError>
    where
        'a: 'b,
    {
        let damaged = |why: &str| PayloadError::Damaged(why.to_owned());
        let stream = match self.codec {
            Codec::None => self.stored,
            Codec::Lz4 => {
                let output = self.part_of(buffer)?;
                let size = lz4rip::block::decompress_into(self.stored, output)
                    .map_err(|error| damaged(&error.to_string()))?;
                &output[..size]
            }
            Codec::Zstd => {
                let output = self.part_of(buffer)?;
                let size = ZSTD
                    .with_borrow_mut(|context| context.decompress(output, self.stored))
                    .map_err(|code| damaged(zstd_safe::get_error_name(code)))?;
                &output[..size]
            }
        };
        (stream.get(self.part.start as usize..self.part.end as usize))
            .ok_or_else(|| damaged("it is shorter than its header declares"))
    }

    /// The stream's size, unless it is beyond the codec's best ratio or the limit.
    fn checked_size(&self) -> Result<usize, PayloadError> {
        let (stored, declared) = (self.stored.len() as u64, self.stream_size);
        let best_ratio = match self.codec {
            Codec::None => 1,
            // Each further byte of a match's length adds at most this much.
            Codec::Lz4 => 255,
            // Four bytes can stand for a block of 128 KiB.
            Codec::Zstd => 1 << 15,
        };
        if declared > stored * best_ratio {
            Err(PayloadError::Damaged(format!(
                "{stored} bytes cannot hold the {declared} declared"
            )))
        } else if declared > MAX_EXPANDED {
            Err(PayloadError::TooLarge(declared))
        } else {
            Ok(declared as usize)
        }
    }

    /// Space for the stream.
    fn part_of<'b>(&self, buffer: &'b mut [u8]) -> Result<&'b mut [u8], PayloadError> {
        buffer.get_mut(..self.checked_size()?).ok_or(PayloadError::TooLarge(self.stream_size))
    }
}
