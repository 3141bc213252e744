//! Special files, files that change, a full disk and Ctrl-C.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use nvscan_collect::{Options, scan, shrunken_files};

use crate::archives::{file, zip};
use crate::common::{NVSCAN, Run, shell, write};
use crate::{capped, crafted, fixture, folder};

/// PTX that is too large for a pipe, or to be read without a map.
fn large_ptx() -> Vec<u8> {
    [fixture("corrupt-artifact/healthy/fill.ptx"), vec![b'\n'; 1 << 20]].concat()
}

fn names(folder: &Path) -> Vec<String> {
    let names =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = names.collect();
    names.sort();
    names
}

#[track_caller]
fn assert_failed(run: &Run, message: &str) {
    assert!(
        run.status == Some(2) && run.stderr.contains(message),
        "{:?} {}",
        run.status,
        run.log()
    );
}

#[test]
fn special_files_are_skipped_in_a_tree_and_errors_by_name() {
    let folder = folder();
    let script = "mkfifo pipe link.txt; ln -s /dev/zero device; ln -s gone dangling; ln -s loop loop; ln -s . here";
    shell(folder.path(), script).expect_success();
    let report = capped(folder.path(), ". --format json").expect_success().json();
    let skipped =
        report["skipped"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap());
    assert_eq!(skipped.collect::<Vec<_>>(), ["dangling", "device", "link.txt", "loop", "pipe"]);
    assert_eq!(report["totals"]["ptx"], 1);

    for name in ["pipe", "device", "dangling", "loop"] {
        let run = capped(folder.path(), &format!("{name} fill.ptx --format json"));
        assert_failed(&run, &format!("{name}: cannot be read"));
        assert_eq!(run.json()["totals"]["ptx"], 1);
    }
    let link = capped(folder.path(), "link -- nvcc pipe device loop @pipe");
    assert!(link.stdout.contains("checked in part"), "{}", link.log());
}

#[test]
fn more_files_than_a_process_may_map() {
    const COUNT: usize = 66_000;
    let folder = tempfile::tempdir().unwrap();
    let path = |number: usize| folder.path().join(number.to_string());
    // Over 16 KiB, so that it is mapped. The copies are hard links, a thousand to a file.
    let fatbin =
        crafted::fatbin(&[crafted::entry_header(0x20, 64, 17_000), vec![0; 17_000]].concat());
    for number in 0..COUNT {
        match number % 1000 {
            0 => write(path(number), &fatbin),
            copy => fs::hard_link(path(number - copy), path(number)).unwrap(),
        }
    }
    let report = capped(folder.path(), "--format json").expect_success().json();
    assert_eq!(report["totals"]["other"], COUNT);
}

#[test]
fn what_permissions_forbid() {
    const NOBODY: u32 = 65534;
    let (folder, programs) = (folder(), tempfile::tempdir().unwrap());
    // Root may read anything, so the test runs as another user, who needs a way to the program.
    let script = format!(
        "cp '{NVSCAN}' {0:?}; chmod 755 . {0:?}; mkdir -m 0 closed; cp fill.ptx secret; chmod 0 secret",
        programs.path()
    );
    shell(folder.path(), &script).expect_success();
    let run = |arguments: &str| {
        let mut command = Command::new(programs.path().join("nvscan"));
        if folder.path().metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        Run::of(command.current_dir(folder.path()).args(arguments.split(' ')))
    };
    let report = run(". --format json").expect_success().json();
    assert_eq!(
        (report["skipped"].as_array().unwrap().len(), report["totals"]["ptx"].as_u64()),
        (2, Some(1))
    );
    assert_failed(&run("secret"), "secret: cannot be read: Permission denied");
    assert_failed(&run("closed"), "closed: cannot be read: Permission denied");
    assert_failed(
        &run("fill.ptx --output closed/report"),
        "closed/report: cannot be written: Permission denied",
    );
    fs::set_permissions(folder.path().join("closed"), PermissionsExt::from_mode(0o700)).unwrap();
}

#[test]
fn a_file_that_vanishes_is_skipped() {
    let folder = folder();
    write(folder.path().join("gone.ptx"), large_ptx());
    // The walk asks this after it has seen the file, and before anything is read.
    let remove = |path: &Path| path.ends_with("gone.ptx") && fs::remove_file(path).is_err();
    let scan =
        scan(&[folder.path().to_owned()], Options { excludes: &remove, ..Options::default() });
    let [skipped] = &scan.skipped[..] else { panic!("{scan:?}") };
    assert_eq!(
        (skipped.origin.file_name(), &*skipped.reason),
        ("gone.ptx", "cannot be read: No such file or directory")
    );
    assert_eq!((scan.files.len(), scan.errors.len()), (1, 0));
}

#[test]
fn a_file_that_shrinks_is_named() {
    let folder = folder();
    let path = folder.path().join("large.ptx");
    write(&path, large_ptx());
    write(folder.path().join("steady.ptx"), large_ptx());
    let scan = scan(&[folder.path().to_owned()], Options::default());
    File::create(&path).unwrap();
    assert_eq!(scan.images().filter_map(|(.., image)| image.code()).count(), 2);
    let [error] = &shrunken_files()[..] else { panic!("{:?}", shrunken_files()) };
    assert!(error.origin.file_name() == "large.ptx" && error.reason.contains("changed while"));
}

#[test]
fn a_full_disk_leaves_the_old_report_and_baseline() {
    let folder = folder();
    write(folder.path().join("old"), "as it was");
    for option in ["--output", "--write-baseline", "--sarif"] {
        let run = shell(folder.path(), &format!("ulimit -f 0; nvscan fill.ptx {option} old"));
        assert_failed(&run, "old: cannot be written: File too large");
        assert_eq!(fs::read(folder.path().join("old")).unwrap(), b"as it was");
        assert_eq!(names(folder.path()), ["fill.ptx", "old"]);
    }
    assert_failed(
        &capped(folder.path(), "--output /dev/full"),
        "/dev/full: cannot be written: No space left",
    );
    assert_failed(&capped(folder.path(), "> /dev/full"), "cannot write to stdout");
    assert_failed(&capped(folder.path(), "--output gone/report"), "gone/report: cannot be written");
    assert_failed(&capped(folder.path(), "--output ."), "cannot be written: Is a directory");
}

#[test]
fn no_room_for_a_member_is_an_error_even_in_a_tree() {
    let folder = folder();
    write(folder.path().join("a.zip"), zip(&[file("large.ptx", large_ptx())]));
    for script in
        ["ulimit -f 100; TMPDIR=. nvscan --format json", "TMPDIR=gone nvscan --format json"]
    {
        let run = shell(folder.path(), script);
        assert_failed(&run, "a.zip: a member cannot be unpacked into");
        assert_eq!(run.json()["totals"]["ptx"], 1);
        assert_eq!(names(folder.path()), ["a.zip", "fill.ptx"]);
    }
}

#[test]
fn a_report_keeps_the_mode_of_its_file_and_the_rest_of_its_stream() {
    let script = "touch report; chmod 664 report; umask 077; nvscan fill.ptx --output report; stat -c %a report
        echo earlier >log; nvscan fill.ptx --output /dev/stdout >>log; cat log";
    let run = shell(folder().path(), script).expect_success();
    assert!(run.stdout.starts_with("664\nearlier\nNo findings"), "{}", run.stdout);
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    let folder = folder();
    write(folder.path().join("a.zip"), zip(&[file("large.ptx", large_ptx())]));
    write(folder.path().join("old"), "as it was");
    let mut child = Command::new(NVSCAN)
        .current_dir(folder.path())
        .env("TMPDIR", folder.path())
        .args(["a.zip", "-", "--output", "old"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // More than a pipe holds, so nvscan has unpacked the member and now waits for the log's end.
    let mut log = child.stdin.take().unwrap();
    std::io::Write::write_all(&mut log, &vec![b'\n'; 1 << 20]).unwrap();
    shell(folder.path(), &format!("kill -INT {}", child.id())).expect_success();

    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stderr[..]),
        (Some(130), &b"nvscan: error: interrupted\n"[..])
    );
    assert_eq!(fs::read(folder.path().join("old")).unwrap(), b"as it was");
    assert_eq!(names(folder.path()), ["a.zip", "fill.ptx", "old"]);
}
