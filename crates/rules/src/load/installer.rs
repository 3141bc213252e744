//! How pip, uv, conda and apt are told what to do.

use itertools::Itertools;
use nvscan_model::{Distribution, Installer, Scan};

#[derive(Clone, Copy)]
pub enum Action {
    Install,
    Upgrade,
    /// The files of one package, and no other.
    Reinstall,
    /// From source, against what is installed.
    Rebuild,
    Remove,
}

/// The command by which the installer of `like` does that. `None` if it cannot, or if a scanned
/// name would pass for an option.
pub fn command(
    scan: &Scan,
    like: &Distribution,
    action: Action,
    packages: &[&str],
) -> Option<Vec<String>> {
    let environment = &like.environment;
    // A folder of packages has no Python of its own, and an image is not here.
    let is_prefix = environment.members.is_empty() && !scan.sites.contains(environment);
    let prefix = is_prefix.then(|| match environment.path.display().to_string() {
        path if path.is_empty() || path.starts_with('-') => format!("./{path}"),
        path => path,
    });
    let words = |text: &str| text.split(' ').map(str::to_owned).collect_vec();
    let option = |name: &str| {
        prefix.iter().flat_map(|prefix| [name.to_owned(), prefix.clone()]).collect_vec()
    };
    let verb = match (like.installer, action) {
        (Installer::Dpkg, Action::Install | Action::Upgrade) => "install",
        (Installer::Dpkg, Action::Reinstall) => "install --reinstall",
        (Installer::Dpkg | Installer::Conda, Action::Remove) => "remove",
        (Installer::Dpkg | Installer::Conda, Action::Rebuild) => return None,
        (Installer::Conda, Action::Upgrade) => "update",
        (Installer::Conda, Action::Reinstall) => "install --force-reinstall",
        (Installer::Pip, Action::Remove) => "uninstall -y",
        (Installer::Uv, Action::Remove) => "uninstall",
        (_, Action::Install) => "install",
        (_, Action::Upgrade) => "install --upgrade",
        (_, Action::Reinstall) => "install --force-reinstall --no-deps",
        (_, Action::Rebuild) => {
            "install --force-reinstall --no-deps --no-build-isolation --no-binary :all:"
        }
    };
    let (program, place) = match (like.installer, &prefix) {
        (Installer::Pip, Some(prefix)) => (
            [vec![format!("{}/bin/python", prefix.trim_end_matches('/'))], words("-m pip")]
                .concat(),
            Vec::new(),
        ),
        (Installer::Pip, None) => (words("pip"), Vec::new()),
        (Installer::Uv, _) => (words("uv pip"), option("--python")),
        (Installer::Conda, _) => (words("conda"), option("--prefix")),
        (Installer::Dpkg, _) => (words("apt-get"), Vec::new()),
    };
    let argument = |package: &&str| {
        let name = package.split(['=', '<', '>', '~', '!']).next()?;
        let is_name = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !name.contains(['/', '@', ':', ' ']);
        is_name.then(|| if like.installer == Installer::Dpkg { name } else { package }.to_owned())
    };
    let packages = packages.iter().map(argument).collect::<Option<_>>()?;
    Some([program, words(verb), packages, place].concat())
}
