//! Container images, from `docker save` and in the OCI layout, as a runtime would start them.

mod layers;
mod manifest;

use std::io::Read;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use itertools::Itertools;
use nvscan_model::{ContainerImage, Origin, System};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::layers::{Content, Tree};
use self::manifest::{Blobs, Manifest};
use super::failure::Failure;
use super::limits::Allowance;
use super::readers::Metered;
use super::spill;
use super::tar::{self, Item};
use super::wrapping::Wrapping;
use crate::harvest::Harvest;
use crate::recognise::Depth;
use crate::system;

/// The files of `bytes`, if that is a tar of an image, compressed or not.
pub fn archive(
    bytes: &Bytes,
    allowance: &Allowance,
) -> Result<Option<FxHashMap<String, Bytes>>, Failure> {
    const START_BYTES: u64 = 2048;
    let plain = match Wrapping::of(bytes) {
        Some(Wrapping::Tar) if starts_as_image(bytes) => bytes.clone(),
        Some(Wrapping::Compressed(compression)) => {
            let (mut rest, mut start) = (&bytes[..], Vec::new());
            let mut content = compression.decoder(&mut rest)?;
            (&mut content).take(START_BYTES).read_to_end(&mut start)?;
            if !starts_as_image(&start) {
                return Ok(None);
            }
            spill::collect(start, Metered(content, allowance))?
        }
        _ => return Ok(None),
    };
    let (mut files, mut links) = (FxHashMap::default(), Vec::new());
    tar::read_in_place(&plain, allowance, &mut |name, item| {
        let path = PathBuf::from(&*String::from_utf8_lossy(name));
        match item {
            Item::Stored(bytes) => _ = files.insert(text(&path), bytes),
            // Docker stores a repeated layer once.
            Item::Symlink(target) => links.push((
                text(&path),
                text(&path.with_file_name(&*String::from_utf8_lossy(&target))),
            )),
            _ => {}
        }
        Ok(())
    })?;
    for (name, target) in links {
        files.extend(files.get(&target).cloned().map(|bytes| (name, bytes)));
    }
    let is_image = files.contains_key("oci-layout")
        || files.get("manifest.json").is_some_and(|it| manifest::is_dockers(it));
    Ok(is_image.then_some(files))
}

fn text(path: &Path) -> String {
    nvscan_model::normalize(path).to_string_lossy().into_owned()
}

/// Whether the first entry of a tar has a name that those of an image have.
fn starts_as_image(tar: &[u8]) -> bool {
    let mut names = tar
        .chunks(512)
        .take(3)
        .map(|block| String::from_utf8_lossy(&block[..block.len().min(100)]));
    names.any(|name| {
        let name = name.trim_start_matches("./").trim_start_matches("sha256:");
        ["blobs/", "oci-layout\0", "index.json\0", "manifest.json\0", "repositories\0"]
            .iter()
            .any(|start| name.starts_with(start))
            || name.bytes().take_while(u8::is_ascii_hexdigit).count() == 64
    })
}

/// Reads each platform of the image at `origin`.
pub fn read(
    origin: &Origin,
    blobs: Blobs,
    allowance: &Allowance,
    harvest: &mut Harvest,
) -> Result<(), Failure> {
    let manifests = manifest::all(blobs)?;
    for manifest in &manifests {
        let base =
            if manifests.len() > 1 { origin.child(&*manifest.label) } else { origin.clone() };
        harvest.absorb(read_one(&base, manifest, allowance)?);
    }
    Ok(())
}

fn read_one(base: &Origin, manifest: &Manifest, allowance: &Allowance) -> Result<Harvest, Failure> {
    let changes = manifest.layers.par_iter().with_max_len(1).map(|(layer, bytes)| {
        layers::read(base, bytes, allowance)
            .map_err(|failure| failure.inside(&base.child(format!("layer {}", layer.number))))
    });
    let tree = Tree::merged(changes.collect::<Result<Vec<_>, _>>()?);

    let origin = |path: &str| base.child(path);
    let files = tree.files().collect_vec();
    let read = |(path, bytes, _): &(&str, &Bytes, usize)| {
        super::plain(&origin(path), bytes, None, Depth::Everything)
    };
    let mut harvest = Harvest::default();
    files
        .par_iter()
        .map(read)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|found| harvest.absorb(found));
    for (path, (content, _)) in &tree.entries {
        if let Content::Symlink(target) = content {
            harvest.aliases.push(super::unpack::symlink(base, path.as_bytes(), target)?);
        }
    }
    harvest.environments.push(origin(""));
    harvest.images.push(ContainerImage {
        root: origin(""),
        system: system_of(manifest, &tree),
        layers: manifest.layers.iter().map(|(layer, _)| layer.clone()).collect(),
        brought_by: files.iter().map(|&(path, _, layer)| (origin(path), layer)).collect(),
        removed_by: tree.removed.iter().map(|(path, layer)| (origin(path), *layer)).collect(),
    });
    Ok(harvest)
}

/// NVIDIA's runtime runs `ldconfig` at the start, so `ld.so.conf` counts and the image's cache does not.
fn system_of(manifest: &Manifest, tree: &Tree) -> System {
    let variable = |name: &str| {
        manifest
            .variables
            .iter()
            .rev()
            .find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
            .unwrap_or_default()
    };
    let read = |path: &Path| match tree.entries.get(path.to_str()?.trim_start_matches('/'))? {
        (Content::File(Some(bytes)), _) => Some(String::from_utf8_lossy(bytes).into_owned()),
        _ => None,
    };
    let list = |folder: &Path| {
        tree.files()
            .map(|(path, ..)| Path::new("/").join(path))
            .filter(|path| path.parent() == Some(folder))
            .collect()
    };
    let preload = format!(
        "{} {}",
        variable("LD_PRELOAD"),
        read(Path::new("/etc/ld.so.preload")).unwrap_or_default()
    );
    System {
        configured: system::configured(&list, &read),
        ..system::with_variables(variable("LD_LIBRARY_PATH"), &preload)
    }
}
