//! Healthy CMake trees are checked in full and stay quiet, configured or built.

use crate::Workspace;

fn build(workspace: &Workspace, tree: &str, options: &str) {
    workspace.run(&format!("cmake -B {tree} -DCMAKE_CUDA_ARCHITECTURES=80 {options}"));
    workspace.assert_finds(tree, &[]);
    workspace.run(&format!("cmake --build {tree}"));
    workspace.assert_checked_and_quiet(tree);
}

fn side_by_side(version: &'static str) {
    let workspace = Workspace::named("my café (2)", "healthy", version);
    let keep = "-DCMAKE_CUDA_FLAGS=--keep '-DCMAKE_CUDA_ARCHITECTURES=75;80-real;90'";
    build(&workspace, "trees/debug", &format!("-DCMAKE_BUILD_TYPE=Debug {keep}"));
    build(&workspace, "trees/release", "-G Ninja -DCMAKE_BUILD_TYPE=Release -DWITH_THRUST=ON");
    let ipo = "-DCMAKE_CUDA_FLAGS=--keep -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON";
    build(&workspace, "trees/ipo", &format!("{ipo} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"));
    build(&workspace, "trees/multi", "-G 'Ninja Multi-Config' '-DCMAKE_CONFIGURATION_TYPES=Debug'");
    workspace.run("cmake trees/multi '-DCMAKE_CONFIGURATION_TYPES=Debug;Release'");
    workspace.assert_finds("trees/multi", &[]);
    workspace.run("cmake --build trees/multi --config Release");
    workspace.assert_checked_and_quiet(".");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Ninja"]
fn healthy_trees_with_cuda_12() {
    side_by_side("12.8");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Ninja"]
fn healthy_trees_with_cuda_13() {
    side_by_side("13.2");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh"]
fn a_removed_target_is_forgotten() {
    let workspace = Workspace::new("plain", "12.8");
    workspace.try_run("CUDA_LIBS='-lcurand_static -lcudart_static' cmake -B build; make -C build");
    workspace.assert_finds("build", &["error unresolved-culibos"]);
    workspace.run("sed -i /add_subdirectory/d CMakeLists.txt && make -C build");
    assert!(workspace.root.join("build/app/CMakeFiles/app.dir/link.txt").exists());
    workspace.assert_finds("build", &[]);
}

/// The hook that `docs/failed-build.md` recommends.
#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Ninja"]
fn the_launcher_sees_device_links() {
    for generator in ["'Unix Makefiles'", "Ninja"] {
        let workspace = Workspace::new("healthy", "12.8");
        let run = workspace.try_run(&format!(
            "echo 'set_property(GLOBAL PROPERTY RULE_LAUNCH_LINK \"nvscan link --exec --\")' >hook
            sed -i 's/ factor.cu//' kernels/CMakeLists.txt
            cmake -B build -G {generator} -DCMAKE_PROJECT_INCLUDE=$PWD/hook
            cmake --build build --target plugin"
        ));
        let log = run.log();
        assert!(log.contains("error[unresolved-device-symbol]"), "{log}");
        assert!(log.contains("nvlink error") && !run.succeeded(), "{log}");
        assert!(!log.contains("not a link command"), "{log}");
        workspace.assert_finds("build", &["error unresolved-device-symbol"]);
    }
}
