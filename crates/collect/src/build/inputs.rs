//! Finds the files that a link's inputs name.

use std::path::{Path, PathBuf};

use nvscan_command::{Input, InputName, script};
use nvscan_model::{Command, Found, LinkInput, Tool};

use crate::file;
use crate::store::Store;

/// Where linkers look after the `-L` directories.
const SYSTEM_DIRECTORIES: [&str; 8] = [
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/aarch64-linux-gnu",
    "/usr/lib64",
    "/usr/local/lib64",
    "/usr/local/lib",
    "/lib64",
    "/usr/lib",
    "/lib",
];
/// How many linker scripts one link may read, which ends those that name each other.
const MAX_SCRIPTS: usize = 256;

/// An input, with its path as the linker reaches it and its real path.
pub struct Located {
    input: Input,
    paths: Option<(PathBuf, PathBuf)>,
}

impl Located {
    pub fn real_path(&self) -> Option<&Path> {
        self.paths.as_ref().map(|(_, real)| real.as_path())
    }

    pub fn into_input(self, store: &Store, as_needed_by_default: bool) -> LinkInput {
        let found =
            self.paths.and_then(|(path, real)| Some(Found::File(path, store.get(&real)?.clone())));
        let as_needed = self.input.as_needed.or(Some(as_needed_by_default));
        LinkInput {
            input: Input { as_needed, ..self.input },
            found: found.unwrap_or(Found::Unknown),
        }
    }
}

pub struct Search<'a> {
    command: &'a Command,
    scripts_read: usize,
}

impl<'a> Search<'a> {
    pub fn new(command: &'a Command) -> Self {
        Self { command, scripts_read: 0 }
    }

    /// The inputs of the host link, then those of the device link.
    pub fn locate_all(mut self) -> [Vec<Located>; 2] {
        let invocation = &self.command.invocation;
        let (mut host, mut device) = (Vec::new(), Vec::new());
        if let Some(link) = &invocation.host_link {
            let directories =
                [self.directories(&link.search), self.environment_directories()].concat();
            link.inputs
                .iter()
                .for_each(|input| self.add_host_input(input.clone(), &directories, &mut host));
        }
        if let Some(link) = &invocation.device_link {
            // nvlink takes `-lname` for libname.a alone. Any other library that exists is
            // ignored; one that does not may be an archive that is not built yet.
            let own = self.directories(&link.search);
            let all = [own.clone(), self.environment_directories()].concat();
            for input in
                link.inputs.iter().filter(|input| !matches!(input.name, InputName::Exact(_)))
            {
                let located = self.locate(Input { static_only: true, ..input.clone() }, &own);
                if located.paths.is_some() || self.locate(input.clone(), &all).paths.is_none() {
                    device.push(located);
                }
            }
        }
        [host, device]
    }

    /// The command's `-L` directories, and those that nvcc adds.
    fn directories(&self, search: &[String]) -> Vec<PathBuf> {
        let toolkit =
            self.command.toolkit.iter().filter(|_| self.command.invocation.tool == Tool::Nvcc);
        let named = search.iter().map(|directory| self.command.directory.join(directory));
        named
            .chain(toolkit.flat_map(|toolkit| toolkit.library_directories.iter().cloned()))
            .collect()
    }

    /// A typed command also has this process's `LIBRARY_PATH`; a recorded one had its own.
    fn environment_directories(&self) -> Vec<PathBuf> {
        let list = std::env::var_os("LIBRARY_PATH").filter(|_| self.command.typed);
        list.iter()
            .flat_map(std::env::split_paths)
            .chain(SYSTEM_DIRECTORIES.map(PathBuf::from))
            .collect()
    }

    fn locate(&self, input: Input, directories: &[PathBuf]) -> Located {
        let search = |names: &[String]| {
            let mut candidates = directories
                .iter()
                .flat_map(|directory| names.iter().map(|name| directory.join(name)));
            candidates.find(|path| path.is_file())
        };
        let path = match &input.name {
            InputName::File(path) => Some(self.command.directory.join(path)),
            InputName::Library(name) if input.static_only => search(&[format!("lib{name}.a")]),
            InputName::Library(name) => search(&[format!("lib{name}.so"), format!("lib{name}.a")]),
            InputName::Exact(file) => search(std::slice::from_ref(file)),
            InputName::Source(_) => None,
        };
        Located {
            input,
            paths: path.and_then(|path| path.canonicalize().ok().map(|real| (path, real))),
        }
    }

    fn add_host_input(&mut self, input: Input, directories: &[PathBuf], all: &mut Vec<Located>) {
        let located = self.locate(input, directories);
        let is_script = |head: &[u8]| !head.contains(&0) && !nvscan_elf::archive::is_ar(head);
        let path = located
            .paths
            .as_ref()
            .map(|(path, _)| path)
            .filter(|path| path.extension().is_none_or(|extension| extension != "o"));
        let text = path
            .filter(|_| self.scripts_read < MAX_SCRIPTS)
            .and_then(|path| file::read_if(path, is_script).ok()?);
        let named =
            text.map(|text| script::inputs(&String::from_utf8_lossy(&text))).unwrap_or_default();
        let Some(script_path) = path.filter(|_| !named.is_empty()) else {
            return all.push(located);
        };

        self.scripts_read += 1;
        let outer = &located.input;
        // Groups on the command line count up from 1, so these cannot meet them.
        let group = Some(usize::MAX - self.scripts_read);
        for inner in named {
            // A script's file is looked for beside it, then in the library directories.
            let name = match inner.name {
                InputName::File(file) => {
                    match std::path::absolute(script_path.with_file_name(&file)) {
                        Ok(beside) if beside.exists() => {
                            InputName::File(beside.to_string_lossy().into_owned())
                        }
                        _ if self.command.directory.join(&file).exists() => InputName::File(file),
                        _ => InputName::Exact(file),
                    }
                }
                other => other,
            };
            let as_needed = inner.as_needed.then_some(true).or(outer.as_needed);
            let input = Input {
                name,
                group: outer.group.or(group.filter(|_| inner.grouped)),
                as_needed,
                ..outer.clone()
            };
            self.add_host_input(input, directories, all);
        }
    }
}
