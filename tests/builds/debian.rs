//! Device LTO in a CMake tree, with a toolkit laid out as Debian's is.

use crate::Workspace;

/// Installs the toolkit under `usr`, with absolute paths in its wrapper and its profile.
const INSTALL: &str = r#"
real=${CUDACXX%/bin/nvcc} home=$PWD/usr/lib/nvidia-cuda-toolkit lib=$PWD/usr/lib/x86_64-linux-gnu
mkdir -p usr/bin "$home/bin" "$lib"
cp "$real"/bin/{nvcc,nvlink} "$home/bin"
ln -s "$real"/bin/{crt,cudafe++,fatbinary,ptxas} "$real/nvvm/bin/cicc" "$home/bin"
ln -s "$real/nvvm/libdevice" "$home"
mkdir -p usr/nvvm/libdevice # CMake knows a toolkit by this folder.
ln -s "$CUDA_LIB/../include" usr
ln -s "$CUDA_LIB"/lib{cudadevrt,cudart_static}.a "$real/nvvm/lib64/libnvvm.so.4" "$lib"
printf '#!/bin/sh\nexec %s "$@"\n' "$home/bin/nvcc" >usr/bin/nvcc
chmod +x usr/bin/nvcc
cat >"$home/bin/nvcc.profile" <<PROFILE
TOP = $PWD/usr
NVVMIR_LIBRARY_DIR = $home/libdevice
CICC_PATH = $home/bin
PATH += $home/bin:
INCLUDES += -I$PWD/usr/include
LIBRARIES =+ \$(_SPACE_) -L$lib/stubs -L$lib
PROFILE
"#;

const MISSING: [&str; 1] = ["error lto-missing-libnvvm"];

fn failed_build(generator: &str) -> Workspace {
    let workspace = Workspace::new("lto", "12.8");
    workspace.run(INSTALL);
    workspace.run(&format!("CUDACXX=$PWD/usr/bin/nvcc cmake -B build -G {generator} -DIPO=ON"));
    workspace.assert_finds("build", &MISSING);
    assert_build_fails(&workspace);
    workspace
}

#[track_caller]
fn assert_build_fails(workspace: &Workspace) {
    let log = workspace.try_run("cmake --build build").log();
    assert!(log.contains("elfLink linker library load error"), "{log}");
    workspace.assert_finds("build", &MISSING);
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Ninja"]
fn the_suggested_link_cures_it_and_a_dangling_one_does_not() {
    let workspace = failed_build("Ninja");
    workspace.run(
        "cd usr/lib/nvidia-cuda-toolkit && mkdir lib64
        ln -s ../../x86_64-linux-gnu/libnvvm.so lib64",
    );
    assert_build_fails(&workspace);
    let report = workspace.scan("build");
    let help = report["findings"][0]["help"].as_str().unwrap();
    workspace.run(help.split('`').nth(1).unwrap());
    workspace.run("cmake --build build");
    workspace.assert_checked_and_quiet("build");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh"]
fn turning_ipo_off_cures_it() {
    let workspace = failed_build("'Unix Makefiles'");
    workspace.run("cmake build -DIPO=OFF && cmake --build build");
    workspace.assert_checked_and_quiet("build");
}
