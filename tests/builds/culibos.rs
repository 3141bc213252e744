//! `unresolved-culibos` against four linkers, with NVIDIA's static libraries.

use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use crate::{Workspace, common};

const LINKERS: [&str; 4] = ["bfd", "gold", "lld", "mold"];

/// A way to link, and the linkers with which it fails.
struct Row {
    name: &'static str,
    kind: &'static str,
    flag: &'static str,
    /// `STATIC` and `SHARED` stand for the library under test.
    libraries: &'static str,
    fails_with: &'static [&'static str],
}

const EARLY: Row = Row {
    name: "early",
    kind: "PROGRAM",
    flag: "-O0",
    libraries: "libculibos.a STATIC",
    fails_with: &["bfd", "gold"],
};

const ROWS: [Row; 7] = [
    EARLY,
    Row { name: "late", libraries: "STATIC libculibos.a", fails_with: &[], ..EARLY },
    Row { name: "absent", libraries: "STATIC", fails_with: &LINKERS, ..EARLY },
    Row { name: "lto", flag: "-flto", fails_with: &["gold"], ..EARLY },
    Row { name: "plugin", kind: "SHARED", ..EARLY },
    Row { name: "hidden", libraries: "libculibos.a SHARED STATIC", fails_with: &[], ..EARLY },
    Row { name: "unhidden", libraries: "libculibos.a STATIC SHARED", ..EARLY },
];

struct Library {
    entry: &'static str,
    archives: &'static str,
    shared: &'static str,
}

struct Link {
    target: String,
    row: &'static Row,
    linker: &'static str,
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, Ninja, gold, lld and mold"]
fn static_curand() {
    let archives = "libcurand_static.a";
    compare(&Library { entry: "curandCreateGenerator", archives, shared: "libcurand.so" });
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, Ninja, gold, lld and mold"]
fn static_cufft() {
    let archives = "libcufft_static_nocallback.a";
    compare(&Library { entry: "cufftPlan1d", archives, shared: "libcufft.so" });
}

#[test]
#[ignore = "needs the toolkits of corpus/install-toolkits.sh, Ninja, gold, lld and mold"]
fn static_cublas() {
    let archives = "libcublas_static.a libcublasLt_static.a";
    let shared = "libcublas.so libcublasLt.so";
    compare(&Library { entry: "cublasCreate_v2", archives, shared });
}

fn compare(library: &Library) {
    let workspace = Workspace::new("culibos", "12.8");
    let links = links();
    let calls = links.iter().map(|link| link.cmake_call(library)).join("\n");
    common::write(workspace.root.join("links.cmake"), calls);
    workspace.run("cmake -B make && cmake -B ninja -G Ninja");

    // Until its caller is compiled, nothing shows that the library is used, or how.
    let at_risk = |link: &&Link| link.fails() || link.row.name == "lto" && link.linker == "bfd";
    for tree in ["make", "ninja"] {
        let expected = links.iter().filter(at_risk).collect_vec();
        assert_reports(&workspace.scan(tree), "warning", &expected, &links);
    }

    let targets = links.iter().map(|link| &link.target).join(" ");
    workspace.run(&format!(
        "for target in {targets}; do
            object=CMakeFiles/$target.dir/caller.c.o
            make -s -C make -f CMakeFiles/$target.dir/build.make $object
            ninja -C ninja $object
        done"
    ));
    let failing = links.iter().filter(|link| link.fails()).collect_vec();
    for tree in ["make", "ninja"] {
        assert_reports(&workspace.scan(tree), "error", &failing, &links);
    }
    links.par_iter().for_each(|link| link.judge(&workspace));
}

fn links() -> Vec<Link> {
    let link = |(row, linker): (&'static Row, _)| Link {
        target: format!("{}_{linker}", row.name),
        row,
        linker,
    };
    // lld cannot read GCC's LTO objects.
    let is_possible = |link: &Link| (link.row.flag, link.linker) != ("-flto", "lld");
    ROWS.iter().cartesian_product(LINKERS).map(link).filter(is_possible).collect()
}

/// Asserts that the findings are culibos at `level`, and concern the `expected` links only.
#[track_caller]
fn assert_reports(report: &Value, level: &str, expected: &[&Link], all: &[Link]) {
    let wanted = format!("{level} unresolved-culibos");
    assert!(common::findings(report).iter().all(|finding| *finding == wanted), "{report:#}");
    let text = report["findings"].to_string();
    let is_named = |link: &&Link| text.contains(&format!("`{}`", link.output()));
    let named = all.iter().filter(is_named).map(|link| &link.target).collect_vec();
    assert_eq!(named, expected.iter().map(|link| &link.target).collect_vec(), "{report:#}");
}

impl Link {
    fn fails(&self) -> bool {
        self.row.fails_with.contains(&self.linker)
    }

    fn output(&self) -> String {
        match self.row.kind {
            "SHARED" => format!("lib{}.so", self.target),
            _ => self.target.clone(),
        }
    }

    fn cmake_call(&self, library: &Library) -> String {
        let Self { target, linker, row: Row { kind, flag, libraries, .. } } = self;
        let files = libraries.replace("STATIC", library.archives).replace("SHARED", library.shared);
        let files = files.split(' ').chain(["libcudart_static.a"]);
        let paths = files.map(|file| format!("$ENV{{CUDA_LIB}}/{file}")).join(" ");
        let entry = library.entry;
        format!(
            "link({target} {kind} {entry} {flag} \"{flag};-fuse-ld={linker}\" {paths} stdc++ m)"
        )
    }

    /// Runs the real link, and `nvscan link` on the same command.
    fn judge(&self, workspace: &Workspace) {
        let (target, output) = (&self.target, self.output());
        let script = format!("make/CMakeFiles/{target}.dir/link.txt");
        let command = std::fs::read_to_string(workspace.root.join(script)).unwrap();
        let typed =
            workspace.try_run(&format!("cd make && nvscan link --format json -- {command}"));
        let expected = if self.fails() { &["error unresolved-culibos"][..] } else { &[] };
        assert_eq!(common::findings(&typed.json()), expected, "{target}: {}", typed.log());

        let mut real = workspace.try_run(&format!("cd make && {command}"));
        if self.row.kind == "SHARED" {
            real.expect_success();
            real = workspace.try_run(&format!("LD_BIND_NOW=1 LD_PRELOAD=make/{output} /bin/true"));
            workspace.assert_finds(&format!("make/{output}"), expected);
        }
        assert_eq!(real.succeeded(), !self.fails(), "{target}: {}", real.log());
        assert_eq!(real.stderr.contains("culibos"), self.fails(), "{target}: {}", real.log());
        // Each output has hundreds of megabytes.
        workspace.run(&format!("rm -f make/{output}"));
    }
}
