//! Where a fact was read.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;

/// A file, or something nested in one: `pkg.whl!lib/x.so!fatbin 12!sm_90`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    pub path: Arc<Path>,
    /// From the outermost to the innermost.
    pub members: Vec<Arc<str>>,
}

impl Origin {
    pub fn file(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().into(), members: Vec::new() }
    }

    /// Something inside this.
    pub fn child(&self, name: impl Into<Arc<str>>) -> Self {
        let mut child = self.clone();
        child.members.push(name.into());
        child
    }

    /// The members, joined as they are shown.
    pub fn member(&self) -> Option<String> {
        (!self.members.is_empty()).then(|| self.members.iter().join("!"))
    }

    /// The innermost path: a member's within its archive, else the file's.
    pub fn inner_path(&self) -> &Path {
        self.members.last().map_or(&self.path, |member| Path::new(&**member))
    }

    /// The last component of [`Self::inner_path`].
    pub fn file_name(&self) -> &str {
        self.inner_path().file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// What `relative` leads to from the directory that holds this, on disk or in its archive.
    pub fn beside(&self, relative: impl AsRef<Path>) -> Self {
        let path = normalize(&self.inner_path().with_file_name("").join(relative));
        let mut sibling = self.clone();
        match sibling.members.last_mut() {
            Some(member) => *member = path.to_string_lossy().into(),
            None => sibling.path = path.into(),
        }
        sibling
    }

    /// Whether `other` is this, or lies inside this directory or archive.
    pub fn contains(&self, other: &Self) -> bool {
        self.path_to(other).is_some()
    }

    /// The path from this directory to `other`, or to the archive that holds it. From an archive,
    /// that is empty.
    pub fn path_to<'o>(&self, other: &'o Self) -> Option<&'o Path> {
        let Some((last, outer)) = self.members.split_last() else {
            // The empty path is the current directory, which is no prefix of an absolute one.
            return other.path.strip_prefix(&self.path).ok().filter(|inner| is_below(inner));
        };
        let is_same_archive = self.path == other.path && other.members.starts_with(outer);
        let member = other.members.get(outer.len()).filter(|_| is_same_archive)?;
        Path::new(&**member).strip_prefix(&**last).ok()
    }

    /// The CMake target whose `CMakeFiles/<target>.dir` holds this.
    pub fn cmake_target(&self) -> Option<&str> {
        cmake_target(self.path.to_str()?)
    }
}

fn is_below(path: &Path) -> bool {
    path.is_relative() && !path.starts_with("..")
}

pub(crate) fn cmake_target(text: &str) -> Option<&str> {
    text.split_once("CMakeFiles/")?.1.split(['/', '\n', '\r']).next()?.strip_suffix(".dir")
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.path.display())?;
        self.members.iter().try_for_each(|member| write!(formatter, "!{member}"))
    }
}

/// `path` without `.`, and without each `..` that a name before it cancels.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}
