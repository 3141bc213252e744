//! Puts findings to the real tools.
//!
//! Every tool runs in a child process with a time limit, in a temporary folder, without a shell.
//! No kernel is launched, and no host code of a scanned file runs.

mod lab;
mod replay;
mod sandbox;
mod toolkits;
mod trust;
pub mod worker;

use std::path::{Path, PathBuf};
use std::time::Duration;

use nvscan_model::{Confirmation, Driver, Experiment, Finding, Status, Targets};

use crate::lab::Lab;
use crate::sandbox::Sandbox;
pub use crate::sandbox::abandon;
use crate::trust::Trust;
use crate::worker::{Request, Worker};

/// A log is cut at this many lines, from the first that shows the symptom.
const MAX_LOG_LINES: usize = 40;
const MAX_LINE_CHARS: usize = 1000;

pub struct Options<'a> {
    pub targets: &'a Targets,
    /// What was scanned. Nothing in it is run or loaded unless the user named that.
    pub scanned: &'a [PathBuf],
    /// A program that calls [`worker::serve`] when it is given [`worker::ARGUMENT`].
    pub worker: &'a Path,
    /// For each trial.
    pub time_limit: Duration,
}

/// What a tool did, or why it could not be asked.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Answer {
    pub by: String,
    pub version: Option<String>,
    pub gpu: Option<String>,
    pub failed: bool,
    pub log: String,
    pub unavailable: Option<String>,
    /// Only for [`driver`].
    pub driver: Option<Driver>,
}

impl Answer {
    fn unavailable(by: &str, reason: impl ToString) -> Self {
        Self { by: by.to_owned(), unavailable: Some(reason.to_string()), ..Self::default() }
    }
}

/// Gives each finding its confirmations, and changes nothing else.
pub fn confirm(findings: &mut [Finding], options: &Options) {
    let mut lab =
        Lab::new(options).map_err(|error| format!("no temporary folder can be made: {error}"));
    for finding in findings {
        let mut run = |experiment: &Experiment| match &mut lab {
            Ok(lab) => lab.run(experiment),
            Err(reason) => Answer::unavailable("any tool", reason),
        };
        finding.confirmations = finding
            .experiments
            .iter()
            .map(|experiment| judge(experiment, run(experiment)))
            .collect();
        finding.confirmations.sort_by_key(|confirmation| confirmation.status);
        if finding.confirmations.is_empty() {
            let reason = format!(
                "none can judge this finding from the files alone; see `nvscan explain {}`",
                finding.rule
            );
            finding.confirmations.push(confirmation(
                Status::Unavailable,
                Answer::unavailable("any tool", &reason),
                Some(reason),
            ));
        }
    }
}

/// This machine's driver, asked in a child process; or why there is none.
///
/// The library path may lead to a newer driver, which is then the one in use; or to a stub, behind
/// which the machine's is. Nothing is loaded from what was scanned.
pub fn driver(options: &Options) -> Result<Driver, String> {
    let trust = Trust::default().excluding(options.scanned.iter().map(PathBuf::as_path));
    let sandbox =
        Sandbox::new(trust.search_path(), options.time_limit).map_err(|error| error.to_string())?;
    let stated = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
    let trusted: Vec<_> =
        stated.split(':').filter(|folder| trust.check(Path::new(folder)).is_ok()).collect();
    let ask = |library_path: &str| {
        let variables = [("LD_LIBRARY_PATH", library_path), ("LD_PRELOAD", "")];
        let answer = Worker::new(options.worker, &variables).ask(&sandbox, &Request::Describe)?;
        answer.driver.ok_or(answer.unavailable.unwrap_or_default())
    };
    ask(&trusted.join(":")).or_else(|reason| if trusted.is_empty() { Err(reason) } else { ask("") })
}

/// Runs experiments by themselves, as a test of healthy inputs must.
pub fn try_out(experiments: &[Experiment], options: &Options) -> std::io::Result<Vec<Answer>> {
    let mut lab = Lab::new(options)?;
    Ok(experiments.iter().map(|experiment| lab.run(experiment)).collect())
}

fn judge(experiment: &Experiment, mut answer: Answer) -> Confirmation {
    // Where the prediction is a warning, the tool goes on after printing it.
    let shows_symptom = |line: &str| {
        (answer.failed || line.contains("warning"))
            && experiment.symptoms.iter().any(|symptom| line.contains(symptom))
    };
    let symptom_at = answer.log.lines().position(shows_symptom);
    let lines =
        answer.log.lines().skip(symptom_at.unwrap_or(0).saturating_sub(1)).take(MAX_LOG_LINES);
    answer.log = lines
        .map(|line| line.chars().take(MAX_LINE_CHARS).chain(['\n']).collect::<String>())
        .collect();

    let (status, reason) = match (answer.unavailable.take(), symptom_at) {
        (Some(reason), _) => (Status::Unavailable, Some(reason)),
        (None, Some(_)) => (Status::Confirmed, None),
        (None, None) => {
            let outcome = if answer.failed {
                "it failed, but not with the predicted symptom"
            } else {
                "it succeeded"
            };
            let elsewhere = experiment
                .known_to_fail
                .iter()
                .map(|versions| format!("; known to fail: {versions}"));
            (Status::NotReproduced, Some(outcome.to_owned() + &elsewhere.collect::<String>()))
        }
    };
    confirmation(status, answer, reason)
}

fn confirmation(
    status: Status,
    Answer { by, version, gpu, log, .. }: Answer,
    reason: Option<String>,
) -> Confirmation {
    Confirmation { status, by, version, gpu, log, reason }
}
