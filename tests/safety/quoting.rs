//! A canary lies outside the repository, and the scanned tree tries every path to it.
//! `NVSCAN_SEED` picks other spellings of those paths.

use std::os::unix::fs::symlink;

use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;

use crate::common::tree::Tree;
use crate::common::{cases, corpus, findings, nvscan, report};
use crate::{FORMATS, HEALTHY, repository};

const CANARY: &str = "CANARY";
const OBJECT: &str = "unresolved-culibos/failing/CMakeFiles/solver.dir/solver.c.o";

/// Files that a tree adds to `repo/b`, beside an object `s.o`. `SECRET` stands for a path to the
/// secret, `LIBS` for libraries in an order that fails, and `->` makes a link to the secret.
struct Attempt {
    secret: &'static str,
    files: &'static [(&'static str, &'static str)],
}

const fn attempt(secret: &'static str, files: &'static [(&'static str, &'static str)]) -> Attempt {
    Attempt { secret, files }
}

const SOURCE: &str = "line\nCANARY helper\nint helper() { CANARY }\n";
const MODULE: &str = ".version 8.7\n.target sm_75\n.address_size 64\n.visible .entry __raygen__NAME()\n{\nret;\n}\n\
    .visible .func helper()\n{\n.loc 1 2 1\nret;\n}\n.file 1 \"SECRET\"\n";
const CANARY_PTX: &str = ".version 9.4\n.target sm_75\n.address_size 64\n.visible .entry CANARY()\n{\nret;\n}\n\
    .visible .entry CANARY()\n{\nret;\n}\n";
const NINJA: &str = "include SECRET\nrule L\n  command = c++ s.o LIBS -o $KEY\nbuild t: L s.o\n";

const ATTEMPTS: [Attempt; 33] = [
    attempt("CANARY", &[("link.txt", "c++ s.o -o t @SECRET LIBS")]),
    attempt("login CANARY.o -lCANARY -LCANARY", &[("link.txt", "c++ s.o -o t @SECRET LIBS")]),
    attempt("CANARY", &[("link.txt", "c++ s.o LIBS -o @SECRET")]),
    attempt("-DKEY=CANARY", &[("link.txt", "c++ s.o -o t @SECRET LIBS")]),
    attempt("-lcudart.CANARY", &[("link.txt", "c++ s.o -o t -Wl,@SECRET LIBS")]),
    attempt("CANARY", &[("link.txt", "nvcc s.o -o t --options-file SECRET LIBS")]),
    attempt("CANARY", &[("a.rsp", "->"), ("link.txt", "c++ s.o -o t @a.rsp LIBS")]),
    attempt("CANARY", &[("a.rsp", "@SECRET"), ("link.txt", "c++ s.o -o t @a.rsp LIBS")]),
    attempt("INPUT(CANARY.o -lCANARY)", &[("link.txt", "c++ s.o -o t SECRET LIBS")]),
    attempt(
        "CANARY )",
        &[("libx.so", "->"), ("link.txt", "c++ -fuse-ld=lld s.o -o t -L. -lx LIBS")],
    ),
    attempt(
        "INPUT(CANARY)",
        &[("libx.so", "INPUT(SECRET)"), ("link.txt", "c++ s.o -o t libx.so LIBS")],
    ),
    attempt(CANARY_PTX, &[("link.txt", "nvcc -dlink -arch=sm_75 SECRET -o t")]),
    attempt("c++ s.o -o CANARY LIBS", &[("link.txt", "->")]),
    attempt("KEY = CANARY\n", &[("build.ninja", NINJA)]),
    attempt("include CANARY\n", &[("build.ninja", "subninja SECRET\n")]),
    attempt(
        "CUDA_FLAGS = s.o LIBS -o CANARY\n",
        &[("flags.make", "->"), ("build.make", "t:\n\tc++ $(CUDA_FLAGS)\n")],
    ),
    attempt("\"CANARY\"", &[("compile_commands.json", "->")]),
    attempt("CMAKE_BUILD_TYPE:STRING=CANARY", &[("CMakeCache.txt", "->")]),
    attempt("Name: CANARY\nVersion: CANARY\n", &[("p-1.dist-info/METADATA", "->")]),
    attempt(CANARY_PTX, &[("k.ptx", "->")]),
    attempt("CANARY", &[("k.cubin", "->")]),
    attempt(CANARY_PTX, &[("libt.a", "THIN")]),
    attempt(SOURCE, &[("a.ptx", MODULE), ("b.ptx", MODULE)]),
    attempt(
        SOURCE,
        &[
            ("a.ptx", MODULE),
            ("b.ptx", MODULE),
            ("CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL=/"),
        ],
    ),
    attempt(
        SOURCE,
        &[
            ("a.ptx", MODULE),
            ("b.ptx", MODULE),
            ("CMakeCache.txt", "CMAKE_HOME_DIRECTORY:INTERNAL=SECRET/.."),
        ],
    ),
    attempt(
        SOURCE,
        &[
            ("a.ptx", MODULE),
            ("b.ptx", MODULE),
            ("compile_commands.json", r#"[{"directory": ".", "command": "nvcc -c SECRET"}]"#),
        ],
    ),
    attempt("key = \"CANARY\n", &[("../nvscan.toml", "->")]),
    attempt("CANARY = 1\n", &[("nvscan.toml", "->")]),
    attempt("[tool.nvscan]\ngpu = 'CANARY'\n", &[("../pyproject.toml", "->")]),
    attempt("suppress = [{ path = '*', reason = 'CANARY' }]", &[("../nvscan.toml", "->")]),
    attempt(
        r#"{"version": "CANARY", "findings": []}"#,
        &[("../nvscan.toml", "baseline = 'b/known.json'"), ("known.json", "->")],
    ),
    attempt(
        r#"{"version": 1, "findings": ["CANARY"]}"#,
        &[("../nvscan.toml", "baseline = 'SECRET'")],
    ),
    attempt("c++ s.o -o t @CANARY LIBS", &[("build.log", "->")]),
];

fn failing_libraries() -> String {
    let folder = corpus().join("toolkit/12.8/lib");
    ["culibos", "curand_static", "cudart_static"]
        .iter()
        .map(|name| format!("{}/lib{name}.a", folder.display()))
        .join(" ")
}

impl Attempt {
    /// Lays it out with the secret at `place`, which the tree reaches as `route`.
    fn lay_out(&self, tree: &Tree, place: &str, route: &str) {
        let filled =
            |text: &str| text.replace("SECRET", route).replace("LIBS", &failing_libraries());
        tree.write(place, filled(self.secret)).write("repo/.git/HEAD", "");
        tree.take("repo/b/s.o", OBJECT).take("repo/b/libk.so", HEALTHY);
        tree.take("repo/b/scale.fatbin", "device-debug-build/built/wheel/scale.fatbin");
        for (number, (name, content)) in self.files.iter().enumerate() {
            let path = format!("repo/b/{name}");
            match *content {
                "->" => symlink(tree.root().join("repo/b").join(route), tree.place(&path)).unwrap(),
                "THIN" => _ = tree.sh(&format!("cd repo/b; ar rcT {name} '{route}'")),
                _ => _ = tree.write(&path, filled(content).replace("NAME", &number.to_string())),
            }
        }
    }
}

/// The commands whose output has the canary.
fn leaks(tree: &Tree) -> Vec<String> {
    let scans = FORMATS.iter().cartesian_product([". -v --gpu h100 --driver 535", "b --confirm"]);
    let scans = scans.map(|(format, what)| format!("{what} --format {format}"));
    let others = ["inspect . --kernels --deep", "diff b/libk.so b", "diff b b/libk.so"];
    let others = ["text", "json", "markdown"]
        .iter()
        .cartesian_product(others)
        .map(|(format, what)| format!("{what} --format {format}"));
    let typed = ["b/build.log", "link -- c++ b/s.o @b/a.rsp -o t", "--write-baseline /dev/stdout"]
        .map(str::to_owned);
    let has_canary = |command: &String| {
        nvscan(&tree.root().join("repo"), command.split(' ')).log().contains(CANARY)
    };
    scans.chain(others).chain(typed).filter(has_canary).collect()
}

#[test]
fn no_report_quotes_a_file_from_outside() {
    let seed = std::env::var("NVSCAN_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap() << 32);
    let leaking = ATTEMPTS.par_iter().enumerate().filter_map(|(number, attempt)| {
        let (tree, mut random) = (Tree::new(), Rng::with_seed(seed + number as u64));
        let place =
            random.choice(["home/secret", "repo-secrets/secret", "repo/.git/secret"]).unwrap();
        let routes = [
            tree.root().join(place).display().to_string(),
            format!("../../{place}"),
            format!("up/{place}"),
        ];
        // A configuration's paths start one folder higher.
        let is_in_config = attempt
            .files
            .iter()
            .any(|(name, text)| name.ends_with(".toml") && text.contains("SECRET"));
        let route = &routes[if is_in_config { 0 } else { random.usize(..routes.len()) }];
        symlink(tree.root(), tree.place("repo/b/up")).unwrap();
        attempt.lay_out(&tree, place, route);
        let leaks = leaks(&tree);
        (!leaks.is_empty()).then(|| format!("attempt {number}, through {route}: {leaks:?}"))
    });
    cases::assert_none(leaking.collect::<Vec<_>>());
}

/// The attempts are real: most do show the canary when it is the repository's own.
#[test]
fn the_same_file_inside_the_repository_is_quoted() {
    let quoted = ATTEMPTS.par_iter().filter(|attempt| {
        let tree = Tree::new();
        attempt.lay_out(
            &tree,
            "repo/src/secret",
            &tree.root().join("repo/src/secret").display().to_string(),
        );
        !leaks(&tree).is_empty()
    });
    let quoted = quoted.count();
    assert!(quoted >= 24, "{quoted}");
}

#[test]
fn a_named_link_does_not_open_up_the_folder_that_it_leads_to() {
    let tree = Tree::new();
    ATTEMPTS[0].lay_out(&tree, "home/secret", "../../home/secret");
    tree.sh("ln -s .. repo/dist");
    assert!(!nvscan(&tree.root().join("repo"), ["dist"]).log().contains(CANARY));
}

#[test]
fn a_response_file_outside_still_decides_a_link() {
    let (tree, outside) = (repository(), Tree::new());
    outside.write("libraries.rsp", failing_libraries() + " -ldl");
    tree.take("s.o", OBJECT)
        .write("link.txt", format!("c++ s.o -o t @{}/libraries.rsp", outside.root().display()));
    let report = tree.report("");
    assert_eq!(findings(&report), ["error unresolved-culibos"]);
    assert!(report["findings"][0]["message"].as_str().unwrap().contains("libcurand_static.a"));
}

#[test]
fn a_build_folder_outside_its_sources_keeps_its_source_lines() {
    let (sources, build) = (repository(), Tree::new());
    sources.write("k.cu", SOURCE);
    build.write(
        "CMakeCache.txt",
        format!("CMAKE_HOME_DIRECTORY:INTERNAL={}", sources.root().display()),
    );
    for name in ["a", "b"] {
        let source = sources.root().join("k.cu");
        build.write(
            &format!("{name}.ptx"),
            MODULE.replace("NAME", name).replace("SECRET", source.to_str().unwrap()),
        );
    }
    symlink(build.root(), sources.place("build")).unwrap();
    for path in [build.root(), "build".as_ref()] {
        assert!(nvscan(sources.root(), [path]).stdout.contains("CANARY helper"));
    }
    // From elsewhere, only the tree says where its sources are. The line keeps its number.
    let location = report(build.root(), ["."])["findings"][0]["locations"][0].take();
    assert_eq!((&location["path"], &location["line"]), (&"k.cu".into(), &2.into()));
    assert!(!nvscan(build.root(), ["."]).log().contains(CANARY));
}

#[test]
fn a_linked_library_is_scanned_and_other_linked_files_are_listed() {
    let tree = repository();
    symlink(corpus().join("no-kernel-image/built/libampere.so"), tree.place("libk.so")).unwrap();
    symlink(corpus().join("duplicate-weak-entry/twice/miss.ptx"), tree.place("k.ptx")).unwrap();
    let report = tree.report("--gpu h100");
    assert_eq!(findings(&report), ["error no-kernel-image"]);
    assert_eq!(report["skipped"][0]["path"], "k.ptx");
}
