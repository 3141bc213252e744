//! What nvscan cannot use is reported.

use crate::archives::{self, file};
use crate::common::tree::Tree;
use crate::common::{corpus, findings, shell};
use crate::{FORMATS, HEALTHY, WEAK};

const CORRUPT: &str = "error corrupt-artifact";
const NAMES: [&str; 11] = [
    "a.whl", "a.conda", "a.deb", "a.so", "a.so.1.2", "a.o", "a.a", "a.cubin", "a.fatbin", "a.ptx",
    "A.SO",
];

fn bytes_of(path: &str) -> Vec<u8> {
    std::fs::read(corpus().join(path)).unwrap()
}

fn with_healthy_file() -> Tree {
    let tree = Tree::new();
    tree.take("libk.so", HEALTHY);
    tree
}

#[test]
fn a_file_that_is_not_what_its_name_claims_is_reported() {
    let contents: [(&[u8], &str); 4] = [
        (b"", "is empty"),
        (b"<!DOCTYPE html><html>404</html>", "HTML page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "LFS pointer"),
        (&[0; 5000], "does not start as"),
    ];
    for name in NAMES {
        for (content, cause) in contents {
            let tree = with_healthy_file();
            let report = tree.write(name, content).report("");
            assert_eq!(findings(&report), [CORRUPT], "{name}");
            assert!(
                report["findings"][0]["message"].as_str().unwrap().contains(cause),
                "{report:#}"
            );
            let named = tree.run(&format!("libk.so {name}"));
            assert!(named.status == Some(2) && named.stderr.contains(cause), "{}", named.log());
            tree.write("packed.zip", archives::zip(&[file(name, content)]));
            assert_eq!(tree.verdict("packed.zip"), [CORRUPT]);
        }
    }
}

#[test]
fn linker_scripts_and_other_systems_files_are_not() {
    let tree = with_healthy_file();
    tree.write("libc.so", "/* GNU ld script */\nGROUP ( /lib/libc.so.6 )")
        .write("libm.a", "INPUT(-lm2)");
    tree.write("mac.so", b"\xcf\xfa\xed\xfe\x07")
        .write("._libk.so", b"\0\x05\x16\x07")
        .write("windows.o", b"\x64\x86\x03");
    tree.write("ld.so.conf", "/lib")
        .write("libk.so.1.hmac", "00")
        .write("lexer.ll", "%{")
        .write("job.o1234", "");
    assert_eq!(tree.verdict(""), [""; 0]);
    assert_eq!(tree.report("")["skipped"].to_string(), "[]");
    assert_eq!(tree.write("book.ptx", "<pretext/>").report("")["skipped"][0]["path"], "book.ptx");
}

#[test]
fn a_named_file_that_cannot_be_used_is_an_error_beside_good_ones() {
    let tree = with_healthy_file();
    tree.write("notes.txt", "hello")
        .write("data.bin", [1, 0, 2])
        .write("mac.so", b"\xcf\xfa\xed\xfe\0");
    tree.write("old.so", b"\x7fELF\x01\x01\x01\0").write("notes.gz", archives::gzip(b"hello"));
    for name in ["notes.txt", "data.bin", "mac.so", "old.so", "notes.gz"] {
        let run = tree.run(&format!("libk.so {name}"));
        assert!(run.status == Some(2) && run.stderr.contains(name), "{}", run.log());
        assert!(run.stdout.contains("2 cubin"), "{}", run.stdout);
    }
    // `nvscan dist/*` names the source archive too.
    tree.write("sources.tar.gz", archives::gzip(&archives::tar(&[file("setup.py", "pass")])));
    assert!(
        tree.run("libk.so sources.tar.gz")
            .expect_success()
            .stdout
            .contains("skipped: sources.tar.gz")
    );
}

#[test]
fn the_checksums_of_a_named_package_are_verified() {
    let library = [bytes_of(HEALTHY), vec![0; 1 << 20]].concat();
    let members = [file("p/lib.so", library), file("p/ok.so", bytes_of(HEALTHY))];
    let mut zip = archives::zip_with(&members, zip::CompressionMethod::Stored);
    let tar = archives::gzip(&archives::tar(&members));
    let tree = Tree::new();
    tree.write("a.whl", &zip).write("a.tar.gz", [&tar[..], &[0; 512]].concat());
    tree.run("a.whl a.tar.gz").expect_success();

    let magic = zip.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap();
    zip[magic + 1] ^= 1;
    let mut tar = tar;
    let checksum = tar.len() - 8;
    tar[checksum] ^= 1;
    tree.write("a.whl", zip).write("a.tar.gz", tar);
    for name in ["a.whl", "a.tar.gz"] {
        let run = tree.run(name);
        assert!(run.status == Some(2) && run.stderr.contains("checksum"), "{}", run.log());
    }
}

#[test]
fn ptx_is_read_whatever_its_comments_hold_and_utf_16_is_named() {
    let tree = Tree::new();
    let module = bytes_of("duplicate-weak-entry/failing/miss.ptx");
    tree.take("raygen.ptx", "duplicate-weak-entry/failing/raygen.ptx");
    assert_eq!(tree.write("miss.ptx", [b"// caf\xe9\n", &module[..]].concat()).verdict(""), [WEAK]);
    let wide: Vec<u8> =
        [0xff, 0xfe].into_iter().chain(module.iter().flat_map(|&byte| [byte, 0])).collect();
    for name in ["miss.ptx", "module.ll"] {
        let run = tree.write(name, &wide).run(&format!("raygen.ptx {name}"));
        assert!(run.status == Some(2) && run.stderr.contains("UTF-16"), "{}", run.log());
    }
}

#[test]
fn a_log_is_read_from_gzip_and_from_stdin() {
    let tree = Tree::new();
    tree.take("toolkit", "toolkit").take("cases/failing", "unresolved-culibos/failing");
    let start = "cd cases/failing; cp CMakeFiles/solver.dir/link.txt make.log; gzip -kf make.log";
    for command in [
        "nvscan make.log",
        "nvscan make.log.gz",
        "nvscan - <make.log",
        "cat make.log.gz | nvscan -",
    ] {
        let run = shell(tree.root(), &format!("{start}; {command}"));
        assert!(
            run.status == Some(1) && run.stdout.contains("[unresolved-culibos]"),
            "{}",
            run.log()
        );
    }
    assert_eq!(shell(tree.root(), "echo hello | nvscan -").status, Some(2));
}

#[test]
fn an_incomplete_scan_never_says_no_findings() {
    let tree = with_healthy_file();
    for format in FORMATS {
        assert!(
            !tree.run(&format!("libk.so absent --format {format}")).stdout.contains("No findings")
        );
    }
    assert!(tree.run("libk.so absent").stdout.starts_with("Incomplete scan"));
}

#[test]
fn equal_reasons_share_a_line_and_sarif_has_them_all() {
    let tree = with_healthy_file();
    tree.sh("for n in $(seq 20); do ln -s gone link$n; done");
    let text = tree.run("").stdout;
    assert!(text.matches("skipped:").count() == 1 && text.contains("and 17 more"), "{text}");
    let run = tree.run("--format sarif").json()["runs"][0].take();
    assert_eq!(run["invocations"][0]["toolExecutionNotifications"].as_array().unwrap().len(), 20);
    assert_eq!(run["properties"]["coverage"], tree.report("")["coverage"]);
}

#[test]
fn inspect_deep_reports_damage_as_a_scan_does() {
    let tree = Tree::new();
    tree.take("damaged", "corrupt-artifact/damaged").take("healthy", "corrupt-artifact/healthy");
    let messages = |command: &str| {
        let findings = tree.report(command)["findings"].take();
        findings.as_array().unwrap().iter().map(|it| it["message"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(messages("inspect --deep damaged"), messages("--deep damaged"));
    let statuses = ["damaged", "damaged/fill.fatbin", "healthy"]
        .map(|path| tree.run(&format!("inspect --deep {path}")).status);
    assert_eq!(statuses, [1, 1, 0].map(Some));
}

#[test]
fn diff_compares_nothing_with_a_side_that_it_could_not_read() {
    let tree = with_healthy_file();
    tree.write("cut.so", &bytes_of(HEALTHY)[..900]).write("empty.whl", "");
    for sides in ["libk.so absent", "absent libk.so", "libk.so cut.so", "empty.whl libk.so"] {
        let run = tree.run(&format!("diff {sides}"));
        assert_eq!(
            (run.status, &*run.stdout),
            (Some(2), "Not compared: a side could not be read.\n")
        );
        assert!(tree.report(&format!("diff {sides}"))["change"].is_null());
    }
}
