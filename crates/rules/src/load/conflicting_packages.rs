use itertools::Itertools;
use nvscan_model::{Distribution, Finding, Level, Listed, Location, Scan, is_package_of, tables};

use super::pins::{Pin, Pins};
use super::remedy::{self, Remedied};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::list;

pub static RULE: Rule = Rule {
    id: "conflicting-packages",
    summary: "Installed packages overwrite each other's CUDA libraries, or break a pin on one",
    symptoms: &["requires nvidia-… but you have", "requires torch… but you have", "has requirement nvidia-… but you have"],
    cause: "\
pip installs what it is told, even where that breaks another package's pin. Wheels for two major
versions of CUDA, such as `nvidia-cudnn-cu12` and `nvidia-cudnn-cu13`, also install files of the same
name, and the later one wins without a word.",
    fix: "Install the version that the pin names. Of two packages with one file, remove one and install the other again.",
    reports: "\
A warning if two installed packages record one CUDA library with different contents. A warning if a
package of NVIDIA's libraries is older than a pin allows, or a framework is of another version than a
package with binaries asks for. A note if NVIDIA's is newer, which mostly works.",
    confirm: "`pip check` shows a broken pin; nvscan runs nothing from an environment.",
    check,
};

const FRAMEWORKS: [&str; 8] = [
    "torch",
    "pytorch",
    "libtorch",
    "jaxlib",
    "jax-cuda12-pjrt",
    "jax-cuda13-pjrt",
    "tensorflow",
    "triton",
];

fn check(context: &Context, outcome: &mut Outcome) {
    let scan = context.scan;
    for environment in scan.distributions.iter().map(|installed| &installed.environment).dedup() {
        let pins = Pins::around(scan, environment);
        outcome.findings.extend(overwritten(scan, &pins));
        for &installed in &pins.installed {
            outcome.findings.extend(broken_pin(scan, &pins, installed));
        }
    }
}

fn overwritten(scan: &Scan, pins: &Pins) -> Vec<Finding> {
    let is_cudas = |listed: &&Listed| {
        tables::library_of_file(listed.origin.file_name()).is_some()
            || scan.file_of(&listed.origin).is_some_and(|file| !file.containers.is_empty())
    };
    let mut losses = Vec::new();
    for &loser in &pins.installed {
        for listed in loser.libraries.iter().filter(is_cudas) {
            let Some(winner) =
                scan.owner_of(&listed.origin).filter(|winner| !std::ptr::eq(*winner, loser))
            else {
                continue;
            };
            let theirs = winner.libraries.iter().find(|other| other.origin == listed.origin);
            // conda records neither a size nor a digest here, so only pip's record can be held to the file.
            if theirs.is_some_and(|theirs| {
                theirs.digest != listed.digest
                    && (listed.digest.is_some() || theirs.digest.is_some())
            }) {
                losses.push((loser, winner, listed));
            }
        }
    }
    let finding = |losses: &[(&Distribution, &Distribution, &Listed)]| {
        let (loser, winner, _) = losses[0];
        let files = list(losses.iter().map(|(.., listed)| listed.origin.file_name()));
        let is_wanted = |package: &Distribution| {
            pins.iter().any(|pin| pin.is_active && package.answers(pin.requirement))
        };
        let (kept, dropped) =
            if is_wanted(winner) && !is_wanted(loser) { (winner, loser) } else { (loser, winner) };
        Finding::new(
            Level::Warning,
            [&loser.name, &winner.name].iter().sorted().join(" "),
            format!("{winner} has written over {files} of {loser}"),
        )
        .at(losses.iter().map(|(.., listed)| Location::new(&listed.origin)))
        .symptom("the package that lost its files loads another release than it has pinned")
        .help(format!("remove {}, and install {} again", dropped.name, kept.name))
        .remedied(remedy::restore(scan, kept, Some(dropped)))
    };
    losses.chunk_by(|a, b| std::ptr::eq(a.0, b.0) && std::ptr::eq(a.1, b.1)).map(finding).collect()
}

fn broken_pin(scan: &Scan, pins: &Pins, installed: &Distribution) -> Option<Finding> {
    let is_own = |listed: &&Listed| {
        tables::library_of_file(listed.origin.file_name())
            .is_some_and(|it| is_package_of(&installed.name, it))
    };
    let of_nvidia = installed.libraries.iter().find(is_own);
    let is_framework = FRAMEWORKS.contains(&&*installed.name);
    let file = of_nvidia.or(installed.libraries.first().filter(|_| is_framework))?;
    let matters = |pin: &Pin| !is_framework || pin.is_active && !pin.by.libraries.is_empty();
    let broken = pins.broken_by(installed).into_iter().filter(matters).collect_vec();
    let is_harmful = |pin: &&Pin| is_framework || pin.requirement.is_above(&installed.version);
    let pin = *broken.iter().find(is_harmful).or(broken.first())?;
    let level = if is_harmful(&&pin) { Level::Warning } else { Level::Note };
    let finding = Finding::new(
        level,
        format!("{} {}", pin.by.name, installed.name),
        format!("{}, and {} is installed", pin.demand(), installed.version),
    )
    .at([Location::new(&file.origin)])
    .symptom(format!(
        "{} has requirement {}, but you have {installed}",
        pin.by, pin.requirement.text
    ))
    .help(format!("install {}", pin.specification()));
    Some(finding.remedied(match is_framework {
        true => remedy::reconcile(scan, pins, pin, installed),
        false => remedy::meet(scan, pin, Some(installed)),
    }))
}
