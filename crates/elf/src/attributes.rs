//! The record streams of a cubin: `.nv.info`, `.nv.info.<function>` and `.nv.compat`.

/// What a kernel or device function needs to run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Resources {
    /// Registers per thread.
    pub registers: Option<u32>,
    /// The most registers that its callees may use.
    pub register_cap: Option<u32>,
    /// Stack per thread. Absent before the device link.
    pub stack: Option<Stack>,
    /// Static shared memory in bytes; from sm_90 this includes 1,024 reserved bytes.
    pub shared: u64,
}

/// A kernel's stack size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stack {
    /// A bound, in bytes.
    Bytes(u32),
    /// Recursion or an indirect call hides it.
    Unknown,
}

pub const MINIMUM_STACK: u8 = 0x12;
pub const REGISTER_CAP: u8 = 0x1b;
pub const REGISTERS: u8 = 0x2f;
/// In `.nv.compat`.
pub const ARCH_SPECIFIC: u8 = 0x09;

pub struct Record<'a> {
    pub attribute: u8,
    pub value: u16,
    data: &'a [u8],
}

impl Record<'_> {
    /// The data of a per-function attribute: a symbol index and a number.
    pub fn for_symbol(&self) -> Option<(usize, u32)> {
        let &[symbol, number] = self.data.as_chunks().0 else { return None };
        Some((u32::from_le_bytes(symbol) as usize, u32::from_le_bytes(number)))
    }
}

/// Each record is a format, an attribute and a `u16`, which in format 4 is the length of the
/// data that follows.
pub fn records(mut stream: &[u8]) -> impl Iterator<Item = Record<'_>> {
    const WITH_DATA: u8 = 4;
    std::iter::from_fn(move || {
        let (&[format, attribute, low, high], rest) = stream.split_first_chunk()?;
        let value = u16::from_le_bytes([low, high]);
        let (data, rest) =
            rest.split_at_checked(if format == WITH_DATA { value.into() } else { 0 })?;
        stream = rest;
        Some(Record { attribute, value, data })
    })
}
