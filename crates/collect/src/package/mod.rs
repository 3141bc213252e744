//! Opens what people ship, however it is nested, and reads what it declares.

mod metadata;
mod spill;
mod unpack;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use nvscan_model::{Artifact, Format, Origin, Package, Scan, Skipped};

use self::unpack::{Failure, Unpacker, Wrapping};
use crate::recognise::{self, Depth};

/// What one file turned out to hold.
#[derive(Default)]
pub struct Harvest {
    pub files: Vec<Arc<Artifact>>,
    aliases: Vec<(Origin, Origin)>,
    packages: Vec<Package>,
    environments: Vec<Origin>,
    skipped: Vec<Skipped>,
    errors: Vec<Skipped>,
}

impl Harvest {
    /// A file that could not be read: an error if the job depends on it, else a gap.
    pub fn problem(problem: Skipped, is_error: bool) -> Self {
        let mut harvest = Self::default();
        if is_error { &mut harvest.errors } else { &mut harvest.skipped }.push(problem);
        harvest
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
            && self.packages.is_empty()
            && self.skipped.is_empty()
            && self.errors.is_empty()
    }

    fn absorb(&mut self, other: Self) {
        self.files.extend(other.files);
        self.aliases.extend(other.aliases);
        self.packages.extend(other.packages);
        self.environments.extend(other.environments);
        self.skipped.extend(other.skipped);
        self.errors.extend(other.errors);
    }

    pub fn add_to(self, scan: &mut Scan) {
        scan.files.extend(self.files);
        scan.aliases.extend(self.aliases);
        scan.packages.extend(self.packages);
        scan.environments.extend(self.environments);
        scan.skipped.extend(self.skipped);
        scan.errors.extend(self.errors);
    }
}

/// Whether the file at `origin`, which starts with `head`, is worth reading.
pub fn is_wanted(origin: &Origin, head: &[u8]) -> bool {
    Wrapping::of(head).is_some() || recognise::is_candidate(head) || metadata::is_metadata(origin)
}

/// Reads a file on disk, in `directory`.
pub fn read(origin: &Origin, bytes: &Bytes, directory: Option<&Path>, is_named: bool) -> Harvest {
    match Wrapping::of(bytes) {
        Some(wrapping) => {
            let mut harvest = Harvest::default();
            let unpacked =
                Unpacker::new(bytes.len()).unpack(wrapping, origin, bytes, 1, &mut harvest);
            harvest.absorb(
                unpacked.err().map(|failure| failed(origin, failure, is_named)).unwrap_or_default(),
            );
            harvest
        }
        None => plain(origin, bytes, directory),
    }
}

fn plain(origin: &Origin, bytes: &Bytes, directory: Option<&Path>) -> Harvest {
    match recognise::artifact(origin, bytes, Depth::Everything, directory) {
        Some(artifact) => Harvest { files: vec![Arc::new(artifact)], ..Harvest::default() },
        None => metadata::read(origin, bytes),
    }
}

/// Trees and packages also hold archives as data, some broken on purpose for a test. Only one
/// that the user named, or whose name says that it is a package, is a fault.
fn failed(origin: &Origin, failure: Failure, is_named: bool) -> Harvest {
    let name = origin.file_name().to_lowercase();
    let is_package = [".whl", ".conda", ".deb"].iter().any(|extension| name.ends_with(extension))
        || ["pkg-", "info-", "data.tar", "control.tar"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
            && !origin.members.is_empty();
    match failure {
        Failure::Damaged(why) if is_package && !is_named => {
            let artifact =
                Artifact { damage: vec![why], ..Artifact::new(origin.clone(), Format::Foreign, 0) };
            Harvest { files: vec![Arc::new(artifact)], ..Harvest::default() }
        }
        Failure::Damaged(why) => Harvest::problem(
            Skipped::new(origin, format!("the archive is damaged: {why}")),
            is_named,
        ),
        Failure::Unreadable(why) | Failure::PastLimit(why) => {
            Harvest::problem(Skipped::new(origin, why), is_named || is_package)
        }
    }
}

/// Once installed, a package's files and needs are the environment's.
pub fn sort_out_installed(scan: &mut Scan) {
    scan.environments.sort();
    scan.environments.dedup_by(|inner, outer| {
        outer.contains(inner) && inner.file_name().ends_with("-packages") || inner == outer
    });
    let is_installed = |package: &Package| {
        scan.environments.iter().any(|root| root.contains(&package.root))
            && package.root.members.is_empty()
            && package.root.path.is_dir()
            || scan.environments.contains(&package.root)
    };
    scan.packages.retain(|package| !is_installed(package));
    scan.packages.sort_by(|a, b| a.root.cmp(&b.root));
}
