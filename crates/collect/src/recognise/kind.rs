//! Tells what a file is from its start.

use nvscan_elf::archive::{is_ar, is_tar_rlib};
use nvscan_elf::{Cubin, pe};
use nvscan_nvvm::OpaqueHeader;
use nvscan_ptx::Lexer;

use crate::file::HEAD_BYTES;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Elf,
    /// 32-bit or big-endian.
    ForeignElf,
    Cubin,
    Pe,
    Archive,
    Fatbin,
    OpaqueIr,
    Ir,
    /// PTX, or nothing but comments so far.
    Ptx,
    Source,
}

impl Kind {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let head = &bytes[..bytes.len().min(HEAD_BYTES)];
        Some(match head {
            _ if Cubin::is_cubin(head) => Self::Cubin,
            [0x7f, b'E', b'L', b'F', 1, ..] | [0x7f, b'E', b'L', b'F', _, 2, ..] => {
                Self::ForeignElf
            }
            _ if head.starts_with(&nvscan_elf::MAGIC) => Self::Elf,
            _ if head.starts_with(&nvscan_fatbin::MAGIC) => Self::Fatbin,
            _ if is_ar(head) && !head[8..].starts_with(b"debian-binary") => Self::Archive,
            _ if is_tar_rlib(head) => Self::Archive,
            _ if pe::is_pe(head) => Self::Pe,
            _ if OpaqueHeader::parse(head).is_some() => Self::OpaqueIr,
            _ if nvscan_nvvm::is_bitcode(head) || nvscan_nvvm::is_text(head) => Self::Ir,
            _ => return Self::of_text(head),
        })
    }

    fn of_text(head: &[u8]) -> Option<Self> {
        // A comment may be in any encoding. Binary data is turned away before that costs anything.
        let text =
            &*String::from_utf8_lossy(&head[..memchr::memchr(0, head).unwrap_or(head.len())]);
        // The head may end within a character, and within the four tokens of a PTX header.
        let may_go_on = || text.len() + 4 > HEAD_BYTES && Lexer::new(text).nth(3).is_none();
        if nvscan_ptx::is_ptx(text) || may_go_on() {
            Some(Self::Ptx)
        } else {
            nvscan_ptx::source::may_hold_ptx(text).then_some(Self::Source)
        }
    }
}
