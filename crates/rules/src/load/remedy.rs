//! What to install, remove or unset, so that an environment loads.

use std::path::PathBuf;

use itertools::Itertools;
use nvscan_model::tables::{self, Library};
use nvscan_model::{
    Artifact, Disk, Distribution, Finding, Fix, Installer, Scan, System, is_package_of, quote,
};
use nvscan_simulate::Route;

use super::installer::{Action, command};
use super::pins::{Pin, Pins};

/// What to run, and why.
pub struct Remedy {
    reason: String,
    commands: Vec<Vec<String>>,
}

pub trait Remedied {
    /// With the remedy in place of its help, if there is one.
    fn remedied(self, remedy: Option<Remedy>) -> Self;
}

impl Remedied for Finding {
    fn remedied(self, remedy: Option<Remedy>) -> Self {
        let Some(Remedy { reason, commands }) = remedy else { return self };
        let line = commands
            .iter()
            .map(|words| words.iter().map(|word| quote(word)).join(" "))
            .join(" && ");
        let lead = if reason == self.message { "run".to_owned() } else { reason + ":" };
        self.help(format!("{lead} `{line}`")).fix(Fix { directory: PathBuf::new(), commands })
    }
}

fn remedy(scan: &Scan, reason: String, steps: &[(&Distribution, Action, &str)]) -> Option<Remedy> {
    let commands =
        steps.iter().map(|&(like, action, package)| command(scan, like, action, &[package]));
    Some(Remedy { reason, commands: commands.collect::<Option<_>>()? })
}

fn exact(installed: &Distribution) -> String {
    format!("{}=={}", installed.name, installed.version)
}

/// Installs what `pin` asks for, in place of `installed`.
pub fn meet(scan: &Scan, pin: Pin, installed: Option<&Distribution>) -> Option<Remedy> {
    let state = installed.map_or("which is not installed".to_owned(), |it| {
        format!("and {} is installed", it.version)
    });
    remedy(
        scan,
        format!("{}, {state}", pin.demand()),
        &[(installed.unwrap_or(pin.by), Action::Install, &pin.specification())],
    )
}

/// For a `provider` that lacks what is needed of it.
pub fn newer(scan: &Scan, provider: &Artifact) -> Option<Remedy> {
    let installed = scan.owner_of(&provider.origin)?;
    let pins = Pins::around(scan, &provider.origin);
    if let Some(&pin) = pins.broken_by(installed).first() {
        return meet(scan, pin, Some(installed));
    }
    // What the pins allow is installed, but another package has written over its file.
    let listers = pins
        .installed
        .iter()
        .filter(|it| it.libraries.iter().any(|listed| listed.origin == provider.origin));
    match listers.copied().find(|other| !std::ptr::eq(*other, installed)) {
        Some(overwritten) => restore(scan, overwritten, Some(installed)),
        None => remedy(
            scan,
            format!("{installed} is too old"),
            &[(installed, Action::Upgrade, &installed.name)],
        ),
    }
}

/// Puts back the files of `damaged`, after removing the package that has written over them.
pub fn restore(
    scan: &Scan,
    damaged: &Distribution,
    intruder: Option<&Distribution>,
) -> Option<Remedy> {
    let (release, reason) = (exact(damaged), format!("install {damaged} again"));
    let removal = intruder.map(|intruder| (intruder, Action::Remove, &*intruder.name));
    remedy(
        scan,
        reason,
        &removal.into_iter().chain([(damaged, Action::Reinstall, &*release)]).collect_vec(),
    )
}

/// For the library `name`, which `user` needs and its environment lacks.
pub fn supply(
    scan: &Scan,
    user: &Artifact,
    name: &str,
    library: Option<&Library>,
) -> Option<Remedy> {
    let pins = Pins::around(scan, &user.origin);
    let has_lost_it = |installed: &&&Distribution| {
        let mut listed =
            installed.libraries.iter().filter(|listed| listed.origin.file_name() == name);
        listed.any(|it| {
            scan.file_of(&it.origin).is_none()
                && scan.aliases.iter().all(|(link, _)| *link != it.origin)
        })
    };
    if let Some(installed) = pins.installed.iter().find(has_lost_it) {
        return restore(scan, installed, None);
    }
    let (library, owner) = (library?, scan.owner_of(&user.origin));
    let is_owners = |pin: &Pin| owner.is_some_and(|owner| std::ptr::eq(owner, pin.by));
    let is_unmet = |pin: &Pin| {
        let installed = pins.installed_for(pin.requirement);
        pin.requirement.is_of(library)
            && installed.is_none_or(|it| pin.is_active && pin.requirement.excludes(&it.version))
    };
    if let Some(pin) = pins
        .iter()
        .filter(|pin| (pin.is_active || is_owners(pin)) && is_unmet(pin))
        .min_by_key(|pin| (!pin.is_active, !is_owners(pin)))
    {
        return meet(scan, pin, pins.installed_for(pin.requirement));
    }
    if let Some(remedy) = of_framework_pin(scan, &pins, owner) {
        return Some(remedy);
    }
    // With no pin, only a package whose place the loader knows will help.
    let owner = owner?;
    let cuda = pins
        .installed
        .iter()
        .find(|it| is_package_of(&it.name, tables::library("cudart").unwrap_or(library)));
    let cuda =
        library.cuda_major_of(name).or_else(|| cuda?.version.split('.').next()?.parse().ok());
    let package = match owner.installer {
        Installer::Conda => library.conda_package(),
        _ if user
            .host
            .iter()
            .flat_map(|host| &host.run_path)
            .any(|entry| entry.contains("/nvidia/")) =>
        {
            library.pypi_package(cuda?)
        }
        _ => return None,
    };
    remedy(scan, format!("{package} has it"), &[(owner, Action::Install, &package)])
}

/// Installs the PyTorch that an extension's package asks for, if another is installed.
fn of_framework_pin(scan: &Scan, pins: &Pins, extension: Option<&Distribution>) -> Option<Remedy> {
    let torch = pins.installed.iter().find(|it| tables::is_torch_package(&it.name))?;
    let pin = pins
        .broken_by(torch)
        .into_iter()
        .find(|pin| extension.is_some_and(|it| std::ptr::eq(it, pin.by)))?;
    reconcile(scan, pins, pin, torch)
}

/// For a `pin` that rules out the installed `framework`. The framework stays if another package is
/// tied to it, and the pin's own package is replaced.
pub fn reconcile(scan: &Scan, pins: &Pins, pin: Pin, framework: &Distribution) -> Option<Remedy> {
    let is_tied = |other: &Pin| other.is_active && other.specification() == exact(framework);
    let Some(tied) = pins.iter().find(is_tied) else { return meet(scan, pin, Some(framework)) };
    let is_numbered_alike =
        pin.specification() == format!("{}=={}", framework.name, pin.by.version);
    let release = match is_numbered_alike {
        true => format!("{}=={}", pin.by.name, framework.version),
        false => pin.by.name.clone(),
    };
    Some(Remedy {
        reason: format!(
            "{}, but {}; install the {} for that",
            pin.demand(),
            tied.demand(),
            pin.by.name
        ),
        commands: vec![command(scan, framework, Action::Install, &[&release, &exact(framework)])?],
    })
}

/// Why an extension does not fit the installed PyTorch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    /// It uses the C++ interface of another build.
    OtherBuild,
    /// It uses newer functions of the stable interface.
    TooOld,
    CpuOnly,
}

pub fn fit(scan: &Scan, extension: &Artifact, torch: &Artifact, misfit: Misfit) -> Option<Remedy> {
    let (installed, owner) = (scan.owner_of(&torch.origin)?, scan.owner_of(&extension.origin));
    let pinned = || of_framework_pin(scan, &Pins::around(scan, &torch.origin), owner);
    match (misfit, installed.installer) {
        (Misfit::CpuOnly, Installer::Conda) => remedy(
            scan,
            "install the build for CUDA".to_owned(),
            &[(installed, Action::Install, "pytorch-gpu")],
        ),
        (Misfit::CpuOnly, _) => {
            // An installer takes `+cpu` for the same version, and so must remove it first.
            let release = format!("{}=={}", installed.name, installed.version.split('+').next()?);
            let steps = [
                (installed, Action::Remove, &*installed.name),
                (installed, Action::Install, &*release),
            ];
            remedy(scan, "install PyPI's build, which is for CUDA".to_owned(), &steps)
        }
        (Misfit::TooOld, _) => pinned().or_else(|| {
            remedy(
                scan,
                format!("{installed} is too old"),
                &[(installed, Action::Upgrade, &installed.name)],
            )
        }),
        (Misfit::OtherBuild, _) => pinned().or_else(|| {
            let owner = owner?;
            remedy(
                scan,
                format!("build {owner} against {installed}"),
                &[(owner, Action::Rebuild, &exact(owner))],
            )
        }),
    }
}

/// Takes off the library path, or out of the preloads, what leads to `file` under `name`.
pub fn stop_loading(
    scan: &Scan,
    system: &System,
    route: Route,
    name: &str,
    file: &Artifact,
) -> Option<Remedy> {
    let leads_there = |folder: &str, name: &str| {
        let found =
            scan.disk.folder(folder.as_ref()).and_then(|folder| scan.disk.file(&folder.join(name)));
        found.is_some_and(|found| std::ptr::eq(found, file))
    };
    let (variable, (dropped, kept)): (_, (Vec<_>, Vec<_>)) = match route {
        Route::LibraryPath => (
            "LD_LIBRARY_PATH",
            system.library_path.iter().partition(|entry| leads_there(entry, name)),
        ),
        Route::Preload => {
            let is_file = |entry: &&String| {
                entry
                    .rsplit_once('/')
                    .map_or(*entry == name, |(folder, name)| leads_there(folder, name))
            };
            ("LD_PRELOAD", system.preload.iter().partition(is_file))
        }
        _ => return None,
    };
    let words = match kept[..] {
        [] => ["unset".to_owned(), variable.to_owned()],
        _ => ["export".to_owned(), format!("{variable}={}", kept.iter().join(":"))],
    };
    let reason = format!(
        "take {} off {variable}",
        dropped.first().filter(|_| file.origin.members.is_empty())?
    );
    Some(Remedy { reason, commands: vec![words.into()] })
}

/// Installs a release of `installed` from `floor` on.
pub fn at_least(scan: &Scan, installed: &Distribution, floor: u32) -> Option<Remedy> {
    remedy(
        scan,
        format!("{installed} is too old"),
        &[(installed, Action::Install, &format!("{}>={floor}", installed.name))],
    )
}
