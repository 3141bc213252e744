//! Declarations. Sizes, and the odd spellings, are as ptxas 12.8 takes them.

use nvscan_ptx::{Kind, Lexer, Linkage, Module, SourcePosition, Space, Token, is_ptx};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const HEADER: &str = ".version 8.7\n.target sm_90\n.address_size 64\n";

/// The names that `items` declare, with a `=` after each definition.
fn outline(items: &str) -> String {
    let text = format!("{HEADER}{items}");
    let declarations = Module::parse(&text).unwrap().declarations;
    let names =
        declarations.iter().map(|it| it.name.to_owned() + &"=".repeat(it.is_definition().into()));
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_header_may_follow_a_bom_and_comments() {
    let text =
        "\u{feff}// .version 1.0\r\n/* a\r\nb */\r\n.version 9.2\r\n.target sm_100f, debug\r\n";
    let header = Module::parse(text).unwrap().header;
    assert_eq!((header.version, header.target, header.debug), ((9, 2), "sm_100f", true));
    for other in ["", ".version 8.7", ".target sm_90", "see .version 8.7 .target sm_90"] {
        assert!(!is_ptx(other), "{other}");
    }
}

#[test]
fn declarations_have_a_kind_and_a_linkage() {
    let text = format!(
        "{HEADER}.extern .func (.param .b32 result)
            helper
            (
                .param .b64 argument
            )
            ;
        .weak .const .align 4 .b8 table[8] = {{1, 2}};
        .extern .shared .align 16 .b8 dynamic[];
        .global .attribute(.managed) .u64 pointer = generic(table);
        .visible .entry kernel(.param .u64 .ptr .global .align 8 out)
            .maxntid 128, 1, 1 .pragma \"nounroll\";
        {{ .shared .b8 inner[4]; {{ ret; }} }}\0 .entry after_the_end"
    );
    let declarations = Module::parse(&text).unwrap().declarations;
    let found = declarations.iter().map(|it| (it.name, it.kind, it.linkage, it.is_definition()));
    assert_eq!(
        found.collect::<Vec<_>>(),
        [
            ("helper", Kind::Function, Linkage::Extern, false),
            ("table", Kind::Variable(Space::Constant), Linkage::Weak, true),
            ("dynamic", Kind::Variable(Space::Shared), Linkage::Extern, false),
            ("pointer", Kind::Variable(Space::Global), Linkage::Internal, true),
            ("kernel", Kind::Entry, Linkage::Visible, true),
        ]
    );
    assert_eq!(declarations[3].body, Some(" generic(table)"));
}

#[test]
fn comments_and_strings_hide_what_they_hold() {
    assert_eq!(
        outline("// .entry a() {}\n/* .entry b() {} */ .entry c() { // }\n /* } */ }"),
        "c="
    );
    assert_eq!(
        outline(".file 1 \"//.entry a {\" .entry b() { .pragma \"}/*\"; } .entry c() {}"),
        "b= c="
    );
    assert_eq!(outline(".section .debug_str { .b8 1 } .entry a() {}"), "a=");
}

#[test]
fn a_backslash_does_not_keep_a_string_open() {
    assert_eq!(outline(".file 1 \"C:\\src\\\"\n.entry a() { ret; }"), "a=");
}

#[test]
fn a_prototype_needs_no_semicolon() {
    assert_eq!(outline(".extern .func a()\n.visible .entry b() { ret; }"), "a b=");
}

#[test]
fn an_alias_is_a_definition() {
    assert_eq!(
        outline(".func a() { ret; } .visible .func b(); .func c(); .alias b, a;"),
        "a= b= c"
    );
}

#[test]
fn variables_have_their_sizes() {
    let text = format!(
        "{HEADER}.const .b8 a[0x10], b[010], c[4U], d[0b11]; .const .v2 .f32 e; .const .f16x2 f[2];
        .const .u32 g[] = {{1, 2, 3}}, h[][2] = {{{{1, 2}}, {{3, 4}}, {{5, 6}}}}; .extern .shared .b8 i[];"
    );
    let sizes: Vec<_> =
        Module::parse(&text).unwrap().declarations.iter().map(|it| it.size).collect();
    assert_eq!(sizes, [16, 8, 4, 3, 8, 8, 12, 24, 0]);
}

#[test]
fn broken_structure_is_an_error_with_its_place() {
    for (items, problem) in [
        (".entry a() {", "ends inside the block"),
        (".entry a(", "ends inside a declaration"),
        (".entry a() {}}", "never opened"),
        (".entry {", "no name"),
    ] {
        let text = format!("{HEADER}{items}");
        let error = Module::parse(&text).unwrap_err();
        assert!(error.problem.contains(problem) && error.offset == text.len(), "{error}");
    }
}

#[test]
fn a_body_leads_to_its_source() {
    let text = format!(
        "{HEADER}.entry a() {{\n.loc 2 0 0\n.loc 2 5 1\nnop;\n.loc 2 9 3\ncall b; }} .file 2 \"a.cu\""
    );
    let module = Module::parse(&text).unwrap();
    let kernel = &module.declarations[0];
    let at = |line| Some(SourcePosition { file: "a.cu", line });
    assert_eq!(module.source_position(kernel, None), at(5));
    assert_eq!(module.source_position(kernel, Some("b")), at(9));
    assert_eq!(module.source_position(kernel, Some("c")), None);
    assert!(kernel.tokens().eq(Lexer::new("nop; call b;")));
    assert_eq!(kernel.tokens().next(), Some(Token::Word("nop")));
}

#[test]
fn a_normalised_body_keeps_its_instructions_and_no_trace_of_its_build() {
    let normalised = |name: &str, body: &str| {
        let text = format!("{HEADER}.entry {name}() {{\n{body}}}");
        Module::parse(&text).unwrap().declarations[0].normalised()
    };
    let one = ".local .b8 __local_depot0[8];\nld.param.u32 %r1, [a_param_0];\n$L__BB0_1:\nbra $L__BB0_1;\n";
    let other = "\t.local .b8 __local_depot7[8];\r\n\t.loc\t1 5 3\r\n\r\n// é\r\n\
        \tld.param.u32 %r1, [b_param_0]; // callseq 3\r\n$L__BB7_2:\r\n\tbra $L__BB7_2;\r\n";
    assert_eq!(normalised("a", one), normalised("b", other));
    for (from, to) in
        [("[8]", "[16]"), ("_param_0", "_param_1"), ("bra $L__BB0_1", "bra $L__BB0_2")]
    {
        assert_ne!(normalised("a", one), normalised("a", &one.replace(from, to)), "{to}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn spacing_changes_nothing(gaps in vec(select(&[" ", "\t", "\r\n", "/*}\"*/", "//{é\n"]), 22)) {
        let tokens = ".weak .func a ( ) ; .global .u8 b [ 2 ] ; .entry c ( ) { { ret } }".split(' ');
        let items: String = tokens.zip(gaps).flat_map(<[&str; 2]>::from).collect();
        prop_assert_eq!(outline(&items), "a b= c=");
    }

    #[test]
    fn every_name_is_where_it_is_said_to_be(
        pieces in vec("\\.(entry|func|const|alias|file|b8|pragma) |[a1é{}()\\[\\];,=\"/*# \n]", 0..24),
    ) {
        let text = HEADER.to_owned() + &pieces.concat();
        match Module::parse(&text) {
            Ok(module) => prop_assert!(module.declarations.iter().all(|it| text[it.offset..].starts_with(it.name))),
            Err(error) => prop_assert!(text.is_char_boundary(error.offset)),
        }
    }
}
