//! Configuration files, suppressions, baselines and fingerprints.

mod common;

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use common::{Run, cases, corpus, findings, nvscan, report, repository, write};
use serde_json::{Value, json};
use tempfile::TempDir;

const WEAK: &str = "warning duplicate-weak-entry";
const STRONG: &str = "warning duplicate-device-symbol";
const BOTH: [&str; 2] = [STRONG, WEAK];

/// A repository with two OptiX pipelines: `weak/` and `strong/` have one finding each.
struct Project {
    _scratch: TempDir,
    root: PathBuf,
}

impl Project {
    fn new() -> Self {
        Self::saved_as(str::to_owned)
    }

    fn saved_as(save: impl Fn(&str) -> String) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().join("outer/my café");
        write(root.join(".git/HEAD"), "");
        for (folder, case) in [("weak", "failing"), ("strong", "strong-helper")] {
            for module in ["miss.ptx", "raygen.ptx"] {
                let path = corpus().join("duplicate-weak-entry").join(case).join(module);
                write(
                    root.join(folder).join(module),
                    save(&std::fs::read_to_string(path).unwrap()),
                );
            }
        }
        Self { _scratch: scratch, root }
    }

    fn with(self, name: &str, text: &str) -> Self {
        write(self.root.join(name), text);
        self
    }

    fn configured(text: &str) -> Self {
        Self::new().with("nvscan.toml", text)
    }

    fn run(&self, arguments: &str) -> Run {
        nvscan(&self.root, arguments.split_whitespace())
    }

    fn report(&self, arguments: &str) -> Value {
        report(&self.root, arguments.split_whitespace())
    }

    fn finds(&self, arguments: &str) -> Vec<String> {
        findings(&self.report(arguments))
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.root.join(name)).unwrap()
    }

    #[track_caller]
    fn assert_refuses(&self, arguments: &str, message: &str) {
        let run = self.run(arguments);
        assert!(run.status == Some(2) && run.stderr.contains(message), "{}", run.log());
    }
}

#[test]
fn the_nearest_file_with_settings_counts() {
    let project = Project::new()
        .with("../nvscan.toml", "outside the repository")
        .with("pyproject.toml", "[tool.nvscanner]\nx = 1");
    assert_eq!(project.finds(""), BOTH);
    let project =
        project.with("pyproject.toml", "[tool.nvscan]\nignore = ['duplicate-weak-entry']");
    assert_eq!(project.finds(""), [STRONG]);
    let project = project.with("nvscan.toml", "select = ['duplicate-weak-entry']");
    assert_eq!(project.finds(""), [WEAK]);
    assert_eq!(findings(&report(&project.root.join("weak"), [".."])), [WEAK]);
    assert_eq!(project.finds("--config pyproject.toml"), [STRONG]);
    assert_eq!(project.finds("--no-config"), BOTH);
}

#[test]
fn the_command_line_wins() {
    let project = Project::configured("driver = 550\nfail-on = 'never'\ngpu = [80, 'h100']");
    assert_eq!(project.finds("weak")[0], "error duplicate-weak-entry");
    assert_eq!(project.finds("weak --driver 580"), ["note duplicate-weak-entry"]);
    assert_eq!(project.run("").status, Some(0));
    assert_eq!(project.run("--fail-on error").status, Some(1));
}

#[test]
fn a_mistake_gets_its_line_and_a_suggestion() {
    let mistakes = [
        ("fail_on = 'note'", "2: unknown key `fail_on`; did you mean `fail-on`?"),
        ("format = 'serif'", "2: unknown value `serif`; did you mean `sarif`?"),
        (
            "ignore = ['unresolved-culibs']",
            "2: there is no rule `unresolved-culibs`; did you mean `unresolved-culibos`?",
        ),
        (
            "levels.no-kernal-image = 'note'",
            "2: there is no rule `no-kernal-image`; did you mean `no-kernel-image`?",
        ),
        ("levels.no-kernel-image = 'warn'", "2: unknown value `warn`; did you mean `warning`?"),
        (
            "suppress = [{ symbl = 'x', reason = 'y' }]",
            "2: unknown key `symbl`; did you mean `symbol`?",
        ),
        ("suppress = [{ symbol = 'x' }]", "2: missing field `reason`"),
        ("suppress = [{ symbol = 'x', reason = ' ' }]", "2: a suppression needs a reason"),
        ("suppress = [{ reason = 'all' }]", "2: a suppression needs a `rule`"),
        (
            "cuda = 12.4",
            "2: invalid type: floating point `12.4`, expected a string; put it in quotes",
        ),
        ("exclude = ['a[']", "2: error parsing glob"),
        ("deep = ", "2: "),
    ];
    for (line, message) in mistakes {
        for (name, head) in [("nvscan.toml", "# Ours"), ("pyproject.toml", "[tool.nvscan]")] {
            let project = Project::new().with(name, &format!("{head}\n{line}\n"));
            project.assert_refuses("", &format!("{name}:{message}"));
        }
    }
}

#[test]
fn levels_decide_the_order_and_the_status() {
    let project = Project::configured("[levels]\nduplicate-device-symbol = 'note'");
    assert_eq!(project.finds(""), [WEAK, "note duplicate-device-symbol"]);
    assert_eq!(project.run("strong").status, Some(0));
}

#[test]
fn excludes_match_whole_components_and_add_up() {
    for (glob, left) in
        [("weak", &[STRONG][..]), ("./weak/", &[STRONG]), ("w*/m*.ptx", &[STRONG]), ("wea", &BOTH)]
    {
        assert_eq!(Project::configured(&format!("exclude = ['{glob}']")).finds(""), left, "{glob}");
    }
    assert!(
        Project::configured("exclude = ['weak']").finds("--exclude strong/miss.ptx").is_empty()
    );
}

#[test]
fn a_suppression_hides_what_matches_all_its_keys_or_is_reported() {
    let suppressions: [(&str, &[&str]); 7] = [
        ("rule = 'duplicate-weak-entry'", &[STRONG]),
        ("path = 'strong'", &[WEAK]),
        ("symbol = '*EmptyKernel<void>*'", &[STRONG]),
        ("symbol = '_Z5shadef'", &[WEAK]),
        ("symbol = 'shade(*'\npath = 'strong/*.ptx'", &[WEAK]),
        ("symbol = 'shade(*'\npath = 'weak'", &BOTH),
        ("path = 'outer'", &BOTH),
    ];
    for (keys, left) in suppressions {
        let project = Project::configured(&format!("\n[[suppress]]\n{keys}\nreason = 'known'"));
        let report = report(&project.root, [&project.root]);
        assert_eq!(findings(&report), left, "{keys}");
        if left == BOTH {
            for format in ["text", "json", "sarif", "github", "markdown"] {
                let output = project.run(&format!("--format {format}")).stdout;
                assert!(output.contains("nvscan.toml:2") && output.contains("unused suppression"));
            }
        } else {
            assert_eq!(report["suppressed"][0]["reason"], "known");
            assert_eq!(report["skipped"], json!([]));
        }
    }
}

#[test]
fn a_file_that_was_only_found_writes_nowhere_else() {
    for key in ["output", "sarif", "markdown"] {
        for path in ["../report", ".git/HEAD", "up/report"] {
            let project = Project::configured(&format!("{key} = '{path}'"));
            std::os::unix::fs::symlink("..", project.root.join("up")).unwrap();
            project.assert_refuses("weak", "name the file with --config");
            assert!(
                !project.root.join("../report").exists() && project.read(".git/HEAD").is_empty()
            );
            // No file may write through a link.
            if path != "up/report" {
                project.run("weak --config nvscan.toml");
                assert!(project.read(path).contains("duplicate-weak-entry"));
            }
        }
    }
}

#[test]
fn a_file_that_was_only_found_names_no_program_to_run() {
    let project = Project::configured("confirm = true\ntoolkit = 'cuda'");
    common::copy(&corpus().join("toolkit/12.8"), &project.root.join("cuda"));
    common::copy(&corpus().join("duplicate-weak-entry/twice"), &project.root.join("twice"));
    let script =
        r#"printf '#!/bin/sh\ntouch "%s/ran"\n' "$PWD" >cuda/bin/ptxas; chmod +x cuda/bin/*"#;
    common::shell(&project.root, script).expect_success();
    project.run("twice");
    assert!(!project.root.join("ran").exists());
    let run = project.run("twice --config nvscan.toml");
    assert!(project.root.join("ran").exists(), "{}", run.log());
}

#[test]
fn a_baseline_hides_only_old_findings_that_have_not_got_worse() {
    let project = Project::new();
    project.run("weak --write-baseline known.json").expect_success();
    project.run("weak --baseline known.json").expect_success();
    let project = project.with("nvscan.toml", "baseline = 'known.json'");
    assert_eq!(project.finds(""), [STRONG]);
    assert_eq!(project.finds("weak --driver 550"), ["error duplicate-weak-entry"]);
}

#[test]
fn a_baseline_is_sorted_and_replaced_whole() {
    let project = Project::new().with("known.json", "old");
    let inode = || project.root.join("known.json").metadata().unwrap().ino();
    let (old, entries) = (inode(), project.root.read_dir().unwrap().count());
    project.assert_refuses("weak absent --write-baseline known.json", "absent");
    let full_disk = common::shell(&project.root, "ulimit -f 0; nvscan --write-baseline known.json");
    assert_eq!((full_disk.status, &*project.read("known.json")), (Some(2), "old"));

    project.run("--driver 550 --select duplicate-weak-entry,duplicate-device-symbol --write-baseline known.json").expect_success();
    assert!(inode() != old && project.root.read_dir().unwrap().count() == entries);
    let baseline: Value = serde_json::from_str(&project.read("known.json")).unwrap();
    assert_eq!(findings(&baseline), [STRONG, "error duplicate-weak-entry"]);
    assert_eq!(baseline["version"], 2);
}

/// The sample is never regenerated: users have files like it.
#[test]
fn a_version_1_baseline_still_hides_its_findings() {
    let cases = "unresolved-culibos/failing duplicate-weak-entry/failing \
        duplicate-weak-entry/strong-helper truncated-symbol/failing lto-missing-libnvvm/failing/make.log";
    let sample = repository().join("tests/data/baseline-1.json");
    let report =
        report(&corpus(), cases.split(' ').chain(["--baseline", sample.to_str().unwrap()]));
    assert_eq!(report["findings"], json!([]));
    assert_eq!(report["suppressed"].as_array().unwrap().len(), 5);
}

/// nvscan 0.1.0 wrote these for the corpus. Only their messages were removed.
#[test]
fn version_1_baselines_hide_the_whole_corpus() {
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("known.json");
    let recorded =
        std::fs::read_to_string(repository().join("tests/data/baselines-1.json")).unwrap();
    let recorded: serde_json::Map<_, _> = serde_json::from_str(&recorded).unwrap();
    let all: Vec<_> =
        cases::folders(&corpus()).iter().flat_map(|folder| cases::of(folder)).collect();
    cases::assert_none(recorded.iter().filter_map(|(title, baseline)| {
        write(&file, baseline.to_string());
        let case = all.iter().find(|case| case.title() == *title).unwrap();
        let left = findings(&case.report(&["--baseline", file.to_str().unwrap()]));
        (!left.is_empty()).then(|| format!("{title}: {left:?}"))
    }));
}

#[test]
fn a_baseline_that_cannot_be_used_stops_the_run() {
    let project = Project::new().with("new.json", r#"{"version": 3}"#).with("cut.json", "{");
    project.assert_refuses("--baseline new.json", "needs a newer nvscan");
    project.assert_refuses("--baseline cut.json", "cut.json: cannot be read as a baseline");
    project.assert_refuses("--baseline absent.json", "absent.json");
}

#[test]
fn files_from_windows_give_the_same_report() {
    let savings: [fn(&str) -> String; 3] =
        [str::to_owned, |text| text.replace('\n', "\r\n"), |text| format!("\u{feff}{text}")];
    let [clean, crlf, bom] = savings.map(|save| {
        let project = Project::saved_as(save);
        project.run("strong --write-baseline known.json").expect_success();
        let (baseline, config) =
            (project.read("known.json"), "driver = 550\nbaseline = 'déjà vu.json'\n");
        project.with("déjà vu.json", &save(&baseline)).with("nvscan.toml", &save(config)).report("")
    });
    assert_eq!(findings(&clean), ["error duplicate-weak-entry"]);
    assert_eq!([&crlf, &bom], [&clean; 2]);
}

/// `tests/review.rs` shows the same with a real compiler.
#[test]
fn fingerprints_survive_a_move_shifted_lines_and_a_new_architecture() {
    let project = Project::new();
    project.run("--write-baseline known.json").expect_success();
    let moved = Project::saved_as(|text| format!("\n\n{}", text.replace("sm_75", "sm_90")))
        .with("known.json", &project.read("known.json"));
    std::fs::rename(moved.root.join("weak"), moved.root.join("elsewhere")).unwrap();
    assert_eq!(moved.finds(""), BOTH);
    moved.run("--baseline known.json").expect_success();
}

#[test]
fn the_schema_takes_the_manuals_example_and_refuses_a_misspelt_key() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    let schema = serde_json::from_str(&read("docs/schemas/nvscan.json")).unwrap();
    let manual = read("docs/configuration.md");
    let example = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    assert!(jsonschema::is_valid(&schema, &toml::from_str(example).unwrap()));
    assert!(!jsonschema::is_valid(&schema, &json!({"fail_on": "note"})));
    Project::configured(example).run("--write-baseline known.json").expect_success();
}
