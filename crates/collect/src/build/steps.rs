//! Finds the command of a step that failed: in the log, or else in CMake's files.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_command::log::{Builder, Failure, Message};
use nvscan_command::{Invocation, Tool};
use nvscan_model::normalize;

use super::records::{self, Recorded};
use crate::paths::Paths;
use crate::walk::Entry;

/// How many of the commands before an error are tried. A parallel build prints others in between.
const MAX_CANDIDATES: usize = 256;

/// `commands` are those of the failure's log, in order.
pub fn in_log<'a>(failure: &Failure, commands: &'a [Recorded]) -> Option<&'a Recorded> {
    let line = |command: &Recorded| command.excerpt.first_line;
    let (first, last) = (*failure.lines.start(), *failure.lines.end());
    // Scripts quote the command after its errors.
    let until = failure.verdict.unwrap_or(last).max(last) + 4;
    let earlier = &commands[..commands.partition_point(|it| line(it) <= until)];
    let candidates = (earlier.iter().rev().take(MAX_CANDIDATES))
        .filter_map(|command| Some((command, invocation(command)?)))
        .collect_vec();

    let said = || failure.complaints.iter().map(|complaint| &complaint.message);
    let is_link = said().any(Message::is_of_link);
    let is_load = said().any(|it| matches!(it, Message::Unbound(_) | Message::NotLoaded(_)));
    let compiles = |invocation: &Invocation| {
        said().any(|it| matches!(it, Message::InSource(file) if invocation.sources.iter().any(|source| source.ends_with(file))))
    };
    let find = |wanted: &dyn Fn(usize, &Invocation) -> bool| {
        candidates.iter().find(|(command, it)| wanted(line(command), it)).map(|found| found.0)
    };
    if is_load {
        return None;
    }
    find(&|at, _| failure.lines.contains(&at))
        .or_else(|| {
            find(&|at, it| {
                at < first && failure.target.as_ref().is_some_and(|target| makes(it, target))
            })
        })
        .or_else(|| find(&|at, it| at < first && compiles(it)))
        .or_else(|| {
            // Only a build system that echoes every command lets the last one stand for the step.
            let echoes = !failure.builder.is_cmake() && !matches!(failure.builder, Builder::Go);
            find(&|at, it| echoes && at < first && (it.links() || !is_link))
        })
        .or_else(|| find(&|at, _| at > last && failure.cmake_directory.is_none()))
}

fn invocation(command: &Recorded) -> Option<Invocation> {
    let (start, tool) = Tool::find(&command.words)?;
    Some(Invocation::parse_as(tool, &command.words[start..]))
}

/// A target is named from the top of the build, and an output from where its command runs.
fn makes(invocation: &Invocation, target: &str) -> bool {
    let output = invocation.output.as_deref().map(|output| normalize(Path::new(output)));
    output.is_some_and(|output| {
        let inner: PathBuf = output.iter().skip_while(|name| *name == "..").collect();
        Path::new(target).ends_with(inner) || output.ends_with(target)
    })
}

/// Whether a later command of the log makes the step's output again, as a second attempt does.
pub fn is_repeated(step: &Recorded, commands: &[Recorded], after: usize) -> bool {
    let product = |command: &Recorded| Some(command.directory.join(invocation(command)?.output?));
    let later = &commands[commands.partition_point(|it| it.excerpt.first_line <= after + 4)..];
    product(step).is_some_and(|own| {
        later.iter().take(MAX_CANDIDATES).any(|it| product(it).as_ref() == Some(&own))
    })
}

/// The CMake build directory in which the failure happened: one that the log names, `start`, or
/// a folder of that, and by preference one that is scanned.
pub fn build_directory(failure: &Failure, start: &Path, paths: &Paths) -> Option<PathBuf> {
    if !failure.builder.is_cmake() {
        return None;
    }
    let start = Path::new(".").join(start);
    let mut stated = failure.directories.iter().map(|directory| start.join(directory));
    let below =
        walkdir::WalkDir::new(&start).max_depth(2).sort_by_file_name().into_iter().flatten();
    let inner = failure.cmake_directory.as_deref().unwrap_or("CMakeFiles");
    let is_build = |it: &PathBuf| it.join("CMakeCache.txt").is_file() && it.join(inner).is_dir();
    let builds = || below.map(walkdir::DirEntry::into_path).filter(is_build);
    let is_scanned = |it: &PathBuf| it.canonicalize().is_ok_and(|real| paths.is_scanned(&real));
    let found = stated.find(is_build).or_else(|| builds().min_by_key(|it| !is_scanned(it)))?;
    let real = found.canonicalize().ok().filter(|real| paths.boundary.contains(real))?;
    Some(paths.shown(&real))
}

/// The command that CMake's Makefiles in `build` have for the failed target.
pub fn in_cmake_files(failure: &Failure, build: &Path, paths: &Paths) -> Option<Recorded> {
    let (directory, target) =
        (build.join(failure.cmake_directory.as_ref()?), failure.target.as_ref()?);
    let read = |name: &str| {
        let path = directory.join(name);
        let entry =
            Entry { real: path.canonicalize().ok()?, path, is_named: false, is_image: false };
        Some(records::read(&entry, &paths.boundary).ok()?.commands)
    };
    let commands = ["link.txt", "dlink.txt", "build.make"].into_iter().filter_map(read).flatten();
    let mut all = commands.filter_map(|command| Some((invocation(&command)?, command)));
    all.find(|(invocation, _)| makes(invocation, target)).map(|(_, command)| command)
}
