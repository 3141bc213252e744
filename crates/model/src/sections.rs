//! How large the parts of a host file are.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;

use crate::{Artifact, Format};

/// The sections of a file that share a name, up to its second dot.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    pub bytes: u64,
    /// Those that hold images.
    pub image_bytes: u64,
}

impl Artifact {
    /// With those of its members, sorted by name. They leave out the headers and the padding.
    pub fn sections(&self) -> &[Section] {
        self.sections.get_or_init(|| self.add_up_sections())
    }

    fn add_up_sections(&self) -> Vec<Section> {
        let mut by_name = BTreeMap::<&str, Section>::new();
        for file in self.with_members() {
            let images = file.all_images().filter_map(|(container, image)| {
                let stored = container.map(|it| &it.stored).or(image.stored.as_ref());
                Some((stored?.bytes.as_ptr().addr(), image.stored_size))
            });
            let images = images.sorted().collect_vec();
            for (name, data) in file.raw_sections() {
                let Range { start, end } = data.as_ptr_range();
                let [first, last] =
                    [start, end].map(|edge| images.partition_point(|it| it.0 < edge.addr()));
                let held = images[first..last].iter().map(|it| it.1).sum::<u64>();
                let end = name.match_indices('.').map(|it| it.0).find(|&at| at > 0);
                let section = by_name.entry(&name[..end.unwrap_or(name.len())]).or_default();
                section.bytes += data.len() as u64;
                section.image_bytes += held.min(data.len() as u64);
            }
        }
        by_name.into_iter().map(|(name, sums)| Section { name: name.to_owned(), ..sums }).collect()
    }

    fn raw_sections(&self) -> Vec<(&str, &[u8])> {
        let all = match self.format {
            Format::Elf => nvscan_elf::Elf::parse(&self.bytes)
                .map(|elf| elf.sections().iter().map(|it| (it.name, it.data)).collect()),
            Format::Pe => nvscan_elf::pe::sections(&self.bytes),
            _ => Ok(Vec::new()),
        };
        all.unwrap_or_default().into_iter().filter(|(_, data)| !data.is_empty()).collect()
    }
}
