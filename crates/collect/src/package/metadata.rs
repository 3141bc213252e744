//! What wheels, conda packages and Debian packages declare, and the marks of environments and
//! build directories.

use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use nvscan_model::{Origin, Package, Requirement};
use pep508_rs::MarkerTree;

use crate::harvest::Harvest;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Wheel,
    Conda,
    Debian,
    /// It marks an environment, whose root is at that path from it.
    Environment(&'static str),
    /// It marks an installed Python package.
    Site,
    /// It marks a build directory, likewise.
    Build(&'static str),
}

fn kind_of(origin: &Origin) -> Option<Kind> {
    let folder = origin
        .inner_path()
        .parent()
        .and_then(Path::file_name)
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    Some(match origin.file_name() {
        "METADATA" if folder.ends_with(".dist-info") => Kind::Wheel,
        "INSTALLER" if folder.ends_with(".dist-info") && origin.members.is_empty() => Kind::Site,
        "index.json" if folder == "info" => Kind::Conda,
        "control"
            if folder == "DEBIAN"
                || holder(origin).is_some_and(|name| name.starts_with("control.tar")) =>
        {
            Kind::Debian
        }
        "pyvenv.cfg" => Kind::Environment("."),
        "history" if folder == "conda-meta" => Kind::Environment(".."),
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
    let package = match kind_of(origin) {
        Some(Kind::Environment(root)) => {
            return Harvest { environments: vec![origin.beside(root)], ..Harvest::default() };
        }
        Some(Kind::Site) => {
            return Harvest { sites: vec![origin.beside("..")], ..Harvest::default() };
        }
        Some(Kind::Build(root)) => {
            return Harvest { build_roots: vec![origin.beside(root)], ..Harvest::default() };
        }
        Some(Kind::Wheel) => Some(with_headers(origin, &text(), "Name", &["Requires-Dist"], &[])),
        Some(Kind::Debian) => Some(with_headers(
            origin,
            &text(),
            "Package",
            &["Depends", "Pre-Depends", "Recommends"],
            &[',', '|'],
        )),
        Some(Kind::Conda) => conda(origin, &text()),
        None => None,
    };
    Harvest { packages: package.into_iter().collect(), ..Harvest::default() }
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

fn with_headers(
    origin: &Origin,
    text: &str,
    name_key: &str,
    requirement_keys: &[&str],
    separators: &[char],
) -> Package {
    // A line that starts with white space continues the one before.
    let lines = text.lines().take_while(|line| !line.is_empty()).map(str::to_owned);
    let unfold = |field: String, line: String| match line.starts_with([' ', '\t']) {
        true => Ok(field + &line),
        false => Err((field, line)),
    };
    let fields = lines.coalesce(unfold).collect_vec();
    let values = |keys: &[&str]| {
        (fields.iter().filter_map(|field| field.split_once(':')))
            .filter(|(key, _)| keys.iter().any(|wanted| key.eq_ignore_ascii_case(wanted)))
            .map(|(_, value)| value.trim())
            .collect_vec()
    };
    Package {
        root: root(origin),
        name: values(&[name_key]).concat(),
        version: values(&["Version"]).concat(),
        requires: values(requirement_keys)
            .iter()
            .flat_map(|value| value.split(separators))
            .filter_map(requirement)
            .collect(),
    }
}

/// A dependency, unless its marker rules out Linux.
fn requirement(text: &str) -> Option<Requirement> {
    // The parser recurses on brackets.
    const MAX_MARKER_BYTES: usize = 1024;
    static LINUX: LazyLock<MarkerTree> = LazyLock::new(|| {
        let linux = "sys_platform == 'linux' and platform_system == 'Linux' and os_name == 'posix'";
        linux.parse().expect("this marker is well formed")
    });
    let marker = text.split_once(';').map(|(_, marker)| marker);
    let marker = marker.filter(|marker| marker.len() <= MAX_MARKER_BYTES);
    let is_optional = match marker.and_then(|marker| marker.parse::<MarkerTree>().ok()) {
        Some(marker) if marker.is_disjoint(&LINUX) => return None,
        Some(marker) => !marker.evaluate_extras(&[]),
        None => false,
    };
    Some(Requirement { is_optional, ..Requirement::parse(text)? })
}

fn conda(origin: &Origin, text: &str) -> Option<Package> {
    #[derive(serde::Deserialize)]
    struct Index {
        name: String,
        version: String,
        #[serde(default)]
        depends: Vec<String>,
        #[serde(default)]
        constrains: Vec<String>,
    }
    let Index { name, version, depends, constrains } = serde_json::from_str(text).ok()?;
    let pins = constrains.iter().filter(|pin| pin.starts_with("cuda-version"));
    Some(Package {
        root: root(origin),
        name,
        version,
        requires: depends.iter().chain(pins).filter_map(|text| Requirement::parse(text)).collect(),
    })
}
