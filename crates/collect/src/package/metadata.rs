//! What wheels, conda packages and Debian packages declare, and the marks of environments and
//! build directories.

use std::path::Path;

use itertools::Itertools;
use nvscan_model::{Origin, Package, Requirement};

use super::installed::{self, Record, Records};
use crate::harvest::Harvest;

#[derive(Clone, Copy)]
enum Kind {
    Wheel,
    Conda,
    Debian,
    /// An installer's record, with its reader.
    Installed(fn(&Origin, &str) -> Records),
    /// It marks an environment, whose root is at that path from it.
    Environment(&'static str),
    /// It marks a build directory, likewise.
    Build(&'static str),
}

fn kind_of(origin: &Origin) -> Option<Kind> {
    let parent = origin.inner_path().parent()?;
    let folder = parent.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    Some(match origin.file_name() {
        "METADATA" if folder.ends_with(".dist-info") => Kind::Wheel,
        "RECORD" if folder.ends_with(".dist-info") => Kind::Installed(installed::of_wheel),
        "INSTALLER" if folder.ends_with(".dist-info") => Kind::Installed(installed::of_installer),
        "index.json" if folder == "info" => Kind::Conda,
        "control"
            if folder == "DEBIAN"
                || holder(origin).is_some_and(|name| name.starts_with("control.tar")) =>
        {
            Kind::Debian
        }
        "pyvenv.cfg" => Kind::Environment("."),
        "history" if folder == "conda-meta" => Kind::Environment(".."),
        name if folder == "conda-meta" && name.ends_with(".json") => {
            Kind::Installed(installed::of_conda)
        }
        "status" if parent == Path::new("var/lib/dpkg") => {
            Kind::Installed(installed::of_dpkg_status)
        }
        name if name.ends_with(".list") && parent == Path::new("var/lib/dpkg/info") => {
            Kind::Installed(installed::of_dpkg_list)
        }
        "CMakeCache.txt" => Kind::Build("."),
        "coredata.dat" if folder == "meson-private" => Kind::Build(".."),
        _ => return None,
    })
}

/// The name of the nested archive that holds `origin`.
fn holder(origin: &Origin) -> Option<&str> {
    origin.members.iter().nth_back(1).map(|name| &**name)
}

pub fn is_metadata(origin: &Origin) -> bool {
    kind_of(origin).is_some()
}

pub fn read(origin: &Origin, bytes: &[u8]) -> Harvest {
    let text = || encoding_rs::UTF_8.decode(bytes).0;
    let mut harvest = Harvest::default();
    match kind_of(origin) {
        Some(Kind::Environment(root)) => harvest.environments.push(origin.beside(root)),
        Some(Kind::Build(root)) => harvest.build_roots.push(origin.beside(root)),
        Some(Kind::Installed(read)) => harvest.records = read(origin, &text()),
        Some(Kind::Wheel) => harvest
            .records
            .push((origin.beside(""), Record::Declared(wheel(root(origin), &text())))),
        Some(Kind::Debian) => harvest.packages.push(debian(root(origin), &text())),
        Some(Kind::Conda) => harvest.packages.extend(conda(root(origin), &text())),
        None => {}
    }
    harvest
}

/// A `.conda` or `.deb` keeps its metadata in an archive beside the one with its files.
fn root(origin: &Origin) -> Origin {
    match holder(origin) {
        Some(name) if name.starts_with("info-") || name.starts_with("control.tar") => Origin {
            members: origin.members[..origin.members.len() - 2].to_vec(),
            ..origin.clone()
        },
        _ => origin.beside(".."),
    }
}

/// The fields that start a file in the format of a mail's header.
struct Fields(Vec<String>);

impl Fields {
    fn of(text: &str) -> Self {
        // A line that starts with white space continues the one before.
        let lines = text.lines().take_while(|line| !line.is_empty()).map(str::to_owned);
        let unfold = |field: String, line: String| match line.starts_with([' ', '\t']) {
            true => Ok(field + &line),
            false => Err((field, line)),
        };
        Self(lines.coalesce(unfold).collect())
    }

    fn values(&self, wanted: &str) -> impl Iterator<Item = &str> {
        let pairs = self.0.iter().filter_map(|field| field.split_once(':'));
        pairs
            .filter(move |(key, _)| key.eq_ignore_ascii_case(wanted))
            .map(|(_, value)| value.trim())
    }

    fn package(&self, root: Origin, name_key: &str, requires: Vec<Requirement>) -> Package {
        Package {
            root,
            name: self.values(name_key).collect(),
            version: self.values("Version").collect(),
            requires,
        }
    }
}

fn wheel(root: Origin, text: &str) -> Package {
    let fields = Fields::of(text);
    fields.package(
        root,
        "Name",
        fields.values("Requires-Dist").filter_map(Requirement::python).collect(),
    )
}

pub fn debian(root: Origin, text: &str) -> Package {
    let fields = Fields::of(text);
    let lists =
        ["Depends", "Pre-Depends", "Recommends"].into_iter().flat_map(|key| fields.values(key));
    fields.package(
        root,
        "Package",
        lists.flat_map(|list| list.split([',', '|'])).filter_map(Requirement::debian).collect(),
    )
}

pub fn conda(root: Origin, text: &str) -> Option<Package> {
    #[derive(serde::Deserialize)]
    struct Index {
        name: String,
        version: String,
        #[serde(default)]
        depends: Vec<String>,
        #[serde(default)]
        constrains: Option<Vec<String>>,
    }
    let Index { name, version, depends, constrains } = serde_json::from_str(text).ok()?;
    let pins = constrains.iter().flatten().filter_map(|text| Requirement::conda(text));
    let pins = pins.map(|pin| if pin.name == "cuda-version" { pin } else { pin.optional() });
    Some(Package {
        root,
        name,
        version,
        requires: depends.iter().filter_map(|text| Requirement::conda(text)).chain(pins).collect(),
    })
}
