//! Packages, built here from the corpus: whole, nested and broken.

#[path = "common/archives.rs"]
mod archives;
mod common;

use std::path::Path;

use archives::{Content, Members, bzip2, conda, deb, file, gzip, tar, xz, zip, zip_with, zstd};
use common::{corpus, findings, nvscan, write};
use serde_json::{Value, json};
use zip::CompressionMethod;

const INDEX: &str = r#"{"name": "solver", "version": "1.0"}"#;
const CONTROL: &str = "Package: solver\nVersion: 1.0\n";

fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(corpus().join(path)).unwrap()
}

/// The files of a folder of the corpus.
fn tree(folder: &str) -> Vec<(String, Content)> {
    let root = corpus().join(folder);
    let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
    let member = |path: &Path| {
        file(path.strip_prefix(&root).unwrap().to_str().unwrap(), std::fs::read(path).unwrap())
    };
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| member(entry.path())).collect()
}

fn healthy() -> Vec<(String, Content)> {
    tree("corrupt-artifact/healthy")
}

fn every_format(members: &Members) -> Vec<(&'static str, Vec<u8>)> {
    let plain = tar(members);
    let (start, end) = plain.split_at(700);
    let skippable_frame = [0x50, 0x2a, 0x4d, 0x18, 4, 0, 0, 0, 0, 0, 0, 0].to_vec();
    vec![
        ("a.whl", zip(members)),
        ("a.zip", zip_with(members, CompressionMethod::Stored)),
        ("a.conda", conda(INDEX, members)),
        ("a.deb", deb(CONTROL, members)),
        // In two streams each, as parallel compressors write them.
        ("a.tar.gz", [gzip(start), gzip(end)].concat()),
        ("a.tar.bz2", [bzip2(start), bzip2(end)].concat()),
        ("a.tar.xz", [xz(start), xz(end)].concat()),
        ("a.tar.zst", [skippable_frame, zstd(start), zstd(end)].concat()),
        ("wheels.tar.gz", gzip(&tar(&[file("dist/a.whl", zip(members))]))),
        (
            "image.zip",
            zip(&[file("layer", gzip(&tar(&[file("pkgs/a.deb", deb(CONTROL, members))])))]),
        ),
        ("a.tar", plain),
    ]
}

/// The exit status and the report of a scan of `paths`, in a folder that holds `files`.
fn scan(files: &[(&str, &[u8])], paths: &[&str]) -> (i32, Value) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| write(folder.path().join(name), bytes));
    let run = nvscan(folder.path(), [&["--format", "json"], paths].concat());
    (run.status.unwrap(), run.json())
}

fn scan_one(name: &str, bytes: &[u8]) -> Value {
    scan(&[(name, bytes)], &[name]).1
}

/// Asserts that the archive, named beside a healthy file, is refused for `reason`.
#[track_caller]
fn assert_refused(name: &str, bytes: &[u8], reason: &str) {
    let other = fixture("corrupt-artifact/healthy/fill.ptx");
    let (status, report) = scan(&[(name, bytes), ("other.ptx", &other)], &[name, "other.ptx"]);
    let [error] = &report["errors"].as_array().unwrap()[..] else { panic!("{name}: {report:#}") };
    assert_eq!((status, &error["path"]), (2, &json!(name)));
    assert!(error["reason"].as_str().unwrap().contains(reason), "{name}: {error}");
    assert!(
        report["totals"]["ptx"].as_u64() >= Some(1) && findings(&report).is_empty(),
        "{report:#}"
    );
}

/// A zip of one member, with `value` at `offset` in its local header, and likewise in the directory.
fn zip_with_field(offset: usize, value: u8) -> Vec<u8> {
    let mut bytes = zip(&healthy()[..1]);
    let directory = bytes.windows(4).rposition(|word| word == b"PK\x01\x02").unwrap();
    bytes[offset] = value;
    bytes[directory + 2 + offset] = value;
    bytes
}

fn encrypted() -> Vec<u8> {
    zip_with_field(6, 1)
}

fn nested(levels: usize) -> Vec<u8> {
    (1..levels).fold(zip(&healthy()), |inner, _| zip(&[file("inner.zip", inner)]))
}

fn first_half(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len() / 2]
}

#[test]
fn a_package_gives_the_findings_of_its_unpacked_tree() {
    let summary = |report: &Value| {
        let findings = report["findings"].as_array().unwrap().iter();
        let mut messages: Vec<_> =
            findings.map(|it| format!("{} {}", it["level"], it["message"])).collect();
        messages.sort();
        (messages, report["totals"].clone(), report["errors"].clone())
    };
    for (folder, count) in [
        ("corrupt-artifact/healthy", 0),
        ("corrupt-artifact/damaged", 6),
        ("duplicate-weak-entry/embedded", 1),
        ("stale-datalayout/failing", 2),
        ("driver-stub-shipped/wheel", 1),
    ] {
        let unpacked = summary(&common::report(&corpus().join(folder), ["."]));
        assert_eq!(unpacked.0.len(), count, "{folder}");
        for (name, bytes) in every_format(&tree(folder)) {
            assert_eq!(summary(&scan_one(name, &bytes)), unpacked, "{folder} as {name}");
        }
    }
}

#[test]
fn a_finding_names_each_layer() {
    let name = format!("{}/fill.o", "long".repeat(40));
    let inner = gzip(&tar(&[file(&name, fixture("corrupt-artifact/damaged/fill.o"))]));
    let report = scan_one("a.zip", &zip(&[file("./dist/a.tgz", inner)]));
    assert_eq!(report["findings"][0]["locations"][0]["member"], format!("dist/a.tgz!{name}"));
}

#[test]
fn the_loader_follows_symlinks_inside_a_package() {
    // The runtime is too old for the extension, which shows only if the link is followed.
    // Its soname must not lead to it either.
    let mut runtime = fixture("missing-runtime-symbol/built/old/nvidia/libcudart.so.12");
    let soname = runtime.windows(9).position(|name| name == b"libcudart").unwrap();
    runtime[soname] = b'x';
    let with_link_to = |target: &str| {
        let built = |path| fixture(&format!("missing-runtime-symbol/built/old/{path}"));
        [
            file("solver/native.so", built("solver/native.so")),
            file("store/runtime.so", runtime.clone()),
            ("nvidia/libcudart.so.12".to_owned(), Content::Symlink(target.to_owned())),
        ]
    };
    for (target, is_found) in
        [("../store/runtime.so", true), ("/store/runtime.so", true), ("libcudart.so.12", false)]
    {
        for (name, bytes) in every_format(&with_link_to(target)) {
            let found = findings(&scan_one(name, &bytes));
            assert_eq!(
                found.contains(&"error missing-runtime-symbol".to_owned()),
                is_found,
                "{name} {target}: {found:?}"
            );
        }
    }
}

#[test]
fn declared_dependencies_are_read() {
    let native =
        [file("solver/native.so", fixture("missing-cuda-library/built/declared/solver/native.so"))];
    let packages = |[wheel, conda_name, debian]: [&str; 3]| {
        let metadata = format!(
            "Name: solver\r\nVersion: 1.0\r\nRequires-Dist: {wheel}\r\n\r\nRequires-Dist: torch"
        );
        let index =
            json!({"name": "solver", "version": "1.0", "depends": [conda_name]}).to_string();
        let with = |name, text: &str| [&native[..], &[file(name, text)]].concat();
        [
            ("a.whl", zip(&with("solver-1.0.dist-info/METADATA", &metadata))),
            ("a.conda", conda(&index, &native)),
            ("a.tar.bz2", bzip2(&tar(&with("info/index.json", &index)))),
            ("a.deb", deb(&format!("{CONTROL}Depends: libc6,\n {debian}\n"), &native)),
        ]
    };
    for (name, bytes) in
        packages(["nvidia-cuda-runtime>=13.0", "cuda-cudart >=13.0", "libcudart13 (>= 13.0)"])
    {
        assert_eq!(findings(&scan_one(name, &bytes)), [""; 0], "{name}");
    }
    for (name, bytes) in packages(["numpy", "numpy", "zlib1g"]) {
        let found = findings(&scan_one(name, &bytes));
        assert!(
            matches!(&found[..], [only] if only.ends_with("missing-cuda-library")),
            "{name}: {found:?}"
        );
    }
}

#[test]
fn a_truncated_archive_is_an_error() {
    for (name, bytes) in every_format(&healthy()) {
        assert_refused(name, first_half(&bytes), "the archive is damaged");
    }
    // The cut leaves the directory of an inner zip as the last one in the file.
    let members = [&[file("inner.zip", zip(&healthy()))], &healthy()[..]].concat();
    assert_refused(
        "a.whl",
        first_half(&zip_with(&members, CompressionMethod::Stored)),
        "cut short",
    );
}

#[test]
fn a_damaged_part_is_a_fault_of_its_package() {
    let part = file("pkg-a.tar.zst", first_half(&zstd(&tar(&healthy()))));
    assert_refused("a.conda", &zip(&[part]), "in `pkg-a.tar.zst`: it is cut short");
}

#[test]
fn a_deb_with_a_table_of_long_names_is_an_error() {
    for name in ["/99", "//", "#1/9999999999"] {
        let header = format!("{name:16}{:12}{:6}{:6}{:8}9999999999`\n", "0", "0", "0", "644");
        assert_refused("a.deb", &[deb(CONTROL, &[]), header.into()].concat(), "dpkg does not take");
    }
}

#[test]
fn an_encrypted_archive_is_an_error() {
    assert_refused("a.zip", &encrypted(), "encrypted");
}

#[test]
fn a_wheel_compressed_with_bzip2_is_not_damaged() {
    assert_refused("a.whl", &zip_with_field(8, 12), "compression method not supported");
}

#[test]
fn a_sparse_member_is_read_or_skipped() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path().join("fill.o"), fixture("corrupt-artifact/healthy/fill.o"));
    let script =
        "truncate -s 5M fill.o; tar -Scf gnu.tar fill.o; tar --format=pax -Scf pax.tar fill.o";
    common::shell(folder.path(), script).expect_success();
    let report = common::report(folder.path(), ["gnu.tar", "pax.tar"]);
    assert_eq!(
        (&report["totals"]["cubin"], &report["skipped"][0]["path"]),
        (&json!(1), &json!("pax.tar"))
    );
}

#[test]
fn eight_layers_are_opened_and_nine_are_not() {
    assert_eq!(scan_one("a.zip", &nested(8))["totals"], scan_one("a.zip", &nested(1))["totals"]);
    assert_refused("a.zip", &nested(9), "limit of 8 levels");
    assert_refused(
        "a.gz",
        &(0..9).fold(b"text".to_vec(), |inner, _| gzip(&inner)),
        "limit of 8 levels",
    );
}

#[test]
fn a_broken_wheel_in_a_tree_is_a_finding() {
    let (status, report) = scan(&[("dist/a.whl", first_half(&zip(&healthy())))], &["."]);
    assert_eq!((status, findings(&report)), (1, vec!["error corrupt-artifact".to_owned()]));
}

#[test]
fn archives_that_are_data_raise_no_alarm() {
    let cut = first_half(&gzip(&tar(&healthy()))).to_vec();
    let data = [
        file("tests/data.tar.gz", cut.clone()),
        file("tests/pkg-1.0.tar.gz", cut),
        file("tests/secret.zip", encrypted()),
        file("tests/not-a.zip", "PK\x03\x04"),
        file("tests/table.csv.xz", xz(b"1,2\n")),
        file("fill.ptx", fixture("corrupt-artifact/healthy/fill.ptx")),
    ];
    let (deep, wheel) = (nested(9), zip(&data));
    let mut files = vec![("tests/deep.zip", &deep[..]), ("a.whl", &wheel[..])];
    files.extend(data.iter().filter_map(|(name, content)| match content {
        Content::File(bytes) => Some((&**name, &bytes[..])),
        Content::Symlink(_) => None,
    }));
    for (path, skipped) in [("a.whl", 4), (".", 9)] {
        let (status, report) = scan(&files, &[path]);
        assert_eq!((status, findings(&report).len()), (0, 0), "{report:#}");
        assert_eq!(report["skipped"].as_array().unwrap().len(), skipped, "{report:#}");
    }
}

#[test]
fn no_member_is_written_by_its_name() {
    let root = tempfile::tempdir().unwrap();
    let work = root.path().join("deep/work");
    // Large enough to go to a temporary file.
    let ptx = [fixture("corrupt-artifact/healthy/fill.ptx"), vec![b'\n'; 1 << 17]].concat();
    let absolute = root.path().join("x");
    let members = ["../x", "../../x", "a/../../x", absolute.to_str().unwrap()]
        .map(|name| file(name, ptx.clone()));
    write(work.join("a.zip"), zip(&members));
    write(work.join("a.tar"), tar(&members));

    common::shell(
        &work,
        "TMPDIR=. nvscan a.zip a.tar; TMPDIR=. nvscan inspect a.zip a.tar --extract out",
    )
    .expect_success();
    let entries = walkdir::WalkDir::new(root.path()).into_iter().map(Result::unwrap);
    let files =
        entries.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path);
    let (extracted, others): (Vec<_>, Vec<_>) =
        files.partition(|path| path.parent() == Some(&work.join("out")));
    assert_eq!((extracted.len(), others.len()), (8, 2), "{others:?}");
}
