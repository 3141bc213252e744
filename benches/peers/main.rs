//! Times nvscan beside its peers, in one run: `cargo bench --bench peers [-- WORD]`.
//!
//! Downloads the wheels and the peers from PyPI, prints Markdown tables, and draws
//! `docs/performance.svg`. A word picks the sections whose names contain it.

#[path = "../../tests/common/archives.rs"]
mod archives;
mod chart;
#[path = "../../tests/common/mod.rs"]
mod common;
mod image;
mod scale;
mod timing;
mod trees;

use std::path::{Path, PathBuf};
use std::process::Command;

use common::wheels::{self, Wheel};
use common::{NVSCAN, Run, cache, corpus};
use timing::{Cost, geometric_mean, measure};

/// A name, and libraries: each is the first file of its wheel whose name starts so.
type Set = (&'static str, &'static [(Wheel, &'static str)]);

/// The libraries that nvscan was profiled on, then those that were chosen before they were first timed.
const LIBRARIES: [Set; 2] = [
    (
        "tuned",
        &[
            (wheels::CUBLAS, "libcublasLt.so"),
            (wheels::CUSPARSE, "libcusparse.so"),
            (wheels::NCCL, "libnccl.so"),
            (wheels::XGBOOST, "libxgboost.so"),
            (Wheel("nvidia-cusolver-cu12==11.7.3.90"), "libcusolver.so"),
            (Wheel("nvidia-cudnn-cu12==9.10.2.21"), "libcudnn_engines_precompiled.so"),
            (Wheel("cutensor-cu12==2.9.0"), "libcutensor.so"),
        ],
    ),
    (
        "untuned",
        &[
            (Wheel("onnxruntime-gpu==1.32.0"), "libonnxruntime_providers_cuda.so"),
            (Wheel("faiss-gpu-cu12==1.14.1.post1"), "libfaiss-"),
            (Wheel("nvidia-cudss-cu12==1.0.0.35"), "libcudss.so"),
            (Wheel("custatevec-cu12==1.16.0"), "libcustatevec.so"),
        ],
    ),
];

/// Likewise, but smaller, since their peer disassembles them.
const COMPARED: [Set; 2] = [
    (
        "tuned",
        &[
            (wheels::TORCHVISION, "_C"),
            (wheels::CURAND, "libcurand.so"),
            (wheels::BITSANDBYTES, "libbitsandbytes_cuda130"),
        ],
    ),
    (
        "untuned",
        &[
            (Wheel("nvidia-nvjpeg-cu12==12.4.0.76"), "libnvjpeg.so"),
            (wheels::CUPY_12, "thrust."),
            (Wheel("faiss-gpu-cu12==1.14.1.post1"), "libfaiss-"),
        ],
    ),
];

fn main() {
    let word =
        std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let sections: [(&str, fn()); 9] = [
        ("libraries", libraries),
        ("kernels", kernels),
        ("wheels", packed_wheels),
        ("environments", environments),
        ("diff", comparisons),
        ("commands", commands),
        ("scale", scale::table),
        ("link", static_link),
        ("confirm", confirmations),
    ];
    for (name, section) in sections.into_iter().filter(|(name, _)| name.contains(&word)) {
        println!("\n### {name}\n");
        section();
    }
}

fn header(titles: &[&str]) {
    println!("| {} |\n|---|{}", titles.join(" | "), "--:|".repeat(titles.len() - 1));
}

fn run(program: impl AsRef<Path>, options: &[&str], input: &Path) -> Cost {
    measure(program.as_ref(), options.iter().map(PathBuf::from).chain([input.to_owned()]))
}

/// Prints a row for each library of `set` from the costs of nvscan and of its peer, and returns their mean ratio.
fn compare(job: &str, (set, libraries): Set, costs: impl Fn(Wheel, &str) -> [Cost; 2]) -> f64 {
    let ratios = libraries.iter().map(|&(wheel, name)| {
        let [own, peer] = costs(wheel, name);
        let ratio = peer.seconds / own.seconds;
        println!(
            "| {job}, {name} | {own} | {peer} | {ratio:.1}x | {} | {} |",
            own.peak_mib, peer.peak_mib
        );
        ratio
    });
    let mean = geometric_mean(ratios.collect());
    println!("| **{job}, {set}** | | | **{mean:.1}x** | | |");
    mean
}

fn comparison_header(peer: &str) {
    header(&["Job and library", "nvscan", peer, "Speed-up", "nvscan MiB", "Peer MiB"]);
}

fn libraries() {
    let (cuobjdump, cubloaty) =
        (wheels::cuobjdump(), wheels::program("cubloaty==0.2.0b1", "cubloaty"));
    let jobs: [(&str, &[&str], &Path, &[&str]); 4] = [
        ("scan", &[], &cuobjdump, &["-all", "-symbols"]),
        ("--gpu h100", &["--gpu=h100", "--fail-on=never"], &cuobjdump, &["-all", "-symbols"]),
        ("inspect", &["inspect"], &cuobjdump, &["-all", "-lelf", "-lptx"]),
        ("inspect --kernels", &["inspect", "--kernels"], &cubloaty, &[]),
    ];
    comparison_header("Peer");
    let mut bars = Vec::new();
    for (job, options, peer, peer_options) in jobs {
        for set in LIBRARIES {
            let mean = compare(job, set, |wheel, name| {
                let library = wheel.file(name);
                [run(NVSCAN, options, &library), run(peer, peer_options, &library)]
            });
            let peer = peer.file_name().unwrap().display();
            bars.push((format!("{job} beside {peer}, {}", set.0), mean));
        }
    }
    common::write(common::repository().join("docs/performance.svg"), chart::speed_ups(&bars));
}

fn kernels() {
    let tools = common::toolkit("13.2").join("bin");
    let cuxray = wheels::program("cuxray==0.6.0", "cuxray");
    let peer = format!(
        "CUXRAY_NO_FETCH=1 CUXRAY_TOOLCHAIN={} exec {} ls --no-cache \"$0\"",
        tools.display(),
        cuxray.display()
    );
    comparison_header("cuxray ls");
    for set in LIBRARIES {
        compare("inspect --kernels", set, |wheel, name| {
            let library = wheel.file(name);
            [
                run(NVSCAN, &["inspect", "--kernels"], &library),
                run("bash", &["-c", &peer], &library),
            ]
        });
    }
}

fn packed_wheels() {
    comparison_header("unzip -t");
    for set in LIBRARIES {
        compare("wheel", set, |wheel, _| {
            let wheel = wheel.packed();
            [run(NVSCAN, &[], &wheel), run("unzip", &["-tq"], &wheel)]
        });
    }
    let capped = run(
        "bash",
        &["-c", "ulimit -d 600000 && exec \"$0\" --jobs 2 \"$1\"", NVSCAN],
        &wheels::CUBLAS.packed(),
    );
    println!("| wheel, libcublasLt.so, under `ulimit -d 600000` | {capped} | | | | |");
}

fn environments() {
    header(&["Job", "nvscan", "Peer", "Speed-up"]);
    let row = |job: &str, own: Cost, peer: Cost| {
        println!("| {job} | {own} | {peer} | {:.1}x |", peer.seconds / own.seconds);
    };
    let environment = wheels::environment("torch torchvision");
    let import = run(environment.join("bin/python"), &["-c"], Path::new("import torch"));
    row("`doctor`, beside `import torch`", run(NVSCAN, &["doctor"], &environment), import);
    let for_gpu = run(NVSCAN, &["doctor", "--gpu=h100", "--driver=580"], &environment);
    row("The same, for an H100", for_gpu, import);

    let folders =
        [wheels::CUBLAS, wheels::CUSPARSE, wheels::NCCL, wheels::XGBOOST].map(Wheel::unpacked);
    for (kind, option) in [("plain", ""), ("gzip", "-I 'gzip -1'")] {
        let image = image::of(&folders, option);
        let unpack = "mkdir \"$0/root\" && for layer in \"$0\"/layers/*; do tar -xf $layer -C \"$0/root\"; done; rm -r \"$0/root\"";
        let own = run(NVSCAN, &["--fail-on=never"], &image.path().join("image.tar"));
        row(
            &format!("An image of {kind} layers, beside `tar -x`"),
            own,
            run("bash", &["-ec", unpack], image.path()),
        );
    }
}

/// Both sides are one library, since what is compared costs the same whether or not it has changed.
fn comparisons() {
    let tools = common::toolkit("13.2").join("bin");
    comparison_header("cuobjdump -sass, twice");
    for set in COMPARED {
        compare("diff", set, |wheel, name| {
            let library = wheel.file(name);
            let mut list = Command::new(tools.join("cuobjdump"));
            let cubins = Run::of(list.arg("-lelf").arg(&library)).expect_success().stdout;
            let arch = ["sm_90", "sm_80"].into_iter().find(|arch| cubins.contains(arch)).unwrap();
            let script = format!(
                "PATH={}; for side in 1 2; do cuobjdump -sass -arch {arch} \"$0\"; done",
                tools.display()
            );
            let own = run(NVSCAN, &["diff", library.to_str().unwrap()], &library);
            [own, run("/bin/bash", &["-c", &script], &library)]
        });
    }
}

/// Every command and format, on a small build tree and on a large unpacked wheel.
fn commands() {
    let (small, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    trees::generate(small.path(), 100);
    let inputs = [small.path().to_owned(), wheels::TORCH.unpacked()];
    let stored = scratch.path().join("snapshot");
    header(&["Command", "100 files", "torch, unpacked", "MiB"]);
    let jobs = [
        "",
        "--format=json",
        "--format=sarif",
        "--format=markdown",
        "--format=html",
        "--gpu=h100",
        "--deep",
        "inspect",
        "inspect --kernels",
        "inspect --kernels --format=json",
        "snapshot",
        "diff BUILD",
        "diff SNAPSHOT",
        "diff --format=html BUILD",
    ];
    for job in jobs {
        let [small, large] = inputs.each_ref().map(|input| {
            if job.ends_with("SNAPSHOT") {
                common::nvscan(input, [Path::new("snapshot"), input, Path::new("-o"), &stored])
                    .expect_success();
            }
            let word = |word| match word {
                "BUILD" => input.to_str().unwrap(),
                "SNAPSHOT" => stored.to_str().unwrap(),
                _ => word,
            };
            run(
                NVSCAN,
                &job.split_whitespace().map(word).chain(["--fail-on=never"]).collect::<Vec<_>>(),
                input,
            )
        });
        println!(
            "| `{}` | {small} | {large} | {} |",
            format!("nvscan {job}").trim(),
            large.peak_mib
        );
    }
}

fn static_link() {
    let libraries = cache().join("toolkits/12.8/targets/x86_64-linux/lib");
    if !libraries.exists() {
        return println!("Skipped: run corpus/install-toolkits.sh.");
    }
    let scratch = tempfile::tempdir().unwrap();
    let archives = ["cublas_static", "cublasLt_static", "culibos", "cudart_static"]
        .map(|name| libraries.join(format!("lib{name}.a")));
    let arguments = || {
        [scratch.path().join("main.o")]
            .into_iter()
            .chain(archives.clone())
            .chain(["-o".into(), scratch.path().join("app")])
    };
    header(&["Static cuBLAS 12.8", "nvscan link", "GNU ld", "Speed-up"]);
    for function in ["cublasSgemm_v2", "cublasCreate_v2"] {
        common::write(
            scratch.path().join("main.c"),
            format!("int {function}(); int main(void) {{ return {function}(); }}"),
        );
        common::shell(scratch.path(), "cc -c main.c").expect_success();
        let ld = measure(Path::new("c++"), arguments());
        let own = measure(
            Path::new(NVSCAN),
            ["link", "--", "c++"].map(PathBuf::from).into_iter().chain(arguments()),
        );
        println!("| calls `{function}` | {own} | {ld} | {:.1}x |", ld.seconds / own.seconds);
    }
}

/// Twenty findings should cost little more than one, since they share the GPU context.
fn confirmations() {
    let probe = common::report(&corpus(), ["--confirm", "duplicate-weak-entry/twice"]);
    let Some(gpu) = probe["findings"][0]["confirmation"]["gpu"].as_str() else {
        return println!("Skipped: there is no GPU.");
    };
    header(&[&format!("Findings confirmed on {gpu}"), "nvscan --confirm"]);
    for findings in [1, 20] {
        let scratch = tempfile::tempdir().unwrap();
        for number in 0..findings {
            let twice = format!(".entry k{number}() {{ ret; }}\n").repeat(2);
            common::write(
                scratch.path().join(format!("{number}.ptx")),
                format!(".version 7.0\n.target sm_75\n.address_size 64\n{twice}"),
            );
        }
        println!(
            "| {findings} | {} |",
            run(NVSCAN, &["--confirm", "--fail-on=never"], scratch.path())
        );
    }
}
