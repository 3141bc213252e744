//! Builds what no tool would write.

const ZSTD_BLOCK: u64 = 128 << 10;
pub const CUBIN: u16 = 2;
const GROUP: u16 = 0x100;
const ZSTD_FLAG: u64 = 0x8000;

/// A zstd frame of `start` and then `zeros` zero bytes, a multiple of 128 KiB.
pub fn zstd_bomb(start: &[u8], zeros: u64) -> Vec<u8> {
    let block = |size: u64, kind: u64| (size << 3 | kind << 1).to_le_bytes()[..3].to_vec();
    let size = start.len() as u64 + zeros;
    let header = [&[0x28, 0xb5, 0x2f, 0xfd, 0xc0, 0x38][..], &size.to_le_bytes()].concat();
    let runs = [block(ZSTD_BLOCK, 1), vec![0]].concat().repeat((zeros / ZSTD_BLOCK) as usize);
    let last_block = [1, 0, 0];
    [&header, &block(start.len() as u64, 0), start, &runs, &last_block].concat()
}

/// `size` bytes that are zero but for `fields`, each an offset and its bytes.
fn record(size: usize, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = vec![0; size];
    for (offset, field) in fields {
        bytes[*offset..][..field.len()].copy_from_slice(field);
    }
    bytes
}

pub fn container_header(size: u64) -> Vec<u8> {
    [[0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0], size.to_le_bytes()].concat()
}

pub fn fatbin(entries: &[u8]) -> Vec<u8> {
    [&container_header(entries.len() as u64), entries].concat()
}

/// The header of an entry for sm_90 whose payload is not compressed.
pub fn entry_header(kind: u16, payload_offset: u32, size: u64) -> Vec<u8> {
    record(
        64,
        &[
            (0, &kind.to_le_bytes()),
            (4, &payload_offset.to_le_bytes()),
            (8, &size.to_le_bytes()),
            (28, &[90]),
        ],
    )
}

fn compressed(kind: u16, table: &[u8], stream: &[u8], expanded: u64) -> Vec<u8> {
    let header = entry_header(kind, 64 + table.len() as u32, stream.len() as u64);
    let (stored, table_offset) = (stream.len() as u32, if table.is_empty() { 0 } else { 64 });
    let fields = [
        (0, &header[..]),
        (16, &stored.to_le_bytes()),
        (20, &[table_offset]),
        (40, &ZSTD_FLAG.to_le_bytes()),
        (56, &expanded.to_le_bytes()),
    ];
    [&record(64, &fields), table, stream].concat()
}

/// A cubin entry that declares `expanded` bytes.
pub fn entry(stream: &[u8], expanded: u64) -> Vec<u8> {
    compressed(CUBIN, &[], stream, expanded)
}

/// A group of `count` members, each the first bytes of one stream.
pub fn group(count: u32, stream: &[u8], expanded: u64) -> Vec<u8> {
    let sizes = [count, 8 + 64 * count].map(u32::to_le_bytes).concat();
    compressed(
        GROUP,
        &[sizes, entry_header(CUBIN, 0, 8).repeat(count as usize)].concat(),
        stream,
        expanded,
    )
}

pub fn elf_header(machine: u8, table_offset: u64, sections: u16) -> Vec<u8> {
    record(
        64,
        &[
            (0, b"\x7fELF\x02\x01\x01"),
            (16, &[1, 0, machine, 0, 1]),
            (40, &table_offset.to_le_bytes()),
            (52, &[64, 0, 0, 0, 0, 0, 64]),
            (60, &sections.to_le_bytes()),
            (62, &[1]),
        ],
    )
}

/// The header of a section whose name starts its string table.
pub fn section_header(kind: u8, offset: u64, size: u64) -> Vec<u8> {
    record(64, &[(4, &[kind]), (24, &offset.to_le_bytes()), (32, &size.to_le_bytes())])
}

/// An x86-64 object with `count` data sections, which all are `data`.
pub fn object(data: &[u8], count: u16) -> Vec<u8> {
    let size = data.len() as u64;
    let (header, names) = (elf_header(62, 72 + size, count + 2), b".rodata\0");
    let sections = section_header(1, 72, size).repeat(count.into());
    [&header, &names[..], data, &[0; 64], &section_header(3, 64, 8), &sections].concat()
}
