//! Reads what a build system has recorded: its commands, and the toolkit that it uses.
//!
//! A record file gives simple commands ([`records`]); those of compilers and linkers are parsed
//! ([`command`]); and each link then has its programs ([`programs`]) and [`inputs`] found.

mod cmake;
mod command;
mod failures;
mod inputs;
mod log;
mod needs;
pub mod programs;
mod records;
mod steps;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use nvscan_model::{
    Builder, Command, Origin, Scan, Skipped, Surroundings, Tool, Toolkit, contain_panic,
};
use rayon::prelude::*;

use self::cmake::Targets;
use self::failures::Traced;
use self::inputs::Located;
pub use self::inputs::SYSTEM_DIRECTORIES;
use self::programs::Programs;
pub use self::records::is_record;
use self::records::{Problem, Recorded, Records};
use crate::entry;
use crate::store::Store;
use crate::surroundings::{self, Basis, Place};
use crate::walk::Entry;

const STDIN_NAME: &str = "<stdin>";

/// Adds the commands and build trees that `entries` and standard input record. Returns whether
/// there were any.
pub fn read(
    entries: &[&Entry],
    has_stdin: bool,
    store: &mut Store,
    chosen: Option<&Arc<Toolkit>>,
    scan: &mut Scan,
) -> bool {
    let mut programs = Programs::new(chosen);
    let mut targets = Targets::default();
    let paths = store.paths;
    let boundary = &paths.boundary;
    let is_cache = |entry: &Entry| entry.path.ends_with("CMakeCache.txt");
    for entry in entries.iter().filter(|entry| is_cache(entry) && boundary.contains(&entry.real)) {
        if let Some(cache) = cmake::Cache::read(&store.paths.shown(&entry.real)) {
            targets.add(&cache);
            scan.trees.push(cache.tree(&mut programs, paths));
        }
    }

    let is_current = |entry: &Entry| {
        !targets.is_stale(&entry.path) && !scan.is_probe(&Origin::file(&entry.path))
    };
    let current = entries
        .par_iter()
        .filter(|entry| !is_cache(entry) && (entry.is_named || is_current(entry)));
    let read = |entry: &&Entry| {
        let named = entry.is_named.then(|| entry.path.clone());
        (named, guarded(&entry.path, || records::read(entry, boundary)))
    };
    let mut results: Vec<_> = current.map(read).collect();
    if has_stdin {
        let path = Path::new(STDIN_NAME);
        scan.named.insert(Origin::file(path));
        results
            .push((Some(path.to_owned()), guarded(path, || records::read_piped(path, boundary))));
    }
    let (mut recorded, mut logs, mut has_sound_log) = (Vec::new(), Vec::new(), false);
    for (named, result) in results {
        match result {
            Ok(Records { commands, log, is_of_builder }) => {
                let runs_a_tool =
                    || commands.iter().any(|command| Tool::find(&command.words).is_some());
                let is_idle = |path: &PathBuf| !is_record(path) && log.is_none() && !runs_a_tool();
                match named.filter(is_idle) {
                    Some(path) if is_of_builder => {
                        has_sound_log = true;
                        let reason =
                            "it shows no failed step and no command; scan the build's directory";
                        scan.skipped.push(Skipped::new(&Origin::file(path), reason));
                    }
                    Some(path) => _ = entry::unused(&path).add_to(scan),
                    None => {}
                }
                logs.extend(log.map(|log| log.trace(&commands, paths)));
                recorded.extend(commands);
            }
            Err(problem) if problem.stops_job => scan.errors.push(problem.skipped),
            Err(problem) => scan.skipped.push(problem.skipped),
        }
    }
    for step in logs.iter().flat_map(|log| &log.steps) {
        let is_new = |build: &&PathBuf| scan.trees.iter().all(|tree| *tree.root.path != ***build);
        let cache = step.build.as_ref().filter(is_new).map(|build| build.join("CMakeCache.txt"));
        let cache =
            cache.filter(|it| !boundary.is_left_by(it)).and_then(|it| cmake::Cache::read(&it));
        scan.trees.extend(cache.map(|cache| cache.tree(&mut programs, paths)));
        recorded.extend(step.command.clone());
    }
    scan.trees.sort_by(|a, b| a.root.cmp(&b.root));

    let count = add(recorded, &logs, store, &mut programs, scan);
    let has_logs = !logs.is_empty();
    for log in logs {
        let around = log.around.clone();
        let command_of = |step: &Recorded| {
            let mut own = command::parse(step.clone(), paths).ok()??;
            let linked = scan.commands.iter().find(|link| is_same(link, &own)).cloned();
            linked.or_else(|| {
                (own.program, own.around) = (plain_nvcc(&own, &around), around.clone());
                programs.identify(&mut own, None);
                Some(Arc::new(own))
            })
        };
        let failures = log.into_failures(store, command_of);
        scan.failures.extend(failures);
    }
    count > 0 || has_logs || has_sound_log || !scan.trees.is_empty()
}

fn guarded(
    path: &Path,
    read: impl FnOnce() -> Result<Records, Problem>,
) -> Result<Records, Problem> {
    contain_panic(read).map_err(|reason| Problem {
        skipped: Skipped::new(&Origin::file(path), reason),
        stops_job: true,
    })?
}

/// Adds a command that the user typed.
pub fn read_typed(
    words: &[String],
    store: &mut Store,
    chosen: Option<&Arc<Toolkit>>,
    scan: &mut Scan,
) {
    let recorded = Recorded::typed(words);
    let origin = recorded.excerpt.origin.clone();
    add(vec![recorded], &[], store, &mut Programs::new(chosen), scan);
    if scan.commands.is_empty() && scan.errors.is_empty() {
        let reason =
            "this is not a link command of gcc, clang, ld, nvcc, nvlink, nvc++ or an MPI wrapper";
        scan.errors.push(Skipped::new(&origin, reason));
    }
}

/// Returns how many of `recorded` compile or link.
fn add(
    recorded: Vec<Recorded>,
    logs: &[Traced],
    store: &mut Store,
    programs: &mut Programs,
    scan: &mut Scan,
) -> usize {
    let paths = store.paths;
    let parse = |recorded| command::parse(recorded, paths).transpose();
    let parsed: Vec<_> = recorded.into_par_iter().filter_map(parse).collect();
    let (commands, errors): (Vec<Command>, Vec<_>) = parsed.into_iter().partition_result();
    scan.errors.extend(errors);
    let count = commands.len();
    scan.compiles =
        commands.par_iter().flat_map_iter(|command| command::compiles(command, paths)).collect();

    let steps = logs.iter().flat_map(|log| log.steps.iter().map(move |step| (step, log)));
    let parse = |step: &failures::Step| command::parse(step.command.clone()?, paths).ok()?;
    let failed = steps.filter_map(|(step, log)| Some((parse(step)?, log))).collect_vec();
    let mut links = current_links(commands);
    for link in &mut links {
        let tree = scan.tree_of(&link.excerpts[0].origin).or_else(|| scan.tree_of(&link.output));
        let log = failed.iter().find(|(step, _)| is_same(step, link)).map(|(_, log)| log);
        link.around = match (log, tree) {
            (Some(log), _) => log.around.clone(),
            (None, Some(tree)) => tree.around.clone(),
            (None, None) => Basis::new(place_of(link), paths).surroundings(),
        };
        link.program = log.and_then(|log| plain_nvcc(link, &log.around));
        if link.cmake_target().is_some() {
            let uses_find_cuda =
                tree.map_or(link.builder == Builder::FindCuda, |it| it.uses_find_cuda);
            link.builder = if uses_find_cuda { Builder::FindCuda } else { Builder::CMake };
        }
        programs.identify(link, tree.and_then(|tree| tree.toolkit.clone()));
    }
    let located: Vec<_> = links.par_iter().map(|link| inputs::locate(link, store)).collect();
    store.load_missing(located.iter().flatten().flat_map(Located::files));
    for (mut link, located) in links.into_iter().zip(located) {
        match located {
            Ok(located) => {
                link.inputs = located.into_links(store, programs.links_as_needed(&link));
                link.inputs.unfound = needs::unfound(&link);
                link.inputs.absent = needs::absent(&link);
                scan.commands.push(Arc::new(link));
            }
            Err(error) => scan.errors.push(error),
        }
    }
    count
}

fn is_same(one: &Command, other: &Command) -> bool {
    one.output == other.output && one.words == other.words
}

fn place_of(command: &Command) -> Place {
    let words = command
        .words
        .iter()
        .filter(|word| word.starts_with("-L") || word.contains("/libcu") || word.ends_with("nvcc"));
    let mentioned = words.flat_map(|word| surroundings::paths_in(word));
    Place {
        roots: vec![command.directory.clone()],
        mentioned: mentioned.map(|path| command.directory.join(path)).collect(),
    }
}

/// The program behind the plain `nvcc` of a step that failed: this machine's, or else the one
/// that its log names elsewhere.
fn plain_nvcc(step: &Command, around: &Surroundings) -> Option<PathBuf> {
    if step.words[0] != "nvcc" {
        return None;
    }
    let named = around.toolkits.iter().filter(|it| it.is_named).find_map(|it| it.nvcc.clone());
    programs::on_path("nvcc").or(named)
}

/// The commands that link, each once. Where one file has several for one output, as a log of
/// several attempts does, the last one counts.
fn current_links(commands: Vec<Command>) -> Vec<Command> {
    let product = |command: &Command| {
        let output = command.invocation.output.clone().unwrap_or_else(|| command.words.join(" "));
        (command.excerpts[0].origin.clone(), command.directory.join(output))
    };
    let links = commands.into_iter().filter(|command| command.invocation.links());
    let latest = links.rev().unique_by(product).collect_vec();
    let in_order = latest.into_iter().rev();
    in_order.unique_by(|command| (command.directory.clone(), command.words.clone())).collect()
}
