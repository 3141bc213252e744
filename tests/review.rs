//! A small git repository, used as a new user would: `cargo test --test review -- --ignored`.

mod common;

use std::path::PathBuf;

use common::Run;
use serde_json::Value;
use tempfile::TempDir;

const HEADER_LINE: &str = "include/shop/math.cuh:4";

/// A repository that starts as `tests/data/shop`. Its target `old` has always lacked culibos.
struct Shop {
    _scratch: TempDir,
    root: PathBuf,
}

impl Shop {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("my shop");
        common::copy(&common::repository().join("tests/data/shop"), &root);
        let shop = Self { _scratch: scratch, root };
        shop.run("git init -q");
        shop
    }

    fn try_run(&self, script: &str) -> Run {
        let nvcc = common::toolkit("12.8").join("bin/nvcc");
        let variables = format!("CUDACXX='{}' CUDAARCHS=80-real", nvcc.display());
        common::shell(&self.root, &format!("export {variables}\n{script}"))
    }

    #[track_caller]
    fn run(&self, script: &str) -> Run {
        self.try_run(script).expect_success()
    }

    fn edit(&self, file: &str, from: &str, to: &str) {
        let text = std::fs::read_to_string(self.root.join(file)).unwrap();
        assert!(text.contains(from), "{file} lacks {from}");
        common::write(self.root.join(file), text.replace(from, to));
    }

    /// The SARIF results that are not suppressed.
    fn results(&self, arguments: &str) -> Vec<Value> {
        let run = self.try_run(&format!("nvscan --format sarif {arguments}"));
        let mut results = run.json()["runs"][0]["results"].as_array().unwrap().clone();
        results.retain(|result| result["suppressions"].is_null() && result["level"] != "note");
        assert_eq!(run.status, Some(i32::from(!results.is_empty())), "{}", run.log());
        results
    }

    /// Each of them as "rule path:line".
    fn alerts(&self, arguments: &str) -> Vec<String> {
        let alert = |result: &Value| {
            format!("{} {}", result["ruleId"].as_str().unwrap(), place(&result["locations"][0]))
        };
        self.results(arguments).iter().map(alert).collect()
    }
}

fn place(location: &Value) -> String {
    let location = &location["physicalLocation"];
    let uri = location["artifactLocation"]["uri"].as_str().unwrap();
    format!("{uri}:{}", location["region"]["startLine"])
}

/// Takes a baseline, brings in two faults, and mends them.
fn review(build: &str, options: &str, keep_going: &str) -> Shop {
    let shop = Shop::new();
    let (make, scan) = (format!("cmake --build {build}"), format!("{build} --baseline known.json"));
    shop.run(&format!("cmake -B {build} {options} && {make}"));
    assert!(!shop.try_run(&format!("{make} --target old")).succeeded());
    assert_eq!(shop.alerts(build), ["unresolved-culibos src/CMakeLists.txt:4"]);
    shop.run(&format!("nvscan {build} --write-baseline known.json"));

    shop.edit("include/shop/math.cuh", "inline __device__", "/**/ __device__");
    shop.edit("src/CMakeLists.txt", "${CURAND} CUDA::culibos", "CUDA::culibos ${CURAND}");
    shop.edit("src/CMakeLists.txt", "find_library", "# Every line moves.\nfind_library");
    let log = shop.try_run(&format!("{make} -- {keep_going}")).log();
    assert!(log.contains("Multiple definition") && log.contains("`culibos"), "{log}");
    let duplicate = format!("duplicate-device-symbol {HEADER_LINE}");
    let expected = [&*duplicate, "unresolved-culibos src/CMakeLists.txt:10"];
    assert_eq!(shop.alerts(&scan), expected);
    // Sources are read only inside the repository, which from a build elsewhere must be named.
    shop.run(&format!(
        "cd {build} && nvscan -q --fail-on never --format github . \"$OLDPWD\" | grep file=include/"
    ));
    shop.run(&format!("nvscan {build} --write-baseline all.json"));

    shop.edit("include/shop/math.cuh", "/**/ __device__", "inline __device__");
    shop.edit("src/CMakeLists.txt", "CUDA::culibos ${CURAND}", "${CURAND} CUDA::culibos");
    shop.run(&make);
    assert_eq!(shop.alerts(&scan), [""; 0]);
    shop
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh"]
fn make_in_the_tree_with_line_information() {
    review("build", "-DCMAKE_CUDA_FLAGS=-lineinfo", "-k");
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Ninja"]
fn ninja_outside_the_tree_without_line_information_and_then_moved() {
    let mut shop = review("../build", "-G Ninja", "-k0");
    shop.run("mv \"$PWD\" ../moved");
    shop.root.set_file_name("moved");
    shop.edit("include/shop/math.cuh", "inline __device__", "\n__device__");
    shop.try_run("CUDAARCHS='80;90-real' cmake -B out && cmake --build out --target app");
    assert!(shop.alerts("out").contains(&"duplicate-device-symbol include/shop/math.cuh:5".into()));
    assert_eq!(shop.alerts("out --baseline all.json"), [""; 0]);
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, and Ninja"]
fn the_cmake_module_explains_a_failed_link_and_gates_the_product() {
    for (generator, keep_going) in [("Unix Makefiles", "-k"), ("Ninja", "-k0")] {
        let shop = Shop::new();
        common::copy(&common::repository().join("cmake/nvscan.cmake"), &shop.root);
        // Only the file API can tell that this file links `dice`, and by which name.
        let links = "set(RANDOM ${CURAND})\n\ntarget_link_libraries(dice PRIVATE ${RANDOM} CUDA::cudart_static)\n";
        common::write(shop.root.join("links.cmake"), links);
        shop.edit("src/CMakeLists.txt", "${CURAND} CUDA::culibos\n  CUDA::cudart_static", "");
        shop.edit("src/CMakeLists.txt", "target_link_libraries(old", "#");
        let calls = "(src)\ninclude(links.cmake)\ninclude(nvscan.cmake)\nnvscan_check(dice)\nnvscan_check(app --gpu ${GPU})";
        shop.edit("CMakeLists.txt", "(src)", calls);
        shop.edit("include/shop/math.cuh", "inline __device__", "/**/ __device__");

        shop.run(&format!("cmake -B build -G '{generator}' -DGPU=sm_80"));
        let log = shop.try_run(&format!("cmake --build build -- {keep_going} 2>&1")).stdout;
        for parts in [
            ["error[unresolved-culibos]", "`culibos"],
            ["error[duplicate-device-symbol]", "merge_elf"],
        ] {
            let [ours, theirs] = parts.map(|part| log.find(part));
            assert!(ours.is_some() && ours < theirs, "{log}");
        }
        let duplicate = format!("duplicate-device-symbol {HEADER_LINE}");
        assert_eq!(shop.alerts("build"), [&*duplicate, "unresolved-culibos links.cmake:3"]);

        shop.edit("include/shop/math.cuh", "/**/", "inline");
        shop.edit("links.cmake", "${RANDOM}", "${RANDOM} CUDA::culibos");
        shop.run("cmake --build build");
        let gated = shop.try_run("cmake -B build -DGPU=sm_90 && cmake --build build");
        assert!(!gated.succeeded() && gated.log().contains("[no-kernel-image]"), "{}", gated.log());

        // The advice is for the target's own property, where it has one.
        let own =
            "set_target_properties(app PROPERTIES CUDA_ARCHITECTURES 80-real)\nnvscan_check(app";
        shop.edit("CMakeLists.txt", "nvscan_check(app", own);
        let log = shop.try_run("cmake --build build").log();
        assert!(log.contains("add 90 to the `CUDA_ARCHITECTURES` of `app`"), "{log}");
    }
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh"]
fn the_cmake_module_and_the_action_gate_on_a_snapshot_or_a_base_build() {
    let shop = Shop::new();
    common::copy(&common::repository().join("cmake/nvscan.cmake"), &shop.root);
    common::copy(&common::corpus().join("kernel-regression/src/kernels.cu"), &shop.root);
    let target = "add_library(k SHARED kernels.cu)\ninclude(nvscan.cmake)\nnvscan_check(k ${AGAINST} --gpu a100)";
    shop.edit("CMakeLists.txt", "add_subdirectory(src)", target);
    shop.run(
        "cmake -B build '-DAGAINST=SNAPSHOT;k.snapshot' && cmake --build build --target k_snapshot",
    );
    shop.run("cmake --build build && cp -r build base && nvscan snapshot build -o all.snapshot");

    shop.edit("kernels.cu", "0.1f;", "0.1;");
    for against in ["SNAPSHOT;k.snapshot", "BASE;base/libk.so"] {
        let run =
            shop.try_run(&format!("cmake -B build '-DAGAINST={against}' && cmake --build build"));
        assert!(!run.succeeded() && run.log().contains("[kernel-regression]"), "{}", run.log());
    }
    for base in ["all.snapshot", "base"] {
        let variables =
            "RUNNER_TEMP=.. GITHUB_OUTPUT=../output GITHUB_STEP_SUMMARY=../summary NVSCAN_OPTIONS=";
        let script = common::repository().join(".github/scan.sh");
        let run = shop.try_run(&format!(
            "{variables} NVSCAN_PATHS=build NVSCAN_BASE={base} '{}'",
            script.display()
        ));
        assert_eq!(run.status, Some(1), "{}", run.log());
        assert_eq!(
            run.stdout.matches("::warning file=kernels.cu,line=40,").count(),
            1,
            "{}",
            run.log()
        );
        shop.run("grep '| 0 → 1 |.*| FP64 | void scale' ../summary && rm ../summary");
    }
    // Taking the snapshot again accepts the change.
    shop.run("cmake -B build '-DAGAINST=SNAPSHOT;k.snapshot' && cmake --build build -t k_snapshot && cmake --build build");
}

/// A macro makes the names, so that only the compiler's line tables can place them.
#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh"]
fn line_tables_of_cubins_ptx_and_host_code() {
    let shop = Shop::new();
    let source =
        "#define MAKE(kind, name) kind void made_##name(int *x) { *x = 1; }\n\nMAKE(KIND, twice)\n";
    common::write(shop.root.join("src/made.cu"), source);
    let builds = [
        ("-dc -DKIND=__device__ -lineinfo -gencode arch=compute_80,code=sm_80", "-dlink", 3),
        ("-dc -DKIND=__device__ -lineinfo -gencode arch=compute_80,code=compute_80", "-dlink", 3),
        ("-dc -DKIND=__device__ -G -gencode arch=compute_80,code=sm_80", "-dlink", 3),
        ("-c -DKIND=__global__ -g -arch=sm_80 -Xcompiler=-fPIC", "-shared", 3),
        ("-dc -DKIND=__device__ -MD -arch=sm_80", "-dlink", 1),
    ];
    for (compile, link, line) in builds {
        shop.run(&format!("$CUDACXX {compile} src/made.cu -o a.o && cp a.o b.o"));
        let alerts = shop.alerts(&format!("link -- $CUDACXX -arch=sm_80 {link} a.o b.o"));
        assert_eq!(alerts, [format!("duplicate-device-symbol src/made.cu:{line}")], "{compile}");
    }
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh"]
fn cubs_kernel_points_at_the_include_and_relates_the_header() {
    let shop = Shop::new();
    let target = "add_library(programs OBJECT optix/miss.cu optix/raygen.cu)
        set_target_properties(programs PROPERTIES CUDA_PTX_COMPILATION ON CUDA_SEPARABLE_COMPILATION ON)
        include(nvscan.cmake)
        nvscan_check(programs)";
    shop.edit("CMakeLists.txt", "add_subdirectory(src)", target);
    common::copy(&common::repository().join("cmake/nvscan.cmake"), &shop.root);
    for flags in ["", "-lineinfo"] {
        let build =
            format!("CUDAARCHS=80 cmake -B build -DCMAKE_CUDA_FLAGS={flags} && make -C build");
        let run = shop.try_run(&build);
        assert!(!run.succeeded() && run.log().contains("[duplicate-weak-entry]"), "{}", run.log());
        assert_eq!(shop.alerts("build"), ["duplicate-weak-entry optix/miss.cu:2"]);
    }
    let result = shop.results("build").remove(0);
    let related: Vec<_> =
        result["relatedLocations"].as_array().unwrap().iter().map(place).collect();
    assert_eq!(related[0], "optix/raygen.cu:2");
    assert!(related[1].starts_with("file://") && related[1].contains("/cub/util_device.cuh:"));
    assert!(result["message"]["text"].as_str().unwrap().contains("[raygen.cu:2](1)"), "{result:#}");
}
