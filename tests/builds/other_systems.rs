//! Meson's manifest, and the saved logs of other build systems.

use crate::Workspace;

const CULIBOS: [&str; 1] = ["error unresolved-culibos"];

/// Runs `script` with the libraries in a wrong order and a right one, and scans `path`.
#[track_caller]
fn compare(script: &str, path: &str) {
    let build = |libraries: &str| {
        let workspace = Workspace::new("plain", "12.8");
        let run = workspace.try_run(&format!(
            "export CUDA_LIBS='{libraries} -lcudart_static'
            set -o pipefail
            {script}"
        ));
        (workspace, run)
    };
    let (workspace, run) = build("-lculibos -lcurand_static");
    assert!(!run.succeeded() && run.log().contains("culibosEnterCriticalSection"), "{}", run.log());
    workspace.assert_finds(path, &CULIBOS);

    let (workspace, run) = build("-lcurand_static -lculibos");
    run.expect_success();
    workspace.assert_checked_and_quiet(path);
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh"]
fn recursive_make() {
    compare("make 2>&1 | tee build.log", "build.log");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, Automake and Libtool"]
fn libtool() {
    let script = "rm Makefile */Makefile && autoreconf -i && mkdir build && cd build
        { ../configure && make V=1; } 2>&1 | tee ../build.log";
    compare(script, "build.log");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh"]
fn verbose_cmake_makefiles() {
    compare("cmake -B build && make -C build VERBOSE=1 2>&1 | tee build.log", "build.log");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Ninja"]
fn verbose_ninja_in_a_folder_that_the_log_does_not_name() {
    compare("cmake -B build -G Ninja && cd build && ninja -v | tee ../build.log", "build.log");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and pip with an index that has setuptools"]
fn verbose_pip() {
    let script = "python3 -m pip install -v --target site . 2>&1 |
            tee pip.log
        LD_BIND_NOW=1 LD_PRELOAD=$(echo site/solver*.so) /bin/true";
    compare(script, "pip.log");
}

/// Meson puts the libraries in a group, so only a missing one fails.
#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Meson"]
fn meson_host_link() {
    let workspace = Workspace::new("plain", "12.8");
    workspace.run("CUDA_LIBS='-lculibos -lcurand_static -lcudart_static' meson setup grouped");
    workspace.run("ninja -C grouped");
    workspace.assert_checked_and_quiet("grouped");

    workspace.run("CUDA_LIBS='-lcurand_static -lcudart_static' meson setup absent");
    assert!(workspace.try_run("ninja -C absent").log().contains("culibosEnterCriticalSection"));
    workspace.assert_finds("absent", &CULIBOS);
}

/// Meson passes archives with `-Xlinker`, which hides them from nvlink.
#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Meson"]
fn meson_device_link() {
    let workspace = Workspace::new("healthy", "12.8");
    workspace.run(r#"printf "[binaries]\ncuda = '%s'\n" "$CUDACXX" >native.ini"#);
    let setup = "meson setup --native-file native.ini";
    workspace.run(&format!("{setup} build && ninja -C build"));
    workspace.assert_checked_and_quiet("build");

    let run = workspace.try_run(&format!("{setup} -Darchive=true broken && ninja -C broken"));
    assert!(run.log().contains("Undefined reference to '_Z6factori'"), "{}", run.log());
    workspace.assert_finds("broken", &["error unresolved-device-symbol"]);
}
