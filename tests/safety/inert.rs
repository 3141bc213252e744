//! No name becomes a command for GitHub's or Azure's runner.

use crate::common::tree::Tree;
use crate::{FORMATS, HEALTHY};

const NAMES: [&str; 5] =
    ["::error::a", "  ::stop-commands::b", "##[error]c", "##vso[task.complete]d", "e\n::error::f"];

/// GitHub takes `::name::` at the start of a line, and both take theirs anywhere.
fn is_command(line: &str) -> bool {
    let name = line.trim_start().strip_prefix("::");
    name.is_some_and(|name| {
        name.starts_with(char::is_alphabetic) && !line.contains("title=nvscan ")
    }) || line.contains("##[")
        || line.contains("##vso[")
}

#[test]
fn no_line_of_any_output_is_a_command() {
    let tree = Tree::new();
    tree.take("old/libk.so", HEALTHY);
    for name in NAMES {
        tree.take(&format!("new/{name}.o"), "corrupt-artifact/damaged/fill.o");
        tree.take(&format!("new/{name}.so"), "no-kernel-image/built/libampere.so");
    }
    let run = |arguments: &str| {
        crate::common::nvscan(&tree.root().join("new"), arguments.split(' ')).log()
    };
    let scans = FORMATS.map(|format| format!("--gpu h100 --format {format}"));
    let others = ["text", "json", "markdown"].into_iter().flat_map(|format| {
        ["inspect .", "inspect . --deep --kernels", "diff ../old ."]
            .map(|command| format!("{command} --format {format}"))
    });
    let named = NAMES.iter().flat_map(|name| [format!("explain {name}"), format!("{name}.gone")]);
    for command in scans
        .into_iter()
        .chain(others)
        .chain(named)
        .chain(["--write-baseline /dev/stdout".to_owned()])
    {
        assert_eq!(run(&command).lines().find(|line| is_command(line)), None, "{command}");
    }
    assert!(tree.report("new").to_string().contains("##vso[task.complete]d.o"));
}
