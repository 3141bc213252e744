//! The floor that the CUDA runtime and calls into the driver set.

use itertools::Itertools;
use nvscan_assume::Excuse;
use nvscan_model::{Artifact, Finding, Level, Location, tables};
use nvscan_simulate::{Floor, Process, Reason};

use super::{Need, above_floor, release_for};
use crate::engine::Context;
use crate::gpu::advice;
use crate::phrases::names;

/// `reported` is the floor that a finding about the root's kernels already names.
pub fn of_runtime<'a>(context: &Context, process: &Process<'a>, reported: u32) -> Option<Need<'a>> {
    let file = process.root;
    let (driver, promise) = promised_driver(context, process)?;
    let floor = Floor::of_runtime(file).filter(|floor| floor.driver > driver.max(reported))?;
    let Reason::Runtime(major) = floor.reason else { return None };
    if is_runtime_in_use(context, file) {
        return None;
    }
    let works =
        |other: &Artifact| Floor::of_runtime(other).is_none_or(|floor| floor.driver <= driver);
    let excuse = Some(context.guesses.replacement(file, works))
        .filter(|&excuse| excuse != Excuse::Declared)?;
    let message = format!(
        "`{}` needs driver {}, not {promise}: it uses the runtime of CUDA {major}",
        file.origin.file_name(),
        floor.driver
    );
    let rebuild = format!("build with CUDA {}", major - 1);
    let help =
        advice::for_builder(context.scan, file, &rebuild, &format!("for CUDA {}", major - 1));
    // The libraries of one package or build have one toolkit.
    let family = context.scan.family_of(&file.origin).unwrap_or_else(|| file.origin.clone());
    let finding = above_floor(Level::Error, file, floor, message)
        .caused_by((family, major, driver))
        .help(format!("{help}; or state driver {} and CUDA {major}.0 as the floors", floor.driver));
    let identity = format!("{} runtime {major}", file.stable_name());
    let finding = Finding { identity, ..finding }.assuming(excuse.assumption());
    Some(Need { file, floor: floor.driver, promised: driver, finding })
}

/// The oldest driver that the runtime must work with, and how to name it. Where the system is to
/// supply the runtime, `--cuda` is for `missing-cuda-library` to judge.
fn promised_driver(context: &Context, process: &Process) -> Option<(u32, String)> {
    if let Some(driver) = context.targets.driver_of(&process.root.origin) {
        return Some((driver, driver.to_string()));
    }
    let cuda = context.targets.cuda?;
    let requirements = context
        .scan
        .package_of(&process.root.origin)
        .into_iter()
        .flat_map(|package| &package.requires);
    let mut missing = process.missing_libraries().filter_map(|missing| missing.library());
    let is_left_to_system = missing.any(|library| {
        library.name == "cudart"
            && !requirements.clone().any(|requirement| requirement.supplies(library))
    });
    let driver = tables::release(cuda)?.driver.max(tables::major(cuda.0).map(|major| major.driver));
    Some((driver.filter(|_| !is_left_to_system)?, format!("that of CUDA {cuda}")))
}

/// Whether `file` is a shared runtime, whose users get the finding.
fn is_runtime_in_use(context: &Context, file: &Artifact) -> bool {
    let mut needed = context.groups.processes.iter().flat_map(Process::direct);
    needed.any(|dependency| {
        dependency.file().is_some_and(|found| std::ptr::eq(found, file))
            && dependency.library().is_some_and(|library| library.name == "cudart")
    })
}

/// The driver calls of `file` that `driver` lacks, each with its first driver, the newest first.
fn newer_calls(file: &Artifact, driver: u32) -> Vec<(u32, &str)> {
    let floor = |symbol| {
        let first = tables::first_release_of_driver_symbol(symbol).filter(|first| first.0 > 0)?;
        Some((tables::driver_for(|release| release.cuda >= first), symbol))
    };
    let calls = file.host.iter().flat_map(|host| host.requirements()).filter_map(floor);
    calls.filter(|&(floor, _)| floor > driver).sorted().rev().collect()
}

pub fn of_calls<'a>(context: &Context, process: &Process<'a>) -> Option<Need<'a>> {
    let file = process.root;
    let driver = context.targets.driver_of(&file.origin)?;
    let calls = newer_calls(file, driver);
    let &(floor, first) = calls.first()?;
    let excuse = context.guesses.replacement(file, |other| newer_calls(other, driver).is_empty());
    let symbols = calls.iter().map(|(_, symbol)| *symbol);
    let message = format!(
        "`{}` needs driver {floor}, not {driver}: it links against {}",
        file.origin.file_name(),
        names(symbols.clone())
    );
    let rebuild =
        "look such calls up at run time with `cuGetProcAddress` or `cudaGetDriverEntryPoint`";
    let help =
        advice::for_builder(context.scan, file, rebuild, &format!("for {}", release_for(driver)));
    let finding =
        Finding::new(Level::Error, format!("{} calls {floor}", file.stable_name()), message)
            .at([Location::new(&file.origin)])
            .symptom(format!("undefined symbol: {first}"))
            .help(format!("{help}; or state driver {floor} as the floor"))
            .about(symbols)
            .assuming(excuse.assumption());
    (excuse != Excuse::Declared).then_some(Need { file, floor, promised: driver, finding })
}
