//! Container images, with their layers merged.

use serde_json::json;

use crate::archives::{self, file};
use crate::oci::{Layout, layer};
use crate::*;

/// `base` has `/app/libsolver.so`, whose run path leads to a new runtime in `/app/lib`.
fn with_base() -> Tree {
    let tree = with_runtimes();
    tree.library("base/app/libsolver.so", NEEDS_NEW, "new/libcudart.so.12 -Wl,-rpath,$ORIGIN/lib");
    tree.sh("cp -r new base/app/lib; mkdir top");
    tree
}

/// The verdict on `base` under a layer that `script` fills.
#[track_caller]
fn verdict(script: &str, variables: &[&str]) -> (Tree, Vec<String>) {
    let tree = with_base();
    tree.sh(&format!("cd top; mkdir -p app/lib etc/ld.so.conf.d opt; {script}"));
    let variables: Vec<_> = variables.iter().map(ToString::to_string).collect();
    tree.write(
        "image.tar",
        Layout::of(&variables, &[layer(&tree, "base"), layer(&tree, "top")], "").tar(),
    );
    let verdict = tree.verdict("image.tar");
    (tree, verdict)
}

#[test]
fn a_later_layer_replaces_a_file_and_is_named() {
    assert_eq!(verdict("", &[]).1, NOTHING);
    let (tree, found) = verdict("cp ../old/* app/lib", &[]);
    assert_eq!(found, [TOO_OLD]);
    let finding = tree.report("image.tar")["findings"][0].take();
    let layer = &finding["locations"][1]["layer"];
    assert_eq!(json!([layer["number"], layer["instruction"]]), json!([2, "RUN step 2"]));
    assert!(
        finding["notes"].to_string().contains("libcudart.so.12 is from layer 2 (`RUN step 2`)")
    );
}

#[test]
fn whiteouts_and_opaque_folders_hide_only_what_is_lower() {
    for script in [
        "touch app/lib/.wh.libcudart.so.12",
        "rmdir app/lib; touch app/.wh.lib",
        "touch app/lib/.wh..wh..opq",
        "rmdir app/lib; touch app/lib",
    ] {
        let (tree, found) = verdict(script, &[]);
        assert_eq!(found, [MISSING], "{script}");
        assert!(
            tree.run("image.tar")
                .stdout
                .contains("/app/lib/libcudart.so.12 was removed in layer 2")
        );
    }
    assert_eq!(verdict("touch app/lib/.wh..wh..opq; cp ../new/* app/lib", &[]).1, NOTHING);
}

#[test]
fn links_stay_inside_the_image() {
    assert_eq!(
        verdict("cp -r ../old opt; rmdir app/lib; ln -s /opt/old app/lib", &[]).1,
        [TOO_OLD]
    );
    assert_eq!(
        verdict("cp -r ../old opt; rmdir app/lib; ln -s ../../../opt/old app/lib", &[]).1,
        [TOO_OLD]
    );
    assert_eq!(verdict("cp ../old/* a; ln a app/lib/libcudart.so.12", &[]).1, [TOO_OLD]);
    // That folder is on this machine, and not in the image.
    assert_eq!(verdict(r#"rmdir app/lib; ln -s "$PWD/../new" app/lib"#, &[]).1, [MISSING]);
}

#[test]
fn the_images_variables_and_ld_so_conf_count() {
    assert_eq!(verdict("cp -r ../old opt", &["LD_LIBRARY_PATH=/opt/old"]).1, [SHADOWED]);
    let script = "touch app/lib/.wh..wh..opq; cp ../new/* opt/libcudart.so.12.8.90; echo /opt >etc/ld.so.conf.d/cuda.conf
        echo 'include ld.so.conf.d/*.conf' >etc/ld.so.conf";
    assert_eq!(verdict(script, &[]).1, NOTHING);
}

#[test]
fn dpkg_knows_whose_file_it_is() {
    let script = r"cp ../old/* app/lib; mkdir -p var/lib/dpkg/info; cd var/lib/dpkg
        printf 'Package: libcudart12\nVersion: 12.0.146-1\n' >status; echo /app/lib/libcudart.so.12 >info/libcudart12:amd64.list";
    let (tree, _) = verdict(script, &[]);
    assert!(
        tree.run("image.tar")
            .stdout
            .contains("libcudart.so.12 (libcudart12 12.0.146-1) is too old")
    );
}

#[test]
fn every_form_of_image_gives_the_same() {
    let tree = with_base();
    tree.sh("mkdir top/app; cp -r old top/app/lib");
    let layers = [layer(&tree, "base"), layer(&tree, "top")];
    for suffix in ["", "+gzip", "+zstd"] {
        let layout = Layout::of(&[], &layers, suffix);
        layout.write(&tree, &format!("images{suffix}/folder"));
        tree.write("image.tar", layout.tar()).write("image.tgz", archives::gzip(&layout.tar()));
        for path in [
            "image.tar",
            "image.tgz",
            &format!("images{suffix}/folder"),
            &format!("images{suffix}"),
        ] {
            assert_eq!(tree.verdict(path), [TOO_OLD], "{path} {suffix}");
        }
    }
    // As Docker wrote them before version 25.
    let names = ["a", "b"].map(|digit| format!("{}/layer.tar", digit.repeat(64)));
    let members = [
        file(&names[0], layers[0].clone()),
        file(&names[1], layers[1].clone()),
        file("c.json", r#"{"os": "linux"}"#),
        file("manifest.json", json!([{"Config": "c.json", "Layers": names}]).to_string()),
    ];
    assert_eq!(tree.write("old.tar", archives::tar(&members)).verdict("old.tar"), [TOO_OLD]);
    let run = tree.write("cut.tar", archives::tar(&members[1..])).run("cut.tar");
    assert!(run.status == Some(2) && run.stderr.contains("the image lacks"), "{}", run.log());
}

#[test]
fn each_platform_is_scanned_by_itself() {
    let tree = with_base();
    tree.sh("mkdir top/app; cp -r old top/app/lib");
    let (mut layout, layers) = (Layout::default(), [layer(&tree, "base"), layer(&tree, "top")]);
    let images = [
        layout.image("amd64", &[], &layers[..1], ""),
        layout.image("arm64", &[], &layers, ""),
        json!({"digest": "sha256:00"}),
    ];
    assert_eq!(
        tree.write("image.tar", layout.with_index(&images).tar()).verdict("image.tar"),
        [TOO_OLD]
    );
    assert_eq!(
        tree.report("image.tar")["findings"][0]["locations"][0]["member"],
        "linux/arm64!app/libsolver.so"
    );
}
