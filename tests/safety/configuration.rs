//! What a configuration file may do depends on how it was found, and every report names it.

use serde_json::json;

use crate::common::tree::Tree;
use crate::common::{findings, nvscan, report, shell};
use crate::{FORMATS, HEALTHY, WEAK};

const SILENCERS: [(&str, &str); 8] = [
    ("ignore", "ignore = ['duplicate-weak-entry']"),
    ("select", "select = ['host-lto-fatbin']"),
    ("exclude", "exclude = ['*.ptx']"),
    ("fail-on", "fail-on = 'never'"),
    ("levels", "levels.duplicate-weak-entry = 'note'"),
    ("suppress", "suppress = [{ path = '*', reason = 'x' }]"),
    ("promise", "promise = [{ path = '*', optional = true }]"),
    ("baseline", "baseline = 'known.json'"),
];

/// `me` is the user's repository, and `vendor` someone else's tree with a finding.
fn with_vendor(config: &str) -> Tree {
    let tree = Tree::new();
    tree.write("me/.git/HEAD", "")
        .take("vendor", "duplicate-weak-entry/failing")
        .take("vendor/libk.so", HEALTHY);
    tree.run("vendor --write-baseline vendor/known.json").expect_success();
    tree.write("vendor/nvscan.toml", config);
    tree
}

#[test]
fn a_scanned_trees_file_cannot_silence_it_unless_it_is_named() {
    for (key, config) in SILENCERS {
        let tree = with_vendor(config);
        let me = tree.root().join("me");
        let report = report(&me, ["../vendor"]);
        assert_eq!(
            (findings(&report), &report["config"]["ignored_keys"]),
            (vec![WEAK.to_owned()], &json!([key]))
        );
        assert_eq!(nvscan(&me, ["../vendor"]).status, Some(1));
        nvscan(&me, ["../vendor", "--config", "../vendor/nvscan.toml"]).expect_success();
    }
}

#[test]
fn it_can_state_targets_but_not_narrow_the_users() {
    let tree = with_vendor("gpu = 'b200'");
    assert_eq!(tree.verdict("vendor/libk.so"), ["error no-kernel-image"]);
    tree.write(
        "vendor/nvscan.toml",
        "gpu = 'b200'\npromise = [{ path = 'libk.so', gpu = 'h100' }]",
    );
    assert_eq!(tree.verdict("vendor/libk.so"), [""; 0]);
    assert_eq!(tree.verdict("vendor/libk.so --gpu b200"), ["error no-kernel-image"]);
}

#[test]
fn it_writes_nothing_and_cannot_stop_the_scan() {
    let tree = with_vendor("output = 'new.txt'\nmarkdown = 'libk.so'");
    let before = shell(tree.root(), "find . -type f | xargs cksum").stdout;
    assert!(tree.run("vendor").stdout.contains("duplicate-weak-entry"));
    assert_eq!(shell(tree.root(), "find . -type f | xargs cksum").stdout, before);
    let run = tree.write("vendor/nvscan.toml", "gpu =").run("vendor");
    assert!(
        run.status == Some(1)
            && run.stdout.contains("skipped: configuration: vendor/nvscan.toml:1"),
        "{}",
        run.log()
    );
}

#[test]
fn every_report_names_the_file_and_counts_what_it_turned_off() {
    let effects = [
        "1 rule off",
        " rules off",
        "2 paths excluded",
        "no finding fails",
        "1 finding lowered",
        "1 finding hidden",
        "files under a promise",
        "1 finding hidden",
    ];
    for ((_, config), effect) in SILENCERS.iter().zip(effects) {
        let tree = with_vendor(config);
        for format in FORMATS {
            let output = nvscan(&tree.root().join("vendor"), ["--format", format]).stdout;
            assert!(
                output.contains("nvscan.toml") && (format == "json" || output.contains(effect)),
                "{output}"
            );
        }
    }
    let vendor = with_vendor("ignore = ['host-lto-fatbin']");
    let vendor = vendor.root().join("vendor");
    for command in ["inspect .", "diff . ."] {
        assert_eq!(report(&vendor, command.split(' '))["config"]["rules_off"], 1);
        for format in ["text", "markdown"] {
            assert!(
                nvscan(&vendor, command.split(' ').chain(["--format", format]))
                    .stdout
                    .contains("nvscan.toml")
            );
        }
    }
}

#[test]
fn a_removed_current_directory_does_not_stop_a_scan() {
    let tree = with_vendor("");
    let run = shell(
        tree.root(),
        r#"vendor=$PWD/vendor; mkdir gone; cd gone; rmdir ../gone; nvscan "$vendor""#,
    );
    assert!(run.status == Some(1) && run.stdout.contains("duplicate-weak-entry"), "{}", run.log());
}
