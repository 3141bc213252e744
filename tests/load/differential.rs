//! Generated processes and images, put to nvscan and to glibc's loader. `NVSCAN_SEED` and
//! `NVSCAN_PROCESSES` choose them; `--nocapture` shows the counts.
#![cfg(target_arch = "x86_64")]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use itertools::Itertools;
use nvscan_simulate::Processes;
use rayon::prelude::*;

use crate::common::tree::Tree;
use crate::common::{Run, cases, command, findings, shell};
use crate::generator::{FOLDERS, Generator, LIBRARIES, Parts};
use crate::oci::{Layout, layer};

struct Trial {
    seed: u64,
    loads: bool,
    has_alarm: bool,
    /// By the real loader, if it says, and by nvscan.
    files: (Option<BTreeSet<PathBuf>>, BTreeSet<PathBuf>),
}

fn is_generated(path: &&str) -> bool {
    LIBRARIES.iter().any(|(name, _)| path.starts_with('/') && path.ends_with(name))
}

fn generated_in(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(is_generated)
}

fn has_alarm(report: &serde_json::Value) -> bool {
    findings(report).iter().any(|finding| !finding.starts_with("note"))
}

fn try_process(parts: &Parts, seed: u64) -> Trial {
    let tree = Tree::new();
    let mut generator = Generator {
        parts,
        random: Rng::with_seed(seed),
        root: tree.root(),
        installed_at: tree.root(),
    };
    let is_program = generator.random.u8(..4) > 0;
    let top = generator.top(is_program);
    generator.libraries(5);
    let library_path = (0..generator.random.usize(..3)).map(|_| generator.folder()).join(":");
    let preload = Path::new(&generator.folder()).join("libcudart.so.12");
    let is_preloaded = is_program && preload.exists() && generator.random.u8(..6) == 0;
    let run = |command: &mut Command| {
        command
            .env("LD_LIBRARY_PATH", &library_path)
            .envs(is_preloaded.then_some(("LD_PRELOAD", &preload)));
        Run::of(command)
    };

    let (real, listing) = if is_program {
        (
            run(Command::new(&top).env("LD_BIND_NOW", "1")),
            Some(run(Command::new(&top).env("LD_TRACE_LOADED_OBJECTS", "1")).stdout),
        )
    } else {
        let real = run(Command::new(parts.opener()).arg(&top).env("LD_DEBUG", "libs"));
        let listing = real
            .succeeded()
            .then(|| real.stderr.lines().filter(|line| line.contains("calling init")).join("\n"));
        (real, listing)
    };
    // Where a name is not found, the listing goes on as no real load would.
    let listing = listing.filter(|text| !text.contains("=> not found"));
    let real_files = listing.map(|text| {
        generated_in(text.as_str())
            .map(|path| Path::new(path).canonicalize().unwrap())
            .collect::<BTreeSet<_>>()
    });

    let report = run(command().args(["doctor", "--no-config", "--format=json"]).arg(&top)).json();
    let predicted = report["libraries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| Path::new(it["path"].as_str().unwrap()).canonicalize().unwrap());
    let mut predicted: BTreeSet<_> = predicted.collect();
    // What is preloaded and needed by nothing is not listed.
    predicted.extend(preload.canonicalize().ok().filter(|path| {
        is_preloaded
            && real_files.iter().flatten().contains(path)
            && !predicted.iter().any(|it| it.ends_with("libcudart.so.12"))
    }));
    Trial {
        seed,
        loads: real.succeeded(),
        has_alarm: has_alarm(&report),
        files: (real_files, predicted),
    }
}

fn try_image(parts: &Parts, seed: u64) -> Trial {
    let (tree, installed_at) = (Tree::new(), Path::new("/opt/x"));
    let [lower, upper] = ["lower", "upper"].map(|layer| tree.place(&format!("{layer}/opt/x/")));
    let mut generator =
        Generator { parts, random: Rng::with_seed(seed), root: &lower, installed_at };
    generator.top(true);
    generator.libraries(5);
    generator.root = &upper;
    generator.libraries(1);
    let (folder, name) = (
        generator.random.choice(["a", "b", "c/lib"]).unwrap(),
        generator.random.choice(LIBRARIES).unwrap().0,
    );
    let whiteout =
        generator.random.choice([".wh..wh..opq".to_owned(), format!(".wh.{name}")]).unwrap();
    tree.write(&format!("upper/opt/x/{folder}/{whiteout}"), "");
    tree.write(
        "upper/etc/ld.so.conf",
        format!("/opt/x/{}\n", generator.random.choice(FOLDERS).unwrap()),
    );
    tree.sh("mkdir lower/lib64; cp -L /lib64/ld-linux-x86-64.so.2 lower/lib64");
    let variable = format!(
        "LD_LIBRARY_PATH={}",
        (0..generator.random.usize(..2)).map(|_| generator.folder()).join(":")
    );
    let suffix = generator.random.choice(["", "+gzip"]).unwrap();
    Layout::of(
        std::slice::from_ref(&variable),
        &[layer(&tree, "lower"), layer(&tree, "upper")],
        suffix,
    )
    .write(&tree, "image");

    tree.sh("umoci unpack --rootless --image image:amd64 bundle; unshare -r /sbin/ldconfig -r bundle/rootfs");
    // With no `/proc`, the loader has to be told the program's `$ORIGIN`.
    let inside = |setting: &str| {
        let script = format!(
            "import os; os.chroot('bundle/rootfs'); os.execve('/opt/x/app', ['app'], dict(it.split('=') for it in ['{variable}', '{setting}=1', 'LD_ORIGIN_PATH=/opt/x']))"
        );
        shell(tree.root(), &format!("unshare -r python3 -S -c \"{script}\""))
    };
    let root = tree.root().join("bundle/rootfs");
    let in_root = |path: &str| {
        root.join(&path[1..]).canonicalize().unwrap().strip_prefix(&root).unwrap().to_owned()
    };
    let listing = Some(inside("LD_TRACE_LOADED_OBJECTS").stdout)
        .filter(|text| !text.contains("=> not found"));
    let real_files = listing.map(|text| generated_in(text.as_str()).map(in_root).collect());

    // The image also holds copies that the program never loads, so only its own process is compared.
    let scan = nvscan::read(&[tree.root().join("image")], &nvscan::Config::default(), &|_, _| {});
    let all = Processes::of(&scan).scanned;
    let app = all.iter().find(|process| process.root.origin.file_name() == "app").unwrap();
    let predicted =
        app.binaries().skip(1).map(|(file, _)| file.origin.inner_path().to_owned()).collect();
    let binds_all = |(_, host): (_, &nvscan_model::HostCode)| {
        host.imports().all(|import| app.binaries().any(|(_, other)| other.supplies(import)))
    };
    let fails = app.missing_libraries().next().is_some() || !app.binaries().all(binds_all);
    let is_reported = has_alarm(&tree.report("image"));
    Trial {
        seed,
        loads: inside("LD_BIND_NOW").succeeded(),
        has_alarm: fails && is_reported,
        files: (real_files, predicted),
    }
}

fn compare(usual_count: u64, try_one: fn(&Parts, u64) -> Trial) {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let (first, parts) = (number("NVSCAN_SEED").unwrap_or(0) << 32, Parts::new());
    let seeds = first..first + number("NVSCAN_PROCESSES").unwrap_or(usual_count);
    let trials: Vec<_> = seeds.into_par_iter().map(|seed| try_one(&parts, seed)).collect();

    let (sound, failing): (Vec<_>, Vec<_>) = trials.iter().partition(|trial| trial.loads);
    let missed = failing
        .iter()
        .filter(|trial| !trial.has_alarm)
        .map(|trial| trial.seed - first)
        .collect_vec();
    let listed = trials.iter().filter_map(|trial| trial.files.0.as_ref());
    let files: usize = listed.map(BTreeSet::len).sum();
    println!(
        "{} load, {} fail, {files} files compared; missed: {missed:?}",
        sound.len(),
        failing.len()
    );
    let differs =
        |trial: &&Trial| trial.files.0.as_ref().is_some_and(|real| *real != trial.files.1);
    cases::assert_none(
        trials.iter().filter(differs).map(|it| format!("{}: {:#?}", it.seed - first, it.files)),
    );
    cases::assert_none(
        sound
            .iter()
            .filter(|trial| trial.has_alarm)
            .map(|it| format!("{}: a false alarm", it.seed - first)),
    );
    assert!(100 * missed.len() <= failing.len() && !sound.is_empty() && !failing.is_empty());
}

#[test]
#[ignore = "needs GNU ld, and glibc 2.33 or later as Debian builds it"]
fn processes_load_as_predicted() {
    compare(200, try_process);
}

#[test]
#[ignore = "needs those, umoci and user namespaces"]
fn images_load_as_predicted() {
    compare(40, try_image);
}
