//! Link commands, response files, linker scripts and nvcc profiles.
#![no_main]

use nvscan_command::profile::{Profile, wrapped_program};
use nvscan_command::{Invocation, response, script, shell};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let (line, response_file) = text.split_once('\0').unwrap_or((&text, ""));
    for step in shell::steps(line) {
        let read = |name: &str| (name == "a.rsp").then(|| response_file.to_owned());
        let Ok(words) = response::expand(step.words, read) else { continue };
        let inputs = Invocation::parse(&words).and_then(|invocation| invocation.host_link);
        assert!(inputs.iter().flat_map(|link| &link.inputs).all(|input| input.word < words.len()));
    }
    _ = (script::inputs(line), wrapped_program(line));
    _ = Profile::parse(line, "/bin", "").library_directories();
});
