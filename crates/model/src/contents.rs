//! The bytes of a file, which a scan of many packages lets go of once it has their facts.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_128;

use crate::{Artifact, Lazy};

/// A file, or a part of one. Cloning shares it.
#[derive(Clone)]
pub struct Contents(State);

#[derive(Clone)]
enum State {
    Held(Bytes),
    Released(Arc<Source>, Range<usize>),
}

/// A file that is read again if anything needs more than its facts, and is then kept.
struct Source {
    bytes: Lazy<Bytes>,
    length: usize,
    digest: u128,
}

/// Lets go of the parts of one file.
pub(crate) struct Release {
    addresses: Range<usize>,
    source: Arc<Source>,
}

impl Contents {
    /// Unlike that of the bytes, it reads nothing again.
    pub fn len(&self) -> usize {
        match &self.0 {
            State::Held(bytes) => bytes.len(),
            State::Released(_, range) => range.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it takes neither memory nor temporary space.
    pub fn is_released(&self) -> bool {
        matches!(&self.0, State::Released(source, _) if LazyLock::get(&source.bytes).is_none())
    }

    /// Where it starts, beside the other parts of its file.
    pub(crate) fn position(&self) -> usize {
        match &self.0 {
            State::Held(bytes) => bytes.as_ptr().addr(),
            State::Released(_, range) => range.start,
        }
    }

    /// Of a whole file that was released.
    fn digest(&self) -> Option<u128> {
        match &self.0 {
            State::Released(source, range) if range.len() == source.length => Some(source.digest),
            _ => None,
        }
    }
}

impl Release {
    pub(crate) fn apply(&self, contents: &mut Contents) {
        let State::Held(bytes) = &contents.0 else { return };
        let Range { start, end } = bytes.as_ptr_range();
        if self.addresses.start <= start.addr() && end.addr() <= self.addresses.end {
            let start = start.addr() - self.addresses.start;
            contents.0 = State::Released(self.source.clone(), start..start + bytes.len());
        }
    }
}

impl Artifact {
    /// Lets go of its bytes. `read` gives the same again, and is handed a test for that. It must not wait for
    /// the thread pool.
    pub fn release(&mut self, read: impl FnOnce(&dyn Fn(&[u8]) -> bool) -> Bytes + Send + 'static) {
        let Range { start, end } = self.bytes.as_ptr_range();
        let (length, digest) = (self.bytes.len(), xxh3_128(&self.bytes));
        let read = move || read(&|bytes| bytes.len() == length && xxh3_128(bytes) == digest);
        let source = Source { bytes: LazyLock::new(Box::new(read)), length, digest };
        self.release_by(&Release { addresses: start.addr()..end.addr(), source: source.into() });
    }

    fn release_by(&mut self, release: &Release) {
        // These are quick to work out, and needed only beside other files.
        self.containers.iter().for_each(|container| _ = container.digest());
        self.host.iter_mut().for_each(|host| host.release(release));

        let wholes = self.containers.iter_mut().flat_map(|container| {
            let images = container.images.iter_mut().filter_map(|image| image.stored.as_mut());
            images.chain([&mut container.stored])
        });
        let bare = self.images.iter_mut().filter_map(|image| image.stored.as_mut());
        let modules = self.ir.iter_mut().map(|module| &mut module.stored);
        wholes.chain(bare).chain(modules).for_each(|stored| release.apply(&mut stored.bytes));
        self.members
            .iter_mut()
            .filter_map(Arc::get_mut)
            .for_each(|member| member.release_by(release));
        release.apply(&mut self.bytes);
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            State::Held(bytes) => bytes,
            State::Released(source, range) => &source.bytes[range.clone()],
        }
    }
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Contents {
    fn eq(&self, other: &Self) -> bool {
        match (self.digest(), other.digest()) {
            _ if self.len() != other.len() => false,
            (Some(own), Some(other)) => own == other,
            (Some(digest), None) => digest == xxh3_128(other),
            (None, Some(digest)) => digest == xxh3_128(self),
            (None, None) => **self == **other,
        }
    }
}

impl From<Bytes> for Contents {
    fn from(bytes: Bytes) -> Self {
        Self(State::Held(bytes))
    }
}

impl fmt::Debug for Contents {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} bytes", self.len())
    }
}
