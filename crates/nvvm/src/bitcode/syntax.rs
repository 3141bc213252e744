//! Spots the records on which LLVM versions disagree, under the names that they have in text.

use super::codes::{block, constant, function, types};
use super::stream::Record;

/// The name of the syntax that a type, a constant or an instruction shows, if any.
pub(super) fn in_record(block: u64, record: &Record) -> Option<&'static str> {
    Some(match (block, record.code) {
        (block::TYPES, types::BFLOAT) => "bfloat",
        (block::TYPES, types::OPAQUE_POINTER) => "ptr",
        (block::CONSTANTS, constant::POISON) => "poison",
        (block::FUNCTION, function::UNARY_OPERATION) => "fneg",
        (block::FUNCTION, function::FREEZE) => "freeze",
        (block::FUNCTION, function::ATOMICRMW) => "aligned atomic",
        // The record used to end in a flag; LLVM 13 added the alignment after it.
        (block::FUNCTION, function::CMPXCHG) if record.fields.last() > Some(&1) => "aligned atomic",
        _ => return None,
    })
}

/// The names of such syntax in an attribute group.
pub(super) fn in_attribute_group(fields: &[u64]) -> Vec<&'static str> {
    let mut names = Vec::new();
    // The group's number and what it applies to come first.
    let mut fields = fields.iter().copied().skip(2);
    while let Some(form) = fields.next() {
        let (strings, values) = match form {
            FLAG | TYPE_OMITTED => (0, 0),
            INTEGER | TYPE => (0, 1),
            KEY => (1, 0),
            KEY_AND_VALUE => (2, 0),
            // Ranges have a length of their own, and only strings follow them.
            _ => (0, usize::MAX),
        };
        if strings == 0 {
            names.extend(fields.next().and_then(|kind| attribute(kind, form == TYPE)));
        }
        for _ in 0..strings {
            fields.find(|&byte| byte == 0);
        }
        fields.by_ref().take(values).for_each(drop);
    }
    names
}

const FLAG: u64 = 0;
const INTEGER: u64 = 1;
const KEY: u64 = 3;
const KEY_AND_VALUE: u64 = 4;
const TYPE_OMITTED: u64 = 5;
const TYPE: u64 = 6;

fn attribute(kind: u64, typed: bool) -> Option<&'static str> {
    Some(match kind {
        3 if typed => "byval(type)",
        29 if typed => "sret(type)",
        60 => "immarg",
        61 => "willreturn",
        62 => "nofree",
        63 => "nosync",
        66 => "nomerge",
        67 => "null_pointer_is_valid",
        68 => "noundef",
        69 => "byref",
        70 => "mustprogress",
        71 => "nocallback",
        72 => "hot",
        86 => "memory",
        92 => "range",
        102 => "captures",
        103 => "dead_on_return",
        105 => "nocreateundeforpoison",
        _ => return None,
    })
}
