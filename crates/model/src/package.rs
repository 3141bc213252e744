//! What a package declares.

use crate::tables::Library;
use crate::{Origin, Version};

/// A wheel, conda package or Debian package, packed or unpacked; or any archive that the user names.
#[derive(Debug)]
pub struct Package {
    pub root: Origin,
    pub name: String,
    pub version: String,
    /// Optional dependencies count too.
    pub requires: Vec<Requirement>,
}

/// A dependency.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Requirement {
    /// In lower case, with `-` for `_`.
    pub name: String,
    /// The oldest version that it allows.
    pub floor: Option<Version>,
    /// The version that it must stay below.
    pub ceiling: Option<Version>,
    /// As written, without its marker.
    pub text: String,
    /// It is installed only if the user asks for an extra.
    pub is_optional: bool,
}

impl Requirement {
    /// Takes `nvidia-cublas-cu12>=12.4; extra == "x"`, `libcublas >=12.4,<13.0a0` or
    /// `libcudart12 (>= 12.0)`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.split(';').next()?.trim();
        let (name, rest) = text.split_at(
            text.find(|c: char| !c.is_alphanumeric() && !"-_.+".contains(c)).unwrap_or(text.len()),
        );
        let clauses =
            rest.rsplit(']').next()?.split(',').map(|clause| clause.trim_start_matches([' ', '(']));
        let uppers = clauses.clone().filter_map(|clause| clause.strip_prefix('<'));
        let ceiling =
            uppers.filter(|bound| !bound.starts_with('=')).filter_map(leading_version).min();
        let bounds = clauses
            .filter(|clause| !clause.starts_with(['<', '!']))
            .map(|clause| clause.trim_start_matches(['>', '=', '~', ' ']));
        let floor = bounds.filter_map(leading_version).max();
        (!name.is_empty()).then(|| Self {
            name: normalized(name),
            floor,
            ceiling,
            text: text.to_owned(),
            is_optional: false,
        })
    }

    /// Whether it is the package of `library` itself.
    pub fn is_of(&self, library: &Library) -> bool {
        let bare = ["nvidia-", "cuda-", "lib"]
            .iter()
            .fold(self.name.as_str(), |name, prefix| name.strip_prefix(prefix).unwrap_or(name));
        let bare = bare
            .split('-')
            .next()
            .unwrap_or(bare)
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_nvidias = bare.len() < self.name.len() || bare != "runtime";
        is_nvidias
            && (bare.eq_ignore_ascii_case(&library.name)
                || library.packages.iter().any(|package| package == bare))
    }

    /// Whether it pins the CUDA release as a whole.
    pub fn is_of_toolkit(&self) -> bool {
        matches!(
            &*self.name,
            "cuda-toolkit"
                | "cudatoolkit"
                | "cuda-version"
                | "cuda"
                | "cuda-runtime"
                | "cuda-libraries"
        )
    }

    /// Whether a plain install of its package brings `library`.
    pub fn supplies(&self, library: &Library) -> bool {
        let is_whole_toolkit = self.is_of_toolkit() && self.name != "cuda-version";
        !self.is_optional && (self.is_of(library) || is_whole_toolkit)
    }

    /// The major CUDA version in a name such as `nvidia-cublas-cu12`.
    pub fn cuda_major(&self) -> Option<u32> {
        self.name.rsplit_once("-cu")?.1.parse().ok()
    }
}

impl Package {
    /// Whether it declares a dependency on `other`.
    pub fn depends_on(&self, other: &Self) -> bool {
        self.requires.iter().any(|requirement| requirement.name == normalized(&other.name))
    }
}

fn leading_version(text: &str) -> Option<Version> {
    let number = text.trim_start().split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    number.trim_end_matches('.').parse().ok()
}

fn normalized(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}
