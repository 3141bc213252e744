//! Edits a library's fatbins where they lie. Each keeps its address, and may only shrink.

use std::ops::Range;

use nvscan_elf::{Cubin, CubinSymbolKind, Elf};
use nvscan_fatbin::{Container, Kind, Suffix, containers};

const HEADER: usize = 16;
const FLAGS: Range<usize> = 40..48;

pub struct Fatbin<'a> {
    /// Where it starts in its file.
    pub offset: usize,
    pub container: Container<'a>,
}

/// The fatbins in one section of an ELF file.
pub fn fatbins<'a>(file: &'a [u8], section: &str) -> Vec<Fatbin<'a>> {
    let Some(section) = Elf::parse(file).ok().and_then(|elf| Some(elf.section(section)?.data))
    else {
        return Vec::new();
    };
    let start = section.as_ptr().addr() - file.as_ptr().addr();
    let fatbin = |(offset, container)| Fatbin { offset: start + offset, container };
    containers(section).map(Result::unwrap).map(fatbin).collect()
}

impl Fatbin<'_> {
    /// Whether each entry could run on `sm`, by the rules of NVIDIA's programming guide.
    fn serving(&self, sm: u32) -> impl Iterator<Item = bool> {
        self.container.entries.iter().map(move |entry| match (entry.kind, entry.suffix) {
            (_, Some(Suffix::ArchSpecific)) => entry.sm == sm,
            (Kind::Cubin, _) | (_, Some(Suffix::Family)) => {
                entry.sm / 10 == sm / 10 && entry.sm <= sm
            }
            _ => entry.sm <= sm,
        })
    }

    /// The kernels of its machine code for exactly `sm`.
    pub fn kernels(&self, sm: u32) -> Vec<String> {
        let mut cubins = self.container.entries.iter().filter(|entry| entry.kind == Kind::Cubin);
        let payload = cubins.find(|entry| entry.sm == sm).and_then(|entry| entry.payload.as_ref());
        let Some(payload) = payload else { return Vec::new() };
        let mut buffer = Vec::new();
        let symbols = Cubin::parse(payload.read(&mut buffer).unwrap()).unwrap().symbols().unwrap();
        let kernels = symbols.iter().filter(|symbol| symbol.kind == CubinSymbolKind::Kernel);
        kernels.map(|kernel| kernel.name.to_string()).collect()
    }

    /// The bytes of each entry; `None` if several share one compressed stream.
    fn entries(&self) -> Option<Vec<Vec<u8>>> {
        let (mut rest, mut entries) = (&self.container.bytes[HEADER..], Vec::new());
        while !rest.is_empty() {
            let head = u32::from_le_bytes(rest[4..8].try_into().unwrap()) as usize;
            let payload = u64::from_le_bytes(rest[8..16].try_into().unwrap()) as usize;
            entries.push(rest.split_off(..head + payload).unwrap().to_vec());
        }
        (entries.len() == self.container.entries.len()).then_some(entries)
    }

    fn entries_without(&self, sm: u32) -> Option<Vec<Vec<u8>>> {
        let entries = self.entries()?.into_iter().zip(self.serving(sm));
        Some(entries.filter(|(_, serves)| !serves).map(|(entry, _)| entry).collect())
    }

    /// No compiler writes an empty fatbin, so none is made.
    fn holding(&self, entries: &[Vec<u8>]) -> Option<Vec<u8>> {
        let (body, room) = (entries.concat(), self.container.bytes.len());
        let mut bytes =
            [&self.container.bytes[..8], &(body.len() as u64).to_le_bytes(), &body].concat();
        (!body.is_empty() && bytes.len() <= room).then(|| {
            bytes.resize(room, 0);
            bytes
        })
    }

    pub fn without(&self, sm: u32) -> Option<Vec<u8>> {
        self.holding(&self.entries_without(sm)?)
    }

    /// The same kernels, which reach `sm` only through PTX 9.2.
    pub fn with_newer_ptx(&self, sm: u32) -> Option<Vec<u8>> {
        let kernel = |name: &String| format!(".visible .entry {name}()\n{{\n\ttrap;\n}}\n");
        let kernels: String = self.kernels(sm).iter().map(kernel).collect();
        let mut entries = self.entries_without(sm)?;
        entries.push(ptx_entry(
            sm,
            &format!(".version 9.2\n.target sm_{sm}\n.address_size 64\n{kernels}\0"),
        ));
        self.holding(&entries)
    }

    /// With the flag that `-G` sets.
    pub fn as_debug_build(&self) -> Option<Vec<u8>> {
        let mut entries = self.entries()?;
        entries.iter_mut().for_each(|entry| entry[FLAGS.start] |= 2);
        self.holding(&entries)
    }
}

fn ptx_entry(sm: u32, text: &str) -> Vec<u8> {
    const LINUX_64_ZSTD: u64 = 0x8011;
    let mut payload = zstd::bulk::compress(text.as_bytes(), 3).unwrap();
    let compressed = payload.len();
    payload.resize(compressed.next_multiple_of(8), 0);
    let mut header = [0; 64];
    header[..8].copy_from_slice(&[1, 0, 1, 1, 64, 0, 0, 0]);
    header[8..16].copy_from_slice(&(payload.len() as u64).to_le_bytes());
    header[16..20].copy_from_slice(&(compressed as u32).to_le_bytes());
    header[24..28].copy_from_slice(&[2, 0, 9, 0]);
    header[28..32].copy_from_slice(&sm.to_le_bytes());
    header[FLAGS].copy_from_slice(&LINUX_64_ZSTD.to_le_bytes());
    header[56..].copy_from_slice(&(text.len() as u64).to_le_bytes());
    [&header[..], &payload].concat()
}
