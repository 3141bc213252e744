//! Build logs, and the makefiles that CMake writes.
#![no_main]

use nvscan_command::{log, make};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let lines = 1..=text.lines().count();
    assert!(log::command_lines(&text).all(|line| lines.contains(&line.number)));
    assert!(make::recipes(&text, &text).iter().all(|(line, _)| lines.contains(line)));
});
