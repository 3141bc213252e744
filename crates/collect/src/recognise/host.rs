//! Host objects, programs and libraries.

use bytes::Bytes;
use nvscan_elf::{Elf, Error, pe};
use nvscan_model::{Artifact, HostCode, Placement};

use super::{Depth, embedded, images, ir};

pub fn read_elf(
    elf: &Elf,
    bytes: &Bytes,
    depth: Depth,
    artifact: &mut Artifact,
) -> Result<(), Error> {
    let host = HostCode::new(elf, bytes.clone())?;
    artifact.damage.extend(loader_objection(elf, &host)?);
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
            _ if depth == Depth::ForLinking => {}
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

/// Damage of the kinds that patchelf and strip leave, which only the loader notices.
fn loader_objection(elf: &Elf, host: &HostCode) -> Result<Option<String>, Error> {
    // A file of separate debug information keeps the headers of segments that it does not hold.
    if elf.section(".dynamic").is_none_or(|section| section.data.is_empty()) {
        return Ok(None);
    }
    if let Some(offset) = elf.misaligned_segment()? {
        return Ok(Some(format!(
            "the loadable segment at offset {offset:#x} is not aligned as its address is"
        )));
    }
    // The loader looks for these among all that it has loaded, which includes the C runtime.
    let is_loaded = |name: &str| {
        host.needed.iter().any(|needed| needed == name)
            || nvscan_model::tables::is_system_library(name)
    };
    let stem = |name: &str| name.split(['.', '-']).next().map(str::to_owned);
    let was_renamed = |name: &str| {
        host.needed.iter().any(|needed| {
            stem(needed) == stem(name)
                && !needed.starts_with(name)
                && !name.starts_with(needed.as_str())
        })
    };
    let renamed =
        elf.versioned_libraries()?.into_iter().find(|name| !is_loaded(name) && was_renamed(name));
    Ok(renamed.map(|name| {
        format!(
            "it requires symbol versions of `{name}`, but now loads that library under another name"
        )
    }))
}
