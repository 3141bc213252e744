//! The container that nvcc writes for `-dlto` and `--optix-ir`. Only its header is readable.

const MAGIC: [u8; 4] = 0x7F4E_43ED_u32.to_le_bytes();
const HEADER_SIZE: usize = 24;
const TAG_SM_TIMES_TEN: u16 = 0x01;
const TAG_ARCH_SPECIFIC: u16 = 0x20;

/// Which consumer the IR is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Level {
    /// LTO-IR, for nvlink and nvJitLink.
    Lto,
    /// OptiX-IR, for OptiX.
    Optix,
}

/// The header of LTO-IR or OptiX-IR.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OpaqueHeader {
    /// Which of the two it is.
    pub level: Level,
    /// The container's major and minor version: 1.57 from CUDA 12.0, 1.64 from 12.8.
    pub version: (u8, u8),
    /// The target architecture, such as 90.
    pub sm: Option<u32>,
    /// Whether the target has the `a` suffix.
    pub arch_specific: bool,
}

impl OpaqueHeader {
    /// Reads the header at the start of `bytes`, if there is one.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let header = bytes.first_chunk::<HEADER_SIZE>().filter(|h| h.starts_with(&MAGIC))?;
        let level = match u16::from_le_bytes([header[14], header[15]]) {
            1 => Level::Lto,
            2 => Level::Optix,
            _ => return None,
        };
        let start = u16::from_le_bytes([header[12], header[13]]);
        let end = u32::from_le_bytes([header[16], header[17], header[18], header[19]]);
        let (pairs, _) = bytes.get(start.into()..usize::try_from(end).ok()?)?.as_chunks::<4>();
        let value = |tag: u16| {
            let pair = pairs.iter().find(|pair| pair.starts_with(&tag.to_le_bytes()))?;
            Some(u32::from(u16::from_le_bytes([pair[2], pair[3]])))
        };
        Some(Self {
            level,
            version: (header[4], header[5]),
            sm: value(TAG_SM_TIMES_TEN).map(|value| value / 10),
            arch_specific: value(TAG_ARCH_SPECIFIC) == Some(1),
        })
    }
}
