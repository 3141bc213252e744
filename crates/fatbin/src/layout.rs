//! Header layouts, measured on the output of CUDA 11.8 to 13.5. Integers are little-endian.

/// The first four bytes of a container.
pub const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();
/// After the magic: version 1 and header size 16, each a `u16`. A `u64` byte count follows.
pub const CONTAINER_VERSION: [u8; 4] = [1, 0, 16, 0];
pub const CONTAINER_HEADER_SIZE: usize = 16;
pub const ENTRY_HEADER_SIZE: usize = 64;

pub mod kind {
    pub const PTX: u16 = 0x01;
    pub const CUBIN: u16 = 0x02;
    pub const LTO_IR: u16 = 0x08;
    pub const RELOCATABLE_PTX: u16 = 0x40;
    pub const TILE_IR: u16 = 0x80;
    pub const GROUP: u16 = 0x100;
}

pub mod flag {
    pub const DEBUG: u64 = 0x2;
    pub const LZ4: u64 = 0x2000;
    pub const ZSTD: u64 = 0x8000;
    pub const OBFUSCATED: u64 = 0x1_0000;
    pub const ARCH_SPECIFIC: u64 = 0x10_0000;
    pub const FAMILY: u64 = 0x20_0000;
}

/// The fixed part of an entry's header. Offsets count from the start of the entry.
pub struct EntryHeader {
    pub kind: u16,
    /// The header's size; for a member of a group, its offset in the group's stream.
    pub payload_offset: usize,
    pub payload_size: u64,
    /// Exact, where `payload_size` is padded. Zero if not compressed.
    pub compressed_size: usize,
    /// Where a (`u32` offset, `u32` length) pair locates the options; in a group, where a
    /// (`u32` count, `u32` size) pair starts the member table.
    pub descriptor_offset: usize,
    pub version: (u16, u16),
    pub sm: u32,
    pub identifier: (usize, usize),
    pub flags: u64,
    pub obfuscation_key: u64,
    pub expanded_size: u64,
}

impl EntryHeader {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let u16_at = |offset| array(bytes, offset).map(u16::from_le_bytes);
        Some(Self {
            kind: u16_at(0)?,
            payload_offset: u32_at(bytes, 4)? as usize,
            payload_size: u64_at(bytes, 8)?,
            compressed_size: u32_at(bytes, 16)? as usize,
            descriptor_offset: u32_at(bytes, 20)? as usize,
            version: (u16_at(26)?, u16_at(24)?),
            sm: u32_at(bytes, 28)?,
            identifier: pair_at(bytes, 32)?,
            flags: u64_at(bytes, 40)?,
            obfuscation_key: u64_at(bytes, 48)?,
            expanded_size: u64_at(bytes, 56)?,
        })
    }

    pub fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// The pair that `descriptor_offset` points to, in the header that starts `bytes`.
    pub fn descriptor(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        pair_at(bytes, self.descriptor_offset).filter(|_| self.descriptor_offset != 0)
    }
}

fn array<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    array(bytes, offset).map(u32::from_le_bytes)
}

pub fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    array(bytes, offset).map(u64::from_le_bytes)
}

fn pair_at(bytes: &[u8], offset: usize) -> Option<(usize, usize)> {
    Some((u32_at(bytes, offset)? as usize, u32_at(bytes, offset + 4)? as usize))
}

/// `length` bytes from `offset`, if they lie within `bytes`.
pub fn slice(bytes: &[u8], offset: usize, length: u64) -> Option<&[u8]> {
    bytes.get(offset..)?.get(..usize::try_from(length).ok()?)
}
