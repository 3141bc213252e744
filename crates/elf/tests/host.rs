//! Host objects, libraries and static archives, which `data/build.sh` makes.

use nvscan_elf::archive::{is_ar, is_tar_rlib, members};
use nvscan_elf::{Binding, Elf, FileKind};

const LONG_NAME: &str = "a-name-of-over-16-characters.o";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/data/{name}")).unwrap()
}

#[test]
fn an_object_has_the_same_symbols_with_and_without_lto() {
    for name in ["host.o", "lto.o"] {
        let bytes = fixture(name);
        let elf = Elf::parse(&bytes).unwrap();
        assert_eq!((elf.kind(), elf.is_gcc_lto()), (FileKind::Object, name == "lto.o"));
        let symbols = elf.host_symbols().unwrap();
        let described = |name| {
            let symbol = symbols.iter().find(|symbol| symbol.name == name).unwrap();
            (symbol.binding, symbol.defined, symbol.hidden)
        };
        assert_eq!(described("answer"), (Binding::Global, true, false));
        assert_eq!(described("fallback"), (Binding::Weak, true, false));
        assert_eq!(described("internal"), (Binding::Global, true, true));
        assert_eq!(described("missing"), (Binding::Global, false, false));
    }
}

#[test]
fn a_library_says_what_it_loads() {
    let bytes = fixture("libhost.so");
    let elf = Elf::parse(&bytes).unwrap();
    let dynamic = elf.dynamic().unwrap();
    assert_eq!((elf.kind(), elf.misaligned_segment()), (FileKind::Shared, Ok(None)));
    assert_eq!(dynamic.needed, ["libm.so.6"]);
    assert_eq!(dynamic.soname.unwrap(), "libhost.so.1");
    assert_eq!((dynamic.rpath, dynamic.runpath), (None, Some("/opt/lib".into())));
    assert!(elf.host_symbols().unwrap().iter().all(|symbol| symbol.name != "internal"));
}

#[test]
fn sections_that_overlap_without_bound_are_refused() {
    let mut bytes = fixture("host.o");
    let (size, count) = (bytes.len() as u64, bytes[60]);
    // The section table comes last. Each new entry is a PROGBITS section of the whole object.
    let entry = [1 << 32, 0, 0, 0, size, 0, 0, 0].map(u64::to_le_bytes).concat();
    bytes.extend(entry.repeat(200));
    bytes[60] = count + 200;
    assert!(Elf::parse(&bytes).unwrap_err().problem.contains("sections add up to over 16 times"));
}

#[test]
fn every_kind_of_ar_gives_its_members() {
    let object = fixture("host.o");
    for (name, data) in
        [("gnu.a", Some(&object[..])), ("bsd.a", Some(&object[..])), ("thin.a", None)]
    {
        let bytes = fixture(name);
        assert!(is_ar(&bytes));
        let (members, damage) = members(&bytes);
        let found: Vec<_> = members.iter().map(|member| (&*member.name, member.data)).collect();
        assert!(found == [("host.o", data), (LONG_NAME, data)], "{name}");
        assert_eq!(damage, None);
    }
}

#[test]
fn a_thin_archive_may_name_another_archive() {
    let bytes = fixture("nested.a");
    let (members, damage) = members(&bytes);
    assert_eq!(members.iter().map(|member| &member.name).collect::<Vec<_>>(), ["gnu.a", "lto.o"]);
    assert_eq!(damage, None);
}

#[test]
fn a_cut_archive_keeps_the_members_before_the_cut() {
    for (name, problem) in [("gnu.a", LONG_NAME), ("bsd.a", LONG_NAME), ("thin.a", "header")] {
        let bytes = fixture(name);
        let (members, damage) = members(&bytes[..bytes.len() - 10]);
        assert_eq!(members.len(), 1);
        assert!(damage.unwrap().problem.contains(problem), "{name}");
    }
}

#[test]
fn a_tar_is_an_rlib_if_it_starts_with_metadata() {
    let tar_of = |names: [&str; 2]| {
        let mut builder = tar::Builder::new(Vec::new());
        for name in names {
            let mut header = tar::Header::new_gnu();
            header.set_size(4);
            builder.append_data(&mut header, name, &b"data"[..]).unwrap();
        }
        builder.into_inner().unwrap()
    };
    assert!(!is_tar_rlib(&tar_of(["kernels.o", ".metadata"])));
    let rlib = tar_of([".metadata", "kernels.o"]);
    assert!(is_tar_rlib(&rlib));
    let (all, damage) = members(&rlib);
    assert_eq!((&*all[1].name, all[1].data, damage), ("kernels.o", Some(&b"data"[..]), None));
    assert!(members(&rlib[..3 * 512 + 2]).1.unwrap().problem.contains("kernels.o"));
}
