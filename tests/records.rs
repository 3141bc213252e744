//! The corpus's culibos link, recorded in each way that nvscan reads, and run through `--exec`.

mod common;

use std::path::PathBuf;

use common::tree::Tree;
use common::{copy, corpus, findings, nvscan, report, shell, write};
use serde_json::Value;
use tempfile::TempDir;

const EARLY: &str = "-lculibos -lcurand_static -lcudart_static";
const LATE: &str = "-lcurand_static -lculibos -lcudart_static";
const CULIBOS: [&str; 1] = ["error unresolved-culibos"];

/// A directory with `app/solver.o`, and the stand-in libraries in `my café`.
struct Project {
    _scratch: TempDir,
    root: PathBuf,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap().join("été 1");
        let object = corpus().join("unresolved-culibos/failing/CMakeFiles/solver.dir/solver.c.o");
        write(root.join("app/solver.o"), std::fs::read(object).unwrap());
        copy(&corpus().join("toolkit/12.8/lib"), &root.join("my café"));
        for (name, text) in files {
            write(root.join(name), text.replace("ROOT", root.to_str().unwrap()));
        }
        Self { _scratch: scratch, root }
    }

    fn scan(&self, path: &str) -> Value {
        report(&self.root, [path])
    }
}

/// Asserts that `path` shows the fault when `LIBS` in `files` is in the wrong order, and only
/// then, however the files are saved. Returns where the finding points.
#[track_caller]
fn assert_read(path: &str, files: &[(&str, &str)]) -> String {
    let savings: [fn(String) -> String; 3] =
        [|text| format!("\u{feff}{text}"), |text| text.replace('\n', "\r\n"), |text| text];
    let mut places = Vec::new();
    for save in savings {
        for (libraries, expected) in [(LATE, &[][..]), (EARLY, &CULIBOS)] {
            let texts: Vec<_> =
                files.iter().map(|(_, text)| save(text.replace("LIBS", libraries))).collect();
            let saved: Vec<_> =
                files.iter().zip(&texts).map(|(file, text)| (file.0, &**text)).collect();
            let report = Project::with(&saved).scan(path);
            assert_eq!(findings(&report), expected, "{report:#}");
            assert!(report["skipped"][0].is_null() && report["errors"][0].is_null(), "{report:#}");
            if let Some(location) = report["findings"][0]["locations"].get(0) {
                places.push(format!("{}:{}", location["path"].as_str().unwrap(), location["line"]));
            }
        }
    }
    places.dedup();
    places.join(", ")
}

#[test]
fn a_cmake_link_script_runs_where_its_target_is() {
    let script = ("app/CMakeFiles/app.dir/link.txt", "ccache c++ solver.o -L\"../my café\" LIBS\n");
    assert_eq!(assert_read(".", &[script]), "app/CMakeFiles/app.dir/link.txt:1");
}

#[test]
fn a_custom_command_of_a_makefile() {
    let makefile = "X = LIBS\napp:\n\tcd app && c++ solver.o -L'../my café' $(X) -o app\n";
    let path = "CMakeFiles/app.dir/build.make";
    assert_eq!(assert_read(".", &[(path, makefile)]), format!("{path}:3"));
}

#[test]
fn nested_response_files() {
    let files = [
        ("link.txt", "c++ @objects.rsp -o out\n"),
        ("objects.rsp", "app/solver.o\n-Lmy\\ café @libraries.rsp\n"),
        ("libraries.rsp", "\nLIBS\n"),
    ];
    assert_eq!(assert_read(".", &files), "libraries.rsp:2");
}

#[test]
fn a_ninja_manifest_with_a_generated_response_file() {
    let rules = "rule link\n  command = : && c++ @$rspfile -o $out && :\n  rspfile = $out.rsp\n  \
        rspfile_content = $in $libs\n";
    let manifest =
        "include rules.ninja\nbuild out: link app/solver.o\n  libs = -L'my$ café' $\n    LIBS\n";
    let files = [("build.ninja", manifest), ("rules.ninja", rules)];
    assert_eq!(assert_read(".", &files), "build.ninja:4");
}

#[test]
fn a_linker_script_stands_for_its_inputs() {
    let link = ("link.txt", "c++ app/solver.o -L'my café' -lmath\n");
    let script = ("my café/libmath.so", "/* GNU ld script */\nINPUT ( LIBS )\n");
    assert_eq!(assert_read(".", &[link, script]), "link.txt:1");

    let group = "GROUP(libculibos.a \"ROOT/my café/libcurand_static.a\" -lcudart_static)";
    let report = Project::with(&[link, (script.0, group)]).scan(".");
    assert!(findings(&report).is_empty() && report["skipped"][0].is_null(), "{report:#}");
}

#[test]
fn a_parallel_make_log() {
    let log = "make[1]: Entering directory 'ROOT/app'\nmake[1]: Entering directory 'ROOT/my café'\n\
        \x1b[32mlibtool: link:\x1b[0m g++ solver.o -o out \\\n  -L'../my café' LIBS\n";
    assert_eq!(assert_read("make.log", &[("make.log", log)]), "make.log:4");
}

#[test]
fn prefixes_stack_and_stand_on_continued_lines() {
    let prefixes = [
        "#7 12.31 ",
        "2027-01-02T08:00:01.1234567Z #7 12.31 ",
        "worker-1  | ",
        "solver> ",
        "build\tCompile\t2027-01-02T08:00:01.1234567Z ",
    ];
    for prefix in prefixes {
        let log = format!("{prefix}c++ app/solver.o -o solver \\\n{prefix}  -L'my café' LIBS\n");
        assert_eq!(assert_read("build.log", &[("build.log", &log)]), "build.log:2", "{prefix}");
    }
}

#[test]
fn an_escape_sequence_that_never_ends_hides_only_its_line() {
    for start in ["\x1b]0;title", "\x1bPdata"] {
        let log = format!("{start}\nc++ app/solver.o -o solver -L'my café' LIBS\n");
        assert_read("build.log", &[("build.log", &log)]);
    }
}

#[test]
fn a_sound_builds_log_without_commands_is_skipped_and_other_text_is_an_error() {
    let log = "   Compiling solver v0.1.0\n    Finished `release` profile in 2s\n";
    let project = Project::with(&[("build.log", log), ("notes.txt", "Buy milk.\n")]);
    assert!(project.scan("build.log")["skipped"].to_string().contains("no failed step"));
    let built = common::corpus().join("toolkit-mismatch/built/fill.ptx");
    assert!(nvscan(&project.root, ["build.log".as_ref(), built.as_os_str()]).succeeded());
    assert!(nvscan(&project.root, ["build.log"]).succeeded());
    assert_eq!(nvscan(&project.root, ["notes.txt"]).status, Some(2));
}

#[test]
fn a_pattern_in_a_log_does_not_match_the_output() {
    let log = "  [1/1] cd app && g++ *.o -o out.o -L'../my café' LIBS\n";
    assert_eq!(assert_read("log", &[("log", log), ("app/out.o", "")]), "log:1");
}

/// Spack keeps its log beside the source folder, and quotes every word.
#[test]
fn a_spack_log() {
    let log = "==> solver: Executing phase: 'build'\n\
        ==> [2026-01-02-03:04:05.678901] 'make' '-j16' 'V=1'\n\
        ==> [2026-01-02-03:04:06.1] '/spack/lib/spack/env/gcc/g++' 'solver.o' '-o' 'out' \
        '-LROOT/my café' LIBS\n";
    let path = "spack-build-out.txt";
    assert_eq!(assert_read(path, &[(path, log)]), format!("{path}:3"));
}

#[test]
fn lines_that_overwrite_each_other() {
    let log =
        "\r[1/2] cc -c a.c -o a.o\x1b[K\r[2/2] c++ app/solver.o -o out -L'my café' LIBS\x1b[K\n";
    assert_eq!(assert_read("log", &[("log", log)]), "log:3");
}

#[test]
fn only_the_last_attempt_in_a_log_counts() {
    let link = "c++ app/solver.o -o out -L'my café'";
    let log = format!("{link} -lcurand_static\n{link} LIBS\n");
    assert_eq!(assert_read("log", &[("log", &log)]), "log:2");
}

#[test]
fn what_the_shell_would_add_is_not_taken_for_missing() {
    for unknown in ["$(pkg-config --libs culibos)", "`cat flags`", "$LDLIBS", "@gone.rsp"] {
        let log = format!("c++ app/solver.o -o out -L'my café' -lcurand_static {unknown}");
        let report = Project::with(&[("log", &log)]).scan("log");
        assert!(findings(&report).is_empty(), "{report:#}");
        assert!(report["skipped"].to_string().contains("checked in part"), "{report:#}");
    }
}

#[test]
fn a_link_script_that_the_makefile_no_longer_runs_is_ignored() {
    let script = format!("c++ app/solver.o -L'my café' {EARLY}");
    for (run, expected) in [("dlink.txt", &CULIBOS[..]), ("link.txt", &[])] {
        let makefile = format!("\tcmake -E cmake_link_script CMakeFiles/app.dir/{run}");
        let files = [
            ("CMakeFiles/app.dir/dlink.txt", &*script),
            ("CMakeFiles/app.dir/build.make", &makefile),
        ];
        assert_eq!(findings(&Project::with(&files).scan(".")), expected);
    }
}

#[test]
fn files_that_include_each_other_stop_the_job_and_spare_the_rest() {
    let failing = format!("c++ app/solver.o -L'my café' {EARLY}");
    for (cause, files) in [
        ("response file `a`", [("x/link.txt", "cc @a"), ("x/a", "@b"), ("x/b", "@a")]),
        (
            "include each other",
            [("x/build.ninja", "include a"), ("x/a", "subninja b"), ("x/b", "include a")],
        ),
        (
            "linker script `x/a`",
            [("x/link.txt", "cc a"), ("x/a", "INPUT(./b ./b)"), ("x/b", "GROUP(a a)")],
        ),
    ] {
        let project = Project::with(&[&files[..], &[("link.txt", &failing)]].concat());
        let run = nvscan(&project.root, ["."]);
        assert_eq!(run.status, Some(2), "{}", run.log());
        assert!(
            run.log().contains(cause) && run.log().contains("unresolved-culibos"),
            "{}",
            run.log()
        );
    }
}

#[test]
fn a_broken_record_is_skipped_in_a_tree_and_an_error_if_named() {
    for (name, text, cause) in [
        ("compile_commands.json", "[{", "not a compilation database"),
        ("build.ninja", "include gone.ninja", "`gone.ninja`, which cannot be read"),
    ] {
        let project = Project::with(&[(name, text)]);
        for (path, status) in [(".", 0), (name, 2)] {
            let run = nvscan(&project.root, [path]);
            assert_eq!(run.status, Some(status), "{}", run.log());
            assert!(run.log().contains(name) && run.log().contains(cause), "{}", run.log());
        }
    }
}

/// A copy of the corpus's Debian layout, changed by `script`, and scanned.
fn debian_after(script: &str) -> Value {
    let scratch = tempfile::tempdir().unwrap();
    copy(&corpus().join("lto-missing-libnvvm/healthy"), &scratch.path().join("case"));
    shell(&scratch.path().join("case/root/usr"), script).expect_success();
    report(scratch.path(), ["case/build"])
}

#[test]
fn a_dangling_libnvvm_is_named() {
    let report = debian_after("ln -sf libnvvm.so.3 lib/nvidia-cuda-toolkit/lib64/libnvvm.so");
    assert_eq!(findings(&report), ["error lto-missing-libnvvm"]);
    assert!(report["findings"].to_string().contains("a link to nothing"), "{report:#}");
}

#[test]
fn a_toolkit_behind_what_cannot_be_followed_is_not_guessed() {
    for script in [
        r#"printf '#!/bin/sh\nexec "$CUDA_HOME/bin/nvcc" "$@"\n' >bin/nvcc"#,
        r#"printf '#!/bin/sh\nexec ./nvcc "$@"\n' >bin/nvcc"#,
        "echo binary >bin/ccache && ln -sf ccache bin/nvcc",
    ] {
        let report = debian_after(script);
        assert!(findings(&report).is_empty(), "{report:#}");
        assert!(report["skipped"].to_string().contains("nvcc.profile"), "{report:#}");
    }
}

/// Stands in for a compiler: echoes its arguments and its input, and ends as `$END` says.
const COMPILER: &str = "#!/bin/sh\necho \"$@\"; cat; echo own message >&2; eval \"$END\"\n";

fn launch(project: &Project, options: &str, end: &str) -> common::Run {
    let link = format!("./cc app/solver.o -L'my café' {EARLY}");
    let script =
        format!("chmod +x cc; END='{end}' exec nvscan link --exec {options} -- {link} <<<in");
    shell(&project.root, &script)
}

#[test]
fn exec_adds_findings_to_stderr_and_changes_nothing_else() {
    let project = Project::with(&[("cc", COMPILER)]);
    for (end, status) in [("exit 0", Some(0)), ("exit 7", Some(7)), ("kill -9 $$", None)] {
        let run = launch(&project, "", end);
        assert_eq!(run.status, status);
        assert_eq!(run.stdout, format!("app/solver.o -Lmy café {EARLY}\nin\n"));
        assert!(run.stderr.starts_with("error[unresolved-culibos]"), "{}", run.stderr);
        assert!(run.stderr.ends_with("\nown message\n"), "{}", run.stderr);
    }
}

#[test]
fn no_broken_option_or_configuration_stops_the_link() {
    for (options, configuration, complaint) in [
        ("--no-such-option", "", "--no-such-option"),
        ("--gpu banana", "", "banana"),
        ("--config gone.toml", "", "gone.toml"),
        ("--output gone/report", "", "gone/report"),
        ("", "= not TOML", "nvscan.toml"),
    ] {
        let project = Project::with(&[("cc", COMPILER), ("nvscan.toml", configuration)]);
        let run = launch(&project, options, "exit 0").expect_success();
        assert!(run.stdout.starts_with("app/solver.o"), "{}", run.log());
        assert!(run.stderr.contains(complaint), "{}", run.log());
    }
}

#[test]
fn exec_is_silent_about_commands_that_do_not_link() {
    let project = Project::with(&[("cc", COMPILER), ("ar", COMPILER)]);
    for command in ["./ar qc libx.a x.o", "./cc -c x.c", "./cc --version"] {
        let run = shell(&project.root, &format!("chmod +x ar cc; nvscan link --exec -- {command}"));
        assert_eq!(run.expect_success().stderr, "own message\n");
    }
    assert_eq!(nvscan(&project.root, ["link", "--exec", "--", "./gone"]).status, Some(127));
}

#[test]
fn each_link_that_defines_a_kernel_twice_is_named() {
    let tree = Tree::new();
    tree.take("built", "duplicate-device-symbol/built");
    let link = |output| format!("c++ -shared built/fill.o built/copy.o -o {output}\n");
    tree.write("build.log", link("libone.so") + &link("libtwo.so"));
    let printed = tree.run("--select duplicate-device-symbol build.log").stdout;
    assert!(
        ["`libone.so` will not", "`libtwo.so` will not"].iter().all(|it| printed.contains(it)),
        "{printed}"
    );
}

#[test]
fn what_the_launcher_printed_is_not_taken_for_the_builds_own_words() {
    let project = Project::with(&[("cc", COMPILER)]);
    let printed = launch(&project, "", "exit 0").stderr;
    assert!(printed.contains("undefined reference to"), "{printed}");
    write(project.root.join("build.log"), format!("[ 50%] Built target k\n{printed}"));
    let report = project.scan("build.log");
    assert!(findings(&report).is_empty() && report["errors"][0].is_null(), "{report:#}");
}

#[test]
fn a_trees_cuda_source_without_an_object_is_mentioned() {
    let tree = Tree::new();
    tree.write("build/CMakeCache.txt", "").write("k.cu", "");
    tree.write("build/CMakeFiles/k.dir/build.make", "k.cu.o:\n\tnvcc -c ../k.cu -o k.cu.o\n");
    assert!(tree.run("build").expect_success().stdout.contains("it has no object for k.cu"));
    tree.take("build/k.cu.o", "corrupt-artifact/healthy/fill.o");
    assert!(tree.report("build")["skipped"][0].is_null());
}
