//! Inputs that differ only in a word, or in an unrelated file, get one verdict.

use serde_json::json;

use crate::common::tree::Tree;
use crate::*;

#[test]
fn a_digit_does_not_make_libraries_alternatives() {
    for (first, second) in [("conv2d", "conv3d"), ("pool", "conv3d")] {
        let tree = Tree::new();
        tree.wheel(".", "ops", &[]);
        tree.kernels(&format!("ops/{first}.so"), first, "flash-80");
        tree.kernels(&format!("ops/{second}.so"), second, "attention");
        assert_eq!(tree.verdict("--gpu h100"), [NO_IMAGE]);
    }
}

#[test]
fn one_librarys_machine_code_does_not_hide_anothers_driver_floor() {
    let tree = Tree::new();
    tree.kernels("_fa2_C.so", "PyInit__fa2_C", "flash-80-ptx");
    tree.kernels("_fa3_C.so", "PyInit__fa3_C", "flash-90a");
    assert_eq!(tree.verdict("--gpu h100 --driver 580"), [TOO_OLD]);
    let row = tree.report("inspect . --gpu h100")["gpus"][0].take();
    assert_eq!(json!([row["support"], row["driver"]]), json!(["jit", 595]));
    assert!(row["decided_by"][0].as_str().unwrap().ends_with("_fa2_C.so"), "{row}");
}

#[test]
fn each_python_needs_its_own_build_to_work() {
    for [old, new] in [
        ["cp311/ext.so", "cp312/ext.so"],
        ["ext.cpython-311-x86_64-linux-gnu.so", "ext.cpython-312-x86_64-linux-gnu.so"],
    ] {
        let tree = Tree::new();
        tree.kernels(old, "PyInit_ext", "flash-80").kernels(new, "PyInit_ext", "flash-90");
        assert_eq!(tree.verdict("--gpu h100"), [NO_IMAGE]);
    }
}

#[test]
fn specialised_files_do_not_hide_a_general_one_that_lost_a_gpu() {
    let tree = Tree::new();
    tree.kernels("old/lib_C.so", "run", "attention softmax cache marlin-80-90 fp8-89-90");
    tree.kernels("new/lib_C.so", "run", "attention softmax cache-75-80 marlin-80-90 fp8-89-90");
    assert_eq!(tree.verdict("old --gpu h100"), NOTHING);
    assert_eq!(tree.verdict("new --gpu h100"), [SOME_LACK_IMAGE]);
    let row = tree.report("inspect new --gpu h100")["gpus"][0].take();
    assert_eq!(json!([row["support"], row["kernel_share"]]), json!(["partial", 0.8]));
    let diff = tree.run("diff old new --fail-on never --format json");
    assert!(diff.stdout.contains(r#""cache""#), "{}", diff.log());
    assert_eq!(tree.run("diff old new").status, Some(1));
    assert_eq!(tree.run("diff new old").status, Some(0));
}

#[test]
fn diff_sees_a_loss_where_support_was_already_partial() {
    let tree = Tree::new();
    tree.kernels("old/libcore.so", "core", "cache").kernels(
        "new/libcore.so",
        "core",
        "cache-80-90",
    );
    for side in ["old", "new"] {
        tree.kernels(&format!("{side}/libflash.so"), "flash", "flash-80");
        tree.kernels(&format!("{side}/libutil.so"), "util", "softmax");
    }
    let run = tree.run("diff old new");
    assert!(run.status == Some(1) && run.stdout.contains("1 GPU lost"), "{}", run.log());
}

#[test]
fn a_bystander_does_not_excuse_an_object_or_a_fatbin() {
    let tree = Tree::new();
    tree.take("k.o", "device-link-arch-mismatch/built/sm80.o");
    tree.take("k.fatbin", "driver-too-old/built/blackwell-12.fatbin");
    let alone = tree.verdict("--gpu h100");
    assert_eq!(alone.len(), 2, "{alone:?}");
    tree.kernels("libother.so", "other", "attention").write("CMakeCache.txt", "");
    assert_eq!(tree.verdict("--gpu h100"), alone);
}

#[test]
fn a_stub_is_known_by_its_code() {
    for (folder, package) in
        [("stubs", "solver"), ("lib", "solver-driver"), ("compat", "cuda-compat")]
    {
        let tree = Tree::new();
        let stub = format!("{folder}/libcuda.so.1");
        tree.library(&stub, STUB, "").library(
            "x.so",
            CALLS_DRIVER,
            &format!("{stub} -Wl,-rpath,$ORIGIN/{folder}"),
        );
        assert_eq!(tree.verdict(""), ["error driver-stub-shipped"]);
        assert_eq!(tree.wheel(".", package, &[]).verdict(""), ["error driver-stub-shipped"]);
    }
}

#[test]
fn a_folder_called_stubs_hides_nothing() {
    let tree = Tree::new();
    tree.take("lib/libf.so", "unlinked-driver-api/built/libfailing.so");
    tree.take("other/stubs/libf.so", "unlinked-driver-api/built/libfailing.so");
    assert_eq!(tree.verdict("lib"), ["error unlinked-driver-api"]);
    assert_eq!(tree.verdict("other"), tree.verdict("lib"));
}

#[test]
fn only_a_library_that_would_be_loaded_supplies_a_symbol() {
    let tree = Tree::new();
    let calls = "int culibosInit(void); int run(void) { return culibosInit(); }";
    tree.library("a/libbad.so", calls, "");
    let alone = tree.verdict("a");
    assert!(alone[0].ends_with("unresolved-culibos") && !alone[0].starts_with("note"), "{alone:?}");
    tree.library("b/libother.so", "int culibosInit(void) { return 0; }", "");
    assert_eq!(tree.verdict(""), alone);
    tree.library("a/libbad.so", calls, "b/libother.so -Wl,-rpath,$ORIGIN/../b");
    assert_eq!(tree.verdict(""), NOTHING);
}

#[test]
fn only_a_requirement_that_pip_installs_supplies_a_library() {
    let verdict = |requirement: &str| {
        let tree = Tree::new();
        tree.take("solver/native.so", "missing-cuda-library/built/undeclared/solver/native.so");
        tree.wheel(".", "solver", &[requirement]).verdict("")
    };
    assert_eq!(verdict("nvidia-cuda-runtime>=13,<14"), NOTHING);
    assert_eq!(verdict("numpy"), ["note missing-cuda-library"]);
    assert_eq!(verdict("nvidia-cuda-runtime; sys_platform == 'win32'"), verdict("numpy"));
    assert_eq!(verdict("nvidia-cuda-runtime<13"), verdict("nvidia-cuda-runtime-cu12"));
    assert_ne!(verdict("nvidia-cuda-runtime; extra == 'docs'"), NOTHING);
}

#[test]
fn any_archive_that_is_named_is_a_release() {
    let tree = Tree::new();
    tree.take("scale.fatbin", "device-debug-build/built/wheel/scale.fatbin")
        .sh("tar cf out.tar scale.fatbin");
    assert_eq!(tree.verdict("out.tar"), ["warning device-debug-build"]);
}

#[test]
fn links_and_copies_are_one_finding_and_namesakes_are_two() {
    let tree = Tree::new();
    tree.kernels("a/_C.so", "first", "flash-80")
        .sh("mkdir b c; cp a/_C.so b/; ln -s ../a/_C.so c/");
    assert_eq!(tree.verdict("--gpu h100"), [NO_IMAGE]);
    tree.kernels("b/_C.so", "second", "flash-80");
    let findings = tree.report("--gpu h100")["findings"].take();
    assert_eq!(tree.verdict("--gpu h100"), [NO_IMAGE; 2]);
    assert_ne!(findings[0]["fingerprint"], findings[1]["fingerprint"]);
}

#[test]
fn a_baseline_or_a_suppression_does_not_hide_a_namesake() {
    let tree = Tree::new();
    tree.kernels("a/_C.so", "run", "flash-80");
    tree.run("--gpu h100 --write-baseline known.json").expect_success();
    tree.write("hide.toml", "suppress = [{ path = 'a', reason = 'known' }]");
    for hiding in ["--baseline known.json", "--config hide.toml"] {
        assert_eq!(tree.verdict(&format!("--gpu h100 {hiding}")), NOTHING);
        let findings =
            tree.sh("cp -r a b").report(&format!("--gpu h100 {hiding}"))["findings"].take();
        assert_eq!(findings[0]["locations"][0]["path"], "b/_C.so", "{findings:#}");
        tree.sh("rm -r b");
    }
}
