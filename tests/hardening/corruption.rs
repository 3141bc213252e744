//! 10,000 seeded corruptions of real files.

use std::fmt::Write;
use std::path::Path;

use fastrand::Rng;
use rayon::prelude::*;

use crate::archives::{self, file};
use crate::capped;
use crate::common::{corpus, findings, repository, shell, write};

const BATCHES: u64 = 40;
const FILES_PER_BATCH: usize = 250;
/// Each is as likely as any other, however many fixtures it has.
const KINDS: [&str; 10] = ["o", "a", "so", "cubin", "fatbin", "ptx", "bc", "ll", "rlib", "c"];

type File = (String, Vec<u8>);

/// The fixtures of one kind.
fn originals(extension: &str) -> Vec<File> {
    let roots =
        [corpus(), repository().join("crates/elf/tests"), repository().join("crates/fatbin/tests")];
    let entries = roots
        .iter()
        .flat_map(|root| walkdir::WalkDir::new(root).sort_by_file_name())
        .map(Result::unwrap);
    let wanted = entries
        .filter(|it| it.file_type().is_file() && it.path().extension() == Some(extension.as_ref()));
    wanted
        .map(|it| (it.file_name().to_str().unwrap().to_owned(), std::fs::read(it.path()).unwrap()))
        .collect()
}

fn corrupt(bytes: &mut Vec<u8>, rng: &mut Rng) {
    for _ in 0..rng.usize(1..=4) {
        let Some(at) = rng.choice(0..bytes.len()) else { return };
        let length = rng.usize(1..=64).min(bytes.len() - at);
        match rng.u8(0..16) {
            0 => bytes.truncate(at),
            1 => _ = bytes.drain(at..at + length),
            2 => bytes[at..at + length].fill(0),
            3 | 4 => {
                let from = rng.usize(..=bytes.len() - length);
                bytes.copy_within(from..from + length, at);
            }
            // A field with an extreme value.
            5..=8 => bytes[at - at % 4..]
                .iter_mut()
                .take(4 << rng.u8(0..2))
                .for_each(|byte| *byte = 0xff),
            _ => bytes[at] = rng.u8(..),
        }
    }
}

/// One file in five is a package, with damage to itself or to its member.
fn damaged((name, bytes): &File, rng: &mut Rng) -> File {
    let mut bytes = bytes.clone();
    let (is_packed, is_outer) = (rng.u8(0..5) == 0, rng.bool());
    if !(is_packed && is_outer) {
        corrupt(&mut bytes, rng);
    }
    if !is_packed {
        return (name.clone(), bytes);
    }
    let members =
        [file(name, bytes), file("a-1.dist-info/METADATA", "Name: a\nRequires-Dist: torch>=2.1\n")];
    let (name, mut bytes) = match rng.u8(0..6) {
        0 => ("a.conda", archives::conda(r#"{"name": "a", "version": "1"}"#, &members)),
        1 => ("a.deb", archives::deb("Package: a\n", &members)),
        2 => ("a.tar", archives::tar(&members)),
        _ => ("a.whl", archives::zip(&members)),
    };
    if is_outer {
        corrupt(&mut bytes, rng);
    }
    (name.to_owned(), bytes)
}

/// Writes one batch, and a log that links each object and library with a healthy object.
fn write_batch(folder: &Path, originals: &[Vec<File>], rng: &mut Rng) {
    let (main, toolkit) =
        (corpus().join("missing-device-link/built/main.o"), corpus().join("toolkit/12.8"));
    let linkers = [
        format!("{:?} -arch=sm_80 -rdc=true", toolkit.join("bin/nvcc")),
        format!("g++ -L{:?} -Wl,--gc-sections,--whole-archive", toolkit.join("lib")),
    ];
    let mut log = String::new();
    for number in 0..FILES_PER_BATCH {
        let kind = rng.choice(originals).unwrap();
        let (name, bytes) = damaged(rng.choice(kind).unwrap(), rng);
        write(folder.join(format!("{number}/{name}")), bytes);
        if [".o", ".a", ".so", ".cubin"].iter().any(|extension| name.ends_with(extension)) {
            let linker = rng.choice(&linkers).unwrap();
            writeln!(log, "{linker} {main:?} {number}/{name} -lcudart_static -o app{number}")
                .unwrap();
        }
    }
    write(folder.join("build.log"), log);
}

#[test]
fn no_corruption_gives_a_signal_a_panic_or_a_hang() {
    let originals = KINDS.map(originals);
    (0..BATCHES).into_par_iter().for_each(|seed| {
        let folder =
            tempfile::Builder::new().prefix(&format!("seed-{seed}-")).tempdir().unwrap().keep();
        write_batch(&folder, &originals, &mut Rng::with_seed(seed));
        println!("kept unless it passes: {}", folder.display());

        let report = capped(
            &folder,
            ". build.log --deep --gpu sm_80,sm_100 --driver 535 --cuda 12.8 --format json",
        )
        .json();
        assert!(findings(&report).contains(&"error corrupt-artifact".to_owned()));
        assert!(report["coverage"]["link_commands"].as_u64() > Some(20), "{}", report["coverage"]);
        let format = ["text", "sarif", "markdown", "github"][seed as usize % 4];
        capped(&folder, &format!(". build.log --format {format}"));
        assert!(capped(&folder, "inspect --kernels .").stdout.contains("sm_90"));
        std::fs::remove_dir_all(folder).unwrap();
    });
}

/// NVIDIA's archives are read by their index when only a link leads to them.
#[test]
fn an_archive_outside_the_scan_may_lack_its_index_or_be_damaged() {
    let (scratch, libraries) = (tempfile::tempdir().unwrap(), corpus().join("toolkit/12.8/lib"));
    let (folder, original) =
        (scratch.path(), std::fs::read(libraries.join("libcurand_static.a")).unwrap());
    let object = corpus().join("unresolved-culibos/healthy/CMakeFiles/solver.dir/solver.c.o");
    let link = |number| {
        format!(
            "g++ {object:?} {number}/libcurand_static.a -L{libraries:?} -lcudart_static -o {number}/app\n"
        )
    };
    let found = |number| {
        findings(&capped(folder, &format!("--format json link -- {}", link(number))).json())
    };

    write(folder.join("0/libcurand_static.a"), &original);
    assert_eq!(found(0), ["error unresolved-culibos"]);
    shell(folder, "cd 0 && ar x *.a && rm *.a && ar rcS libcurand_static.a *.o").expect_success();
    assert_eq!(found(0), ["error unresolved-culibos"]);
    write(folder.join("0/libcurand_static.a"), &original[..original.len() - 100]);
    assert_eq!(found(0), ["error corrupt-artifact"]);

    let mut rng = Rng::with_seed(0);
    for number in 0..500 {
        let mut bytes = original.clone();
        corrupt(&mut bytes, &mut rng);
        write(folder.join(format!("{number}/libcurand_static.a")), bytes);
    }
    write(folder.join("build.log"), (0..500).map(link).collect::<String>());
    let report = capped(folder, "build.log --format json").json();
    assert_eq!(report["coverage"]["link_commands"], 500);
    assert_eq!(report["errors"], serde_json::json!([]));
}
