//! Host objects, programs and libraries.

use bytes::Bytes;
use nvscan_elf::{Elf, Error, pe};
use nvscan_model::{Artifact, HostCode, Placement};

use super::{Depth, embedded, images, ir, loadable};

pub fn read_elf(
    elf: &Elf,
    bytes: &Bytes,
    depth: Depth,
    artifact: &mut Artifact,
) -> Result<(), Error> {
    let host = HostCode::new(elf, bytes.clone())?;
    artifact.damage.extend(loadable::objection(elf, &host)?);
    artifact.host = Some(host);

    let device_linked = elf.device_linked_offsets()?;
    for section in elf.sections() {
        let placement = |offset: usize| match section.name {
            "__nv_relfatbin" => Placement::Relocatable,
            _ if device_linked.contains(&(offset as u64)) => Placement::DeviceLinked,
            _ => Placement::WholeProgram,
        };
        match section.name {
            ".nv_fatbin" | "__nv_relfatbin" => {
                read_fatbin_section(section.name, section.data, bytes, placement, artifact)
            }
            _ if depth != Depth::Everything => {}
            // The compiler's copy for LTO; damage to it does not stop a link.
            ".llvmbc" | ".llvm.lto" => _ = ir::read(bytes.slice_ref(section.data), artifact),
            _ if section.is_data() => embedded::read(bytes, section.data, artifact),
            _ => {}
        }
    }
    Ok(())
}

pub fn read_pe(bytes: &Bytes, artifact: &mut Artifact) -> Result<(), Error> {
    for (name, data) in pe::data_sections(bytes)? {
        match name {
            ".nv_fatb" => {
                read_fatbin_section(name, data, bytes, |_| Placement::WholeProgram, artifact)
            }
            "__nv_rel" => {
                read_fatbin_section(name, data, bytes, |_| Placement::Relocatable, artifact)
            }
            _ => embedded::read(bytes, data, artifact),
        }
    }
    Ok(())
}

fn read_fatbin_section(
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
