//! Reads what a build system has recorded: its commands, and the toolkit that it uses.

mod inputs;
pub mod programs;
mod records;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use nvscan_command::{Invocation, Tool, response, shell};
use nvscan_model::{BuildTree, Command, Compile, Excerpt, Origin, Scan, Skipped, Toolkit};
use rayon::prelude::*;

use self::inputs::Search;
use self::programs::Programs;
use self::records::Recorded;
use crate::paths::Paths;
use crate::store::Store;
use crate::walk::Entry;
use crate::{file, toolkit};

/// Adds the commands and build trees that `entries` record. Returns whether there were any.
pub fn read(
    entries: &[&Entry],
    store: &mut Store,
    chosen: Option<&Arc<Toolkit>>,
    scan: &mut Scan,
) -> bool {
    let mut programs = Programs::new(chosen);
    let caches = entries.iter().filter(|entry| entry.path.ends_with("CMakeCache.txt"));
    scan.trees = caches
        .filter_map(|entry| build_tree(&store.paths.shown(&entry.real), &mut programs))
        .collect();
    scan.trees.sort_by(|a, b| a.root.cmp(&b.root));

    let (recorded, errors): (Vec<_>, Vec<_>) = entries
        .par_iter()
        .map(|entry| records::read(entry))
        .collect::<Vec<_>>()
        .into_iter()
        .partition_result();
    scan.errors.extend(errors);
    let recorded = recorded.into_iter().flatten().collect_vec();
    let count = add(recorded, false, store, &mut programs, scan);
    count > 0 || !scan.trees.is_empty()
}

/// Adds a command that the user typed.
pub fn read_typed(
    words: &[String],
    store: &mut Store,
    chosen: Option<&Arc<Toolkit>>,
    scan: &mut Scan,
) {
    let origin = Origin::file("<command>");
    let text = words.iter().map(|word| shell::quote(word)).join(" ");
    let excerpt = Excerpt { origin: origin.clone(), first_line: 1, text: text.into() };
    let recorded =
        Recorded { excerpt, directory: PathBuf::new(), words: words.to_vec(), response_file: None };
    add(vec![recorded], true, store, &mut Programs::new(chosen), scan);
    if scan.commands.is_empty() && scan.errors.is_empty() {
        let reason =
            "this is not a link command of gcc, clang, ld, nvcc, nvlink, nvc++ or an MPI wrapper";
        scan.errors.push(Skipped::new(&origin, reason));
    }
}

fn build_tree(cache: &Path, programs: &mut Programs) -> Option<BuildTree> {
    let text = file::read_text(cache).ok()?;
    let value = |key: &str| {
        let line = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
        Some(line.split_once('=')?.1).filter(|value| !value.is_empty())
    };
    let root = cache.parent()?;
    let nvcc = ["CMAKE_CUDA_COMPILER", "CUDAToolkit_NVCC_EXECUTABLE", "CUDA_NVCC_EXECUTABLE"]
        .into_iter()
        .find_map(value);
    Some(BuildTree {
        root: Origin::file(root),
        source: value("CMAKE_HOME_DIRECTORY").map(|source| root.join(source)),
        build_type: value("CMAKE_BUILD_TYPE").map(str::to_owned),
        toolkit: programs.toolkit(
            nvcc.filter(|nvcc| Tool::named(nvcc) == Some(Tool::Nvcc))
                .map(|nvcc| root.join(nvcc))
                .as_deref(),
        ),
    })
}

/// Returns how many of `recorded` compile or link.
fn add(
    recorded: Vec<Recorded>,
    typed: bool,
    store: &mut Store,
    programs: &mut Programs,
    scan: &mut Scan,
) -> usize {
    let paths = store.paths;
    let parsed: Vec<_> = recorded
        .into_par_iter()
        .filter_map(|recorded| parse(recorded, typed, paths).transpose())
        .collect();
    let (commands, errors): (Vec<Command>, Vec<_>) = parsed.into_iter().partition_result();
    scan.errors.extend(errors);
    let count = commands.len();
    scan.compiles = commands.par_iter().flat_map_iter(|command| compiles(command, paths)).collect();

    let is_link = |command: &Command| {
        command.invocation.host_link.is_some() || command.invocation.device_link.is_some()
    };
    let mut commands = commands
        .into_iter()
        .filter(is_link)
        .unique_by(|command| (command.directory.clone(), command.words.clone()))
        .collect_vec();
    for command in &mut commands {
        let of_tree =
            scan.tree_of(&command.excerpts[0].origin).and_then(|tree| tree.toolkit.clone());
        programs.identify(command, of_tree);
        let named =
            command.invocation.device_link.as_ref().and_then(|link| link.nvvm_path.as_ref());
        let of_toolkit = command
            .toolkit
            .as_ref()
            .filter(|_| command.invocation.tool == Tool::Nvcc)
            .and_then(|toolkit| toolkit.libnvvm.clone());
        command.libnvvm =
            named.map(|path| toolkit::libnvvm(&command.directory.join(path), &[])).or(of_toolkit);
    }

    let located: Vec<_> =
        commands.par_iter().map(|command| Search::new(command).locate_all()).collect();
    store.load_missing(located.iter().flatten().flatten().filter_map(inputs::Located::real_path));
    for (mut command, [host, device]) in commands.into_iter().zip(located) {
        let as_needed = programs.links_as_needed(&command);
        command.inputs.host =
            host.into_iter().map(|located| located.into_input(store, as_needed)).collect();
        command.inputs.device =
            device.into_iter().map(|located| located.into_input(store, false)).collect();
        scan.commands.push(Arc::new(command));
    }
    count
}

/// The command that `recorded` runs, if it is a compiler's or a linker's.
fn parse(recorded: Recorded, typed: bool, paths: &Paths) -> Result<Option<Command>, Skipped> {
    let Recorded { excerpt, directory, mut words, response_file } = recorded;
    let Some((start, tool)) = Tool::find(&words) else { return Ok(None) };
    let mut excerpts = vec![excerpt];
    let read = |name: &str| {
        if let Some((_, content)) =
            response_file.as_ref().filter(|(generated, _)| generated == name)
        {
            return Some(content.clone());
        }
        let path = directory.join(name);
        let text = file::read_text(&path).ok()?;
        excerpts.push(Excerpt {
            origin: Origin::file(paths.shown_loosely(&path)),
            first_line: 1,
            text: text.as_str().into(),
        });
        Some(text)
    };
    let words = response::expand(words.split_off(start), read)
        .map_err(|error| Skipped::new(&excerpts[0].origin, error))?;
    let invocation = Invocation::parse_as(tool, &words);
    Ok(Some(Command {
        excerpts,
        directory,
        words,
        program: None,
        typed,
        invocation,
        inputs: Default::default(),
        toolkit: None,
        libnvvm: None,
    }))
}

fn compiles<'a>(command: &'a Command, paths: &'a Paths) -> impl Iterator<Item = Compile> + 'a {
    let Command { invocation, directory, .. } = command;
    invocation.sources.iter().map(move |source| {
        let beside =
            || Path::new(Path::new(source).file_name().unwrap_or_default()).with_extension("o");
        let object = directory.join(invocation.output.as_ref().map_or_else(beside, PathBuf::from));
        Compile {
            excerpt: command.excerpts[0].clone(),
            directory: directory.clone(),
            source: source.clone(),
            is_built: object.exists(),
            object: paths.shown_loosely(&object),
            offloads: invocation.offloads,
        }
    })
}
