//! The calls of a linked file that go through the loader.

use std::collections::{HashMap, HashSet};

use object::LittleEndian as LE;
use object::elf;
use object::read::elf::{FileHeader, SectionHeader};

use crate::Elf;

impl Elf<'_> {
    /// Which of `symbols`, given by index, the file calls through its global offset table, so
    /// that another library's definition can take the call. A symbol whose calls were inlined
    /// may still have a slot there, for its address.
    pub fn called_through_loader(&self, symbols: &HashSet<usize>) -> HashSet<usize> {
        let relocations = self.relocations().filter(|entry| symbols.contains(&entry.symbol));
        let slots: HashMap<_, _> = relocations.map(|entry| (entry.offset, entry.symbol)).collect();
        let called = if self.header.e_machine(LE) == elf::EM_X86_64 {
            self.indirect_targets().filter_map(|slot| slots.get(&slot)).collect::<Vec<_>>()
        } else {
            // Elsewhere every such call has a slot of its own for the procedure linkage table.
            let table = self.section(".rela.plt").map_or(&[][..], |section| section.data);
            let offsets = table.as_chunks::<24>().0.iter().filter_map(|entry| entry.first_chunk());
            offsets.filter_map(|&offset| slots.get(&u64::from_le_bytes(offset))).collect()
        };
        called.into_iter().copied().collect()
    }

    /// The addresses that `call *slot(%rip)` and `jmp *slot(%rip)` read.
    fn indirect_targets(&self) -> impl Iterator<Item = u64> {
        const LENGTH: usize = 6;
        let code = self
            .sections()
            .iter()
            .filter(|section| section.header.sh_flags(LE).contains(elf::SHF_EXECINSTR));
        code.flat_map(|section| {
            memchr::memchr_iter(0xff, section.data).filter_map(|at| {
                match *section.data[at..].first_chunk::<LENGTH>()? {
                    [_, 0x15 | 0x25, distance @ ..] => {
                        let next = section.address().wrapping_add((at + LENGTH) as u64);
                        Some(next.wrapping_add_signed(i32::from_le_bytes(distance).into()))
                    }
                    _ => None,
                }
            })
        })
    }
}
