//! A scan of one file: packages, the search for embedded code, and every payload.
#![no_main]

use nvscan_collect::{Options, scan};

fn use_this_thread() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
}

libfuzzer_sys::fuzz_target!(init: use_this_thread(), |bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    for (.., image) in scan(&[file.path().to_owned()], Options::default()).images() {
        image.bodies();
        for symbol in image.code().iter().flat_map(|code| &code.symbols) {
            nvscan_model::demangle(&symbol.name);
        }
    }
});
