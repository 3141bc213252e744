//! A binary and the libraries that the loader would bring in with it.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use nvscan_model::{Artifact, HostCode, Origin, Scan, tables};

/// How many links may lead to a library.
const MAX_LINKS: usize = 40;

pub struct Process<'a> {
    pub root: &'a Artifact,
    pub host: &'a HostCode,
    /// Every `DT_NEEDED` name of the closure once, in load order, without the C and C++ runtimes.
    pub dependencies: Vec<Dependency<'a>>,
    /// What the root would get if it opened `libcuda.so.1` through its run path.
    pub driver_on_run_path: Option<&'a Artifact>,
}

#[derive(Debug, Clone, Copy)]
pub struct Dependency<'a> {
    pub name: &'a str,
    pub needed_by: &'a Artifact,
    pub provider: Provider<'a>,
}

#[derive(Debug, Clone, Copy)]
pub enum Provider<'a> {
    /// A run path leads to it.
    Found(&'a Artifact),
    /// The only library of that name that is installed with it. Python packages load such
    /// libraries first, by their paths.
    Preloaded(&'a Artifact),
    /// Several libraries have that name.
    Ambiguous,
    /// Left to the system.
    Absent,
}

impl<'a> Dependency<'a> {
    pub fn file(&self) -> Option<&'a Artifact> {
        match self.provider {
            Provider::Found(file) | Provider::Preloaded(file) => Some(file),
            Provider::Ambiguous | Provider::Absent => None,
        }
    }

    /// The NVIDIA library that it names.
    pub fn library(&self) -> Option<&'static tables::Library> {
        tables::library_of_file(self.name)
    }
}

impl<'a> Process<'a> {
    pub(crate) fn all(scan: &'a Scan) -> Vec<Self> {
        let loader = Loader::of(scan);
        let roots = scan.own_files().collect_vec().into_par_iter();
        roots.filter_map(|root| Some(loader.load(root, root.linked()?))).collect()
    }

    /// The root, and then each library that was found.
    pub fn binaries(&self) -> impl Iterator<Item = (&'a Artifact, &'a HostCode)> {
        [self.root]
            .into_iter()
            .chain(self.dependencies.iter().filter_map(Dependency::file))
            .filter_map(|file| Some((file, file.linked()?)))
    }

    /// What the root itself names.
    pub fn direct(&self) -> impl Iterator<Item = &Dependency<'a>> {
        self.dependencies.iter().filter(|dependency| std::ptr::eq(dependency.needed_by, self.root))
    }

    /// The libraries that are not NVIDIA's and were not found, so that their symbols are unknown.
    pub fn unseen(&self) -> impl Iterator<Item = &Dependency<'a>> {
        let unfound = self.dependencies.iter().filter(|dependency| dependency.file().is_none());
        unfound.filter(|dependency| dependency.library().is_none())
    }

    pub fn is_complete(&self) -> bool {
        self.unseen().next().is_none()
    }

    /// The NVIDIA libraries that are left to the system. The driver's are never missing.
    pub fn missing_libraries(&self) -> impl Iterator<Item = &Dependency<'a>> {
        self.dependencies.iter().filter(|dependency| {
            matches!(dependency.provider, Provider::Absent)
                && dependency.library().is_some_and(|library| !library.from_driver)
        })
    }

    /// Whether `file` is the root, or one of its libraries.
    pub fn loads(&self, file: &Artifact) -> bool {
        self.binaries().any(|(loaded, _)| std::ptr::eq(loaded, file))
    }

    /// The root's requirements for which `wanted` holds, and that nothing found defines.
    pub fn undefined(&self, wanted: impl Fn(&str) -> bool) -> Vec<&'a str> {
        let mut open: FxHashSet<_> = self.host.requirements().filter(|name| wanted(name)).collect();
        for (_, host) in self.binaries().skip(1) {
            if open.is_empty() {
                break;
            }
            host.definitions().for_each(|name| _ = open.remove(name));
        }
        open.into_iter().sorted().collect()
    }
}

struct Loader<'a> {
    scan: &'a Scan,
    by_origin: FxHashMap<&'a Origin, &'a Artifact>,
    by_name: FxHashMap<&'a str, Vec<(Option<&'a Origin>, &'a Artifact)>>,
}

impl<'a> Loader<'a> {
    fn of(scan: &'a Scan) -> Self {
        let shared = |files: &'a [std::sync::Arc<Artifact>]| {
            files.iter().filter(|file| file.is_shared()).map(|file| (&file.origin, &**file))
        };
        let mut by_origin: FxHashMap<_, _> = shared(&scan.files).collect();
        let links: FxHashMap<_, _> =
            scan.aliases.iter().map(|(name, target)| (name, target)).collect();
        let add_links = |by_origin: &mut FxHashMap<&'a Origin, &'a Artifact>| {
            for (name, _) in &scan.aliases {
                let mut chain = std::iter::successors(Some(name), |link| links.get(link).copied())
                    .take(MAX_LINKS);
                by_origin.extend(
                    chain
                        .find_map(|origin| by_origin.get(origin).copied())
                        .map(|file| (name, file)),
                );
            }
        };
        add_links(&mut by_origin);
        let installed = by_origin.iter().sorted_by_key(|(origin, _)| **origin);
        let by_name = installed
            .map(|(origin, file)| (origin.file_name(), (scan.unit_of(origin), *file)))
            .into_group_map()
            .into_iter()
            .collect();

        by_origin.extend(shared(&scan.outside));
        add_links(&mut by_origin);
        Self { scan, by_origin, by_name }
    }

    /// Breadth first. A name that is loaded already is not looked for again.
    fn load(&self, root: &'a Artifact, host: &'a HostCode) -> Process<'a> {
        let mut dependencies = Vec::new();
        let mut names: FxHashSet<&str> = host.soname.as_deref().into_iter().collect();
        // Each file, with the index of the one that loaded it.
        let mut queue = vec![(root, None::<usize>)];
        let mut next = 0;
        while let Some(&(file, _)) = queue.get(next) {
            let needed = file.linked().into_iter().flat_map(|host| &host.needed);
            for name in needed.filter(|name| !tables::is_system_library(name) && names.insert(name))
            {
                let loaders = std::iter::successors(Some(next), |&index| queue[index].1)
                    .map(|index| queue[index].0);
                let provider = self
                    .search(name, loaders)
                    .map_or_else(|| self.preloaded(name, root), Provider::Found);
                let dependency = Dependency { name, needed_by: file, provider };
                queue.extend(dependency.file().map(|found| (found, Some(next))));
                dependencies.push(dependency);
            }
            next += 1;
        }
        Process {
            root,
            host,
            dependencies,
            driver_on_run_path: self.search("libcuda.so.1", [root].into_iter()),
        }
    }

    /// A `DT_RUNPATH` serves only its own file, and shuts out the `DT_RPATH` of those above.
    fn search(
        &self,
        name: &str,
        mut loaders: impl Iterator<Item = &'a Artifact>,
    ) -> Option<&'a Artifact> {
        let inherits =
            |file: &Artifact| file.host.as_ref().is_some_and(|host| host.run_path_is_inherited);
        let first = loaders.next()?;
        let searched =
            [first].into_iter().chain(loaders.filter(|file| inherits(first) && inherits(file)));
        searched
            .flat_map(|file| file.run_path_candidates(name))
            .find_map(|candidate| self.by_origin.get(&candidate).copied())
    }

    /// A library of that name in the same package or environment, or in a scanned package that
    /// this one depends on.
    fn preloaded(&self, name: &str, root: &Artifact) -> Provider<'a> {
        let (unit, package) = (self.scan.unit_of(&root.origin), self.scan.package_of(&root.origin));
        let is_declared = |file: &Artifact| {
            package
                .zip(self.scan.package_of(&file.origin))
                .is_some_and(|(own, other)| own.depends_on(other))
        };
        let candidates = self
            .by_name
            .get(name)
            .into_iter()
            .flatten()
            .filter(|(other, file)| *other == unit || is_declared(file));
        let machine = |file: &Artifact| file.host.as_ref().map(|host| host.machine);
        let files = candidates.map(|(_, file)| *file);
        let mut files = files.filter(|file| machine(file) == machine(root) && !file.is_stub());
        match files.next() {
            None => Provider::Absent,
            Some(first) if files.all(|other| other.has_same_bytes(first)) => {
                Provider::Preloaded(first)
            }
            Some(_) => Provider::Ambiguous,
        }
    }
}
