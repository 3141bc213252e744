//! Decides which programs and libraries may run. A scanned tree must not be able to choose one.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The directories whose content may have come with what was scanned.
#[derive(Debug, Clone, Default)]
pub struct Trust {
    untrusted: Vec<PathBuf>,
}

impl Trust {
    /// Also distrusts `paths`, and the repositories that hold them.
    pub fn excluding<'a>(&self, paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let real =
            paths.into_iter().filter_map(|path| Path::new(".").join(path).canonicalize().ok());
        let with_repository = real.flat_map(|path| {
            let repository = nvscan_collect::repository_of(&path).map(Path::to_owned);
            repository.into_iter().chain([path])
        });
        Self { untrusted: self.untrusted.iter().cloned().chain(with_repository).collect() }
    }

    /// Passes a path that exists, is absolute, and neither lies in nor leads into those
    /// directories. A relative one is whatever came beside the tree.
    pub fn check(&self, path: &Path) -> Result<(), String> {
        let shown = path.display();
        if path.is_absolute() && !path.exists() {
            return Err(format!("{shown} is not installed here"));
        }
        let is_inside = |path: &Path| {
            let real = path.canonicalize().unwrap_or_default();
            self.untrusted.iter().any(|directory| real.starts_with(directory))
        };
        if path.is_relative() || path.starts_with("/proc") || path.ancestors().any(is_inside) {
            return Err(format!(
                "{shown} is part of the scanned tree or named relative to it, so it is not run; \
                 to allow it, name it with --toolkit or type the command after `nvscan link --`"
            ));
        }
        Ok(())
    }

    fn directories(&self) -> Vec<PathBuf> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        std::env::split_paths(&path).filter(|directory| self.check(directory).is_ok()).collect()
    }

    /// `PATH` without what does not pass.
    pub fn search_path(&self) -> OsString {
        std::env::join_paths(self.directories()).unwrap_or_default()
    }

    /// The installed program that `name` denotes: a path, or a name on `PATH`.
    pub fn program(&self, name: &str) -> Result<PathBuf, String> {
        let on_path = || {
            self.directories()
                .into_iter()
                .map(|directory| directory.join(name))
                .find(|path| path.is_file())
        };
        let path = if name.contains('/') { Some(name.into()) } else { on_path() };
        let path = path.ok_or_else(|| format!("{name} is not on PATH; install it"))?;
        self.check(&path).map(|()| path)
    }
}
