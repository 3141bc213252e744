//! PTX as a file, inside a binary, and inside C source.
#![no_main]

use nvscan_ptx::{Module, embedded, source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if let Ok(module) = Module::parse(&text) {
        for declaration in &module.declarations {
            assert!(text[declaration.offset..].starts_with(declaration.name));
            _ = declaration.instructions();
            _ = (declaration.tokens().count(), declaration.normalised(), module.source_position(declaration, Some("ret")));
        }
    }
    if let Some(marker) = (0..bytes.len()).find(|&at| bytes[at..].starts_with(embedded::MARKER))
        && let Some(length) = embedded::text_length(&bytes[marker..])
        && let Some((start, module)) = embedded::around(bytes, marker..marker + length)
    {
        assert!(bytes[start..].starts_with(module.as_bytes()));
    }
    _ = (source::may_hold_ptx(&text), source::modules(&text));
});
