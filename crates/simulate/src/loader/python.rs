//! What is loaded before a library of a Python environment: the interpreter, PyTorch, and the
//! libraries that packages open by their paths.

use std::path::Path;

use itertools::Itertools;
use nvscan_model::{Artifact, Distribution, FileKind, Origin, Scan, is_package_of, tables};
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::installed_place;
use super::search::{Host, Loader, Opened};

/// How many links may lead to a library.
const MAX_LINKS: usize = 40;

/// The shared libraries of a scan, by each name that they have.
pub struct Installed<'a>(FxHashMap<&'a str, Vec<&'a Artifact>>);

impl<'a> Installed<'a> {
    pub fn of(scan: &'a Scan) -> Self {
        let shared = scan.files.iter().map(|file| &**file).filter(|file| file.is_shared());
        let own = shared.flat_map(|file| {
            let soname = file.host.as_ref().and_then(|host| host.soname.as_deref());
            soname.into_iter().chain([file.origin.file_name()]).map(move |name| (name, file))
        });
        let links: FxHashMap<_, _> =
            scan.aliases.iter().map(|(name, target)| (name, target)).collect();
        let linked = scan
            .aliases
            .iter()
            .filter(|(name, _)| name.file_name().contains(".so"))
            .filter_map(|(name, _)| {
                let chain = std::iter::successors(Some(name), |link| links.get(link).copied());
                let file =
                    scan.file_of(chain.take(MAX_LINKS).last()?).filter(|file| file.is_shared())?;
                Some((name.file_name(), file))
            });
        let all = own.chain(linked).unique_by(|(name, file)| (*name, &file.origin));
        Self(all.into_group_map().into_iter().collect())
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &'a Artifact> {
        self.0.get(name).into_iter().flatten().copied()
    }
}

/// What a process holds before a binary is loaded into it. Many binaries share one.
#[derive(Clone)]
pub struct Start<'a> {
    pub host: Host<'a>,
    pub interpreter: Option<&'a Artifact>,
    /// What `import torch` opens, in order.
    pub framework: Vec<&'a Artifact>,
}

impl Start<'_> {
    fn key(&self) -> impl std::hash::Hash + Eq {
        let Host { system, near } = self.host;
        let archive = (!near.origin.members.is_empty())
            .then(|| (&near.origin.path, near.origin.members.split_last().map(|it| it.1)));
        let files =
            self.interpreter.iter().chain(&self.framework).map(|file| &file.origin).collect_vec();
        (
            system.map(|system| std::ptr::from_ref(system).addr()),
            archive,
            near.host.as_ref().map(|host| host.machine),
            files,
        )
    }
}

impl PartialEq for Start<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Start<'_> {}

impl std::hash::Hash for Start<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

/// What a package would open by its path, where it needs a library.
pub enum Preload<'a> {
    Nothing,
    One(Opened<'a>),
    /// Several different files have that name.
    Ambiguous,
}

impl<'a> Loader<'a> {
    pub fn start_of(&self, file: &'a Artifact) -> Start<'a> {
        let host = Host { system: self.scan.system_of(&file.origin), near: file };
        if file.linked().is_some_and(|host| host.kind == FileKind::Executable) {
            return Start { host, interpreter: None, framework: Vec::new() };
        }
        Start {
            host,
            interpreter: host.system.and_then(|_| self.interpreter(file)),
            framework: self.framework(host, file),
        }
    }

    /// The Python whose `lib/python3.N` holds `file`.
    fn interpreter(&self, file: &Artifact) -> Option<&'a Artifact> {
        let is_pythons = |folder: &&Path| {
            folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python3"))
        };
        let folder = file.origin.inner_path().ancestors().skip(1).find(is_pythons)?;
        let bin = self.files.folder(&file.origin, &folder.join("../../bin"))?;
        let mut names = [folder.file_name()?.to_str()?, "python3", "python"].into_iter();
        names
            .find_map(|name| self.files.file(&bin, name))
            .filter(|python| python.linked().is_some())
    }

    /// An extension of PyTorch is imported after it.
    fn framework(&self, host: Host, file: &Artifact) -> Vec<&'a Artifact> {
        let scan = self.scan;
        let mut needed = file.host.iter().flat_map(|host| &host.needed);
        let requires_torch = |owner: &Distribution| {
            owner.requires.iter().any(|it| !it.is_optional && tables::is_torch_package(&it.name))
        };
        let environment = scan.environment_of(&file.origin).filter(|_| {
            needed.any(|name| tables::is_torch_library(name))
                || scan.owner_of(&file.origin).is_some_and(requires_torch)
        });
        let find = |name| {
            let is_near = |other: &&Artifact| {
                environment.is_some() && scan.environment_of(&other.origin) == environment
            };
            self.installed
                .named(name)
                .filter(is_near)
                .find(|other| host.can_load(other) && scan.package_of(&other.origin).is_none())
        };
        find("libtorch_global_deps.so")
            .into_iter()
            .chain(find("libtorch_python.so").or_else(|| find("libtorch.so")))
            .collect()
    }

    /// The library `name` that the package of `top` could open for it: its own, or one of a
    /// declared dependency's. A stranger's private copy does not count.
    pub fn preload(&self, host: Host, name: &str, top: &Artifact) -> Preload<'a> {
        let scan = self.scan;
        let (unit, library) = (scan.unit_of(&top.origin), tables::library_of_file(name));
        let is_declared = |file: &Artifact| {
            let packages = scan.package_of(&top.origin).zip(scan.package_of(&file.origin));
            packages.is_some_and(|(own, other)| {
                own.depends_on(other)
                    || library
                        .is_some_and(|library| own.requires.iter().any(|it| it.supplies(library)))
            })
        };
        let may_supply =
            |file: &Artifact| match (scan.owner_of(&top.origin), scan.owner_of(&file.origin)) {
                (Some(own), Some(other)) if !std::ptr::eq(own, other) => {
                    library.is_none_or(|library| is_package_of(&other.name, library))
                        && self.depends_on(own, other, &top.origin)
                }
                _ => true,
            };
        let is_near = |file: &&Artifact| {
            if scan.unit_of(&file.origin) == unit { may_supply(file) } else { is_declared(file) }
        };
        let mut files = self
            .installed
            .named(name)
            .filter(|file| host.can_load(file))
            .filter(is_near)
            .filter(|file| !file.is_stub());
        match files.next() {
            None => Preload::Nothing,
            Some(first) if files.all(|other| other.has_same_bytes(first)) => {
                Preload::One((first, folder_of(first)))
            }
            Some(_) => Preload::Ambiguous,
        }
    }

    /// Also through others, and through extras, since what is installed may have been asked for.
    fn depends_on(&self, own: &Distribution, other: &Distribution, place: &Origin) -> bool {
        let (mut pending, mut seen) = (vec![own], FxHashSet::default());
        while let Some(next) = pending.pop() {
            for requirement in
                next.requires.iter().filter(|requirement| seen.insert(&requirement.name))
            {
                if other.answers(requirement) {
                    return true;
                }
                pending.extend(
                    self.scan
                        .installed_with(place)
                        .find(|installed| installed.answers(requirement)),
                );
            }
        }
        false
    }
}

/// The `$ORIGIN` of a file that is opened at its own place.
pub fn folder_of(file: &Artifact) -> Origin {
    installed_place(&file.origin).beside("")
}
