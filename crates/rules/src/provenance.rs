//! Says which package, and which layer of an image, brought the files of a finding.

use itertools::Itertools;
use nvscan_model::{Finding, Layer, Owner, Scan};

use crate::phrases::shorten;

/// How many files of a finding get a note.
const MAX_NOTED: usize = 3;

pub fn add(finding: &mut Finding, scan: &Scan) {
    let mut notes = Vec::new();
    for location in &mut finding.locations {
        let Some(file) = scan.file_of(&location.origin).map(|file| &file.origin) else { continue };
        let (owner, image) = (scan.owner_of(file), scan.container_image_of(file));
        location.owner = owner.map(Owner::from);
        location.layer =
            image.and_then(|image| Some(image.layers[*image.brought_by.get(file)?].clone()));

        let owner = owner.map(ToString::to_string).filter(|owner| !finding.message.contains(owner));
        let sources = owner.into_iter().chain(location.layer.as_ref().map(described)).join(", in ");
        notes.extend(
            (!sources.is_empty()).then(|| format!("{} is from {sources}", file.file_name())),
        );
    }
    finding.notes.extend(notes.into_iter().unique().take(MAX_NOTED));

    let Some(image) = finding.subject.as_ref().and_then(|file| scan.container_image_of(file))
    else {
        return;
    };
    let mut removed = image.removed_by.iter().filter(|(file, _)| file.file_name().contains(".so"));
    let missed = removed.find(|(file, _)| {
        finding
            .symptom
            .as_ref()
            .is_some_and(|it| it.starts_with(&format!("{}: cannot", file.file_name())))
    });
    finding.notes.extend(missed.map(|(file, layer)| {
        format!(
            "/{} was removed in {}",
            file.inner_path().display(),
            described(&image.layers[*layer])
        )
    }));
}

fn described(layer: &Layer) -> String {
    let instruction =
        layer.instruction.iter().map(|text| format!(" (`{}`)", shorten(text).replace('`', "'")));
    format!("layer {}{}", layer.number, instruction.format(""))
}
