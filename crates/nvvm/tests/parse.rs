use nvscan_nvvm::{Level, Linkage, Module, OpaqueHeader, is_bitcode, is_text};
use proptest::prelude::*;

const TEXT: &str = include_str!("data/sample.ll");
const BITCODE: &[u8] = include_bytes!("data/sample.bc");

fn assert_is_sample(bytes: &[u8]) {
    let module = Module::parse(bytes).unwrap();
    assert_eq!(module.triple.as_deref(), Some("nvptx64-nvidia-cuda"));
    assert_eq!(module.layout.as_deref(), Some("e-i64:64-i128:128-v16:16-v32:32-n16:32:64"));
    assert_eq!(module.idents, ["sample 1.0"]);
    assert_eq!((module.nvvmir_version, module.debug_version), (Some((2, 0)), Some((3, 1))));
    assert!(!module.opaque_pointers);
    let definitions = module.definitions.iter();
    assert_eq!(
        Vec::from_iter(definitions.map(|d| (&*d.name, d.linkage, d.is_function, d.is_kernel))),
        [
            ("table", Linkage::Internal, false, false),
            ("annotated", Linkage::External, true, true),
            ("by \"convention\"", Linkage::Weak, true, true),
            ("helper", Linkage::External, true, false),
        ]
    );
    let declarations = Vec::from_iter(module.declarations.iter().map(|d| (&*d.name, d.is_weak)));
    assert_eq!(declarations, [("elsewhere", false), ("optional", true)]);
}

#[test]
fn text_and_bitcode_agree() {
    assert_is_sample(TEXT.as_bytes());
    assert_is_sample(BITCODE);
    assert!(Module::parse(BITCODE).unwrap().producer.unwrap().starts_with("LLVM14."));
}

#[test]
fn text_may_have_a_byte_order_mark_crlf_and_a_final_nul() {
    let text = format!("\u{feff}{}\0", TEXT.replace('\n', "\r\n"));
    assert!(is_text(text.as_bytes()));
    assert_is_sample(text.as_bytes());
    assert_eq!(Module::parse(text.as_bytes()).unwrap().lines.layout, Some(2));
}

#[test]
fn bitcode_may_be_wrapped_and_padded() {
    let header = [0x0B17_C0DE, 0, 20, BITCODE.len() as u32, 0].map(u32::to_le_bytes);
    let wrapped = [header.as_flattened(), BITCODE, &[0; 12]].concat();
    assert!(is_bitcode(&wrapped));
    assert_is_sample(&wrapped);
}

#[test]
fn a_function_defined_twice_is_listed_twice() {
    let text = b"define void @f() { ret void }\n\ndefine void @f(ptr %p) { ret void }";
    let module = Module::parse(text).unwrap();
    assert_eq!(Vec::from_iter(module.definitions.iter().map(|d| d.line)), [Some(1), Some(3)]);
}

#[test]
fn syntax_is_listed_at_its_first_use() {
    let text = b"%0 = type { i32 }
        define void @old(%0, %0* byval %ptr) { call void @new(i32 %0, i8* null)  ret void }
        define void @new(i32 noundef %0, ptr %p) {
          %1 = atomicrmw add ptr %p, i32 1 monotonic
          store i32 1, ptr %p, align 4
        2:
          ret void
        }";
    let module = Module::parse(text).unwrap();
    assert!(module.opaque_pointers);
    assert_eq!(
        Vec::from_iter(module.syntax.iter().map(|syntax| (syntax.name, syntax.line.unwrap()))),
        [
            ("byval", 2),
            ("noundef", 3),
            ("numbered parameter", 3),
            ("ptr", 3),
            ("numbered label", 6)
        ]
    );
}

#[test]
fn only_ir_is_text() {
    for ir in ["; c\n%pair = type { i32 }", "@g = internal global i32 0", "declare i32 @f(i32)"] {
        assert!(is_text(ir.as_bytes()), "{ir}");
    }
    for other in [
        "",
        "# 1 \"k.cu\"\ntypedef char __nv_bool;",
        "ir = '''\ntarget triple = \"nvptx64-nvidia-cuda\"\n'''",
        "```\ndefine void @f() {\n```",
        "/* target triple = \"nvptx64\" */ int x;",
        "define build\n\t@echo(1)\nendef",
    ] {
        assert!(!is_text(other.as_bytes()), "{other}");
    }
}

#[test]
fn errors_say_where() {
    assert_eq!(Module::parse(b"target triple = \"nvptx").unwrap_err().offset, 16);
    assert_eq!(Module::parse(b"define void @f() {").unwrap_err().offset, 18);
    let cut = Module::parse(&BITCODE[..200]).unwrap_err();
    assert_eq!(cut.reason, "the bitcode is cut short");
}

#[test]
fn opaque_header_gives_level_version_and_target() {
    let mut bytes = vec![0xED, 0x43, 0x4E, 0x7F, 1, 64, 2, 89, 3, 2, 7, 0, 24, 0, 1, 0];
    bytes.extend([32, 0, 0, 0, 36, 0, 0, 0, 1, 0, 0x84, 0x03, 0x20, 0, 1, 0]);
    let expected =
        OpaqueHeader { level: Level::Lto, version: (1, 64), sm: Some(90), arch_specific: true };
    assert_eq!(OpaqueHeader::parse(&bytes), Some(expected));
    assert_eq!(OpaqueHeader::parse(&bytes[..30]), None);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn damage_gives_a_module_or_an_error_inside_the_input(
        as_text: bool,
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let mut bytes = if as_text { TEXT.as_bytes() } else { BITCODE }.to_vec();
        for (at, byte) in edits {
            *at.get_mut(&mut bytes) = byte;
        }
        if let Err(error) = Module::parse(&bytes) {
            prop_assert!(error.offset <= bytes.len());
        }
    }
}
