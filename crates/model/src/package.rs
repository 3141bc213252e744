//! What a package declares.

use crate::tables::Library;
use crate::{Origin, Version};

/// A wheel, conda package or Debian package, packed or unpacked.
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
    /// As written, without its marker.
    pub text: String,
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
        let bounds = clauses
            .filter(|clause| !clause.starts_with(['<', '!']))
            .map(|clause| clause.trim_start_matches(['>', '=', '~', ' ']));
        let floor = bounds
            .filter_map(|bound| {
                bound
                    .split(|c: char| !c.is_ascii_digit() && c != '.')
                    .next()?
                    .trim_end_matches('.')
                    .parse()
                    .ok()
            })
            .max();
        (!name.is_empty()).then(|| Self { name: normalized(name), floor, text: text.to_owned() })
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

    /// Whether installing it may bring `library` along.
    pub fn may_supply(&self, library: &Library) -> bool {
        const FRAMEWORKS: [&str; 5] = ["torch", "pytorch", "libtorch", "jax", "tensorflow"];
        self.is_of(library)
            || self.is_of_toolkit() && self.name != "cuda-version"
            || FRAMEWORKS.contains(&&*self.name)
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

fn normalized(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}
