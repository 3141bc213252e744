//! Each output format against its schema, its consumer's limits, and hostile names.

mod common;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use common::{NVSCAN, Run, cases, corpus, nvscan, report, repository, write};
use itertools::Itertools;
use jsonschema::Validator;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;
use tempfile::TempDir;

const FAILING: &str = "corpus/unresolved-culibos/failing";

/// Today's schema, and that of the first release, which is never regenerated.
static REPORT: LazyLock<Validator> = LazyLock::new(|| {
    let [today, released] =
        ["docs/schemas/report.json", "tests/data/report-1.schema.json"].map(|path| {
            let mut schema = read_json(&repository().join(path));
            schema["$id"] = format!("urn:{path}").into();
            schema
        });
    jsonschema::validator_for(&serde_json::json!({"allOf": [today, released]})).unwrap()
});

/// The OASIS schema, which the `serde-sarif` crate ships.
static SARIF: LazyLock<Validator> = LazyLock::new(|| {
    let metadata = Run::of(Command::new("cargo").args(["metadata", "--format-version=1"])).json();
    let package = items(&metadata["packages"]).iter().find(|found| found["name"] == "serde-sarif");
    validator(
        &Path::new(text(&package.unwrap()["manifest_path"])).with_file_name("src/schema.json"),
    )
});

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn validator(schema: &Path) -> Validator {
    // The OASIS pattern for a language code, which nvscan never writes, has a stray bracket.
    let text = std::fs::read_to_string(schema).unwrap().replace("{2}]?$", "{2}$");
    let schema = serde_json::from_str(&text).unwrap();
    jsonschema::options().should_validate_formats(true).build(&schema).unwrap()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[track_caller]
fn assert_valid(schema: &Validator, document: &Value) {
    let errors = schema.iter_errors(document);
    cases::assert_none(errors.map(|error| format!("{}: {error}", error.instance_path())));
}

/// What GitHub's "SARIF support for code scanning" requires beyond the schema.
#[track_caller]
fn assert_fit_for_github(sarif: &Value) {
    assert_valid(&SARIF, sarif);
    let [run] = items(&sarif["runs"]) else { panic!("there must be one run") };
    let rules = items(&run["tool"]["driver"]["rules"]);
    for rule in rules {
        let length = |value| text(value).chars().count();
        assert!((1..=255).contains(&length(&rule["name"])), "{rule}");
        assert!((1..=1024).contains(&length(&rule["shortDescription"]["text"])), "{rule}");
        assert!((1..=1024).contains(&length(&rule["fullDescription"]["text"])), "{rule}");
        assert!(length(&rule["help"]["text"]) > 0 && length(&rule["help"]["markdown"]) > 0);
        assert!(items(&rule["properties"]["tags"]).len() <= 10);
    }
    let results = items(&run["results"]);
    for result in results {
        assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);
        assert!(!text(&result["message"]["text"]).is_empty());
        let (main, related) = (items(&result["locations"]), items(&result["relatedLocations"]));
        assert!(main.len() == 1 && related.len() < 100, "{result:#}");
        for place in main.iter().chain(related).map(|location| &location["physicalLocation"]) {
            assert!(!text(&place["artifactLocation"]["uri"]).is_empty(), "{result:#}");
            assert!(place["region"]["startLine"].is_u64(), "{result:#}");
        }
    }
    let hashes = results.iter().map(|result| &result["partialFingerprints"]);
    assert!(hashes.map(|hashes| text(&hashes["primaryLocationLineHash"])).all_unique());
}

#[test]
fn every_finding_of_the_corpus_is_valid_json_and_sarif() {
    let scratch = tempfile::tempdir().unwrap();
    let sarif = scratch.path().join("report.sarif");
    let all = cases::folders(&corpus()).into_iter().flat_map(|folder| cases::decidable(&folder));
    for case in all.filter(|case| !case.real_only && !case.expect.is_empty()) {
        let report = case.report(&["--sarif", sarif.to_str().unwrap()]);
        assert_valid(&REPORT, &report);
        let sarif = read_json(&sarif);
        assert_fit_for_github(&sarif);
        assert_eq!(items(&sarif["runs"][0]["results"]).len(), case.expect.len());
    }
}

#[test]
fn confirmations_suppressions_and_errors_are_valid_too() {
    let scratch = tempfile::tempdir().unwrap();
    let (failing, weak) =
        (repository().join(FAILING), corpus().join("duplicate-weak-entry/failing"));
    let config = "suppress = [{ rule = 'duplicate-weak-entry', reason = 'we need driver 580' }]";
    write(scratch.path().join("nvscan.toml"), config);
    let options = ["--confirm", "--sarif", "out.sarif", "absent"].map(Path::new);
    let report = report(scratch.path(), options.into_iter().chain([&*failing, &weak]));
    assert_valid(&REPORT, &report);
    assert!(report["findings"][0]["confirmation"]["status"].is_string());

    let sarif = read_json(&scratch.path().join("out.sarif"));
    assert_fit_for_github(&sarif);
    let run = &sarif["runs"][0];
    assert_eq!(run["results"][1]["suppressions"][0]["justification"], "we need driver 580");
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn inspect_and_diff_follow_the_schema() {
    let commands = [
        "inspect duplicate-device-symbol/built truncated-symbol/failing nvvm-ir-version",
        "inspect --kernels duplicate-device-symbol/built",
        "diff duplicate-weak-entry/healthy duplicate-weak-entry/failing",
    ];
    for command in commands {
        let mut document = report(&corpus(), command.split(' '));
        assert_valid(&REPORT, &document);
        document["totals"]["cubin"] = "many".into();
        assert!(!REPORT.is_valid(&document));
    }
}

#[test]
#[ignore = "needs Python's venv, and installs sarif-tools"]
fn an_independent_tool_reads_the_sarif() {
    let scratch = tempfile::tempdir().unwrap();
    let sarif = scratch.path().join("out.sarif");
    nvscan(&repository(), [FAILING, "--sarif", sarif.to_str().unwrap()]);
    let script = r#"venv=$NVSCAN_CACHE/peers
        [ -x "$venv/bin/sarif" ] || { python3 -m venv "$venv"; "$venv/bin/pip" install -q sarif-tools; }
        "$venv/bin/sarif" csv out.sarif --output out.csv && cat out.csv"#;
    let table = common::shell(scratch.path(), script).expect_success().stdout;
    assert!(table.contains("nvscan,error,unresolved-culibos,"), "{table}");
    assert!(table.contains(&format!(",{FAILING}/CMakeFiles/solver.dir/link.txt,1")), "{table}");
}

const HOSTILE: &str =
    "\u{1b}[2J\r\n::error::x ##[group]%0A,|`<img src=x>`[a](b) *c* @me {0}\u{202e}";

/// A repository in which a folder, a PTX file, a symbol and a skipped link have hostile names.
fn hostile_repository() -> TempDir {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path();
    write(root.join(".git/HEAD"), "");
    for (module, name) in [("miss", HOSTILE), ("raygen", "raygen")] {
        let source = corpus().join(format!("duplicate-weak-entry/failing/{module}.ptx"));
        write(root.join(HOSTILE).join(format!("{name}.ptx")), std::fs::read(source).unwrap());
    }
    std::os::unix::fs::symlink("nowhere", root.join(format!("{HOSTILE}.so"))).unwrap();

    // The same length keeps the archive's tables right.
    let (honest, hostile) = (b"culibosEnterCriticalSection", b"culibos\x1b[2J\n::e::%|`<img x>");
    common::copy(&corpus().join("toolkit/12.8/lib"), &root.join("lib"));
    let mut archive = std::fs::read(root.join("lib/libcurand_static.a")).unwrap();
    while let Some(start) = archive.windows(honest.len()).position(|part| part == honest) {
        archive[start..][..honest.len()].copy_from_slice(hostile);
    }
    write(root.join("lib/libcurand_static.a"), archive);
    common::copy(&repository().join(FAILING).join("CMakeFiles"), &root.join("CMakeFiles"));
    let link = "c++ CMakeFiles/solver.dir/solver.c.o -Llib -lcurand_static -lcudart_static";
    write(root.join("CMakeFiles/solver.dir/link.txt"), link);
    scratch
}

fn hostile_output(format: &str) -> String {
    let run = nvscan(
        hostile_repository().path(),
        [".", HOSTILE, "absent\n::error::", "--format", format],
    );
    let is_active = |c: char| c.is_control() && c != '\n' || c == '\u{202e}';
    assert!(format == "json" || !run.log().contains(is_active), "{}", run.log());
    assert_eq!(run.stderr.lines().count(), 1, "{}", run.stderr);
    run.stdout
}

#[test]
fn hostile_names_are_spelt_out_in_text() {
    let output = hostile_output("text");
    assert!(output.contains(r"culibos\u{1b}[2J\n::e::%|`<img x>"), "{output}");
    assert!(output.contains(r"\u{1b}[2J\r\n::error::x"), "{output}");
    assert!(!output.contains("\n::") && !output.contains("##["), "{output}");
}

#[test]
fn hostile_names_are_exact_in_json() {
    let report: Value = serde_json::from_str(&hostile_output("json")).unwrap();
    assert_valid(&REPORT, &report);
    let paths = items(&report["findings"][1]["locations"]).iter().map(|place| text(&place["path"]));
    assert!(paths.into_iter().contains(&*format!("{HOSTILE}/{HOSTILE}.ptx")), "{report:#}");
}

#[test]
fn hostile_names_make_no_link_or_placeholder_in_sarif() {
    let sarif: Value = serde_json::from_str(&hostile_output("sarif")).unwrap();
    assert_fit_for_github(&sarif);
    let result = &sarif["runs"][0]["results"][1];
    assert!(text(&result["message"]["text"]).contains(r"\[a\](b) *c* @me {{0}}"), "{result:#}");
    let uri = text(&result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]);
    assert!(uri.starts_with("%1B%5B2J%0D%0A%3A%3Aerror"), "{uri}");
}

#[test]
fn hostile_names_make_no_workflow_command() {
    let output = hostile_output("github");
    let commands = output.lines().filter_map(|line| line.trim_start().strip_prefix("::"));
    let commands = commands.map(|command| command.split_once("::").unwrap()).collect_vec();
    assert_eq!(commands.len(), 2, "{output}");
    for (head, _) in &commands {
        let keys = head.split(',').map(|property| property.split('=').next().unwrap());
        assert_eq!(keys.skip(1).collect_vec(), ["line", "title"], "{head}");
    }
    assert!(commands[1].1.contains("%250A,|") && !output.contains("##["), "{output}");
}

#[test]
fn hostile_names_make_no_markup_in_markdown() {
    let output = hostile_output("markdown");
    let mut shown = String::new();
    for event in Parser::new_ext(&output, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Text(part) | Event::Code(part) => shown += &part,
            Event::InlineHtml(tag) => assert!(["<code>", "</code>"].contains(&&*tag), "{tag}"),
            Event::Html(line) => assert!(line.contains("details>") && !line.contains("img")),
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::Emphasis | Tag::Table(_)) => {
                panic!("{event:?} in {output}")
            }
            _ => {}
        }
    }
    assert!(shown.contains("%0A,|`<img src=x>`[a](b) *c* ") && !shown.contains("@me"), "{shown}");
}

#[test]
fn colour_is_for_terminals_without_no_color() {
    let is_coloured = |variables: &[(&str, &str)]| {
        let mut command = Command::new(NVSCAN);
        command.arg(FAILING).env_clear().envs(variables.iter().copied());
        Run::of(&mut command).stdout.contains('\u{1b}')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_same_status() {
    let scans = ["text", "json", "sarif", "github", "markdown"]
        .map(|format| (format!("{FAILING} --format {format}"), 1));
    let others = ["explain", "--help", "generate man", "inspect corpus/duplicate-device-symbol"];
    for (arguments, status) in scans.into_iter().chain(others.map(|words| (words.to_owned(), 0))) {
        let (_, closed) = std::io::pipe().unwrap();
        let run = Run::of(Command::new(NVSCAN).args(arguments.split(' ')).stdout(closed));
        assert_eq!((run.status, &*run.stderr), (Some(status), ""), "{arguments}");
    }
}

#[test]
fn completions_and_the_man_page_have_the_options() {
    let generate = |what: &str| nvscan(&corpus(), what.split(' ')).expect_success().stdout;
    assert!(generate("generate man").contains(r"\-\-write\-baseline"));
    for shell in ["bash", "fish", "zsh"] {
        assert!(generate(&format!("generate completions {shell}")).contains("write-baseline"));
    }
}
