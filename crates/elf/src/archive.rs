//! Static libraries: `ar` archives (GNU, BSD and thin, and so rustc's `.rlib`), and the tar
//! that Rust-CUDA names `.rlib`.

use std::borrow::Cow;

use object::archive::{Header, MAGIC, THIN_MAGIC};
use object::read::archive::{ArchiveFile, ArchiveMember, ArchiveOffset};

use crate::Error;
use crate::budget::Budget;

/// A file in an archive.
#[derive(Debug, Clone)]
pub struct Member<'a> {
    /// Its name. In a thin archive, its path from the archive's directory.
    pub name: Cow<'a, str>,
    /// Its bytes; `None` in a thin archive, which only names its members.
    pub data: Option<&'a [u8]>,
}

/// Whether `bytes` start an `ar` archive.
pub fn is_ar(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&THIN_MAGIC)
}

/// Whether `bytes` start a POSIX or GNU tar archive; 262 bytes decide it.
pub fn is_tar(bytes: &[u8]) -> bool {
    bytes.get(257..262) == Some(b"ustar")
}

/// Whether `bytes` start a tar whose first member is a Rust crate's metadata.
pub fn is_tar_rlib(bytes: &[u8]) -> bool {
    is_tar(bytes) && bytes.starts_with(b".metadata\0")
}

/// The members that can be read, and the damage that ended the list early, if any.
pub fn members(bytes: &[u8]) -> (Vec<Member<'_>>, Option<Error>) {
    let mut members = Vec::new();
    let read = match bytes {
        _ if bytes.starts_with(&THIN_MAGIC) => read_thin,
        _ if is_ar(bytes) => read_ar,
        _ => read_tar,
    };
    let damage = read(bytes, &mut members).err();
    (members, damage)
}

/// The index of an `ar` archive that holds its members: each symbol, with the offset of the
/// member that defines it.
pub fn index(bytes: &[u8]) -> Option<impl Iterator<Item = Result<(&[u8], u64), Error>>> {
    let archive = ArchiveFile::parse(bytes).ok().filter(|archive| !archive.is_thin())?;
    let symbols = archive.symbols().ok()??;
    Some(symbols.map(|symbol| Ok(symbol.map(|symbol| (symbol.name(), symbol.offset().0))?)))
}

/// The member at an offset that the [`index`] gives.
pub fn member_at(bytes: &[u8], offset: u64) -> Result<Member<'_>, Error> {
    stored_member(bytes, &ArchiveFile::parse(bytes)?.member(ArchiveOffset(offset))?)
}

fn stored_member<'a>(bytes: &'a [u8], member: &ArchiveMember<'a>) -> Result<Member<'a>, Error> {
    let name = String::from_utf8_lossy(member.name());
    let data = member.data(bytes).map_err(|_| cut_short(&name, member.file_range().0))?;
    Ok(Member { name, data: Some(data) })
}

fn read_ar<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), Error> {
    let mut names = Budget::of(bytes, "names");
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        names.spend(member.name())?;
        members.push(stored_member(bytes, &member)?);
    }
    Ok(())
}

/// `object` rejects the name `/<offset of the path>:<offset of the member>`, which GNU ar gives to
/// each member of an archive that a thin archive holds. That archive is listed once.
fn read_thin<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), Error> {
    let mut names = Budget::of(bytes, "names");
    let (mut rest, mut paths) = (&bytes[THIN_MAGIC.len()..], &[][..]);
    while !rest.is_empty() {
        let invalid = Error::at((bytes.len() - rest.len()) as u64, "invalid member header");
        let header: &Header;
        (header, rest) = object::from_bytes(rest).or(Err(invalid.clone()))?;
        let field = header.name.trim_ascii_end();
        // Only the symbol table and the table of paths have their content here.
        if let b"/" | b"/SYM64/" | b"//" = field {
            let table = number(&header.size).and_then(|size| rest.get(..size)).ok_or(invalid)?;
            rest = rest.get(table.len().next_multiple_of(2)..).unwrap_or_default();
            paths = if field == b"//" { table } else { paths };
            continue;
        }
        let path = match field.strip_prefix(b"/") {
            Some(offset) => number(offset).and_then(|offset| paths.get(offset..)).ok_or(invalid)?,
            None => field,
        };
        let path = names.spend(path.split(|&byte| byte == b'\n').next().unwrap_or_default())?;
        let name = String::from_utf8_lossy(path.strip_suffix(b"/").unwrap_or(path));
        if members.last().is_none_or(|last| last.name != name) {
            members.push(Member { name, data: None });
        }
    }
    Ok(())
}

/// The decimal number that starts a header's field.
fn number(field: &[u8]) -> Option<usize> {
    str::from_utf8(field).ok()?.split([' ', ':']).next()?.parse().ok()
}

fn read_tar<'a>(bytes: &'a [u8], members: &mut Vec<Member<'a>>) -> Result<(), Error> {
    let mut archive = tar::Archive::new(std::io::Cursor::new(bytes));
    for entry in archive.entries_with_seek().map_err(Error::new)? {
        let entry = entry.map_err(Error::new)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let start = entry.raw_file_position();
        let data = bytes.get(start as usize..).and_then(|rest| rest.get(..entry.size() as usize));
        let data = data.ok_or_else(|| cut_short(&name, start))?;
        members.push(Member { name: name.into(), data: Some(data) });
    }
    Ok(())
}

fn cut_short(name: &str, offset: u64) -> Error {
    Error::at(offset, format!("the archive ends inside member `{name}`, which starts"))
}
