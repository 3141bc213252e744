//! A dependency, as Python, conda and Debian packages write it.

use std::ops::Bound;
use std::sync::LazyLock;

use itertools::Itertools;
use pep508_rs::pep440_rs::{self, VersionSpecifiers, release_specifiers_to_ranges};
use pep508_rs::{ExtraName, MarkerTree, VerbatimUrl, VersionOrUrl};

use crate::Version;
use crate::tables::Library;

/// The parser of markers recurses on brackets.
const MAX_BYTES: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ecosystem {
    Python,
    Conda,
    Debian,
}

#[derive(Debug, Clone)]
pub struct Requirement {
    pub ecosystem: Ecosystem,
    /// See [`normalized_name`].
    pub name: String,
    /// The extras that it asks for.
    pub extras: Vec<String>,
    /// The other ecosystems' bounds are put into Python's notation.
    pub versions: VersionSpecifiers,
    /// As written, without its marker.
    pub text: String,
    /// It is installed only if the user asks for an extra, or only constrains what else is.
    pub is_optional: bool,
    marker: MarkerTree,
}

/// In lower case, with `-` for `_`, and for a `.` that is not part of a number.
pub fn normalized_name(name: &str) -> String {
    let is_in_number = |at: usize| {
        name[..at].ends_with(char::is_numeric) && name[at + 1..].starts_with(char::is_numeric)
    };
    let plain = |(at, c): (usize, char)| {
        if c == '_' || c == '.' && !is_in_number(at) { '-' } else { c.to_ascii_lowercase() }
    };
    name.char_indices().map(plain).collect()
}

impl Requirement {
    /// PEP 508. `None` also if its marker rules out Linux.
    pub fn python(text: &str) -> Option<Self> {
        static LINUX: LazyLock<MarkerTree> = LazyLock::new(|| {
            let linux =
                "sys_platform == 'linux' and platform_system == 'Linux' and os_name == 'posix'";
            linux.parse().expect("this marker is well formed")
        });
        let parsed: pep508_rs::Requirement<VerbatimUrl> =
            Some(text).filter(|it| it.len() <= MAX_BYTES)?.parse().ok()?;
        let versions = match parsed.version_or_url {
            Some(VersionOrUrl::VersionSpecifier(versions)) => versions,
            _ => VersionSpecifiers::empty(),
        };
        (!parsed.marker.is_disjoint(&LINUX)).then(|| Self {
            extras: parsed.extras.iter().map(ToString::to_string).collect(),
            is_optional: !parsed.marker.evaluate_extras(&[]),
            marker: parsed.marker,
            ..Self::new(
                Ecosystem::Python,
                parsed.name.as_ref(),
                versions,
                text.split(';').next().unwrap_or(text),
            )
        })
    }

    /// A match spec such as `conda-forge::libcublas >=12.4,<13.0a0` or `cuda-cudart 12.4.* build`.
    /// Of alternatives with `|`, no bound is kept.
    pub fn conda(text: &str) -> Option<Self> {
        let (name, rest) = split_name(text.rsplit("::").next()?)?;
        let bound = |bound: &str| match bound.split_at(bound.find(|c| !"<>=!~".contains(c))?) {
            (_, "*") => None,
            ("" | "=", version) => Some(format!("=={}.*", version.trim_end_matches(['.', '*']))),
            (operator @ ("==" | "!="), version) => Some(format!("{operator}{version}")),
            (operator, version) => {
                Some(format!("{operator}{}", version.trim_end_matches(['.', '*'])))
            }
        };
        let bounds = rest.split_whitespace().next().filter(|bounds| !bounds.contains('|'));
        let bounds = bounds.into_iter().flat_map(|bounds| bounds.split(',')).filter_map(bound);
        Some(Self::new(
            Ecosystem::Conda,
            name,
            bounds.filter_map(|bound| bound.parse().ok()).collect(),
            text,
        ))
    }

    /// One alternative of a `Depends` field, such as `libcudart12:amd64 (>= 12.0.146-1)`.
    pub fn debian(text: &str) -> Option<Self> {
        let (name, rest) = split_name(text)?;
        let bound = rest.split(['(', ')']).nth(1).and_then(|bound| {
            let (operator, version) =
                bound.trim().split_at(bound.trim().find(|c| !"<>=".contains(c))?);
            let upstream = version.rsplit(':').next()?.trim().split(['-', '~', '+']).next()?;
            let operator = if operator == "=" {
                "=="
            } else {
                &operator.replace("<<", "<").replace(">>", ">")
            };
            format!("{operator}{upstream}").parse().ok()
        });
        Some(Self::new(Ecosystem::Debian, name, bound.into_iter().collect(), text))
    }

    fn new(ecosystem: Ecosystem, name: &str, versions: VersionSpecifiers, text: &str) -> Self {
        let (name, text) = (normalized_name(name), text.trim().to_owned());
        Self {
            ecosystem,
            name,
            extras: Vec::new(),
            versions,
            text,
            is_optional: false,
            marker: MarkerTree::TRUE,
        }
    }

    /// The same, as a mere constraint.
    pub fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    /// Whether it holds for a package that is installed with these `extras`.
    pub fn applies_with(&self, extras: &[&str]) -> bool {
        let extras: Vec<ExtraName> = extras.iter().filter_map(|extra| extra.parse().ok()).collect();
        self.marker.evaluate_extras(&extras)
    }

    /// Whether it rules out `version`. One that cannot be compared is not.
    pub fn excludes(&self, version: &str) -> bool {
        version.parse().is_ok_and(|version| !self.versions.contains(&version))
    }

    /// Whether `version` is older than all that it allows.
    pub fn is_above(&self, version: &str) -> bool {
        let version = version.parse::<pep440_rs::Version>().ok();
        self.lowest()
            .zip(version)
            .is_some_and(|(lowest, version)| version.release() < lowest.release())
    }

    fn lowest(&self) -> Option<pep440_rs::Version> {
        match release_specifiers_to_ranges(self.versions.clone()).bounding_range()?.0 {
            Bound::Included(version) | Bound::Excluded(version) => Some(version.clone()),
            Bound::Unbounded => None,
        }
    }

    /// The oldest release that its bounds or its name allow.
    pub fn floor(&self) -> Option<Version> {
        let number = |version: &pep440_rs::Version, at: usize| {
            version.release().get(at).map_or(0, |&it| it as u32)
        };
        let of_bounds = self.lowest().map(|lowest| Version(number(&lowest, 0), number(&lowest, 1)));
        of_bounds.max(self.split_release().1)
    }

    /// Whether a release of this `major` version can meet it.
    pub fn allows_major(&self, major: u32) -> bool {
        let of_major = format!("=={major}.*").parse().map(release_specifiers_to_ranges);
        self.split_release().1.is_none_or(|named| named.0 == major)
            && of_major.is_ok_and(|all| {
                !all.is_disjoint(&release_specifiers_to_ranges(self.versions.clone()))
            })
    }

    fn split_release(&self) -> (&str, Option<Version>) {
        split_release(&self.name)
    }

    /// Whether it is the package of `library` itself.
    pub fn is_of(&self, library: &Library) -> bool {
        is_package_of(&self.name, library)
    }

    /// Whether it pins the CUDA release as a whole.
    pub fn is_of_toolkit(&self) -> bool {
        let names = [
            "cuda-toolkit",
            "cudatoolkit",
            "cuda-version",
            "cuda",
            "cuda-runtime",
            "cuda-libraries",
        ];
        names.contains(&self.split_release().0)
    }

    /// Whether installing it brings `library`.
    pub fn brings(&self, library: &Library) -> bool {
        let is_wanted =
            |extra: &String| extra == "all" || is_package_of(&format!("nvidia-{extra}"), library);
        match self.ecosystem {
            _ if self.is_of(library) => true,
            _ if !self.is_of_toolkit() || self.name == "cuda-version" || library.separate => false,
            // PyPI's `cuda-toolkit` has nothing but its extras.
            Ecosystem::Python => self.extras.iter().any(is_wanted),
            Ecosystem::Conda | Ecosystem::Debian => true,
        }
    }

    /// Whether a plain install of its package brings `library`.
    pub fn supplies(&self, library: &Library) -> bool {
        !self.is_optional && self.brings(library)
    }
}

/// Whether a package of this normalized name, in any ecosystem, is that of `library`.
pub fn is_package_of(name: &str, library: &Library) -> bool {
    let prefixes = ["nvidia-", "cuda-", "lib"];
    let bare = prefixes.iter().fold(name, |name, prefix| name.strip_prefix(prefix).unwrap_or(name));
    let bare = bare
        .split('-')
        .next()
        .unwrap_or(bare)
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_nvidias = bare.len() < name.len() || bare != "runtime";
    is_nvidias
        && (bare.eq_ignore_ascii_case(&library.name)
            || library.packages.iter().any(|package| package == bare))
}

/// A name, and the release at its end: `-cu12`, `-12-8` or `11.0`.
fn split_release(name: &str) -> (&str, Option<Version>) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '.');
    let numbers: Vec<u32> =
        name[stem.len()..].split(['-', '.']).filter_map(|it| it.parse().ok()).collect_vec();
    let release =
        numbers.first().map(|&major| Version(major, numbers.get(1).copied().unwrap_or(0)));
    (stem.strip_suffix("-cu").unwrap_or(stem), release)
}

/// The name that starts `text`, and the rest.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let text = text.trim();
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.+".contains(c));
    let is_name = |(name, _): &(&str, &str)| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
    };
    Some(text.split_at(end.unwrap_or(text.len()))).filter(is_name)
}
