//! The judges that need a GPU. Without one, each reports itself as ignored.

mod common;

use std::path::Path;
use std::time::Duration;

use common::cases::{self, Case};
use common::cures::{self, Cure};
use common::{NVSCAN, corpus, report, shell};
use libtest_mimic::{Arguments, Trial as Test};
use nvscan_confirm::Answer;
use nvscan_model::{Experiment, Stored, Targets, Trial};
use tempfile::TempDir;

fn main() {
    let has_gpu =
        try_out(Trial::DriverLink(vec![module("healthy/miss.ptx")])).unavailable.is_none();
    let mut of_corpus = Vec::new();
    for folder in cases::folders(&corpus()) {
        let cases = cases::of(&folder);
        for cure in cures::of(&folder).into_iter().filter(|cure| cure.untried.is_none()) {
            let case = cases.iter().find(|case| case.name == cure.case).unwrap().clone();
            let name = format!("{}, after \"{}\"", case.title(), cure.advice);
            of_corpus.extend(
                cure.needs_gpu(&case).then(|| test(&name, move || judge_cured(&cure, case))),
            );
        }
        let on_gpu = cases.into_iter().filter(|case| case.gpu);
        of_corpus.extend(on_gpu.map(|case| {
            test(&case.title(), move || {
                let (_scratch, case) = in_copy(case);
                judge(&case);
            })
        }));
    }
    let own = [
        test("the driver confirms one entry twice in a module", driver_confirms_an_entry_twice),
        test(
            "OptiX and the driver's linker confirm two visible definitions",
            both_linkers_confirm_strong_duplicates,
        ),
        test("healthy twins pass the same experiments", healthy_twins_pass),
    ];
    let tests = of_corpus
        .into_iter()
        .chain(own)
        .map(|test| test.with_kind("needs a GPU").with_ignored_flag(!has_gpu));
    libtest_mimic::run(&Arguments::from_args(), tests.collect()).exit();
}

fn test(name: &str, run: impl FnOnce() + Send + 'static) -> Test {
    Test::test(name, || {
        run();
        Ok(())
    })
}

/// The case in a copy of the corpus, whose toolkits are all the one on `PATH`.
fn in_copy(case: Case) -> (TempDir, Case) {
    let scratch = tempfile::tempdir().unwrap();
    common::copy(&corpus().join("."), scratch.path());
    let script = r#"sed -i 's|"$CACHE/toolkits/$1/bin/nvcc"|command nvcc|' lib.sh
        sed -i 's|"$CACHE/toolkits/12.8/bin/bin2c"|bin2c|' */build.sh
        rm -r toolkit/12.8/lib; ln -s "$(dirname "$(command -v nvcc)")/../lib64" toolkit/12.8/lib"#;
    shell(scratch.path(), script).expect_success();
    let folder = scratch.path().join(case.folder.file_name().unwrap());
    (scratch, Case { folder, ..case })
}

fn judge_cured(cure: &Cure, case: Case) {
    let (_corpus, case) = in_copy(case);
    if cure.real_only {
        shell(&case.folder, "REAL=1 bash build.sh").expect_success();
    }
    let (_folder, cured) = cure.applied_to(&case).unwrap();
    judge(&cured);
}

fn judge(case: &Case) {
    assert!(case.is_judged(), "nothing judges this case");
    if let Some(status) = &case.confirm {
        let confirmation = &case.report(&["--confirm"])["findings"][0]["confirmation"];
        assert_eq!(confirmation["status"], **status, "{confirmation:#}");
        assert!(case.says.as_ref().is_none_or(
            |says| case.judge.is_some() || confirmation["log"].to_string().contains(says)
        ));
    }
    if case.judge.is_some() {
        cases::assert_none(case.misjudgement());
    }
    if let Some(folder) = &case.pipeline {
        let program = |(module, entry): (&str, &str)| {
            let text = std::fs::read(case.folder.join(folder).join(module)).unwrap();
            (Stored::plain(text.into()), vec![entry.to_owned()])
        };
        let programs =
            [("raygen.ptx", "__raygen__camera"), ("miss.ptx", "__miss__sky")].map(program);
        let answer = try_out(Trial::Optix(programs.into()));
        assert!(answer.unavailable.is_none() && answer.failed == case.says.is_some(), "{answer:?}");
    }
}

fn module(path: &str) -> Stored {
    Stored::plain(std::fs::read(corpus().join("duplicate-weak-entry").join(path)).unwrap().into())
}

fn try_out(trial: Trial) -> Answer {
    let options = nvscan_confirm::Options {
        targets: &Targets::default(),
        scanned: &[],
        worker: Path::new(NVSCAN),
        time_limit: Duration::from_secs(120),
    };
    nvscan_confirm::try_out(&[Experiment::new(trial, [""; 0])], &options).unwrap().remove(0)
}

fn confirmation(folder: &str) -> serde_json::Value {
    report(&corpus().join("duplicate-weak-entry"), ["--confirm", folder])["findings"][0]["confirmation"].take()
}

fn driver_confirms_an_entry_twice() {
    let confirmation = confirmation("twice");
    assert_eq!(
        (&confirmation["status"], &confirmation["by"]),
        (&"confirmed".into(), &"driver".into()),
        "{confirmation:#}"
    );
    assert!(confirmation["gpu"].is_string() && confirmation["version"].is_string());
}

fn both_linkers_confirm_strong_duplicates() {
    let first = confirmation("strong-helper");
    for (confirmation, tool, log) in
        [(&first, "OptiX", "7251"), (&first["others"][0], "driver linker", "Multiple definition")]
    {
        assert_eq!(
            (&confirmation["status"], &confirmation["by"]),
            (&"confirmed".into(), &tool.into()),
            "{first:#}"
        );
        assert!(confirmation["log"].to_string().contains(log), "{first:#}");
    }
}

fn healthy_twins_pass() {
    for folder in ["healthy", "static-helper", "same-parameters"] {
        let [raygen, miss] = ["raygen", "miss"].map(|name| module(&format!("{folder}/{name}.ptx")));
        // Only OptiX merges launch parameters that both modules define.
        let link =
            (folder != "same-parameters").then(|| Trial::DriverLink(vec![raygen.clone(), miss]));
        for trial in [Trial::Jit(raygen)].into_iter().chain(link) {
            let answer = try_out(trial);
            assert!(
                !answer.failed && answer.unavailable.is_none() && answer.gpu.is_some(),
                "{folder}: {answer:?}"
            );
        }
    }
}
