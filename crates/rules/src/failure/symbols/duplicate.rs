//! Symbols that a host linker or nvlink meets twice.

use nvscan_model::{Finding, Message, REGISTRATION, tables};

use crate::device_link::duplicate_device_symbol::DEFINE_ONCE;
use crate::failure::Case;
use crate::host_link::{missing_device_link, static_link_order};
use crate::phrases::{list, name};

pub fn diagnose(case: &Case) -> Option<Finding> {
    let (complaint, symbol) = case.find(|complaint| match &complaint.message {
        Message::Duplicate(symbol) if case.failure.mentions_cuda => Some(&**symbol),
        _ => complaint.says_any(&["Multiple definition of '…'"]),
    })?;
    let files = complaint.files.iter().filter_map(|file| file.rsplit('/').next());
    let (rule, cause, help) = if symbol.starts_with(REGISTRATION) {
        let help = "do one device link, over all the objects and archives of this link; in CMake, turn `CUDA_RESOLVE_DEVICE_SYMBOLS` off for static libraries";
        (
            missing_device_link::RULE.id,
            format!(
                "the code of {} is device-linked twice",
                missing_device_link::sources([symbol].into_iter())
            ),
            help,
        )
    } else if tables::library_of_symbol(symbol).is_some() {
        let help = "name each of NVIDIA's static libraries once, and outside `--whole-archive`";
        (static_link_order::RULE.id, format!("it takes {} twice", name(symbol)), help)
    } else if let [one, other] =
        &complaint.files.iter().map(|it| it.rsplit('/').next()).collect::<Vec<_>>()[..]
        && one == other
    {
        let help = "name it once; if two sources have the same stem, as `ops.cpp` and `ops.cu`, rename one";
        ("", format!("it takes {} twice", one.unwrap_or_default()), help)
    } else {
        let files = list(files);
        let place = if files.is_empty() { files } else { format!(", in {files}") };
        ("", format!("{} is defined more than once{place}", name(symbol)), DEFINE_ONCE)
    };
    let finding = case.error(complaint, symbol, format!("{}: {cause}", case.link_failed()));
    Some(Finding { rule, ..finding.help(help) })
}
