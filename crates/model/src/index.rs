//! A static library that is read as GNU ld reads it: its index, and then only the members asked for.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use bytes::Bytes;
use hashbrown::HashTable;
use nvscan_elf::{Elf, archive};
use rustc_hash::FxBuildHasher;

use crate::{Artifact, Format, Origin, read};

pub struct Index {
    origin: Origin,
    bytes: Bytes,
    symbols: HashTable<Symbol>,
    /// Each by its offset in `bytes`.
    members: Vec<(u64, OnceLock<Artifact>)>,
}

/// Kept small: the static cuBLASLt has over 300,000.
#[derive(Clone, Copy)]
struct Symbol {
    start: u32,
    length: u32,
    member: u32,
}

impl Symbol {
    fn name(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.start as usize..][..self.length as usize]
    }
}

impl Index {
    /// `None` if the archive has no sound index, or is cut short.
    pub fn of(origin: &Origin, bytes: &Bytes) -> Option<Self> {
        let entries = archive::index(bytes)?;
        let hash = |symbol: &Symbol| FxBuildHasher.hash_one(symbol.name(bytes));
        let mut symbols = HashTable::with_capacity(entries.size_hint().0);
        let mut members: Vec<(u64, _)> = Vec::new();
        for entry in entries {
            let (name, offset) = entry.ok()?;
            match members.last() {
                Some((last, _)) if *last == offset => {}
                Some((last, _)) if *last > offset => return None,
                _ => members.push((offset, OnceLock::new())),
            }
            let symbol = Symbol {
                start: (name.as_ptr().addr() - bytes.as_ptr().addr()).try_into().ok()?,
                length: name.len().try_into().ok()?,
                member: (members.len() - 1).try_into().ok()?,
            };
            symbols.entry(hash(&symbol), |known| known.name(bytes) == name, hash).or_insert(symbol);
        }
        archive::member_at(bytes, members.last()?.0).ok()?;
        Some(Self { origin: origin.clone(), bytes: bytes.clone(), symbols, members })
    }

    /// The first member that defines `name`.
    pub fn provider(&self, name: &str) -> Option<&Artifact> {
        let name = name.as_bytes();
        let is_it = |symbol: &Symbol| symbol.name(&self.bytes) == name;
        let symbol = self.symbols.find(FxBuildHasher.hash_one(name), is_it)?;
        let (offset, member) = &self.members[symbol.member as usize];
        Some(member.get_or_init(|| self.member_at(*offset)))
    }

    fn member_at(&self, offset: u64) -> Artifact {
        let Ok(archive::Member { name, data: Some(data) }) =
            archive::member_at(&self.bytes, offset)
        else {
            return Artifact::new(self.origin.clone(), Format::Foreign, Bytes::new());
        };
        let bytes = self.bytes.slice_ref(data);
        let mut member = Artifact::new(self.origin.child(&*name), Format::Elf, bytes.clone());
        if let Err(damage) = Elf::parse(&bytes).and_then(|elf| read::elf(&elf, &bytes, &mut member))
        {
            member.damage.push(damage.to_string());
        }
        member
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.symbols.iter().filter_map(|symbol| str::from_utf8(symbol.name(&self.bytes)).ok())
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} symbols in {} members", self.symbols.len(), self.members.len())
    }
}
