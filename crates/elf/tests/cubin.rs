//! Cubins of CUDA 12.0 to 13.2, which `data/build.sh` makes. Resources are as `cuobjdump -res-usage`
//! gives them.

use nvscan_elf::{Binding, Cubin, CubinSymbolKind, Space, Stack};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/data/{name}.cubin")).unwrap()
}

#[test]
fn both_abis_give_their_target_and_toolkit() {
    let by_abi = [
        (7, &["12.0-sm_80", "12.8-sm_90", "12.8-sm_90a"][..]),
        (8, &["12.8-sm_100", "12.8-sm_100a", "13.2-sm_90", "13.2-sm_90a", "13.2-sm_100f"]),
    ];
    for (abi, names) in by_abi {
        for name in names {
            let bytes = fixture(name);
            let cubin = Cubin::parse(&bytes).unwrap();
            let (major, minor) = cubin.toolkit().unwrap();
            let suffix =
                "a".repeat(cubin.is_arch_specific().into()) + &"f".repeat(cubin.is_family().into());
            assert_eq!(&format!("{major}.{minor}-sm_{}{suffix}", cubin.sm()), name);
            assert_eq!(
                (cubin.abi(), cubin.is_debug(), cubin.is_relocatable()),
                (abi, false, false)
            );
            assert_eq!(Cubin::from_header(&bytes[..64]).unwrap().sm(), cubin.sm());
            assert_eq!(Cubin::parse(&[&bytes[..], b"more"].concat()).unwrap().bytes(), bytes);
        }
    }
}

#[test]
fn kernels_have_their_resources() {
    for (file, kernel, expected) in [
        ("relocatable", "stage", (Some(10), None, 1200)),
        ("linked", "stage", (Some(10), Some(Stack::Bytes(0)), 1200)),
        ("linked", "recurse", (Some(24), Some(Stack::Unknown), 0)),
        ("whole", "stage", (Some(10), Some(Stack::Bytes(0)), 2224)),
    ] {
        let bytes = fixture(file);
        let symbols = Cubin::parse(&bytes).unwrap().symbols().unwrap();
        let found = symbols.iter().find(|symbol| symbol.name == kernel).unwrap().resources;
        assert_eq!((found.registers, found.stack, found.shared), expected, "{file} {kernel}");
    }
}

#[test]
fn a_relocatable_cubin_says_what_each_symbol_is_and_uses() {
    let bytes = fixture("relocatable");
    let cubin = Cubin::parse(&bytes).unwrap();
    assert!(cubin.is_relocatable());
    let symbols = cubin.symbols().unwrap();
    let named = |name| symbols.iter().find(|symbol| symbol.name == name).unwrap();
    for (name, kind) in [
        ("stage", CubinSymbolKind::Kernel),
        ("fibonacci", CubinSymbolKind::Function),
        ("counter", CubinSymbolKind::Variable(Space::Global)),
        ("table", CubinSymbolKind::Variable(Space::Constant)),
    ] {
        assert_eq!((named(name).kind, named(name).binding), (kind, Binding::Global));
    }
    assert_eq!(named("table").size, 16);
    let mut uses =
        cubin.elf.relocations().filter(|it| Some(it.section) == named("recurse").section);
    assert!(uses.any(|relocation| symbols[relocation.symbol].name == "fibonacci"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_cut_of_a_relocatable_cubin_is_noticed(length: Index) {
        let bytes = fixture("relocatable");
        prop_assert!(Cubin::parse(&bytes[..length.index(bytes.len())]).is_err());
    }

    #[test]
    fn a_damaged_cubin_names_only_sections_that_it_has(
        mut bytes in select(&["relocatable", "linked", "whole"]).prop_map(fixture),
        edits in vec(any::<(Index, u8)>(), 1..8),
    ) {
        edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        if let Ok(cubin) = Cubin::parse(&bytes) {
            prop_assert!(bytes.starts_with(cubin.bytes()));
            let mut sections = cubin.symbols().into_iter().flatten().filter_map(|it| it.section);
            prop_assert!(sections.all(|index| index < cubin.elf.sections().len()));
        }
    }
}
