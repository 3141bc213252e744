//! The ways in which nvscan is installed and run by others.

mod common;

use std::path::Path;

use common::{Run, corpus, repository, shell};

fn quoted(path: &Path) -> String {
    shlex::try_quote(path.to_str().unwrap()).unwrap().into_owned()
}

/// Runs the Action's script as a runner would. Returns its run, job summary and outputs.
fn action(paths: &str, options: &str) -> (Run, String, Option<String>) {
    let temp = tempfile::tempdir().unwrap();
    let [paths, options] = [paths, options].map(|text| quoted(Path::new(text)));
    let script = format!(
        "export RUNNER_TEMP={0} GITHUB_STEP_SUMMARY={0}/summary GITHUB_OUTPUT={0}/output
        GITHUB_ACTION_PATH=$PWD NVSCAN_PATHS={paths} NVSCAN_OPTIONS={options} .github/scan.sh",
        quoted(temp.path())
    );
    let run = shell(&repository(), &script);
    let read = |name: &str| std::fs::read_to_string(temp.path().join(name)).ok();
    let sarif = read("output").and_then(|output| read(output.trim().strip_prefix("sarif=")?));
    (run, read("summary").unwrap_or_default(), sarif)
}

#[test]
fn the_action_annotates_summarises_and_gates() {
    let paths = "corpus/unresolved-culibos/failing\n\ncorpus/duplicate-weak-entry/failing\n";
    let (run, summary, sarif) = action(paths, "");
    assert_eq!(run.status, Some(1), "{}", run.log());
    assert!(run.stdout.starts_with("::error file=corpus/unresolved-culibos/"), "{}", run.stdout);
    assert!(summary.starts_with("## nvscan: 1 error, 1 warning"), "{summary}");
    assert!(sarif.unwrap().contains(r#""ruleId": "unresolved-culibos""#));

    let (run, summary, _) = action(paths, "--driver 580\n--ignore unresolved-culibos");
    assert!(run.succeeded() && summary.starts_with("## nvscan: 1 note"), "{}", run.log());
}

#[test]
fn the_action_evaluates_no_input_and_offers_no_incomplete_sarif() {
    let (run, _, sarif) = action("$(echo corpus); *\n--help", "`pwd`");
    assert_eq!((run.status, sarif), (Some(2), None));
    for literal in ["$(echo corpus); *:", "--help:", "`pwd`:"] {
        assert!(run.stderr.contains(literal), "{}", run.stderr);
    }
}

#[test]
#[ignore = "needs the actionlint of corpus/install-toolkits.sh"]
fn the_workflows_pass_actionlint() {
    let script = "actionlint && sed -n '/^```yaml/,/^```$/{/^```/!p}' docs/code-review.md | actionlint -ignore 'specifying action' -";
    shell(&repository(), script).expect_success();
}

/// One test, as both builds share a copy of the working tree and a target directory.
#[test]
#[ignore = "needs Python's venv, installs maturin, and builds nvscan twice"]
fn nvscan_runs_when_installed_from_a_wheel_or_a_git_url() {
    let scratch = tempfile::tempdir().unwrap();
    let script = format!(
        r#"export CARGO_TARGET_DIR=$PWD/target
        mkdir source
        git -C {0} ls-files -z | tar -C {0} --null -T - -c | tar -C source -x
        git -C source init -q && git -C source add -Af
        git -C source -c user.name=test -c user.email=test@invalid commit -qm nvscan
        cargo install -q --locked --debug --root cargo --git "file://$PWD/source" nvscan

        python3 -m venv builder && python3 -m venv venv
        builder/bin/pip wheel -q -C build-args='--profile dev --locked' ./source
        rm -rf source
        venv/bin/pip install -q --no-index nvscan-*.whl"#,
        quoted(&repository())
    );
    shell(scratch.path(), &script).expect_success();
    let failing = quoted(&corpus().join("unresolved-culibos/failing"));
    for root in ["cargo", "venv"] {
        let run = shell(scratch.path(), &format!("env -i {root}/bin/nvscan {failing}"));
        assert_eq!(run.status, Some(1), "{}", run.log());
        assert!(run.stdout.starts_with("error[unresolved-culibos]"), "{}", run.log());
    }
}
