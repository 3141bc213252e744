//! Damage of the kinds that patchelf and strip leave, which only the loader notices.

use crate::HostCode;
use crate::tables::is_system_library;
use itertools::Itertools;
use nvscan_elf::{Elf, Error};

/// Why the loader would refuse the file.
pub fn objection(elf: &Elf, host: &HostCode) -> Result<Option<String>, Error> {
    // A file of separate debug information keeps the headers of segments that it does not hold.
    if elf.section(".dynamic").is_none_or(|section| section.data.is_empty()) {
        return Ok(None);
    }
    if let Some(offset) = elf.misaligned_segment()? {
        return Ok(Some(format!(
            "the loadable segment at offset {offset:#x} is not aligned as its address is"
        )));
    }
    Ok(renamed_library(elf, host)?.map(|name| {
        format!(
            "it requires symbol versions of `{name}`, but now loads that library under another name"
        )
    }))
}

/// A library that was renamed in `DT_NEEDED` but not in the version requirements.
fn renamed_library(elf: &Elf, host: &HostCode) -> Result<Option<String>, Error> {
    let needed =
        host.needed.iter().map(String::as_str).unique().into_group_map_by(|name| stem(name));
    let was_renamed = |name: &str| {
        needed.get(stem(name)).is_some_and(|alike| {
            !alike.contains(&name)
                && alike.iter().any(|other| !other.starts_with(name) && !name.starts_with(other))
        })
    };
    // The loader looks for these among all that it has loaded, which includes the C runtime.
    let mut versioned = elf.versions()?.into_iter().filter_map(|version| version.library);
    Ok(versioned.find(|name| !is_system_library(name) && was_renamed(name)).map(Into::into))
}

fn stem(library: &str) -> &str {
    library.split(['.', '-']).next().unwrap_or_default()
}
