//! `[[promise]]` and suppressions by GPU take the place of assumptions, and hide nothing else.

use crate::common::tree::Tree;
use crate::*;

fn with_hopper_library(config: &str) -> Tree {
    let tree = Tree::new();
    tree.kernels("libcore.so", "core", "attention").kernels("libhopper.so", "hopper", "flash-90");
    tree.write("nvscan.toml", format!("strict = true\ngpu = ['a100', 'h100']\n{config}"));
    tree
}

#[test]
fn a_promise_replaces_the_gpus_of_its_files_alone() {
    assert_eq!(with_hopper_library("").verdict(""), [NO_IMAGE]);
    let tree = with_hopper_library("promise = [{ path = 'libhopper.so', gpu = 'h100' }]");
    assert_eq!(tree.verdict(""), NOTHING);
    assert_eq!(tree.kernels("libhopper.so", "hopper", "flash-80").verdict(""), [NO_IMAGE]);
    assert_eq!(tree.kernels("libcore.so", "core", "cache-75-90").verdict(""), [NO_IMAGE; 2]);
}

#[test]
fn a_promise_replaces_the_driver() {
    let tree = Tree::new();
    tree.kernels("libflash.so", "flash", "flash-80-ptx");
    for (driver, verdict) in [(595, &[][..]), (590, &[TOO_OLD])] {
        tree.write(
            "nvscan.toml",
            format!("promise = [{{ path = 'libflash.so', driver = {driver} }}]"),
        );
        assert_eq!(tree.verdict("--gpu h100 --driver 535"), verdict);
    }
}

#[test]
fn an_optional_files_findings_are_notes() {
    let tree = with_hopper_library("promise = [{ path = 'libhopper.so', optional = true }]");
    assert_eq!(tree.verdict(""), ["note no-kernel-image"]);
}

#[test]
fn of_declared_alternatives_one_must_work() {
    let tree = with_hopper_library("promise = [{ path = 'lib*.so', alternatives = true }]");
    assert_eq!(tree.verdict(""), NOTHING);
    assert_eq!(tree.verdict("--gpu b200"), [NO_IMAGE; 2]);
}

#[test]
fn a_promise_that_matches_nothing_is_listed() {
    let report =
        with_hopper_library("promise = [{ path = 'libgone.so', gpu = 'h100' }]").report("");
    assert!(report["skipped"].to_string().contains("unused promise"), "{report:#}");
}

#[test]
fn a_suppression_for_one_gpu_does_not_hide_the_loss_of_another() {
    let tree = with_hopper_library(
        "suppress = [{ path = 'libhopper.so', gpu = 'a100', reason = 'guarded' }]",
    );
    assert_eq!(tree.verdict(""), NOTHING);
    assert_eq!(tree.kernels("libhopper.so", "hopper", "flash-120").verdict(""), [NO_IMAGE]);
}
