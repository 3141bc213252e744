//! Whole processes. The real loader runs each, and must agree.

use crate::common::shell;
use crate::*;

const MAIN: &str = "int run(void); int main(void) { return run(); }";

/// nvscan's verdict on the tree and on `app` alone, which must fail only if there is an error.
#[track_caller]
fn verdict(tree: &Tree) -> Vec<String> {
    let (run, verdict) = (shell(tree.root(), "LD_BIND_NOW=1 ./app"), tree.verdict(""));
    assert_eq!(
        run.succeeded(),
        !verdict.iter().any(|it| it.starts_with("error")),
        "{verdict:?} {}",
        run.log()
    );
    assert_eq!(tree.run("app").succeeded(), run.succeeded());
    verdict
}

#[test]
fn the_first_copy_to_be_loaded_serves_all() {
    for (folder, expected) in [("old", &[SHADOWED][..]), ("new", &[])] {
        let tree = with_runtimes();
        tree.library("libfoo.so", NEEDS_NEW, "new/libcudart.so.12 -Wl,-rpath,$ORIGIN/new");
        tree.compile(
            "app",
            MAIN,
            &format!("new/libcudart.so.12 libfoo.so -Wl,-rpath,$ORIGIN/{folder}:$ORIGIN"),
        );
        assert_eq!(verdict(&tree), expected);
    }
}

#[test]
fn a_sibling_supplies_a_symbol_through_the_global_scope() {
    let tree = Tree::new();
    tree.library("libuser.so", "int cuInit(int); int run(void) { return cuInit(0); }", "");
    tree.library("libshim.so", "int cuInit(int flags) { return 0; }", "");
    assert_eq!(
        verdict(tree.compile("app", MAIN, "libuser.so libshim.so -Wl,-rpath,$ORIGIN")),
        NOTHING
    );
    tree.compile("other", MAIN, "libuser.so -Wl,-rpath,$ORIGIN,--allow-shlib-undefined");
    assert_eq!(tree.verdict(""), ["error unlinked-driver-api"]);
}

#[test]
fn a_programs_rpath_serves_its_libraries() {
    for (folder, expected) in [("old", &[TOO_OLD][..]), ("new", &[])] {
        let tree = with_runtimes();
        tree.library("libfoo.so", NEEDS_NEW, "new/libcudart.so.12");
        tree.compile(
            "app",
            MAIN,
            &format!(
                "libfoo.so -Wl,-rpath-link,new,--disable-new-dtags,-rpath,$ORIGIN/{folder}:$ORIGIN"
            ),
        );
        assert_eq!(verdict(&tree), expected);
    }
}

#[test]
fn origin_is_the_folder_of_the_name_that_was_opened() {
    for (store, link, expected) in [("old", "new", &[][..]), ("new", "old", &[TOO_OLD])] {
        let tree = with_runtimes();
        tree.library(
            &format!("{store}/libfoo.so"),
            NEEDS_NEW,
            "new/libcudart.so.12 -Wl,-rpath,$ORIGIN",
        );
        tree.sh(&format!("ln -s ../{store}/libfoo.so {link}/"));
        tree.compile(
            "app",
            MAIN,
            &format!("{link}/libfoo.so -Wl,--allow-shlib-undefined,-rpath,$ORIGIN/{link}"),
        );
        assert_eq!(verdict(&tree), expected);
        assert_eq!(tree.verdict(&format!("{link}/libfoo.so")), expected);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn tokens_levels_and_other_processors_lead_past_an_old_copy() {
    let scenes = [
        ("$ORIGIN/$LIB:$ORIGIN/old", "mkdir lib; cp -r new lib64; cp -r new lib/x86_64-linux-gnu"),
        ("$ORIGIN/old", "mkdir old/glibc-hwcaps; cp -r new old/glibc-hwcaps/x86-64-v2"),
        (
            "$ORIGIN/old:$ORIGIN/new",
            r"printf '\xb7' | dd of=old/libcudart.so.12 bs=1 seek=18 conv=notrunc",
        ),
    ];
    for (run_path, change) in scenes {
        let tree = with_runtimes();
        tree.compile(
            "app",
            &format!("{NEEDS_NEW} {MAIN}"),
            &format!("new/libcudart.so.12 -Wl,-rpath,{run_path}"),
        );
        assert_eq!(verdict(&tree), [TOO_OLD]);
        assert_eq!(verdict(tree.sh(change)), NOTHING);
    }
}

#[test]
fn a_symbol_of_another_version_does_not_count() {
    let tree = Tree::new();
    for (path, source) in [
        ("new/libcudart.so.12", NEW_RUNTIME),
        ("libcudart.so.12", OLD_RUNTIME),
        ("libcudart.so.13", NEW_RUNTIME),
    ] {
        tree.write("versions", format!("{} {{ cuda*; }};", path.rsplit('/').next().unwrap()));
        tree.library(path, source, "-Wl,--version-script,versions");
    }
    tree.compile(
        "app",
        &format!("{NEEDS_NEW} {MAIN}"),
        "new/libcudart.so.12 libcudart.so.13 -Wl,-rpath,$ORIGIN",
    );
    assert_eq!(verdict(&tree)[0], TOO_OLD);
}

#[test]
fn a_python_module_with_kernels_needs_a_runtime() {
    let tree = Tree::new();
    let source =
        "void __cudaRegisterFatBinary(void); void PyInit_ext(void) { __cudaRegisterFatBinary(); }";
    tree.library("ext.so", source, "").compile("ext.o", source, "-c");
    assert_eq!(tree.verdict("ext.so"), ["error static-link-order"]);
    assert_eq!(tree.verdict("link -- cc -shared ext.o -o ext.so"), ["error static-link-order"]);
    tree.library("libcudart.so.12", "void __cudaRegisterFatBinary(void) {}", "");
    assert_eq!(
        tree.library("ext.so", source, "libcudart.so.12 -Wl,-rpath,$ORIGIN").verdict("ext.so"),
        NOTHING
    );
}

#[test]
fn the_library_path_can_lead_to_a_stub_or_to_an_older_driver() {
    let tree = Tree::new();
    tree.library("stubs/libcuda.so.1", "int cuInit(int flags) { return 34; }", "");
    tree.compile(
        "compat/libcuda.so.550.54.15",
        "int cuInit(int flags) { return flags; }",
        "-shared -Wl,-soname,libcuda.so.1",
    );
    tree.sh("ln -s libcuda.so.550.54.15 compat/libcuda.so.1");
    tree.library(
        "libuser.so",
        "int cuInit(int); int run(void) { return cuInit(0); }",
        "stubs/libcuda.so.1",
    );
    assert_eq!(tree.fix("libuser.so --library-path stubs"), "unset LD_LIBRARY_PATH");
    assert_eq!(
        tree.verdict("libuser.so --library-path compat --driver 580"),
        ["error driver-stub-shipped"]
    );
    assert_eq!(tree.verdict("libuser.so --library-path compat --driver 535"), NOTHING);
}
