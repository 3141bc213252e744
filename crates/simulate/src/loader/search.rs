//! Where glibc looks for a library. `man 8 ld.so` has the order.

use std::path::Path;

use itertools::Itertools;
use nvscan_model::{Artifact, Disk, HostCode, Origin, RunPathEntry, Scan, System};

use super::files::Files;
use super::python::Installed;

/// The levels that an image is taken to be run on.
const COMMON_CAPABILITIES: [&str; 2] = ["x86-64-v3", "x86-64-v2"];

pub struct Loader<'a> {
    pub scan: &'a Scan,
    pub files: Files<'a>,
    pub installed: Installed<'a>,
}

/// A library, and the folder of the name under which it was opened: its `$ORIGIN`.
pub type Opened<'a> = (&'a Artifact, Origin);

/// Where a process runs.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    /// `None` if that is not known, as for a package.
    pub system: Option<&'a System>,
    /// A file of the process, which tells its disk or archive and its processor.
    pub near: &'a Artifact,
}

impl Host<'_> {
    fn triple(&self) -> &'static str {
        match self.near.host.as_ref().map(|host| host.machine) {
            Some(HostCode::AARCH64) => "aarch64-linux-gnu",
            _ => "x86_64-linux-gnu",
        }
    }

    /// The loader passes over the files of other processors.
    pub fn can_load(&self, file: &Artifact) -> bool {
        let machine = |file: &Artifact| file.host.as_ref().map(|host| host.machine);
        file.is_shared() && machine(file) == machine(self.near)
    }
}

impl<'a> Loader<'a> {
    pub fn new(scan: &'a Scan, disk: &'a dyn Disk) -> Self {
        Self { scan, files: Files::new(scan, disk), installed: Installed::of(scan) }
    }

    /// The folders that a list of `entries` stands for, in a file that was opened from `origin`.
    pub fn folders<E: AsRef<str>>(
        &self,
        host: Host,
        entries: &[E],
        origin: &Origin,
    ) -> Vec<Origin> {
        let near = &host.near.origin;
        // A package cannot know the machine.
        let knows_root = near.members.is_empty() || host.system.is_some();
        let resolve = |entry: String| match RunPathEntry::parse(&entry) {
            RunPathEntry::FromOrigin(rest) => {
                self.files.folder(near, &origin.inner_path().join(format!(".{rest}")))
            }
            RunPathEntry::Absolute(path) if knows_root => self.files.folder(near, Path::new(path)),
            // A relative path depends on where the process is started.
            RunPathEntry::Absolute(_) | RunPathEntry::Relative(_) => None,
        };
        let expanded = entries.iter().flat_map(|entry| with_tokens(entry.as_ref(), host.triple()));
        expanded.filter_map(resolve).flat_map(|folder| self.with_capabilities(folder)).collect()
    }

    /// The subfolders of `folder` for the processor's levels, and then itself.
    fn with_capabilities(&self, folder: Origin) -> Vec<Origin> {
        let below = |folder: &Origin, name: &str| {
            self.files.folder(folder, &folder.inner_path().join(name))
        };
        let levels = match folder.members[..] {
            [] => &self.scan.machine.capabilities[..],
            _ if self.files.has_packed_hwcaps => &COMMON_CAPABILITIES,
            _ => return vec![folder],
        };
        let Some(hwcaps) = below(&folder, "glibc-hwcaps") else { return vec![folder] };
        levels.iter().filter_map(|level| below(&hwcaps, level)).chain([folder]).collect()
    }

    pub fn in_folders<'f>(
        &self,
        host: Host,
        folders: impl IntoIterator<Item = &'f Origin>,
        name: &str,
    ) -> Option<Opened<'a>> {
        let open = |folder: &Origin| {
            Some((
                self.files.file(folder, name).filter(|file| host.can_load(file))?,
                folder.clone(),
            ))
        };
        folders.into_iter().find_map(open)
    }

    /// The library at `path`, which has a slash and may start with `$ORIGIN`.
    pub fn at_path(&self, host: Host, path: &str, origin: &Origin) -> Option<Opened<'a>> {
        let (folder, name) = path.rsplit_once('/')?;
        let folders = self.folders(host, &[format!("{folder}/")], origin);
        self.in_folders(host, folders.last(), name)
    }

    /// What the cache has for `name`, or else the default folders.
    pub fn in_system(&self, host: Host, name: &str) -> Option<Opened<'a>> {
        let (system, root) = (host.system?, &host.near.origin);
        let triple = host.triple();
        let defaults = [
            format!("/lib/{triple}"),
            format!("/usr/lib/{triple}"),
            "/lib64".into(),
            "/usr/lib64".into(),
            "/lib".into(),
            "/usr/lib".into(),
        ];
        let mut cached = system.cache.get(name).into_iter().flatten();
        cached.find_map(|path| self.at_path(host, path, root)).or_else(|| {
            let configured = self.folders(host, &system.configured, root);
            let mut folders = configured.into_iter().chain(self.folders(host, &defaults, root));
            // ldconfig gives each library a link with its soname.
            let by_soname = |folder: &Origin| {
                let mut named = self.installed.named(name).filter(|_| !root.members.is_empty());
                named
                    .find(|file| file.origin.beside("") == *folder && host.can_load(file))
                    .map(|file| (file, folder.clone()))
            };
            folders.find_map(|folder| {
                self.in_folders(host, [&folder], name).or_else(|| by_soname(&folder))
            })
        })
    }
}

/// `entry` with `$PLATFORM` replaced, and with `$LIB` as Debian and then as others define it.
fn with_tokens(entry: &str, triple: &str) -> Vec<String> {
    let replace = |text: &str, token: &str, value: &str| {
        text.replace(&format!("${{{token}}}"), value).replace(&format!("${token}"), value)
    };
    if !entry.contains("LIB") && !entry.contains("PLATFORM") {
        return vec![entry.to_owned()];
    }
    let entry = replace(entry, "PLATFORM", triple.split('-').next().unwrap_or_default());
    [format!("lib/{triple}"), "lib64".to_owned()]
        .iter()
        .map(|lib| replace(&entry, "LIB", lib))
        .dedup()
        .collect()
}
