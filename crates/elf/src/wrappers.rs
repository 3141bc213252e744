//! The records in `.nvFatBinSegment`, through which a program registers its fatbins.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Elf, Error, FileKind};

/// A `u32` magic, a `u32` version, a pointer to the fatbin and a second pointer.
const WRAPPER_SIZE: usize = 24;
const POINTER_OFFSET: usize = 8;
/// The magic `0x466243B1`, and the version that a device link writes.
const DEVICE_LINK_HEAD: [u8; 8] = [0xB1, 0x43, 0x62, 0x46, 2, 0, 0, 0];

impl Elf<'_> {
    /// The offsets in `.nv_fatbin` of the containers that a device link produced.
    pub fn device_linked_offsets(&self) -> Result<BTreeSet<u64>, Error> {
        let index = self.sections().iter().position(|section| section.name == ".nvFatBinSegment");
        let (Some(index), Some(fatbins)) = (index, self.section(".nv_fatbin")) else {
            return Ok(BTreeSet::new());
        };
        let segment = &self.sections()[index];

        // Each pointer, by its own address. A relocation overrides the value in the file.
        let mut pointers = BTreeMap::new();
        for (number, words) in segment.data.as_chunks::<WRAPPER_SIZE>().0.iter().enumerate() {
            if let [DEVICE_LINK_HEAD, pointer, _] = *words.as_chunks().0 {
                let place =
                    segment.address().wrapping_add((number * WRAPPER_SIZE + POINTER_OFFSET) as u64);
                pointers.insert(place, u64::from_le_bytes(pointer));
            }
        }
        if pointers.is_empty() {
            return Ok(BTreeSet::new());
        }

        let is_object = self.kind() == FileKind::Object;
        let symbols = if is_object { self.symbols()? } else { Vec::new() };
        for relocation in self.relocations().filter(|entry| !is_object || entry.section == index) {
            if let Some(pointer) = pointers.get_mut(&relocation.offset) {
                let base = symbols.get(relocation.symbol).map_or(0, |symbol| symbol.value());
                *pointer = base.wrapping_add_signed(relocation.addend);
            }
        }
        Ok(pointers.values().map(|pointer| pointer.wrapping_sub(fatbins.address())).collect())
    }
}
