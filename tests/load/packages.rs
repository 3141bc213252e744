//! What wheels, conda packages and Debian packages declare.

use crate::archives::{self, file};
use crate::common::findings;
use crate::*;

const LEFT_TO_SYSTEM: &str = "note missing-cuda-library";

/// The verdict on a package that needs the runtime of CUDA 12.8, with this metadata.
fn verdict(path: &str, metadata: &str) -> Vec<String> {
    let tree = with_runtimes();
    tree.library("p/lib/libp.so", NEEDS_NEW, "new/libcudart.so.12")
        .write(&format!("p/{path}"), metadata);
    findings(&tree.report("p"))
}

#[test]
fn pythons_requirements() {
    let cases: [(&str, &[&str]); 8] = [
        ("nvidia-cuda-runtime-cu12>=12.8", &[]),
        ("NVIDIA.cuda_runtime.cu12 (>=12.8)", &[]),
        ("nvidia-cuda-runtime==13.*", &[MISSING]),
        ("cuda-toolkit[cudart]==12.8.*", &[]),
        ("cuda-toolkit[all]~=12.9", &[]),
        ("cuda-toolkit[cudart]==13.*", &[MISSING]),
        ("cuda-toolkit[cufft]==12.8.*", &[LEFT_TO_SYSTEM]),
        ("torch; extra == 'test'", &[LEFT_TO_SYSTEM]),
    ];
    for (requirement, expected) in cases {
        assert_eq!(
            verdict(
                "p-1.dist-info/METADATA",
                &format!("Name: p\nVersion: 1\nRequires-Dist: {requirement}\n")
            ),
            expected,
            "{requirement}"
        );
    }
}

#[test]
fn condas_match_specs() {
    let cases: [(&str, &[&str]); 6] = [
        (r#""cuda-cudart >=12.8.57,<13.0a0""#, &[]),
        (r#""conda-forge::cuda-cudart 12.8.* build_0""#, &[]),
        (r#""cuda-cudart 13.0.*""#, &[MISSING]),
        (r#""cuda-cudart 13.0.88 h0_0""#, &[MISSING]),
        (r#""cuda-cudart", "cuda-version >=13,<14""#, &[MISSING]),
        (r#""cudatoolkit >=11.8,<12""#, &[MISSING]),
    ];
    for (depends, expected) in cases {
        assert_eq!(
            verdict(
                "info/index.json",
                &format!(r#"{{"name": "p", "version": "1", "depends": [{depends}]}}"#)
            ),
            expected,
            "{depends}"
        );
    }
}

#[test]
fn debians_names() {
    let cases: [(&str, &[&str]); 6] = [
        ("cuda-cudart-12-8", &[]),
        ("libc6, cuda-libraries-12-8", &[]),
        ("libcudart12:amd64 (>= 12.8.90-1)", &[]),
        ("libcudart12 (>= 1:12.0.146~1)", &["note missing-runtime-symbol"]),
        ("cuda-cudart-11-8 (>= 11.8.89)", &[MISSING]),
        ("libcudart11.0", &[MISSING]),
    ];
    for (depends, expected) in cases {
        assert_eq!(
            verdict("DEBIAN/control", &format!("Package: p\nVersion: 1\nDepends: {depends}\n")),
            expected,
            "{depends}"
        );
    }
}

#[test]
fn a_wheel_is_checked_against_those_that_it_declares() {
    for requirement in ["nvidia-cuda-runtime-cu12", "cuda-toolkit[cudart]==12.*"] {
        let tree = with_runtimes();
        tree.library("p/ext.so", NEEDS_NEW, "new/libcudart.so.12").wheel("p", "p", &[requirement]);
        tree.wheel("old", "nvidia-cuda-runtime-cu12", &[]).wheel(
            "new",
            "nvidia-cuda-runtime-cu12",
            &[],
        );
        assert_eq!(findings(&tree.report("p old")), [TOO_OLD]);
        assert_eq!(findings(&tree.report("p new")), NOTHING);
    }
}

#[test]
fn a_wheels_data_folder_is_installed_at_its_top() {
    let tree = with_runtimes();
    tree.library("ext.so", NEEDS_NEW, "new/libcudart.so.12 -Wl,-rpath,$ORIGIN/../p.libs");
    let bytes = |path| std::fs::read(tree.root().join(path)).unwrap();
    let members = [
        file("p-1.data/platlib/p/ext.so", bytes("ext.so")),
        file("p.libs/libcudart.so.12", bytes("new/libcudart.so.12")),
    ];
    assert_eq!(tree.write("p.whl", archives::zip(&members)).verdict("p.whl --strict"), NOTHING);
}

#[test]
fn nvidias_other_libraries_are_known() {
    for name in [
        "libnppc.so.12",
        "libnvToolsExt.so.1",
        "libcudnn_ops.so.9",
        "libnvshmem_host.so.3",
        "libnvvm.so.4",
        "libcudss.so.0",
    ] {
        let tree = Tree::new();
        tree.library(name, "", "").library("venv/ext.so", "", name).write("venv/pyvenv.cfg", "");
        assert_eq!(tree.verdict("venv"), [MISSING], "{name}");
    }
}
