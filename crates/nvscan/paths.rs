//! The names by which reports and configuration know a file.

use std::path::{Path, PathBuf};

use nvscan_model::{Origin, normalize};
use nvscan_report::OtherNames;

pub fn other_names(path: &Path, repository: &Path) -> OtherNames {
    let absolute = normalize(&std::path::absolute(path).unwrap_or_default());
    let within = |root: &Path, path: &Path| path.strip_prefix(root).ok().map(Path::to_owned);
    // Code review follows no links.
    let real = path.canonicalize().ok().and_then(|real| within(repository, &real));
    let in_repository = real.or_else(|| within(repository, &absolute)).map(|inner| {
        if inner.as_os_str().is_empty() { ".".to_owned() } else { inner.display().to_string() }
    });
    let nearby = std::env::current_dir().ok().and_then(|current| within(&current, path));
    OtherNames { in_repository, nearby, absolute }
}

/// What a glob in the configuration is matched against: the path from the repository's root, so
/// that where it is checked out makes no difference. An archive counts as a directory.
pub fn for_globs(origin: &Origin, names: &OtherNames) -> PathBuf {
    let file =
        names.in_repository.as_ref().map_or_else(|| origin.path.to_path_buf(), PathBuf::from);
    origin.members.iter().fold(file, |path, member| path.join(&**member))
}
