//! Installed packages: who may supply a library, and the command that mends each fault.

use serde_json::json;

use crate::common::{findings, shell};
use crate::*;

const PIP: &str = "venv/bin/python -m pip";
const RUNTIME: &str = "nvidia/cuda_runtime/lib/libcudart.so.12";

/// `solver` has a run path to the runtime, and pins it.
fn with_solver() -> Tree {
    let tree = with_runtimes();
    tree.library(
        &format!("{SITE}/solver/native.so"),
        NEEDS_NEW,
        "new/libcudart.so.12 -Wl,-rpath,$ORIGIN/../nvidia/cuda_runtime/lib",
    );
    tree.install("solver 1.0", &["solver/native.so"], &["cuda-toolkit[cudart]==12.8.1"]);
    tree.install(
        "cuda-toolkit 12.8.1",
        &[],
        &["nvidia-cuda-runtime-cu12==12.8.90; extra == 'cudart'"],
    );
    tree
}

impl Tree {
    fn with_runtime(&self, source: &str, version: &str) -> &Self {
        self.library(&format!("{SITE}/{RUNTIME}"), source, "");
        self.install(&format!("nvidia-cuda-runtime-cu12 {version}"), &[RUNTIME], &[])
    }

    /// A PyTorch for the CPU, and an extension of it that has `source` and links `more`.
    fn with_torch(&self, version: &str, source: &str, more: &str) -> &Self {
        let torch = format!("{SITE}/torch/lib/libtorch.so");
        self.library(&torch, "void aoti_torch_get_dim(void) {}", "");
        self.library(
            &format!("{SITE}/audio/_C.so"),
            &format!("void PyInit__C(void) {{ {source} }}"),
            &format!("-Wno-implicit-function-declaration {torch} {more}"),
        );
        self.install(&format!("torch {version}"), &["torch/lib/libtorch.so"], &[]).install(
            "audio 1.0",
            &["audio/_C.so"],
            &["torch"],
        )
    }
}

#[test]
fn the_pinned_release_is_named_for_each_installer() {
    assert_eq!(with_solver().with_runtime(NEW_RUNTIME, "12.8.90").verdict("venv"), NOTHING);
    let tree = with_solver();
    assert_eq!(tree.fix("venv"), format!("{PIP} install nvidia-cuda-runtime-cu12==12.8.90"));
    assert_eq!(
        tree.with_runtime(OLD_RUNTIME, "12.0.107").verdict("venv"),
        [TOO_OLD, "warning conflicting-packages"]
    );
    let finding = tree.report("venv")["findings"][0].take();
    assert!(finding["message"].as_str().unwrap().contains("nvidia-cuda-runtime-cu12 12.0.107"));
    assert_eq!(finding["locations"][0]["package"], json!({"name": "solver", "version": "1.0"}));
    tree.sh(&format!("echo uv | tee {SITE}/*/INSTALLER"));
    assert_eq!(tree.fix("venv"), "uv pip install nvidia-cuda-runtime-cu12==12.8.90 --python venv");
}

#[test]
fn conda_has_records_of_its_own() {
    let tree = with_runtimes();
    tree.library("env/lib/libsolver.so", NEEDS_NEW, "new/libcudart.so.12 -Wl,-rpath,$ORIGIN")
        .sh("cp old/* env/lib")
        .write("env/conda-meta/history", "");
    tree.write("env/conda-meta/a.json", json!({"name": "solver", "version": "1", "files": ["lib/libsolver.so"], "depends": ["cuda-cudart >=12.8.57,<13.0a0"]}).to_string());
    tree.write(
        "env/conda-meta/b.json",
        json!({"name": "cuda-cudart", "version": "12.0.107", "files": ["lib/libcudart.so.12"]})
            .to_string(),
    );
    assert_eq!(tree.fix("env"), "conda install cuda-cudart>=12.8.57,<13.0a0 --prefix env");
}

#[test]
fn a_strangers_private_copy_supplies_nothing() {
    let tree = with_solver();
    tree.library(&format!("{SITE}/triton/libcudart.so.12"), NEW_RUNTIME, "").install(
        "triton 3.4.0",
        &["triton/libcudart.so.12"],
        &[],
    );
    assert_eq!(tree.verdict("venv"), [MISSING]);
}

#[test]
fn a_preloaded_library_is_known_by_its_soname() {
    let tree = with_runtimes();
    tree.library("venv/ext.so", NEEDS_NEW, "new/libcudart.so.12").write("venv/pyvenv.cfg", "");
    assert_eq!(
        tree.sh("cp new/* venv/libcudart.so.12.8.90").verdict("venv"),
        ["assumed preloaded-library"]
    );
}

#[test]
fn a_lost_file_is_installed_again() {
    let tree = with_solver();
    tree.with_runtime(NEW_RUNTIME, "12.8.90").sh(&format!("rm {SITE}/{RUNTIME}"));
    assert_eq!(
        tree.fix("venv"),
        format!("{PIP} install --force-reinstall --no-deps nvidia-cuda-runtime-cu12==12.8.90")
    );
}

#[test]
fn this_machines_library_path_counts_and_the_report_says_so() {
    let tree = with_solver();
    tree.with_runtime(NEW_RUNTIME, "12.8.90");
    let scan = |options: &str| {
        shell(tree.root(), &format!("LD_LIBRARY_PATH=/kept:$PWD/old nvscan venv {options}"))
    };
    let report = scan("--format json").json();
    assert_eq!(findings(&report), [SHADOWED]);
    assert_eq!(
        report["findings"][0]["fix"]["commands"],
        json!([["export", "LD_LIBRARY_PATH=/kept"]])
    );
    assert!(
        scan("")
            .stdout
            .contains("judged for: this machine's libraries, with LD_LIBRARY_PATH=/kept:")
    );
    scan("--library-path ''").expect_success();
}

#[test]
fn a_part_of_cudnn_from_another_release_is_a_warning() {
    let tree = Tree::new();
    tree.library(
        "venv/libcudnn.so.9",
        r#"const char *part = "libcudnn_graph.so";"#,
        "-Wl,-rpath,$ORIGIN",
    )
    .write("venv/pyvenv.cfg", "");
    tree.library("venv/libcudnn_graph.so.9", "int one;", "").library(
        "system/libcudnn_graph.so.9",
        "int other;",
        "",
    );
    assert_eq!(tree.verdict("venv"), NOTHING);
    assert_eq!(tree.verdict("venv --library-path system"), ["warning shadowed-cuda-library"]);
}

#[test]
fn an_extension_may_need_a_newer_pytorch_or_one_for_cuda() {
    let tree = Tree::new();
    assert_eq!(
        tree.with_torch("2.11.0", "aoti_torch_get_dim();", "").verdict("venv"),
        ["assumed preloaded-library"]
    );
    assert_eq!(
        tree.with_torch("2.11.0", "torch_exception_get_what();", "").fix("venv"),
        format!("{PIP} install --upgrade torch")
    );
    let tree = Tree::new();
    tree.library("libc10_cuda.so", "", "").with_torch("2.8.0+cpu", "", "libc10_cuda.so");
    assert_eq!(tree.verdict("venv"), ["error framework-abi-mismatch"]);
    assert_eq!(tree.fix("venv"), format!("{PIP} uninstall -y torch && {PIP} install torch==2.8.0"));
}

#[test]
fn a_framework_stays_if_another_package_is_tied_to_it() {
    let tree = Tree::new();
    tree.with_torch("2.8.0", "", "").sh(&format!("rm -r {SITE}/audio-1.0.dist-info"));
    tree.install("audio 2.4.1", &["audio/_C.so"], &["torch==2.4.1"]);
    assert_eq!(tree.fix("venv"), format!("{PIP} install torch==2.4.1"));
    tree.install("vision 0.23.0", &[], &["torch==2.8.0"]);
    assert_eq!(tree.fix("venv"), format!("{PIP} install audio==2.8.0 torch==2.8.0"));
}

#[test]
fn a_library_that_a_package_requires_is_not_optional() {
    let tree = Tree::new();
    tree.library("libcufft.so.11", "", "");
    tree.library(&format!("{SITE}/p/cufft.so"), "void PyInit_cufft(void) {}", "libcufft.so.11");
    tree.install("p 1.0", &["p/cufft.so"], &["nvidia-cufft-cu12; extra == 'fft'"]);
    assert_eq!(tree.verdict("venv"), ["assumed optional-component"]);
    tree.install("q 1.0", &[], &["p[fft]"]);
    assert_eq!(tree.verdict("venv"), [MISSING]);
}

#[test]
fn the_interpreters_rpath_chooses_the_cpp_runtime() {
    let tree = Tree::new();
    tree.take("env", "host-runtime-too-old/built/old")
        .take("new", "host-runtime-too-old/built/new/lib")
        .sh("rm env/libsolver.so");
    tree.library(
        "env/lib/python3.11/sim.so",
        "void wait_for(void); void run(void) { wait_for(); }",
        "new/libstdc++.so.6 new/libcudart.so.12",
    );
    tree.compile(
        "env/bin/python3.11",
        "int main(void) {}",
        "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib",
    )
    .write("env/conda-meta/history", "");
    tree.write(
        "env/conda-meta/a.json",
        json!({"name": "libstdcxx-ng", "version": "11.2.0", "files": ["lib/libstdc++.so.6"]})
            .to_string(),
    );
    assert_eq!(tree.verdict("env"), ["error host-runtime-too-old"]);
    assert_eq!(tree.fix("env"), "conda install libstdcxx-ng>=12 --prefix env");
}

#[test]
fn a_scanned_name_cannot_become_an_option() {
    let tree = with_solver();
    tree.library(&format!("{SITE}/{RUNTIME}"), OLD_RUNTIME, "").install(
        "--index-url=evil 1",
        &[RUNTIME],
        &[],
    );
    assert!(tree.report("venv")["findings"][0]["fix"].is_null());
}
