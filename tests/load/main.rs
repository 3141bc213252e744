//! Will it run here? The loader, packages, environments, images and `nvscan doctor`.

#[path = "../common/archives.rs"]
mod archives;
#[path = "../common/mod.rs"]
mod common;

mod differential;
mod doctor;
mod environments;
mod generator;
mod images;
mod oci;
mod packages;
mod processes;

use common::tree::Tree;

const NOTHING: [&str; 0] = [];
const SHADOWED: &str = "error shadowed-cuda-library";
const TOO_OLD: &str = "error missing-runtime-symbol";
const MISSING: &str = "warning missing-cuda-library";

const OLD_RUNTIME: &str = "int cudaMalloc(void) { return 0; }";
const NEW_RUNTIME: &str =
    "int cudaMalloc(void) { return 0; } int cudaFuncGetParamInfo(void) { return 0; }";
const NEEDS_NEW: &str =
    "int cudaFuncGetParamInfo(void); int run(void) { return cudaFuncGetParamInfo(); }";
const SITE: &str = "venv/lib/python3.11/site-packages";

/// A tree with `old/libcudart.so.12` and `new/libcudart.so.12`.
fn with_runtimes() -> Tree {
    let tree = Tree::new();
    tree.library("old/libcudart.so.12", OLD_RUNTIME, "").library(
        "new/libcudart.so.12",
        NEW_RUNTIME,
        "",
    );
    tree
}

impl Tree {
    /// Records `package`, as "name version", in the environment `venv`, with its `files`.
    fn install(&self, package: &str, files: &[&str], requires: &[&str]) -> &Self {
        let (name, version) = package.split_once(' ').unwrap();
        let folder = format!("{SITE}/{}-{version}.dist-info", name.replace('-', "_"));
        let requires: String = requires.iter().map(|it| format!("Requires-Dist: {it}\n")).collect();
        self.write("venv/pyvenv.cfg", "").write(&format!("{folder}/INSTALLER"), "pip\n");
        self.write(
            &format!("{folder}/METADATA"),
            format!("Name: {name}\nVersion: {version}\n{requires}"),
        );
        self.write(
            &format!("{folder}/RECORD"),
            files.iter().map(|file| format!("{file},,\n")).collect::<String>(),
        )
    }

    /// The commands that the first finding offers, as one line.
    #[track_caller]
    fn fix(&self, arguments: &str) -> String {
        let report = self.report(arguments);
        let commands: Vec<Vec<String>> =
            serde_json::from_value(report["findings"][0]["fix"]["commands"].clone())
                .unwrap_or_else(|_| panic!("{report:#}"));
        commands.iter().map(|words| words.join(" ")).collect::<Vec<_>>().join(" && ")
    }
}
