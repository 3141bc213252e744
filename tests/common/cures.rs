//! The cures of `corpus/*/cures.toml`: each piece of printed advice, and how a test applies it.

use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use super::cases::Case;
use super::{copy, shell, standing};

#[derive(Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cure {
    pub case: String,
    pub advice: String,
    apply: Option<String>,
    scan: Option<String>,
    link: Option<String>,
    judge: Option<String>,
    #[serde(default)]
    gpu: bool,
    #[serde(default)]
    pub stays: bool,
    #[serde(default)]
    pub real_only: bool,
    pub untried: Option<String>,
}

pub fn of(folder: &Path) -> Vec<Cure> {
    #[derive(serde::Deserialize)]
    struct File {
        cure: Vec<Cure>,
    }
    let path = folder.join("cures.toml");
    let text = std::fs::read_to_string(&path).unwrap();
    toml::from_str::<File>(&text).unwrap_or_else(|error| panic!("{path:?}: {error}")).cure
}

fn helps(report: &Value) -> impl Iterator<Item = &str> {
    standing(report).map(|finding| finding["help"].as_str().unwrap())
}

/// The alternatives among the advice of `report` that no cure quotes.
pub fn uncovered(report: &Value, cures: &[Cure]) -> Vec<String> {
    let rest = |help: &str| {
        let quoted = cures.iter().flat_map(|cure| help.match_indices(&cure.advice));
        let quoted: Vec<_> = quoted.map(|(start, advice)| start..start + advice.len()).collect();
        let is_quoted = |part: &&str| {
            let start = part.as_ptr().addr() - help.as_ptr().addr();
            quoted.iter().any(|range| range.start < start + part.len() && start < range.end)
        };
        let alternatives = help.split("; ").flat_map(|part| part.split(", or "));
        alternatives.filter(|part| !is_quoted(part)).map(str::to_owned).collect::<Vec<_>>()
    };
    helps(report).flat_map(rest).collect()
}

impl Cure {
    pub fn needs_gpu(&self, case: &Case) -> bool {
        self.gpu || case.gpu
    }

    pub fn changes_something(&self) -> bool {
        [&self.apply, &self.scan, &self.link, &self.judge].iter().any(|key| key.is_some())
    }

    /// The first code span from the start of the advice on, as nvscan prints it for `case`.
    fn printed_code(&self, case: &Case) -> Option<String> {
        let report = case.report(&[]);
        let from_advice =
            helps(&report).find_map(|help| Some(&help[help.find(&self.advice)?..]))?;
        Some(from_advice.split('`').nth(1).unwrap_or_default().to_owned())
    }

    /// Applies the advice to a copy of the case's folder. The case that results must be healthy.
    pub fn applied_to(&self, case: &Case) -> Result<(TempDir, Case), String> {
        let title = format!("{}, after \"{}\"", case.name, self.advice);
        let scratch = tempfile::tempdir_in(case.folder.parent().unwrap()).unwrap();
        copy(&case.folder.join("."), scratch.path());
        let failing = Case { folder: scratch.path().to_owned(), ..case.clone() };
        let code = self.printed_code(&failing).ok_or(format!("{title}: that is not printed"))?;
        let with_code =
            |script: &String| format!("CODE={}\n{script}", shlex::try_quote(&code).unwrap());
        if let Some(script) = &self.apply {
            let run = shell(
                scratch.path(),
                &format!("export REAL=1; source ../lib.sh\n{}", with_code(script)),
            );
            if !run.succeeded() {
                return Err(format!("{title}: {}", run.log()));
            }
        }
        let cured = Case {
            name: title,
            scan: self.scan.clone().or(failing.scan),
            link: self.link.as_ref().map(|link| link.replace("$CODE", &code)).or(failing.link),
            judge: self.judge.as_ref().map(with_code).or(failing.judge),
            gpu: self.needs_gpu(case),
            expect: if self.stays { failing.expect } else { Vec::new() },
            mentions: Vec::new(),
            says: None,
            confirm: None,
            ..failing
        };
        Ok((scratch, cured))
    }
}
