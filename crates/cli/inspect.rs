//! `nvscan inspect`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use nvscan_model::inventory::{Inventory, KernelOrder, Template};
use nvscan_model::{Artifact, Image, ImageKind, Scan, Skipped};
use nvscan_report::inspect::Inspection;
use rayon::prelude::*;

use crate::config::Config;
use crate::{Exit, check, output};

const TEMPLATES_SHOWN: usize = 25;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Files, trees or packages
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,

    /// List kernels with their size and resources, grouped by template
    #[arg(long)]
    kernels: bool,

    /// What to sort kernels by
    #[arg(long, value_name = "KEY", default_value = "size", requires = "kernels")]
    sort: Sort,

    /// List only kernels whose demangled name contains TEXT
    #[arg(long, value_name = "TEXT", requires = "kernels")]
    filter: Option<String>,

    /// How many templates to list [default: 25; in JSON, all]
    #[arg(long, value_name = "N", requires = "kernels")]
    top: Option<usize>,

    /// Write every cubin and PTX module into DIR
    #[arg(long, value_name = "DIR")]
    extract: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Sort {
    Size,
    Registers,
    Shared,
    Stack,
    Copies,
    Name,
}

pub fn run(arguments: &Arguments, config: &Config) -> Result<Exit> {
    let style = config.document_style("inspect")?;
    let (scan, gpus) = (check::collect(&arguments.paths, config), &config.targets.gpus);
    let order = match arguments.sort {
        Sort::Size => KernelOrder::Size,
        Sort::Registers => KernelOrder::Registers,
        Sort::Shared => KernelOrder::Shared,
        Sort::Stack => KernelOrder::Stack,
        Sort::Copies => KernelOrder::Copies,
        Sort::Name => KernelOrder::Name,
    };
    let inventory = Inventory::of(scan, gpus);
    let templates = arguments
        .kernels
        .then(|| Template::all(scan, gpus, arguments.filter.as_deref().unwrap_or_default(), order));
    let extracted =
        arguments.extract.as_deref().map(|directory| extract(scan, directory)).transpose()?;

    let unwritten = extracted.iter().flat_map(|(_, unwritten)| unwritten.iter().cloned());
    let inspection = Inspection {
        inventory,
        templates,
        order,
        top: arguments.top.unwrap_or(if style.is_some() { TEMPLATES_SHOWN } else { usize::MAX }),
        extracted: extracted.as_ref().map(|(written, _)| *written),
        skipped: scan
            .skipped
            .iter()
            .cloned()
            .chain(damage(scan))
            .chain(unwritten)
            .sorted()
            .dedup()
            .collect(),
        errors: check::errors(scan),
    };
    let text = style.map_or_else(|| inspection.json(), |style| inspection.render(style));
    let is_named_file_damaged =
        scan.files.iter().any(|file| !file.damage.is_empty() && scan.named.contains(&file.origin));
    Ok(output::deliver(&text, &inspection.errors, config)?.max(if is_named_file_damaged {
        Exit::Findings
    } else {
        Exit::Clean
    }))
}

fn damage(scan: &Scan) -> impl Iterator<Item = Skipped> {
    let of_files = scan.artifacts().flat_map(|artifact| {
        artifact.damage.iter().map(|why| (artifact.origin.clone(), why.as_str()))
    });
    let of_images = scan.images().filter_map(|(artifact, container, image)| {
        Some((artifact.origin_of(container, image), image.damage()?))
    });
    of_files
        .chain(of_images)
        .map(|(origin, why)| Skipped::new(&origin, format!("it is damaged: {why}")))
}

/// Returns how many images were written, and what could not be.
fn extract(scan: &Scan, directory: &Path) -> Result<(usize, Vec<Skipped>)> {
    std::fs::create_dir_all(directory)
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
        match stored
            .read(|bytes| std::fs::write(&path, &bytes[..text_of(bytes).unwrap_or(bytes.len())]))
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
