//! The IR rules on real compilers' output, on damaged input, and where they cannot decide.

mod common;

use std::path::Path;

use common::{Run, cache, corpus, findings, nvscan, report, shell, write};
use serde_json::Value;

fn read(fixture: &str) -> String {
    std::fs::read_to_string(corpus().join(fixture)).unwrap()
}

fn scan_text(module: &str, options: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("module.ll"), module);
    report(folder.path(), options)
}

#[track_caller]
fn assert_only_skipped(report: &Value, reason: &str) {
    assert_eq!(findings(report), [""; 0]);
    assert!(report["skipped"].to_string().contains(reason), "{report:#}");
}

#[test]
fn a_release_newer_than_the_table_is_unknown() {
    let report = scan_text(&read("stale-datalayout/other-forms/scale.ll"), &["--cuda=99.0"]);
    assert_only_skipped(&report, "not checked for CUDA 99.0");
}

#[test]
fn an_unmeasured_layout_is_unknown() {
    let module = read("stale-datalayout/src/scale.ll").replace("-n16:32:64", "-n32:64");
    assert_only_skipped(&scan_text(&module, &["--cuda=12.4"]), "data layout is not checked");
}

#[test]
fn the_build_trees_toolkit_does_not_make_short_form_ir_libnvvms() {
    let folder = tempfile::tempdir().unwrap();
    let nvcc = corpus().join("toolkit/12.0/bin/nvcc");
    write(
        folder.path().join("CMakeCache.txt"),
        format!("CMAKE_CUDA_COMPILER:FILEPATH={}\n", nvcc.display()),
    );
    write(folder.path().join("short.ll"), read("stale-datalayout/llvm-back-end/unsigned.ll"));
    assert_eq!(findings(&report(folder.path(), ["."])), [""; 0]);
    write(folder.path().join("long.ll"), read("stale-datalayout/other-forms/scale.ll"));
    assert_eq!(findings(&report(folder.path(), ["."])), ["error stale-datalayout"]);
}

#[test]
#[cfg(not(feature = "llvm"))]
fn a_build_without_llvm_says_how_to_get_the_check() {
    assert_only_skipped(
        &scan_text(&read("unsupported-nvvm-ir/failing/fence.ll"), &[]),
        "--features llvm",
    );
}

#[test]
#[cfg_attr(not(feature = "llvm"), ignore = "needs the llvm feature")]
fn invalid_ir_is_traced_to_its_function() {
    let healthy = read("unsupported-nvvm-ir/src/publish.ll");
    for (fault, complaint) in [
        ("%a = add i32 %a, 1", "their own value"),
        ("%a = load flaot, flaot* %flag", "expected type"),
    ] {
        let report = scan_text(
            &healthy.replace("  ret void", &format!("  {fault}\n  ret void")),
            &["--cuda=12.8"],
        );
        let message = report["findings"][0]["message"].as_str().unwrap_or_default();
        assert!(message.contains(complaint) && message.contains("`publish(int*)`"), "{report:#}");
    }
}

#[test]
fn a_thousand_corruptions_of_bitcode_end_in_a_report() {
    const COUNT: usize = 1000;
    let fixtures = ["unsupported-nvvm-ir/failing/fence.bc", "nvvm-ir-dialect/failing/opaque.bc"];
    let originals = fixtures.map(|fixture| std::fs::read(corpus().join(fixture)).unwrap());
    let mut state = 0x5EED_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let folder = tempfile::tempdir().unwrap();
    for number in 0..COUNT {
        let mut bytes = originals[number % originals.len()].clone();
        // The magic number stays, so that each file is read.
        let at = 4 + below(bytes.len() - 4);
        match number % 5 {
            0 => bytes.truncate(at),
            1 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = 0xFF),
            2 => bytes[at] ^= 1 << below(8),
            _ => bytes[at] ^= 1 + below(255) as u8,
        }
        write(folder.path().join(format!("{number}.bc")), bytes);
    }
    let run = nvscan(folder.path(), ["--format=json", "--cuda=13.2"]);
    assert_eq!((run.status, &*run.stderr), (Some(1), ""));
    let report = run.json();
    assert_eq!(report["coverage"]["files"], COUNT);
    assert!(findings(&report).contains(&"error corrupt-artifact".to_owned()));
    let crashes = report["skipped"].to_string().matches("LLVM crashed").count();
    println!("{crashes} of {COUNT} stopped the child process");
}

#[track_caller]
fn assert_quiet(folder: &Path, modules: usize, option_sets: &[&[&str]]) {
    for options in option_sets {
        let report = report(folder, *options);
        assert_eq!(report["findings"], serde_json::json!([]), "with {options:?}");
        assert!(report["totals"]["nvvm_ir"].as_u64().unwrap() >= modules as u64, "{report:#}");
    }
}

const ANY_TARGET: &[&[&str]] = &[
    &[],
    &["--cuda=11.8"],
    &["--cuda=12.4", "--gpu=sm_80"],
    &["--cuda=13.2", "--gpu=sm_90,sm_100"],
];

#[test]
#[ignore = "needs pip, micromamba and their registries"]
fn real_ir_gives_no_false_alarm() {
    let folder = tempfile::tempdir().unwrap();
    let script = corpus().join("libnvvm/real-ir/fetch.sh");
    Run::of(std::process::Command::new(script).arg(folder.path()).env("NVSCAN_CACHE", cache()))
        .expect_success();
    assert_quiet(&folder.path().join("libdevice"), 16, ANY_TARGET);
    assert_quiet(&folder.path().join("nccl"), 1, ANY_TARGET);
    assert_quiet(&folder.path().join("clang"), 4, ANY_TARGET);

    // Numba's IR does go to libnvvm, and was written for 12.9.
    let numba = folder.path().join("numba");
    assert_quiet(
        &numba,
        9,
        &[&[], &["--cuda=12.9", "--gpu=sm_80"], &["--cuda=13.2", "--gpu=sm_90,sm_100"]],
    );
    let judge = corpus().join("libnvvm/judge.py");
    shell(&numba, &format!("for ir in *.ll; do '{}' 13.2 $ir; done", judge.display()))
        .expect_success();
    if cfg!(feature = "llvm") {
        assert_eq!(report(&numba, ["."])["skipped"], serde_json::json!([]));

        // One release does refuse it, and only for Blackwell.
        let report = report(&numba, ["0.ll", "--cuda=12.9", "--gpu=sm_100"]);
        assert_eq!(findings(&report), ["error unsupported-nvvm-ir"]);
        let log = shell(&numba, &format!("'{}' 12.9 --sm 100 0.ll", judge.display())).log();
        assert!(log.contains(report["findings"][0]["symptom"].as_str().unwrap()), "{log}");
    }
}
