//! Command lines, as `gcc -###`, `nvcc --dryrun` and ld's manual read them.

use nvscan_command::{
    DeviceLink, HostLink, Input, Invocation, Linker, OutputKind, Supplied, Tool, shell,
};

fn words(line: &str) -> Vec<String> {
    shell::steps(line).remove(0).words
}

fn parse(line: &str) -> Invocation {
    Invocation::parse(&words(line)).unwrap()
}

fn host(line: &str) -> HostLink {
    parse(line).host_link.unwrap()
}

fn device(line: &str) -> DeviceLink {
    parse(line).device_link.unwrap()
}

fn names(inputs: &[Input]) -> String {
    inputs.iter().map(|input| input.name.to_string()).collect::<Vec<_>>().join(" ")
}

fn each<T>(line: &str, property: impl Fn(&Input) -> T) -> Vec<T> {
    host(line).inputs.iter().map(property).collect()
}

#[test]
fn tools_are_named_with_any_prefix_and_version() {
    for (program, tool) in [
        ("/usr/bin/x86_64-linux-gnu-g++-12", Some(Tool::Gcc)),
        ("x86_64-conda-linux-gnu-c++", Some(Tool::Gcc)),
        ("clang++-19", Some(Tool::Clang)),
        ("ld.lld-14", Some(Tool::Linker(Linker::Lld))),
        ("nvc++", Some(Tool::Nvhpc)),
        ("mpicxx", Some(Tool::Wrapper)),
        ("gcc-ar-12", None),
        ("/usr/bin/ld:", None),
    ] {
        assert_eq!(Tool::named(program), tool, "{program}");
    }
}

#[test]
fn launchers_are_passed_over() {
    for (line, position) in [
        ("ccache nvcc a.o", Some(1)),
        ("env CC=/usr/bin/gcc sccache g++ a.o", Some(3)),
        ("cmake -E env A=b nvcc a.o", Some(4)),
        ("ctest --launch --target-name app -- c++ a.o", Some(5)),
        ("nvscan link --exec -- c++ a.o", Some(4)),
        ("mold -run g++ a.o", Some(2)),
        ("libtool: link: g++ a.o", Some(2)),
        ("/bin/bash ./libtool --mode=link g++ a.lo", None),
        ("cmake -E echo g++ a.o", None),
        ("echo g++ a.o", None),
    ] {
        assert_eq!(Tool::find(&words(line)).map(|(position, _)| position), position, "{line}");
    }
}

#[test]
fn gcc_keeps_inputs_in_order_however_they_are_passed() {
    let link = host("g++ a.o -l m -Wl,-lz,b.a -Xlinker --library=x -l:liby.a -L d -Le -Wl,-L,f");
    assert_eq!(names(&link.inputs), "a.o -lm -lz b.a -lx -l:liby.a");
    assert_eq!(link.search, ["d", "e", "f"]);
    assert_eq!(link.inputs.iter().map(|input| input.word).collect::<Vec<_>>(), [1, 3, 4, 4, 6, 7]);
}

#[test]
fn values_of_options_are_not_inputs() {
    for options in [
        "-o app -MF a.d -isystem include -Xassembler x -Xcuda-ptxas -v -u f -z now -T x.ld",
        "-Wl,-rpath -Wl,/lib -Wl,-soname,x.so -Xlinker -Map -Xlinker map -Wl,--version-script,v",
        "-Wl,-e,start,-m,elf_x86_64,-Ttext,0,--oformat,binary,-h,x.so,-R,lib",
    ] {
        assert_eq!(names(&host(&format!("clang {options} a.o")).inputs), "a.o");
    }
    let joined = parse("gcc -oapp -umain a.o");
    assert_eq!(joined.output.as_deref(), Some("app"));
    assert_eq!(joined.host_link.unwrap().requested, ["main"]);
}

#[test]
fn positional_options_apply_to_what_follows() {
    let line = "ld a '-(' b --start-group c --end-group '-)' d --start-group e --end-group";
    assert_eq!(each(line, |input| input.group), [None, Some(1), Some(1), None, Some(2)]);
    let line = "ld a --push-state --whole-archive -Bstatic --as-needed b --pop-state c";
    assert_eq!(
        each(line, |input| (input.whole_archive, input.static_only, input.as_needed)),
        [(false, false, None), (true, true, Some(true)), (false, false, None)]
    );
    assert_eq!(each("gcc a.o -lm -static", |input| input.static_only), [true, true]);
}

#[test]
fn the_last_choice_of_linker_counts() {
    assert_eq!(host("gcc -fuse-ld=gold -fuse-ld=mold a.o").linker, Linker::Mold);
    assert_eq!(host("clang --ld-path=/usr/bin/ld.lld-14 a.o").linker, Linker::Lld);
    assert_eq!(host("nvcc -Xcompiler -fPIC,-fuse-ld=gold a.o").linker, Linker::Gold);
    let unnamed = host("gcc -B/usr/libexec/mold a.o");
    assert!(!unnamed.names_linker && unnamed.program_search == ["/usr/libexec/mold"]);
}

#[test]
fn undefined_symbols_follow_the_last_option() {
    assert_eq!(host("gcc --shared a.o").output_kind, OutputKind::Shared);
    for (options, allowed) in [
        ("", None),
        ("-Wl,-z,defs", Some(false)),
        ("-zdefs", Some(false)),
        ("-Wl,--no-undefined -Wl,--unresolved-symbols=ignore-all", Some(true)),
    ] {
        assert_eq!(host(&format!("gcc -shared {options} a.o")).allows_undefined, allowed);
    }
}

#[test]
fn what_is_not_expanded_may_supply_anything() {
    for word in ["@missing.rsp", "$LIBS", "$(pkg-config --libs x)", "`pkg-config --libs x`"] {
        assert_eq!(host(&format!("g++ a.o {word} -lm")).supplied, Supplied::Anything, "{word}");
    }
    assert_eq!(host("g++ a.o -Wl,-rpath,'$ORIGIN'").supplied, Supplied::Nothing);
    assert_eq!(host("nvc++ -cuda a.o").supplied, Supplied::Runtime);
}

#[test]
fn compiles_have_sources_and_no_link() {
    for line in ["gcc -c a.c -o a.o", "nvcc -dc a.c", "nvcc -cuda a.c", "clang -cc1 a.c -o a.o"] {
        let invocation = parse(line);
        assert_eq!(invocation.sources, ["a.c"]);
        assert!(invocation.host_link.is_none() && invocation.device_link.is_none(), "{line}");
    }
    assert!(parse("nvc++ -acc -c a.cpp").offloads);
    assert!(!parse("nvc++ -acc=multicore -c a.cpp").offloads);
}

#[test]
fn nvcc_reorders_its_inputs_into_one_group() {
    let line = "nvcc -lfoo,bar a.o -Xlinker -lz b.a -L=x -ftz true";
    assert_eq!(names(&host(line).inputs), "a.o b.a -lz -lfoo -lbar -lcudadevrt -lcudart_static");
    assert!(host(line).inputs.iter().all(|input| input.group == Some(1)));
    assert_eq!(names(&device(line).inputs), "a.o b.a -lfoo -lbar -lcudadevrt");
    assert_eq!(device(line).search, ["x"]);
    assert_eq!(names(&host("nvcc a.o -cudart shared -cudadevrt=none").inputs), "a.o -lcudart");
}

#[test]
fn nvlink_options_reach_only_the_device_link() {
    let line = "nvcc a.o -cudadevrt none -Xnvlink -lfoo,-use-host-info";
    assert_eq!(names(&host(line).inputs), "a.o -lcudart_static");
    assert_eq!(names(&device(line).inputs), "a.o -lfoo");
    assert!(device(line).has_overrides);
}

#[test]
fn without_a_runtime_there_is_no_device_link() {
    assert_eq!(names(&host("nvcc a.o -cudart=none").inputs), "a.o");
    assert_eq!(parse("nvcc a.o -cudart=none").device_link, None);
}

#[test]
fn architectures_are_the_codes() {
    for (options, architectures) in [
        ("", &[][..]),
        ("-arch sm_80", &["sm_80"]),
        ("-arch=compute_80 -code=sm_80,sm_86", &["sm_80", "sm_86"]),
        ("-gencode code=sm_90,arch=compute_80", &["sm_90"]),
        (r#"-gencode=arch=compute_80,code=\"sm_80,compute_80\""#, &["sm_80", "compute_80"]),
        ("--generate-code=arch=compute_90a,code=[sm_90a] -arch=sm_80", &["sm_90a", "sm_80"]),
    ] {
        assert_eq!(device(&format!("nvcc -dlink a.o {options}")).architectures, architectures);
    }
}

#[test]
fn the_profile_decides_where_libnvvm_is_unless_it_is_off() {
    for (line, path) in [
        ("nvcc -dlto a.o -ldir /x/libdevice -Xnvlink -nvvmpath=/y", None),
        ("nvcc -dlto a.o -ldir /x/libdevice -noprof", Some("/x/libdevice/..")),
        ("nvlink -dlto a.o -nvvmpath=/y", Some("/y")),
    ] {
        assert_eq!(device(line).nvvm_path.as_deref(), path, "{line}");
    }
}
