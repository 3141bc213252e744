//! LLVM IR as text and as bitcode, and the header of LTO-IR.
#![no_main]

use nvscan_nvvm::{Module, OpaqueHeader, is_text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = (is_text(bytes), OpaqueHeader::parse(bytes), Module::parse(bytes));
});
