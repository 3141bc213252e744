//! The judges that need a GPU. Without one, each reports itself as ignored.

mod common;

use std::path::Path;
use std::time::Duration;

use common::cases::{self, Case};
use common::{NVSCAN, corpus, report, shell};
use libtest_mimic::{Arguments, Trial as Test};
use nvscan_confirm::Answer;
use nvscan_model::{Experiment, Stored, Targets, Trial};

fn main() {
    let has_gpu =
        try_out(Trial::DriverLink(vec![module("healthy/miss.ptx")])).unavailable.is_none();
    let of_corpus = cases::folders(&corpus())
        .into_iter()
        .flat_map(|folder| cases::of(&folder))
        .filter(|case| case.gpu);
    let of_corpus = of_corpus.map(|case| test(&case.title(), move || judge(&case)));
    let own = [
        test("the driver confirms one entry twice in a module", driver_confirms_an_entry_twice),
        test(
            "OptiX and the driver's linker confirm two visible definitions",
            both_linkers_confirm_strong_duplicates,
        ),
        test("healthy twins pass the same experiments", healthy_twins_pass),
    ];
    let tests =
        of_corpus.chain(own).map(|test| test.with_kind("needs a GPU").with_ignored_flag(!has_gpu));
    libtest_mimic::run(&Arguments::from_args(), tests.collect()).exit();
}

fn test(name: &str, run: impl FnOnce() + Send + 'static) -> Test {
    Test::test(name, || {
        run();
        Ok(())
    })
}

fn judge(case: &Case) {
    assert!(case.confirm.is_some() || case.judge.is_some(), "nothing judges this case");
    if let Some(status) = &case.confirm {
        let confirmation = &case.report(&["--confirm"])["findings"][0]["confirmation"];
        assert_eq!(confirmation["status"], **status, "{confirmation:#}");
        assert!(case.says.as_ref().is_none_or(
            |says| case.judge.is_some() || confirmation["log"].to_string().contains(says)
        ));
    }
    if let Some(script) = &case.judge {
        let scratch = tempfile::tempdir().unwrap();
        common::copy(&case.folder.join("."), scratch.path());
        let run = shell(scratch.path(), script);
        assert!(
            case.says.as_ref().map_or(run.succeeded(), |says| run.log().contains(says)),
            "{}",
            run.log()
        );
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
        let programs = vec![
            (raygen.clone(), vec!["__raygen__camera".to_owned()]),
            (miss.clone(), vec!["__miss__sky".to_owned()]),
        ];
        // Only OptiX merges launch parameters that both modules define.
        let link =
            (folder != "same-parameters").then(|| Trial::DriverLink(vec![raygen.clone(), miss]));
        for trial in [Trial::Jit(raygen), Trial::Optix(programs)].into_iter().chain(link) {
            let answer = try_out(trial);
            assert!(
                !answer.failed && answer.unavailable.is_none() && answer.gpu.is_some(),
                "{folder}: {answer:?}"
            );
        }
    }
}
