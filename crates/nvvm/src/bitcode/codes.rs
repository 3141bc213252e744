//! The block and record numbers that this crate reads, as LLVM's bitcode format fixes them.

pub mod block {
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const IDENTIFICATION: u64 = 13;
    pub const VALUE_SYMTAB: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const TYPES: u64 = 17;
    pub const STRTAB: u64 = 23;
}

pub mod identification {
    pub const STRING: u64 = 1;
}

pub mod module {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const DATALAYOUT: u64 = 3;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const OLD_ALIAS: u64 = 9;
    pub const ALIAS: u64 = 14;
    pub const IFUNC: u64 = 18;
}

pub mod types {
    pub const BFLOAT: u64 = 23;
    pub const OPAQUE_POINTER: u64 = 25;
}

pub mod constant {
    pub const SET_TYPE: u64 = 1;
    pub const NULL: u64 = 2;
    pub const INTEGER: u64 = 4;
    pub const POISON: u64 = 26;
}

pub mod function {
    pub const CMPXCHG: u64 = 46;
    pub const UNARY_OPERATION: u64 = 56;
    pub const FREEZE: u64 = 58;
    /// The form that LLVM 13 introduced.
    pub const ATOMICRMW: u64 = 59;
}

pub mod symtab {
    pub const ENTRY: u64 = 1;
    pub const FUNCTION_ENTRY: u64 = 3;
}

pub mod metadata {
    pub const OLD_STRING: u64 = 1;
    pub const VALUE: u64 = 2;
    pub const NODE: u64 = 3;
    pub const NAME: u64 = 4;
    pub const DISTINCT_NODE: u64 = 5;
    pub const KIND: u64 = 6;
    pub const NAMED_NODE: u64 = 10;
    pub const STRINGS: u64 = 35;
    pub const GLOBAL_ATTACHMENT: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
}
