//! The cases of `corpus/*/cases.toml`. `corpus/README.md` describes the keys.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{assumptions, findings, report, shell};

#[derive(Debug, Clone, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// The rule's folder, in which everything runs.
    #[serde(skip)]
    pub folder: PathBuf,
    pub name: String,
    pub scan: Option<String>,
    pub link: Option<String>,
    #[serde(default)]
    pub expect: Vec<String>,
    #[serde(default)]
    pub assumes: Vec<String>,
    #[serde(default)]
    pub mentions: Vec<String>,
    pub judge: Option<String>,
    pub pipeline: Option<String>,
    pub tool: String,
    pub says: Option<String>,
    pub confirm: Option<String>,
    #[serde(default)]
    pub gpu: bool,
    #[serde(default)]
    pub real_only: bool,
}

/// The rule folders of a corpus, sorted.
pub fn folders(corpus: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<_> = corpus
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.join("cases.toml").exists())
        .collect();
    folders.sort();
    folders
}

/// The cases of one rule, without those that this build of nvscan cannot decide.
pub fn decidable(folder: &Path) -> Vec<Case> {
    let lacks_llvm = folder.ends_with("unsupported-nvvm-ir") && !cfg!(feature = "llvm");
    if lacks_llvm { Vec::new() } else { of(folder) }
}

pub fn of(folder: &Path) -> Vec<Case> {
    #[derive(serde::Deserialize)]
    struct File {
        case: Vec<Case>,
    }
    let text = std::fs::read_to_string(folder.join("cases.toml")).unwrap();
    let file: File =
        toml::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    file.case.into_iter().map(|case| Case { folder: folder.to_owned(), ..case }).collect()
}

impl Case {
    pub fn title(&self) -> String {
        format!("{}: {}", self.folder.file_name().unwrap().display(), self.name)
    }

    /// Whether a test puts it to a real tool.
    pub fn is_judged(&self) -> bool {
        [&self.judge, &self.link, &self.pipeline, &self.confirm].iter().any(|key| key.is_some())
    }

    /// How the verdict of the judge's script differs from the recorded one.
    pub fn misjudgement(&self) -> Option<String> {
        let run = shell(&self.folder, self.judge.as_ref().or(self.link.as_ref())?);
        let agrees = self.says.as_ref().map_or(run.succeeded(), |says| run.log().contains(says));
        (!agrees).then(|| {
            format!(
                "{}: {} should say {:?}, but said {}",
                self.title(),
                self.tool,
                self.says,
                run.log()
            )
        })
    }

    /// nvscan's arguments.
    pub fn arguments(&self) -> Vec<String> {
        let link = self.link.iter().map(|command| format!("link -- {command}"));
        shlex::split(&self.scan.iter().cloned().chain(link).collect::<Vec<_>>().join(" ")).unwrap()
    }

    pub fn report(&self, options: &[&str]) -> Value {
        report(&self.folder, options.iter().map(ToString::to_string).chain(self.arguments()))
    }

    /// How `report` differs from what the case expects.
    pub fn mismatch(&self, report: &Value) -> Option<String> {
        let text = report["findings"].to_string();
        let agrees = findings(report) == self.expect
            && assumptions(report) == self.assumes
            && self.mentions.iter().all(|part| text.contains(part))
            && report["errors"][0].is_null();
        (!agrees).then(|| {
            format!(
                "{}: expected {:?} assuming {:?} and mentioning {:?}, got {report:#}",
                self.title(),
                self.expect,
                self.assumes,
                self.mentions
            )
        })
    }
}

#[track_caller]
pub fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems: Vec<_> = problems.into_iter().collect();
    assert!(problems.is_empty(), "{}", problems.join("\n\n"));
}
