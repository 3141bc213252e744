//! Everything that one run has read.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::IrModule;
use crate::{
    Artifact, BuildTree, Command, Compile, Container, ContainerImage, DiskView, Distribution,
    Failure, FileKind, Image, LinkInput, Machine, Origin, Package, Size, System, Targets, Toolkit,
    Totals, is_package_of, release_of_file, tables,
};

/// The facts of a scan. Every list is sorted, whatever the number of threads.
#[derive(Debug, Default)]
pub struct Scan {
    /// The paths that the user gave.
    pub roots: Vec<PathBuf>,
    /// The same, sorted, each with its first place among them.
    pub ranked_roots: Vec<(Origin, usize)>,
    /// The real paths of the files and folders that a report may quote.
    pub quotable: Vec<PathBuf>,
    /// How many files and folders `--exclude` has left out.
    pub excluded: usize,
    /// The files scanned, each once. What a link takes from elsewhere is only in its command.
    pub files: Vec<Arc<Artifact>>,
    /// Every file that was come upon, whatever it holds.
    pub sizes: Vec<Size>,
    /// What the loader would find for them, inside the scan and outside.
    pub disk: DiskView,
    pub machine: Machine,
    pub container_images: Vec<ContainerImage>,
    /// Other names of those files: each link, and where it leads.
    pub aliases: Vec<(Origin, Origin)>,
    pub packages: Vec<Package>,
    pub distributions: Vec<Distribution>,
    /// For each installed library, the index of the distribution whose copy it is.
    pub owners: FxHashMap<Origin, usize>,
    /// The roots of installed Python and conda environments, and of images.
    pub environments: Vec<Origin>,
    /// The folders into which Python packages are installed.
    pub sites: Vec<Origin>,
    /// The build directories of CMake and Meson, also those inside archives.
    pub build_roots: Vec<Origin>,
    /// The files that the user named one by one.
    pub named: BTreeSet<Origin>,
    pub commands: Vec<Arc<Command>>,
    pub compiles: Vec<Compile>,
    /// The steps that the logs show to have failed.
    pub failures: Vec<Failure>,
    pub trees: Vec<BuildTree>,
    pub skipped: Vec<Skipped>,
    /// Why the job could not be done in full.
    pub errors: Vec<Skipped>,
    pub late_errors: LateErrors,
    /// See [`Self::programs`].
    pub programs: OnceLock<Vec<usize>>,
}

/// The errors that come to light only as facts are asked for.
pub type LateErrors = Arc<Mutex<Vec<Skipped>>>;

/// Something that was not read or not checked.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Skipped {
    pub origin: Origin,
    pub reason: String,
}

impl Skipped {
    pub fn new(origin: &Origin, reason: impl ToString) -> Self {
        Self { origin: origin.clone(), reason: reason.to_string() }
    }
}

impl Scan {
    /// Every file, and every member of a static archive.
    pub fn artifacts(&self) -> impl Iterator<Item = &Artifact> + Clone {
        self.files.iter().flat_map(|file| file.with_members())
    }

    /// Every image, with what holds it.
    pub fn images(&self) -> impl Iterator<Item = (&Artifact, Option<&Container>, &Image)> {
        images_of(self.artifacts())
    }

    /// Every module of NVVM IR, with what holds it.
    pub fn ir_modules(&self) -> impl Iterator<Item = (&Artifact, &IrModule)> {
        self.artifacts()
            .flat_map(|artifact| artifact.ir.iter().map(move |module| (artifact, module)))
    }

    /// [`Self::artifacts`], and the files that links take from outside the scan.
    pub fn artifacts_and_inputs(&self) -> impl Iterator<Item = &Artifact> {
        let links = self.commands.iter().map(|command| &command.inputs);
        let inputs = links.flat_map(|links| links.host.iter().chain(&links.device));
        let files =
            self.files.iter().map(|file| &**file).chain(inputs.filter_map(LinkInput::artifact));
        files.unique_by(|file| std::ptr::from_ref(*file)).flat_map(Artifact::with_members)
    }

    /// The images that the scan opens whether or not a rule asks: see [`Targets::opens_whole`].
    pub fn opened_images(
        &self,
        targets: &Targets,
    ) -> impl Iterator<Item = (&Artifact, Option<&Container>, &Image)> {
        images_of(
            self.files
                .iter()
                .filter(|file| targets.opens_whole(file))
                .flat_map(|file| file.with_members()),
        )
    }

    /// The innermost CMake build directory that holds `origin`.
    pub fn tree_of(&self, origin: &Origin) -> Option<&BuildTree> {
        origin.holders_among(&self.trees, |tree| &tree.root).next()
    }

    /// The toolkit that will handle the file at `origin`: the user's, else its build tree's.
    pub fn toolkit_for<'a>(
        &'a self,
        origin: &Origin,
        targets: &'a Targets,
    ) -> Option<&'a Arc<Toolkit>> {
        targets.toolkit.as_ref().or_else(|| self.tree_of(origin)?.toolkit.as_ref())
    }

    /// The innermost package that holds `origin`. What is installed belongs to none.
    pub fn package_of(&self, origin: &Origin) -> Option<&Package> {
        origin.holders_among(&self.packages, |package| &package.root).next()
    }

    /// The innermost installed environment that holds `origin`.
    pub fn environment_of(&self, origin: &Origin) -> Option<&Origin> {
        origin.holders_among(&self.environments, |root| root).next()
    }

    pub fn owner_of(&self, file: &Origin) -> Option<&Distribution> {
        self.owners.get(file).map(|&index| &self.distributions[index])
    }

    /// The release of a library, as its package or its name gives it.
    pub fn release_of<'a>(&'a self, file: &'a Origin) -> Option<&'a str> {
        let library = tables::library_of_file(file.file_name());
        let own = self
            .owner_of(file)
            .filter(|owner| library.is_some_and(|it| is_package_of(&owner.name, it)));
        own.map(|owner| &*owner.version).or_else(|| release_of_file(file.file_name()))
    }

    /// What is installed in the environment that holds `origin`.
    pub fn installed_with(
        &self,
        origin: &Origin,
    ) -> impl Iterator<Item = &Distribution> + Clone + use<'_> {
        let (all, environment) = (&self.distributions, self.environment_of(origin));
        let start = all.partition_point(|it| Some(&it.environment) < environment);
        all[start..all.partition_point(|it| Some(&it.environment) <= environment)].iter()
    }

    pub fn container_image_of(&self, origin: &Origin) -> Option<&ContainerImage> {
        self.container_images.iter().find(|image| image.root.contains(origin))
    }

    /// Whether any binary is judged as it loads on this machine.
    pub fn runs_here(&self) -> bool {
        let is_here = |system: &System| std::ptr::eq(system, &self.machine.system);
        self.files.iter().any(|file| {
            file.linked().is_some() && self.system_of(&file.origin).is_some_and(is_here)
        })
    }

    /// The system on which the binary at `origin` will be loaded, if that is known. What is
    /// installed runs where it is.
    pub fn system_of(&self, origin: &Origin) -> Option<&System> {
        match self.container_image_of(origin) {
            _ if self.package_of(origin).is_some() => None,
            Some(image) => Some(&image.system),
            None => {
                let runs_here = self.machine.is_stated || self.environment_of(origin).is_some();
                (runs_here && origin.members.is_empty()).then_some(&self.machine.system)
            }
        }
    }

    /// The root of what is installed together with `origin`: its package or environment.
    /// `None` for all loose files.
    pub fn unit_of(&self, origin: &Origin) -> Option<&Origin> {
        self.package_of(origin).map(|package| &package.root).or_else(|| self.environment_of(origin))
    }

    /// The root of what was made or released together with `origin`: its package, its folder among
    /// installed packages, or its build tree. `None` for a loose file.
    pub fn family_of(&self, origin: &Origin) -> Option<Origin> {
        if let Some(package) = self.package_of(origin) {
            return Some(package.root.clone());
        }
        if self.environment_of(origin).is_none() {
            return self.tree_of(origin).map(|tree| tree.root.clone());
        }
        let site = origin.holders_among(&self.sites, |site| site).last();
        let top = site
            .and_then(|site| origin.path.ancestors().find(|up| up.parent() == Some(&site.path)));
        Some(top.map_or_else(|| origin.beside(""), Origin::file))
    }

    /// Whether a build system made `origin` to try out the compiler. Some such attempts are meant
    /// to fail.
    pub fn is_probe(&self, origin: &Origin) -> bool {
        let is_scratch = |inner: &Path| {
            let mut folders = inner.parent().into_iter().flatten().map(OsStr::to_string_lossy);
            match folders.find(|folder| folder == "CMakeFiles" || folder == "meson-private") {
                Some(folder) if folder == "CMakeFiles" => {
                    folders.next().is_some_and(|next| !next.ends_with(".dir"))
                }
                found => found.is_some(),
            }
        };
        let roots = origin.holders_among(&self.build_roots, |root| root);
        roots.filter_map(|root| root.path_to(origin)).any(is_scratch)
    }

    /// The files that are the software itself: all but the probes.
    pub fn own_files(&self) -> impl Iterator<Item = &Artifact> + Clone {
        self.files.iter().map(|file| &**file).filter(|file| !self.is_probe(&file.origin))
    }

    /// Those of [`Self::own_files`] that can be run.
    pub fn programs(&self) -> impl Iterator<Item = &Artifact> {
        let is_program = |file: &Arc<Artifact>| {
            file.linked().is_some_and(|host| host.kind == FileKind::Executable)
                && !self.is_probe(&file.origin)
        };
        let indices =
            self.programs.get_or_init(|| self.files.iter().positions(is_program).collect());
        indices.iter().map(|&index| &*self.files[index])
    }

    /// The scanned file that is or holds `origin`.
    pub fn file_of(&self, origin: &Origin) -> Option<&Artifact> {
        (0..=origin.members.len()).rev().find_map(|depth| {
            let key = (&*origin.path, &origin.members[..depth]);
            let found = self
                .files
                .binary_search_by(|file| (&*file.origin.path, &file.origin.members[..]).cmp(&key));
            Some(&*self.files[found.ok()?])
        })
    }

    /// The path of `origin` from its package or the scanned folder, which stays the same when the
    /// whole is moved or released again.
    pub fn portable_path(&self, origin: &Origin) -> String {
        let in_package = self.package_of(origin).and_then(|package| package.root.path_to(origin));
        let in_root = || {
            let roots = origin.holders_among(&self.ranked_roots, |root| &root.0);
            roots.min_by_key(|root| root.1)?.0.path_to(origin)
        };
        let inner = in_package.or_else(in_root).filter(|inner| !inner.as_os_str().is_empty());
        match inner {
            Some(inner) if origin.members.is_empty() => inner.display().to_string(),
            _ => origin.members.last().map_or(origin.file_name(), |member| member).to_owned(),
        }
    }

    pub fn totals(&self) -> Totals {
        Totals::of(self.artifacts())
    }
}

fn images_of<'a>(
    artifacts: impl Iterator<Item = &'a Artifact>,
) -> impl Iterator<Item = (&'a Artifact, Option<&'a Container>, &'a Image)> {
    artifacts.flat_map(|artifact| {
        artifact.all_images().map(move |(container, image)| (artifact, container, image))
    })
}
