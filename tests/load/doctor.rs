//! `nvscan doctor`, with a mock of the driver.

use serde_json::json;

use crate::common::tree::embedding;
use crate::common::{Run, findings, shell};
use crate::*;

fn with_environment() -> Tree {
    let tree = Tree::new();
    let (runtime, module) =
        (format!("{SITE}/nvidia/libcudart.so.12"), format!("{SITE}/solver/native.so"));
    // Loading either would leave a mark.
    let mark = format!(
        r#"__attribute__((constructor)) void mark(void) {{ creat("{}/loaded", 0600); }}"#,
        tree.root().display()
    );
    tree.library(&runtime, &format!("int creat(); {mark}"), "").install(
        "nvidia-cuda-runtime-cu12 12.8.90",
        &["nvidia/libcudart.so.12"],
        &[],
    );
    let source = format!(
        "int creat(); {mark} void PyInit_native(void) {{}} {}",
        embedding(".nv_fatbin", "flash-80")
    );
    tree.library(&module, &source, &format!("{runtime} -Wl,-rpath,$ORIGIN/../nvidia")).install(
        "solver 1.0",
        &["solver/native.so"],
        &[],
    );
    tree.library("venv/lib/libcuda.so.1", &format!("int creat(); {mark}"), "");
    tree
}

/// With one GPU of that major version, behind a driver that is named as under WSL.
fn on_gpu(tree: &Tree, major: u32, arguments: &str) -> Run {
    let calls = "cuInit cuGetErrorName cuDevicePrimaryCtxRetain cuCtxSetCurrent cuModuleLoadDataEx cuModuleUnload cuModuleGetFunction cuFuncGetAttribute cuFuncSetAttribute \
        cuLinkCreate_v2 cuLinkAddData_v2 cuLinkComplete cuLinkDestroy";
    let rest: String =
        calls.split_whitespace().map(|call| format!("int {call}() {{ return 0; }}")).collect();
    let driver = format!(
        "{rest} int cuDriverGetVersion(int *version) {{ *version = 13000; return 0; }}
        int cuDeviceGet(int *device, int ordinal) {{ return ordinal ? 101 : 0; }}
        int cuDeviceGetName(char *name) {{ name[0] = 'G'; return 0; }}
        int cuDeviceGetAttribute(int *value, int which) {{ *value = which == 75 ? {major} : 0; return 0; }}"
    );
    let machine = Tree::new();
    machine.library("libcuda.so.1.1", &driver, "").sh("ln -s libcuda.so.1.1 libcuda.so.1");
    shell(
        tree.root(),
        &format!(
            "VIRTUAL_ENV=$PWD/venv LD_LIBRARY_PATH={} nvscan doctor {arguments}",
            machine.root().display()
        ),
    )
}

#[test]
fn it_checks_the_active_environment_against_this_machine() {
    let tree = with_environment();
    let report = on_gpu(&tree, 8, "--format json").expect_success().json();
    assert_eq!(
        (&report["driver"]["branch"], &report["driver"]["gpus"]),
        (&json!(580), &json!([{"name": "G", "sm": 80}]))
    );
    let runtime = report["libraries"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "libcudart.so.12")
        .unwrap();
    assert_eq!(
        json!([runtime["version"], runtime["package"]["name"], runtime["route"]]),
        json!(["12.8.90", "nvidia-cuda-runtime-cu12", "run-path"])
    );
    assert_eq!(findings(&on_gpu(&tree, 9, "--format json").json()), ["error no-kernel-image"]);
    let text = on_gpu(&tree, 9, "").stdout;
    assert!(
        text.contains("1 × G (sm_90)") && text.contains("a run path") && text.lines().count() < 30,
        "{text}"
    );
    assert!(!tree.root().join("loaded").exists());
}

#[test]
fn it_works_without_a_gpu_or_an_environment_and_loads_nothing() {
    let tree = with_environment();
    let run = shell(
        tree.root(),
        "CUDA_VISIBLE_DEVICES= LD_LIBRARY_PATH=$PWD/venv/lib nvscan doctor venv",
    )
    .expect_success();
    assert!(
        run.stdout.contains("GPUs         none") && run.stdout.contains("libcudart.so.12"),
        "{}",
        run.stdout
    );
    assert!(!tree.root().join("loaded").exists());
    assert!(tree.run("doctor").expect_success().stdout.contains("none is active"));
    assert_eq!(tree.run("doctor absent").status, Some(2));
}

#[test]
fn what_only_an_opened_part_needs_is_on_demand() {
    let tree = Tree::new();
    let (folder, run_path) = (format!("{SITE}/p"), "-Wl,-rpath,$ORIGIN");
    tree.library(&format!("{folder}/libcudnn_ops.so.9"), "", "");
    let needs = |name: &str| format!("{folder}/{name} {run_path}");
    tree.library(&format!("{folder}/libcudnn_cnn.so.9"), "", &needs("libcudnn_ops.so.9"));
    let opener = r#"const char *part = "libcudnn_cnn.so.9";"#;
    tree.library(&format!("{folder}/libcudnn.so.9"), opener, run_path);
    tree.library(&format!("{folder}/m.so"), "void PyInit_m(void) {}", &needs("libcudnn.so.9"));
    let report = tree.install("p 1.0", &["p/m.so"], &[]).report("doctor venv");
    let libraries = report["libraries"].as_array().unwrap().iter();
    let times: Vec<_> = libraries.map(|it| json!([it["name"], it["on_demand"]])).collect();
    assert_eq!(
        json!(times),
        json!([["libcudnn.so.9", false], ["libcudnn_cnn.so.9", true], ["libcudnn_ops.so.9", true]])
    );
}

#[test]
fn all_that_needs_one_newer_driver_is_one_finding_with_its_packages() {
    let tree = Tree::new();
    let runtime = format!("{SITE}/libcudart.so.13");
    tree.library(&runtime, OLD_RUNTIME, "").install(
        "nvidia-cuda-runtime 13.0.96",
        &["libcudart.so.13"],
        &[],
    );
    for name in ["mesher", "solver"] {
        let (file, options) =
            (format!("{name}/native.so"), format!("{runtime} -Wl,-rpath,$ORIGIN/.."));
        tree.library(
            &format!("{SITE}/{file}"),
            &format!("void PyInit_{name}(void) {{}}"),
            &options,
        );
        tree.install(&format!("{name} 1.0"), &[&file], &[]);
    }
    let report = tree.report("venv --driver 550");
    assert_eq!(findings(&report), ["error driver-too-old"]);
    let help = "upgrade the driver to 580 or later; or install mesher and solver for CUDA 12";
    assert_eq!(report["findings"][0]["help"], help);
    assert_eq!(findings(&tree.report("venv --driver 580")), NOTHING);
}

#[test]
fn a_folder_that_is_no_environment_is_named_as_such() {
    let tree = with_environment();
    let is_doubted =
        |folder| tree.run(&format!("doctor {folder}")).stdout.contains("is not a Python");
    tree.library("plain/libk.so", "", "");
    assert_eq!(["plain", "venv"].map(is_doubted), [true, false]);
}
