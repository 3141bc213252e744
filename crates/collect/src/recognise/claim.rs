//! Files whose names promise a format that their bytes do not have.

use nvscan_model::Origin;

/// Starts of objects and libraries that are sound, but not for Linux.
const OTHER_FORMATS: [&[u8]; 11] = [
    b"\xcf\xfa\xed\xfe", // Mach-O
    b"\xce\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"\x64\x86", // COFF
    b"\x4c\x01",
    b"\x64\xaa",
    b"\0\0\xff\xff",
    b"\0asm",
    b"<bigaf>",
    b"\0\x05\x16\x07", // What macOS keeps beside a file, under its name.
    b"PK\x05\x06",     // An empty zip.
];

/// What is wrong with a file that no reader has recognised.
pub enum FalseClaim {
    Damaged(String),
    /// It is text, and other programs use its extension too.
    Doubtful(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Package,
    /// A linker also takes a script under such a name.
    LinkInput,
    DeviceCode,
    Ptx,
    /// Flex has this extension too.
    Ir,
}

fn claimed_by(name: &str) -> Option<(Format, &'static str)> {
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let extension = unversioned.rsplit_once('.')?.1.to_ascii_lowercase();
    Some(match &*extension {
        "so" => (Format::LinkInput, "a shared library"),
        _ if unversioned != name => return None,
        "o" => (Format::LinkInput, "an object"),
        "a" => (Format::LinkInput, "a static library"),
        "whl" | "conda" | "deb" => (Format::Package, "a package"),
        "cubin" => (Format::DeviceCode, "a cubin"),
        "fatbin" => (Format::DeviceCode, "a fatbin"),
        "ptx" => (Format::Ptx, "PTX"),
        "ll" => (Format::Ir, "LLVM IR"),
        _ => return None,
    })
}

pub fn is_linker_script(head: &[u8]) -> bool {
    let commands = ["INPUT", "GROUP", "SECTIONS", "OUTPUT_FORMAT", "PROVIDE", "EXTERN"];
    let text = String::from_utf8_lossy(head);
    let is_used =
        |command| text.split(command).skip(1).any(|rest| rest.trim_start().starts_with(['(', '{']));
    !head.contains(&0) && commands.into_iter().any(is_used)
}

/// For a file that starts with `head`, which is of no format that nvscan reads.
pub fn false_claim(origin: &Origin, head: &[u8]) -> Option<FalseClaim> {
    let (format, what) = claimed_by(origin.file_name())?;
    let start = head[..head.len().min(256)].trim_ascii_start().to_ascii_lowercase();
    let damage = match head {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            format!("it is UTF-16 text, which no tool reads as {what}")
        }
        _ if format == Format::Ir => return None,
        _ if OTHER_FORMATS.iter().any(|magic| head.starts_with(magic)) => return None,
        _ if format == Format::LinkInput && is_linker_script(head) => return None,
        [] => "it is empty".to_owned(),
        _ if start.starts_with(b"version https://git-lfs") => {
            format!("it is a Git LFS pointer, and not {what}")
        }
        _ if start.starts_with(b"<!doctype html") || start.starts_with(b"<html") => {
            format!("it is an HTML page, and not {what}")
        }
        _ if format == Format::Ptx && !head.contains(&0) => {
            return Some(FalseClaim::Doubtful(
                "it does not start as PTX does, with `.version`".to_owned(),
            ));
        }
        _ => format!("it does not start as {what} does"),
    };
    Some(FalseClaim::Damaged(damage))
}
