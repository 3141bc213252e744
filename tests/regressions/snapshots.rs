//! A snapshot stands for its build, today and in later releases.

use itertools::Itertools;
use serde_json::json;

use crate::common::{self, cases, copy, corpus, findings, nvscan, report};
use crate::repository;

#[test]
fn any_fixture_gives_the_same_comparison_as_its_snapshot() {
    let pairs = [
        "kernel-regression/built/base kernel-regression/built/six",
        "kernel-regression/built/both kernel-regression/built/older",
        "kernel-regression/built/overlapped kernel-regression/built/serialised",
        "no-kernel-image/built/libboth.so no-kernel-image/built/libampere.so",
        "no-kernel-image/built/libampere.so no-kernel-image/built/libboth.so --gpu h100 --driver 535",
        "duplicate-weak-entry/healthy duplicate-weak-entry/failing",
        "duplicate-weak-entry/failing duplicate-weak-entry/failing",
        "driver-too-old/built stub-kernel/built",
        "unbounded-device-stack/built missing-device-link",
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    let stored = file.path().to_str().unwrap();
    cases::assert_none(pairs.into_iter().filter_map(|pair| {
        let words = pair.split(' ').collect_vec();
        nvscan(&corpus(), [&["snapshot", words[0], "-o", stored], &words[2..]].concat())
            .expect_success();
        let [live, kept] =
            [words[0], stored].map(|old| report(&corpus(), [&["diff", old], &words[1..]].concat()));
        // A snapshot shortens long names, which only the removed kernels show.
        let parts =
            ["gpus", "kernels", "kernels_added", "kernels_changed", "kernels_duplicated", "size"];
        let agrees = live["findings"] == kept["findings"]
            && parts.iter().all(|it| live["change"][it] == kept["change"][it]);
        (!agrees || live["change"].is_null()).then(|| format!("{pair}: {live:#}\n{kept:#}"))
    }));
}

#[test]
fn what_is_read_is_what_was_written() {
    let text = nvscan(&corpus(), ["snapshot", "-q", "--exclude=corrupt-artifact", "."])
        .expect_success()
        .stdout;
    let snapshot: nvscan_inventory::snapshot::Snapshot = text.parse().unwrap();
    assert!(text.lines().count() > 1000 && snapshot.to_string() == text);
}

/// The file is as the first release with snapshots wrote it. Never write it again.
#[test]
fn version_1_opens_and_has_todays_digests() {
    let tree = repository();
    copy(&common::repository().join("tests/data/snapshot-1"), tree.root());
    let same = tree.report("diff snapshot-1/nvscan.snapshot snapshot-1/build");
    assert_eq!((&same["change"]["kernels_changed"], &same["findings"]), (&json!([]), &json!([])));
    assert_eq!(
        (&same["change"]["kernels"], &same["change"]["size"]["causes"]),
        (&json!([8, 8]), &json!([]))
    );
    tree.sh("cp built/fp64/k.fatbin snapshot-1/build/base.fatbin");
    assert_eq!(
        findings(&tree.report("diff snapshot-1/nvscan.snapshot snapshot-1/build")),
        ["warning kernel-regression"]
    );
}

#[test]
fn one_changed_kernel_is_few_changed_lines() {
    let tree = repository();
    let [old, new] = ["base", "fp64"].map(|it| tree.run(&format!("snapshot built/{it}")).stdout);
    let different =
        old.lines().zip_eq(new.lines()).filter(|(old, new)| old != new && new.starts_with(" sm_"));
    assert!(different.exactly_one().is_ok_and(|(_, new)| new.ends_with(" fp64=1")));
    tree.sh("cp -r built/base 'else where'; echo notes >'else where/notes.txt'");
    assert_eq!(tree.run("snapshot 'else where' -j 3").stdout, old);
}

#[test]
fn it_opens_however_it_was_saved() {
    let tree = repository();
    let text = tree.run("snapshot built/base").stdout;
    tree.write("windows", format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")));
    tree.write("small.gz", crate::archives::gzip(text.as_bytes()));
    for name in ["windows", "small.gz"] {
        assert_eq!(
            findings(&tree.report(&format!("diff {name} built/fp64"))),
            ["warning kernel-regression"]
        );
    }
}

#[test]
fn a_damaged_one_is_refused_with_the_cause() {
    let tree = repository();
    let text = tree.run("snapshot built/base").stdout;
    let faults = [
        (text.replace("snapshot 1", "snapshot 2"), "needs a newer nvscan"),
        (text[..text.len() / 2].to_owned(), "cut short"),
        (text.replace("\nend\n", "\n"), "cut short"),
        (text.replacen("packed", "<<<<<<< secret\npacked", 1), "line 5 is not"),
        (text.replace("\" 0\n", "\" 0*99999999999\n"), "is not as nvscan writes it"),
        (text.replace("\" 0\n", "\" 7\n"), "is not as nvscan writes it"),
    ];
    for (damaged, cause) in faults {
        let run = tree.write("old", damaged).run("diff old built/base");
        let is_clear =
            run.stderr.contains("old: cannot be read as a snapshot") && run.stderr.contains(cause);
        assert!(
            run.status == Some(2) && is_clear && !run.log().contains("secret"),
            "{cause}: {}",
            run.log()
        );
    }
}

#[test]
fn none_is_written_of_a_build_that_cannot_be_read() {
    let tree = repository();
    tree.write("kept", "earlier");
    assert_eq!(tree.run("snapshot built/base typo.so -o kept").status, Some(2));
    assert_eq!(tree.read("kept"), "earlier");
}

#[test]
fn other_targets_raise_no_old_finding_and_still_show_a_lost_gpu() {
    let tree = repository();
    tree.take("a/libk.so", "no-kernel-image/built/libampere.so")
        .take("b/libk.so", "no-kernel-image/built/libboth.so");
    tree.sh("nvscan snapshot a -o a.snapshot; nvscan snapshot b -o b.snapshot");
    let run = tree.run("diff a.snapshot a --gpu h100").expect_success();
    assert!(run.stdout.contains("it was taken with no targets"), "{}", run.log());
    assert_eq!(tree.run("diff b.snapshot a --gpu h100").status, Some(1));
}

#[test]
fn a_gpu_that_it_has_no_facts_for_is_an_error() {
    let tree = repository();
    tree.sh("nvscan snapshot built/base | sed '/^gpus/s/ 90 / 91 /' > older.snapshot");
    tree.run("diff older.snapshot built/base --gpu a100").expect_success();
    let run = tree.run("diff older.snapshot built/base --gpu h100");
    assert!(run.status == Some(2) && run.stderr.contains("no facts for sm_90"), "{}", run.log());
}

#[test]
fn what_only_a_deeper_look_finds_is_not_new() {
    let mut object = std::fs::read(corpus().join("corrupt-artifact/healthy/fill.o")).unwrap();
    let symbols = nvscan_elf::Elf::parse(&object).unwrap().section(".symtab").unwrap().data;
    let last_name = symbols.as_ptr_range().end.addr() - object.as_ptr().addr() - 24;
    let tree = repository();
    tree.write("sound/fill.o", &object).sh("nvscan snapshot --deep sound -o deep");
    object[last_name..][..4].fill(0xff);
    tree.write("damaged/fill.o", &object).sh("nvscan snapshot damaged -o plain");
    assert_eq!(findings(&tree.report("damaged --deep")), ["error corrupt-artifact"]);
    assert_eq!(findings(&tree.report("diff plain damaged --deep")), [""; 0]);
    assert_eq!(findings(&tree.report("diff deep damaged")), ["error corrupt-artifact"]);
}
