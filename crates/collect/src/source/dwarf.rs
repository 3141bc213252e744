//! Line tables, which cubins and host objects both keep as DWARF.

use std::path::PathBuf;

use gimli::{DebugLineOffset, EndianSlice, LittleEndian, SectionId};
use nvscan_elf::{Elf, FileKind, Symbol};

use super::Position;

/// Where `name` starts if `elf` defines it, else where it is first used.
pub fn position(elf: &Elf, name: &str) -> Option<Position> {
    elf.section(SectionId::DebugLine.name()).filter(|section| !section.is_compressed())?;
    let symbols = elf.symbols().ok()?;
    let (index, symbol) = symbols.iter().enumerate().find(|(_, symbol)| symbol.name == name)?;
    let is_code = |section: usize| {
        elf.sections().get(section).is_some_and(|section| section.name.starts_with(".text"))
    };
    // Only in a linked host file do the sections have addresses of their own.
    let is_placed = elf.kind() != FileKind::Object && !nvscan_elf::Cubin::is_cubin(elf.bytes());
    let address = match symbol.section {
        Some(section) if is_code(section) => {
            symbol.value() + if is_placed { 0 } else { base(section) }
        }
        Some(_) => return None,
        None => elf
            .relocations()
            .find(|entry| !is_placed && entry.symbol == index && is_code(entry.section))
            .map(|entry| base(entry.section) + entry.offset)?,
    };

    let lines = relocated_lines(elf, if is_placed { &[] } else { &symbols })?;
    let load = |id: SectionId| {
        let data = if id == SectionId::DebugLine {
            &lines[..]
        } else {
            elf.section(id.name()).map_or(&[][..], |section| section.data)
        };
        Ok::<_, gimli::Error>(EndianSlice::new(data, LittleEndian))
    };
    row_at(&gimli::Dwarf::load(load).ok()?, address)
}

/// Gives each section an address range of its own.
fn base(section: usize) -> u64 {
    (section as u64) << 32
}

/// `.debug_line`, with code addresses as [`base`] places them, and string offsets filled in.
fn relocated_lines(elf: &Elf, symbols: &[Symbol]) -> Option<Vec<u8>> {
    let index =
        elf.sections().iter().position(|section| section.name == SectionId::DebugLine.name())?;
    let mut bytes = elf.sections()[index].data.to_vec();
    for entry in elf.relocations().filter(|entry| entry.section == index) {
        let Some((symbol, section)) =
            symbols.get(entry.symbol).and_then(|symbol| Some((symbol, symbol.section?)))
        else {
            continue;
        };
        let is_address = elf.sections().get(section)?.is_allocated();
        let value = symbol.value().wrapping_add_signed(entry.addend).wrapping_add(if is_address {
            base(section)
        } else {
            0
        });
        let width = if is_address { 8 } else { 4 };
        bytes
            .get_mut(entry.offset as usize..)?
            .get_mut(..width)?
            .copy_from_slice(&value.to_le_bytes()[..width]);
    }
    Some(bytes)
}

fn row_at(dwarf: &gimli::Dwarf<EndianSlice<LittleEndian>>, address: u64) -> Option<Position> {
    let mut offset = 0;
    loop {
        let program = dwarf.debug_line.program(DebugLineOffset(offset), 8, None, None).ok()?;
        let header = program.header().clone();
        offset += header.unit_length() + usize::from(header.format().initial_length_size());
        let (mut rows, mut best) = (program.rows(), None::<gimli::LineRow>);
        while let Some((_, &row)) = rows.next_row().ok()? {
            match best {
                Some(found) if row.address() > address => {
                    let file = found.file(&header)?;
                    let text = |value| {
                        dwarf
                            .attr_line_string(value)
                            .ok()
                            .map(|text| PathBuf::from(&*text.to_string_lossy()))
                    };
                    let directory = file.directory(&header).and_then(text).unwrap_or_default();
                    return Some(Position {
                        file: directory.join(text(file.path_name())?),
                        line: found.line().map(|line| line.get() as usize),
                    });
                }
                _ if row.end_sequence() || row.address() > address => best = None,
                // Of several rows for one address, the first is the function's own.
                Some(found) if found.address() == row.address() => {}
                _ => best = Some(row),
            }
        }
    }
}
