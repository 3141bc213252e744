//! Whoever has installed software cannot rebuild it, and has one thing to mend: the driver, or the packages.

use itertools::Itertools;
use nvscan_model::{Distribution, is_package_of, tables};

use super::{Need, release_for};
use crate::engine::Context;
use crate::phrases::list;

/// Gives the `needs` of an environment for one driver one cause, and one piece of advice.
pub fn join(Context { scan, .. }: &Context, needs: &mut [Need]) {
    let installed = needs
        .iter_mut()
        .filter(|it| scan.package_of(&it.file.origin).is_none())
        .filter_map(|need| {
            let environment = scan.environment_of(&need.file.origin)?;
            Some(((environment, need.floor, need.promised, need.finding.assumptions.clone()), need))
        });
    for ((environment, floor, promised, _), group) in installed.into_group_map() {
        // NVIDIA's libraries follow the packages that ask for them.
        let owners = group.iter().filter_map(|need| scan.owner_of(&need.file.origin));
        let owners = owners.unique_by(|it| &it.name).sorted_by_key(|it| &it.name);
        let (nvidias, others): (Vec<_>, Vec<_>) = owners.partition(|it| is_nvidias(it));
        let packages = match if others.is_empty() { nvidias } else { others } {
            none if none.is_empty() => "this software".to_owned(),
            owners => list(owners.iter().map(|it| &it.name)),
        };
        let help = format!(
            "upgrade the driver to {floor} or later; or install {packages} for {}",
            fitting(floor, promised)
        );
        for Need { finding, .. } in group {
            *finding = finding.clone().caused_by((environment, floor, promised)).help(&help);
        }
    }
}

fn is_nvidias(package: &Distribution) -> bool {
    let mut libraries =
        package.libraries.iter().filter_map(|it| tables::library_of_file(it.origin.file_name()));
    libraries.any(|library| is_package_of(&package.name, library))
}

/// The releases to take instead. Any of the last major version will do where only the next one needs `floor`.
fn fitting(floor: u32, promised: u32) -> String {
    let starts_major = tables::majors().iter().any(|major| major.driver == floor);
    match tables::majors().iter().filter(|major| major.driver <= promised).max_by_key(|it| it.cuda)
    {
        Some(major) if starts_major => format!("CUDA {}", major.cuda),
        _ => release_for(promised),
    }
}
