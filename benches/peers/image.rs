//! A container image, as `docker save` writes it.

use std::path::PathBuf;

use serde_json::json;
use tempfile::TempDir;

use crate::common::{cache, shell, write};

/// `image.tar`, and its `layers`: one for each folder, made by tar with `option`.
pub fn of(folders: &[PathBuf], option: &str) -> TempDir {
    let scratch = tempfile::tempdir_in(cache()).unwrap();
    let layers: Vec<_> = (0..folders.len()).map(|number| format!("layers/{number}")).collect();
    let manifest = json!([{"Config": "config.json", "Layers": layers}]);
    write(scratch.path().join("manifest.json"), manifest.to_string());
    write(scratch.path().join("config.json"), r#"{"os": "linux", "architecture": "amd64"}"#);
    let pack = |(layer, folder): (&String, &PathBuf)| {
        format!("tar {option} -cf {layer} -C '{}' . &\n", folder.display())
    };
    let packing: String = layers.iter().zip(folders).map(pack).collect();
    let script =
        format!("mkdir layers\n{packing}wait; tar -cf image.tar manifest.json config.json layers");
    shell(scratch.path(), &script).expect_success();
    scratch
}
