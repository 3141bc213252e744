//! A payload as its file has it.

use std::fmt;
use std::ops::Range;

use bytes::Bytes;
use nvscan_fatbin::{Payload, PayloadError};

use super::buffer::Buffer;
use crate::{Codec, Contents};

/// Bytes that may have to be decompressed. Cloning shares them.
#[derive(Clone)]
pub struct Stored {
    pub(crate) bytes: Contents,
    pub(super) codec: Codec,
    pub(super) stream_size: u64,
    part: Range<u64>,
}

impl Stored {
    pub fn plain(bytes: Bytes) -> Self {
        Self::whole(bytes.into())
    }

    pub(crate) fn whole(bytes: Contents) -> Self {
        let size = bytes.len() as u64;
        Self { bytes, codec: Codec::None, stream_size: size, part: 0..size }
    }

    /// Shares a `payload` that was parsed from `file`.
    pub fn within(file: &Bytes, payload: &Payload) -> Self {
        let Payload { stored, codec, stream_size, part } = payload.clone();
        Self { bytes: file.slice_ref(stored).into(), codec, stream_size, part }
    }

    fn payload(&self) -> Payload<'_> {
        let (codec, stream_size, part) = (self.codec, self.stream_size, self.part.clone());
        Payload { stored: &self.bytes, codec, stream_size, part }
    }

    /// See [`Payload::cost`].
    pub fn cost(&self) -> u64 {
        self.payload().cost()
    }

    /// Hands the expanded bytes to `read`, which must not wait for another thread.
    pub fn read<T>(&self, read: impl FnOnce(&[u8]) -> T) -> Result<T, PayloadError> {
        let payload = self.payload();
        payload.read_into(Buffer::of(payload.room()).bytes()).map(read)
    }

    /// Whether it is large, and has `text` in a start that costs far less than reading it all.
    pub(super) fn has_at_start(&self, text: &str) -> bool {
        const FIRST_BYTES: usize = 32 << 10;
        const GROWTH: usize = 8;
        let sizes = std::iter::successors(Some(FIRST_BYTES), |size| Some(size * GROWTH));
        sizes.take_while(|size| (size * GROWTH) as u64 <= self.cost()).any(|size| {
            let mut head = vec![0; size];
            self.payload().peek(&mut head);
            memchr::memmem::find(&head, text.as_bytes()).is_some()
        })
    }
}

impl fmt::Debug for Stored {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} ({:?})", self.bytes, self.codec)
    }
}
