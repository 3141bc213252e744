//! Writes container images.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::archives::{self, file};
use crate::common::tree::Tree;

/// The files of an OCI layout, by their paths.
#[derive(Default)]
pub struct Layout(BTreeMap<String, Vec<u8>>);

fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Layout {
    fn blob(&mut self, kind: &str, bytes: Vec<u8>) -> Value {
        let (hash, size) = (digest(&bytes), bytes.len());
        self.0.insert(format!("blobs/sha256/{hash}"), bytes);
        json!({"mediaType": format!("application/vnd.oci.image.{kind}"), "digest": format!("sha256:{hash}"), "size": size})
    }

    /// Adds an image of these tars, each compressed by `suffix`. Returns its descriptor.
    pub fn image(
        &mut self,
        architecture: &str,
        variables: &[String],
        layers: &[Vec<u8>],
        suffix: &str,
    ) -> Value {
        let steps = (1..=layers.len()).flat_map(|number| {
            [
                json!({"created_by": "ENV A=b", "empty_layer": true}),
                json!({"created_by": format!("RUN step {number}")}),
            ]
        });
        let ids: Vec<_> = layers.iter().map(|tar| format!("sha256:{}", digest(tar))).collect();
        let config = json!({"os": "linux", "architecture": architecture, "config": {"Env": variables}, "history": steps.collect::<Vec<_>>(), "rootfs": {"type": "layers", "diff_ids": ids}});
        let config = self.blob("config.v1+json", config.to_string().into());
        let compressed = |tar: &Vec<u8>| match suffix {
            "+gzip" => archives::gzip(tar),
            "+zstd" => archives::zstd(tar),
            _ => tar.clone(),
        };
        let layers: Vec<_> = layers
            .iter()
            .map(|tar| self.blob(&format!("layer.v1.tar{suffix}"), compressed(tar)))
            .collect();
        let mut descriptor = self.blob(
            "manifest.v1+json",
            json!({"schemaVersion": 2, "config": config, "layers": layers}).to_string().into(),
        );
        descriptor["annotations"] = json!({"org.opencontainers.image.ref.name": architecture});
        descriptor
    }

    pub fn with_index(mut self, manifests: &[Value]) -> Self {
        self.0.insert(
            "index.json".to_owned(),
            json!({"schemaVersion": 2, "manifests": manifests}).to_string().into(),
        );
        self.0.insert("oci-layout".to_owned(), br#"{"imageLayoutVersion": "1.0.0"}"#.into());
        self
    }

    pub fn of(variables: &[String], layers: &[Vec<u8>], suffix: &str) -> Self {
        let mut layout = Self::default();
        let image = layout.image("amd64", variables, layers, suffix);
        layout.with_index(&[image])
    }

    pub fn tar(&self) -> Vec<u8> {
        archives::tar(
            &self.0.iter().map(|(name, bytes)| file(name, bytes.clone())).collect::<Vec<_>>(),
        )
    }

    pub fn write(&self, tree: &Tree, folder: &str) {
        self.0.iter().for_each(|(name, bytes)| _ = tree.write(&format!("{folder}/{name}"), bytes));
    }
}

/// A folder of `tree` as a layer.
pub fn layer(tree: &Tree, folder: &str) -> Vec<u8> {
    tree.sh(&format!("tar --sort=name -cf layer.tar -C {folder} ."));
    std::fs::read(tree.root().join("layer.tar")).unwrap()
}
