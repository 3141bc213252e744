//! Looks for the NVIDIA libraries that a link's shared inputs need, as GNU ld does before it
//! writes a program. It searches run paths and the loader's directories, but not `-L`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nvscan_command::HostLink;
use nvscan_model::{
    Command, Found, HostCode, Linker, OutputKind, RunPathEntry, Tool, Unfound, tables,
};

use super::inputs::{SYSTEM_DIRECTORIES, library_directories};
use crate::{file, system};

/// The libraries that ld would not find. None if anything unknown could lead it to one.
pub fn unfound(command: &Command) -> Vec<Unfound> {
    let Some(link) = &command.invocation.host_link else { return Vec::new() };
    let shared = command.inputs.host.iter().filter_map(|input| match &input.found {
        Found::File(path, file) => Some((&**path, file.linked()?)),
        Found::Missing | Found::Unreadable => None,
    });
    let shared = shared.collect_vec();
    let is_on_line = |name: &str| {
        shared
            .iter()
            .any(|(path, host)| host.soname.as_deref() == Some(name) || path.ends_with(name))
    };
    let needed = shared.iter().flat_map(|(_, host)| &host.needed).unique();
    let needed =
        needed.filter(|name| !tables::is_system_library(name) && !is_on_line(name)).collect_vec();
    // Any other library may bring NVIDIA's along.
    let are_nvidias = needed.iter().all(|name| tables::library_of_file(name).is_some());
    if needed.is_empty() || !are_nvidias || !is_decided_by_search(command, link) {
        return Vec::new();
    }
    let searched = directories(command, link, &shared);
    let holder = |directories: &[PathBuf], name: &str| {
        directories.iter().find(|directory| directory.join(name).is_file()).cloned()
    };
    let describe = |name: &String| Unfound {
        name: name.clone(),
        unsearched: holder(&library_directories(command, &link.search), name),
    };
    needed.into_iter().filter(|name| holder(&searched, name).is_none()).map(describe).collect()
}

/// A wrapper script, a specs file or a system root could add directories, and a recorded command
/// whose output exists has found everything.
fn is_decided_by_search(command: &Command, link: &HostLink) -> bool {
    let is_binary = |path: &PathBuf| {
        file::read_if(path, |head| head.starts_with(&nvscan_elf::MAGIC))
            .is_ok_and(|it| it.is_some())
    };
    let changes_search = |word: &String| word.contains("-sysroot") || word.contains("-specs");
    (link.linker, link.output_kind) == (Linker::Bfd, OutputKind::Executable)
        && !link.trusts_libraries
        && matches!(command.invocation.tool, Tool::Gcc | Tool::Clang | Tool::Linker(_))
        && !command.words.iter().any(changes_search)
        && (command.typed || !command.output.path.exists())
        && command.program.as_ref().is_some_and(is_binary)
}

fn directories(command: &Command, link: &HostLink, shared: &[(&Path, &HostCode)]) -> Vec<PathBuf> {
    let mut directories = Vec::new();
    for (path, host) in shared {
        let expand = |entry: &String| match RunPathEntry::parse(entry) {
            RunPathEntry::FromOrigin(rest) => path.with_file_name(format!(".{rest}")),
            RunPathEntry::Absolute(path) | RunPathEntry::Relative(path) => {
                command.directory.join(path)
            }
        };
        directories.extend(link.run_path.iter().chain(&host.run_path).map(expand));
    }
    let lists = ["LD_RUN_PATH", "LD_LIBRARY_PATH"].map(std::env::var_os);
    directories.extend(lists.iter().flatten().flat_map(std::env::split_paths));
    // conda's compilers add the `lib` of their own environment.
    directories.extend(command.program.iter().map(|program| program.with_file_name("../lib")));
    directories.extend(system::configured_here().into_iter().map(PathBuf::from));
    directories.extend(SYSTEM_DIRECTORIES.map(PathBuf::from));
    directories
}
