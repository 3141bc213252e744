//! `nvscan inspect` and `nvscan diff` on the committed fixtures.

mod common;

use common::{corpus, nvscan, report};
use serde_json::{Value, json};

const AMPERE: &str = "no-kernel-image/built/libampere.so";
const WITH_PTX: &str = "no-kernel-image/built/libampere_ptx.so";
const BOTH: &str = "no-kernel-image/built/libboth.so";
const UNEVEN: &str = "no-kernel-image/built/libuneven.so";

fn support(file: &str, gpu: &str) -> Value {
    let row = &report(&corpus(), ["inspect", "--gpu", gpu, file])["gpus"][0];
    json!([row["support"], row["driver"]])
}

#[test]
fn each_gpu_has_its_support_and_its_oldest_driver() {
    assert_eq!(support(AMPERE, "a100"), json!(["native", 525]));
    assert_eq!(support(AMPERE, "RTX 4090"), json!(["native", 525]));
    assert_eq!(support(AMPERE, "orin"), json!(["unsupported", null]));
    assert_eq!(support(AMPERE, "h100"), json!(["unsupported", null]));
    assert_eq!(support(WITH_PTX, "h100"), json!(["jit", 570]));
    assert_eq!(support(UNEVEN, "h100"), json!(["partial", 525]));
    assert_eq!(support("driver-too-old/built/zstd.fatbin", "9.0"), json!(["native", 550]));
}

#[test]
fn gpu_lists_are_read_as_projects_write_them() {
    let promised = |list: &str| {
        let rows = report(&corpus(), ["inspect", "--gpu", list, BOTH])["gpus"].take();
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| row["arch"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(promised("8.0 8.6;10.0a"), "sm_80 sm_86 sm_100");
    assert_eq!(promised("80-real;90a-real;120"), "sm_80 sm_90 sm_120");
    assert_eq!(promised("8.0;10.3+PTX"), "sm_80 sm_103 sm_107 sm_120 sm_121 future");
    assert_eq!(promised("RTX 4090,SM_75"), "sm_75 sm_89");
    assert_eq!(promised("Ampere"), promised("8.0;8.6+PTX"));
    assert_eq!(promised("10.0f"), "sm_100 sm_103 sm_107");
    assert_eq!(promised("9.0a+PTX"), "sm_90");
    assert_eq!(nvscan(&corpus(), ["inspect", "--gpu", "native", BOTH]).status, Some(2));
}

#[test]
fn images_are_counted_by_architecture() {
    let inspection = report(&corpus(), ["inspect", UNEVEN]);
    let counts: Vec<_> = inspection["images"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| json!([row["arch"], row["count"]]))
        .collect();
    assert_eq!(
        (counts, &inspection["totals"]["cubin"]),
        (vec![json!(["sm_80", 3]), json!(["sm_90", 2])], &json!(5))
    );
    assert!(
        inspection["images"][0]["stored_bytes"].as_u64()
            < inspection["images"][0]["expanded_bytes"].as_u64()
    );
}

#[test]
fn kernels_are_demangled_counted_filtered_and_sorted() {
    let copies = report(&corpus(), ["inspect", "--kernels", "exported-kernel-stub/built/failing"]);
    let kernel = &copies["kernels"][0];
    assert_eq!(
        json!([kernel["name"], kernel["template"], kernel["copies"]]),
        json!(["void mark<int>(int*)", "mark", 2])
    );

    let names = |options: &[&str]| {
        let kernels =
            report(&corpus(), [&["inspect", "--kernels", "--gpu=a100", UNEVEN], options].concat())
                ["kernels"]
                .take();
        kernels
            .as_array()
            .unwrap()
            .iter()
            .map(|kernel| kernel["name"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(names(&["--sort=name"]), ["filtered", "first", "second"]);
    assert_eq!(names(&["--filter=SEC"]), ["second"]);
    assert_eq!(
        report(&corpus(), ["inspect", "--kernels", "unbounded-device-stack/built/recursive.cubin"])
            ["kernels"][0]["stack_unknown"],
        true
    );
}

#[test]
fn extracted_images_are_whole() {
    let folder = tempfile::tempdir().unwrap();
    nvscan(&corpus(), ["inspect", WITH_PTX, "--extract", folder.path().to_str().unwrap()])
        .expect_success();
    let again = report(folder.path(), ["."]);
    assert_eq!(
        json!([again["totals"]["cubin"], again["totals"]["ptx"], again["findings"]]),
        json!([1, 1, []])
    );
}

#[test]
fn ir_shows_the_releases_that_accept_it() {
    let module = &report(&corpus(), ["inspect", "truncated-symbol/healthy"])["ir"][0];
    assert_eq!(
        json!([module["triple"], module["nvvmir_version"]]),
        json!(["nvptx64-nvidia-cuda", "2.0"])
    );
    let releases = module["accepted_by"]["before_blackwell"].as_array().unwrap();
    assert!(releases.contains(&json!("12.8")) && !releases.contains(&json!("11.8")));
}

#[test]
fn a_fragment_of_ir_is_not_faulted_for_lacking_a_version() {
    let module =
        &report(&corpus(), ["inspect", "stale-datalayout/failing/libkernels.rlib"])["ir"][0];
    assert_eq!(module["accepted_by"]["before_blackwell"], json!(["11.8", "12.5", "12.6", "12.8"]));
}

#[test]
fn markdown_has_the_same_tables() {
    let text = nvscan(&corpus(), ["inspect", "--kernels", "--format=markdown", WITH_PTX])
        .expect_success()
        .stdout;
    assert!(
        text.contains("| sm\\_90 | H100, H200, GH200 | JIT | 570 |")
            && text.contains("### Kernels"),
        "{text}"
    );
}

#[test]
fn diff_fails_on_a_lost_gpu_or_a_raised_floor_only() {
    let status = |old, new, options: &[&str]| {
        nvscan(&corpus(), [&["diff", old, new], options].concat()).status
    };
    assert_eq!(status(BOTH, AMPERE, &[]), Some(1));
    assert_eq!(status(BOTH, AMPERE, &["--gpu=a100"]), Some(0));
    assert_eq!(
        status(BOTH, WITH_PTX, &[]),
        Some(1),
        "sm_90 now needs a driver that compiles the PTX"
    );
    assert_eq!(status(AMPERE, BOTH, &[]), Some(0));
    assert_eq!(status(BOTH, "missing", &[]), Some(2));
}

#[test]
fn diff_lists_kernels_and_new_findings() {
    let diff = report(&corpus(), ["diff", BOTH, UNEVEN]);
    assert_eq!(diff["change"]["kernels_added"], json!(["filtered", "second"]));
    assert_eq!(diff["change"]["gpus"][0]["support"], json!(["native", "partial"]));
    assert_eq!(common::findings(&diff), ["note no-kernel-image"]);
    assert_eq!(common::findings(&report(&corpus(), ["diff", UNEVEN, UNEVEN])), [""; 0]);
}

#[test]
fn a_gpu_that_gets_only_stubs_or_lacks_a_kernel_is_not_native() {
    let row = |program: &str| {
        let run = nvscan(&corpus(), ["inspect", "--gpu=h100", program]).expect_success();
        run.stdout.lines().find(|line| line.contains("H100")).unwrap().to_owned()
    };
    assert!(row("stub-kernel/built/native").contains("native"));
    assert!(row("stub-kernel/built/dropped").contains("partial"));
    assert!(row("launch-exceeds-limits/built/static").contains("unsupported"));
}

#[test]
fn kernels_have_their_largest_block_and_are_marked_as_stubs() {
    let kernels =
        |program: &str| nvscan(&corpus(), ["inspect", "--kernels", "--gpu=h100", program]).stdout;
    assert!(kernels("launch-exceeds-limits/built/hungry").contains(" 640 "));
    assert!(kernels("stub-kernel/built/dropped").contains("sm_90 (stub)"));
    assert!(!kernels("stub-kernel/built/native").contains("sm_90 (stub)"));
}

#[test]
fn what_cmake_built_to_try_the_compiler_is_not_listed() {
    let (tree, object) = (common::tree::Tree::new(), "corrupt-artifact/healthy/fill.o");
    tree.write("build/CMakeCache.txt", "").take("build/CMakeFiles/app.dir/fill.o", object);
    let listed = || tree.run("inspect --kernels build").expect_success().stdout;
    let alone = listed();
    tree.take("build/CMakeFiles/3.25.1/CompilerIdCUDA/probe.o", object);
    assert_eq!(listed().rsplit_once("\n\n").unwrap().0, alone.rsplit_once("\n\n").unwrap().0);
}
