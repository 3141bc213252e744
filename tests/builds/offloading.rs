//! The device code that Clang and OpenMP keep in `.llvm.offloading`.

use crate::{Workspace, common};

const CLANG: &str =
    "clang++-19 --cuda-path=$NVSCAN_CACHE/layouts/cuda-12.8 -Wno-unknown-cuda-version -O2";

fn workspace() -> Workspace {
    let workspace = Workspace::new("lto", "12.8");
    workspace.run(r"printf 'int main() {\n int n = 0;\n#pragma omp target map(n)\n n = 7;\n return n;\n}\n' >target.cpp");
    workspace
}

fn run(workspace: &Workspace, script: &str) -> common::Run {
    workspace.run(&format!("PATH=$(dirname $CUDACXX):$PATH\n{script}"))
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Clang 19 with OpenMP"]
fn an_openmp_program_is_judged_for_each_gpu() {
    let workspace = workspace();
    let build = |options: &str| {
        let library = "--libomptarget-nvptx-bc-path=/usr/lib/llvm-19/lib";
        run(
            &workspace,
            &format!("{CLANG} -fopenmp {library} --offload-arch=sm_80 {options} target.cpp -o app"),
        );
        common::report(&workspace.root, ["app", "--gpu", "t4,a100"])
    };
    let report = build("");
    assert_eq!(common::findings(&report), ["error no-kernel-image"]);
    let advised = report["findings"][0]["help"].as_str().unwrap().split('`').nth(1).unwrap();
    assert!(build(advised)["findings"][0].is_null());
    let listed = run(&workspace, "/usr/lib/llvm-19/bin/llvm-objdump --offloading app").stdout;
    assert!(listed.contains("sm_75") && listed.contains("sm_80"), "{listed}");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Clang 19 with OpenMP"]
fn a_function_that_a_target_region_calls_must_be_declared_for_it() {
    let workspace = workspace();
    let clang = format!(
        "{CLANG} -fopenmp --libomptarget-nvptx-bc-path=/usr/lib/llvm-19/lib --offload-arch=sm_80"
    );
    let script = format!(
        "sed -e '1i int seven();' -e 's/= 7/= seven()/' target.cpp >caller.cpp
        echo 'int seven() {{ return 7; }}' >seven.cpp
        {clang} -c caller.cpp seven.cpp
        (set -x; {clang} caller.o seven.o -o app) >build.log 2>&1 || true"
    );
    run(&workspace, &script);
    let report = common::report(&workspace.root, ["build.log"]);
    assert_eq!(common::findings(&report), ["error unresolved-device-symbol"]);
    let advised: Vec<_> = report["findings"][0]["help"].as_str().unwrap().split('`').collect();
    let script = format!(
        "sed -i -e '1i {}' -e '$a {}' seven.cpp
        {clang} -c seven.cpp
        {clang} caller.o seven.o -o app",
        advised[1], advised[3]
    );
    run(&workspace, &script);
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Clang 19"]
fn a_plain_linker_drops_the_device_code() {
    let workspace = workspace();
    run(
        &workspace,
        &format!("{CLANG} --offload-arch=sm_80 -fgpu-rdc --offload-new-driver -c main.cu"),
    );
    let advised = format!("{CLANG} --offload-link --offload-arch=sm_80");
    for (driver, keeps_code) in [("g++", false), (&*advised, true)] {
        let link = format!("{driver} main.o -L$CUDA_LIB -lcudart_static -o app");
        assert_eq!(workspace.try_run(&format!("nvscan link -- {link}")).succeeded(), keeps_code);
        let images = run(&workspace, &format!("{link}\ncuobjdump -lelf app || true")).stdout;
        assert_eq!(images.contains("sm_80"), keeps_code, "{images}");
        let expected = ["error missing-device-link"];
        workspace.assert_finds("app", if keeps_code { &[] } else { &expected });
    }
}
