//! The parts of a host object, program or library that a linker and the loader use.

use bytes::Bytes;
use nvscan_elf::{Elf, Error};

use super::{images, loadable, offloading};
use crate::{Artifact, HostCode, Placement};

/// Adds the host code and the fatbin sections of `elf`, which was parsed from `bytes`.
pub fn elf(elf: &Elf, bytes: &Bytes, artifact: &mut Artifact) -> Result<(), Error> {
    let host = HostCode::new(elf, bytes.clone())?;
    artifact.damage.extend(loadable::objection(elf, &host)?);
    artifact.host = Some(host);

    let device_linked = elf.device_linked_offsets()?;
    for section in elf.sections().iter().filter(|section| section.holds_fatbins()) {
        let placement = |offset: usize| match section.name {
            "__nv_relfatbin" => Placement::Relocatable,
            _ if device_linked.contains(&(offset as u64)) => Placement::DeviceLinked,
            _ => Placement::WholeProgram,
        };
        fatbin_section(section.name, section.data, bytes, placement, artifact);
    }
    if let Some(section) = elf.section(offloading::SECTION) {
        offloading::read(section.data, bytes, artifact);
    }
    Ok(())
}

/// Adds the containers of the section `name`, whose `data` is a part of `file`.
pub fn fatbin_section(
    name: &str,
    data: &[u8],
    file: &Bytes,
    placement: impl Fn(usize) -> Placement,
    artifact: &mut Artifact,
) {
    if let Err(error) = images::read_containers(file, data, placement, artifact) {
        artifact.damage.push(format!("{error} of section `{name}`"));
    }
}
