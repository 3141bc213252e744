//! The JSON that says which layers make an image.
//!
//! <https://github.com/opencontainers/image-spec>

use bytes::Bytes;
use itertools::Itertools;
use nvscan_model::Layer;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::package::failure::Failure;

/// How many indexes and manifests one image may have, and how many layers each.
const MAX_PARTS: usize = 1024;

/// The file of an image at a path.
pub type Blobs<'a> = &'a (dyn Fn(&str) -> Option<Bytes> + Sync);

/// One platform of an image.
pub struct Manifest {
    /// Tells it from the others.
    pub label: String,
    /// From the lowest.
    pub layers: Vec<(Layer, Bytes)>,
    /// `NAME=value`.
    pub variables: Vec<String>,
}

#[derive(Deserialize)]
struct Descriptor {
    digest: String,
}

/// An index, or a manifest.
#[derive(Deserialize)]
struct Oci {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

/// An entry of Docker's `manifest.json`: the paths of a configuration and its layers.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Paths {
    config: String,
    layers: Vec<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Config {
    os: String,
    architecture: String,
    config: Option<Runtime>,
    history: Option<Vec<Step>>,
}

#[derive(Deserialize)]
struct Runtime {
    #[serde(rename = "Env")]
    variables: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Step {
    created_by: Option<String>,
    #[serde(default)]
    empty_layer: bool,
}

impl Descriptor {
    fn path(&self) -> String {
        format!("blobs/{}", self.digest.replace(':', "/"))
    }
}

pub fn is_dockers(manifest: &[u8]) -> bool {
    serde_json::from_slice::<Vec<Paths>>(manifest).is_ok()
}

fn blob(blobs: Blobs, path: &str) -> Result<Bytes, Failure> {
    blobs(path).ok_or_else(|| Failure::Damaged(format!("the image lacks `{path}`")))
}

fn json<T: DeserializeOwned>(blobs: Blobs, path: &str) -> Result<T, Failure> {
    serde_json::from_slice(&blob(blobs, path)?)
        .map_err(|error| Failure::Damaged(format!("in `{path}`: {error}")))
}

fn check_count(count: usize) -> Result<(), Failure> {
    match count {
        ..=MAX_PARTS => Ok(()),
        _ => Err(Failure::PastLimit(format!(
            "the image is past the limit of {MAX_PARTS} manifests or layers"
        ))),
    }
}

/// The platforms that are Linux. An attestation names none.
pub fn all(blobs: Blobs) -> Result<Vec<Manifest>, Failure> {
    let images = if blobs("index.json").is_some() {
        of_index(blobs)?
    } else {
        json(blobs, "manifest.json")?
    };
    check_count(images.len())?;
    let mut manifests = Vec::<Manifest>::new();
    for paths in images.into_iter().unique_by(|paths| paths.config.clone()) {
        check_count(paths.layers.len())?;
        let config: Config = json(blobs, &paths.config)?;
        if config.os != "linux" {
            continue;
        }
        let mut steps = config.history.into_iter().flatten().filter(|step| !step.empty_layer);
        let layer = |(path, number): (&String, usize)| {
            let digest =
                path.trim_start_matches("blobs/").trim_end_matches("/layer.tar").replace('/', ":");
            Ok((
                Layer {
                    number,
                    digest,
                    instruction: steps.next().and_then(|step| step.created_by),
                },
                blob(blobs, path)?,
            ))
        };
        let layers = paths.layers.iter().zip(1..).map(layer).collect::<Result<_, Failure>>()?;
        let mut label = format!("linux/{}", config.architecture);
        if manifests.iter().any(|other| other.label == label) {
            label += &format!(" {}", manifests.len() + 1);
        }
        manifests.push(Manifest {
            label,
            layers,
            variables: config.config.and_then(|it| it.variables).unwrap_or_default(),
        });
    }
    match manifests[..] {
        [] => Err(Failure::Unreadable("it holds no image for Linux".to_owned())),
        _ => Ok(manifests),
    }
}

/// An index also lists the platforms that were not pulled, and so are not there.
fn of_index(blobs: Blobs) -> Result<Vec<Paths>, Failure> {
    let (mut pending, mut images, mut next) = (vec!["index.json".to_owned()], Vec::new(), 0);
    while let Some(path) = pending.get(next) {
        let Oci { manifests, config, layers } = json(blobs, path)?;
        pending.extend(
            manifests.iter().flatten().map(Descriptor::path).filter(|path| blobs(path).is_some()),
        );
        check_count(pending.len())?;
        let layers = layers.iter().flatten().map(Descriptor::path).collect();
        images.extend(config.map(|config| Paths { config: config.path(), layers }));
        next += 1;
    }
    Ok(images)
}
