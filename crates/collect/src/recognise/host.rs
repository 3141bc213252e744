//! Host objects, programs and libraries.

use bytes::Bytes;
use nvscan_elf::{Elf, Error, pe};
use nvscan_model::{Artifact, Placement, read};

use super::{Depth, embedded, ir};

pub fn read_elf(
    elf: &Elf,
    bytes: &Bytes,
    depth: Depth,
    artifact: &mut Artifact,
) -> Result<(), Error> {
    read::elf(elf, bytes, artifact)?;
    if depth != Depth::Everything {
        return Ok(());
    }
    for section in elf.sections().iter().filter(|section| !section.holds_fatbins()) {
        match section.name {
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
                read::fatbin_section(name, data, bytes, |_| Placement::WholeProgram, artifact)
            }
            "__nv_rel" => {
                read::fatbin_section(name, data, bytes, |_| Placement::Relocatable, artifact)
            }
            _ => embedded::read(bytes, data, artifact),
        }
    }
    Ok(())
}
