//! The module-level metadata block.

use std::borrow::Cow;
use std::collections::HashMap;

use super::codes::metadata as code;
use super::stream::{Bits, Record};
use crate::error::Result;
use crate::metadata::{Operand, distinct};

enum Entry<'a> {
    Text(Cow<'a, str>),
    Value(u64),
    /// Entry numbers plus one; zero is `null`.
    Node(Box<[u64]>),
    Other,
}

#[derive(Default)]
pub(super) struct Metadata<'a> {
    entries: Vec<Entry<'a>>,
    named: HashMap<String, Vec<u64>>,
    /// A name waits here for the list that follows it.
    pending_name: String,
}

impl<'a> Metadata<'a> {
    pub fn read(&mut self, record: Record<'a, '_>) -> Result<()> {
        match (record.code, record.fields) {
            (code::STRINGS, &[count, start]) => self.read_strings(&record, count, start)?,
            (code::OLD_STRING, _) => self.entries.push(Entry::Text(record.text(0).into())),
            (code::VALUE, &[_type, value]) => self.entries.push(Entry::Value(value)),
            (code::NODE | code::DISTINCT_NODE, ids) => self.entries.push(Entry::Node(ids.into())),
            (code::NAME, _) => self.pending_name = record.text(0),
            (code::NAMED_NODE, ids) => {
                self.named.insert(std::mem::take(&mut self.pending_name), ids.into());
            }
            (code::KIND | code::GLOBAL_ATTACHMENT | code::INDEX_OFFSET | code::INDEX, _) => {}
            _ => self.entries.push(Entry::Other),
        }
        Ok(())
    }

    /// The blob holds `count` lengths and then, from `start`, the characters.
    fn read_strings(&mut self, record: &Record<'a, '_>, count: u64, start: u64) -> Result<()> {
        let overrun = record.error("a metadata string overruns its record");
        let (lengths, mut rest) = record.blob.split_at_checked(start as usize).ok_or(overrun)?;
        let mut lengths = Bits::new(lengths, record.offset);
        for _ in 0..count {
            let text = rest.split_off(..lengths.vbr(6)? as usize).ok_or(overrun)?;
            self.entries.push(Entry::Text(String::from_utf8_lossy(text)));
        }
        Ok(())
    }

    /// The nodes listed under `name`. `value` resolves the number of a global or a constant.
    pub fn nodes<'m>(
        &'m self,
        name: &str,
        value: impl Fn(u64) -> Operand<'m>,
    ) -> Vec<Vec<Operand<'m>>> {
        let entry = |id: u64| self.entries.get(id as usize);
        let operand = |id: &u64| match id.checked_sub(1).and_then(entry) {
            Some(Entry::Text(text)) => Operand::Text(text),
            Some(Entry::Value(id)) => value(*id),
            _ => Operand::Other,
        };
        distinct(self.named.get(name).map_or(&[], Vec::as_slice))
            .filter_map(|id| match entry(id)? {
                Entry::Node(ids) => Some(ids.iter().map(operand).collect()),
                _ => None,
            })
            .collect()
    }
}
