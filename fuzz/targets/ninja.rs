//! Ninja manifests. What follows a NUL is the file `rules.ninja`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let (manifest, rules) = text.split_once('\0').unwrap_or((&text, ""));
    _ = nvscan_command::ninja::edges(manifest, |name| {
        (name == "rules.ninja").then(|| rules.to_owned())
    });
});
