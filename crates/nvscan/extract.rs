//! Writes the cubins and PTX modules of a scan into a folder.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use nvscan_model::{Artifact, Image, ImageKind, Scan, Skipped};
use rayon::prelude::*;

use crate::destination;

/// Returns how many images were written, and what could not be.
pub fn extract(scan: &Scan, directory: &Path) -> Result<(usize, Vec<Skipped>)> {
    destination::resolve(directory, &scan.roots)
        .and_then(std::fs::create_dir_all)
        .with_context(|| format!("{}: cannot be made", directory.display()))?;
    let images = scan.images().collect_vec();
    let write = |(index, &(artifact, container, image)): (usize, &(&Artifact, _, &Image))| {
        let Some(stored) = image.stored.as_ref().filter(|_| image.is_readable()) else {
            return Ok(Some(Skipped::new(
                &artifact.origin,
                format!("its {} is opaque, and was not written", image.kind),
            )));
        };
        let path = directory.join(file_name(index + 1, artifact, image));
        let text_of = |bytes: &'_ [u8]| {
            bytes.iter().position(|&byte| byte == 0).filter(|_| image.kind == ImageKind::Ptx)
        };
        match stored.read(|bytes| write_new(&path, &bytes[..text_of(bytes).unwrap_or(bytes.len())]))
        {
            Ok(written) => written
                .map(|()| None)
                .with_context(|| format!("{}: cannot be written", path.display())),
            Err(error) => Ok(Some(Skipped::new(&artifact.origin_of(container, image), error))),
        }
    };
    let problems: Vec<_> = images.par_iter().enumerate().map(write).collect::<Result<_>>()?;
    Ok((
        problems.iter().filter(|problem| problem.is_none()).count(),
        problems.into_iter().flatten().collect(),
    ))
}

/// Whatever has the name is removed, so that no link is written through.
fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let create = || File::create_new(path);
    create().or_else(|_| std::fs::remove_file(path).and_then(|()| create()))?.write_all(bytes)
}

/// Unique by its number, and made of nothing that a scanned name could turn into a path.
fn file_name(number: usize, artifact: &Artifact, image: &Image) -> String {
    let stem: String = artifact
        .stable_name()
        .chars()
        .filter(|&c| c.is_ascii_alphanumeric() || c == '_')
        .take(100)
        .collect();
    let extension = if image.kind == ImageKind::Ptx { "ptx" } else { "cubin" };
    format!(
        "{}.{number}.{}.{extension}",
        if stem.is_empty() { "image" } else { &stem },
        image.label()
    )
}
