use itertools::Itertools;
use nvscan_model::groups::{ArchLink, DeviceLink, Pick, Place, PtxModule, needs_definition};
use nvscan_model::{Artifact, Experiment, Finding, InputName, Level, Placement, Trial};

use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::identity;
use crate::phrases::{advice, list, names, shorten};

pub static RULE: Rule = Rule {
    id: "unresolved-device-symbol",
    summary: "Device code uses a function or variable that nothing defines for its architecture",
    symptoms: &[
        "nvlink error : Undefined reference to '…'",
        "Unresolved extern function '…'",
        "a PTX JIT compilation failed",
        "OPTIX_ERROR_PIPELINE_LINK_ERROR",
    ],
    cause: "\
nvlink sees only relocatable device code, in objects and static archives, for the architecture that
it is linking. A definition does not count if its file was compiled without `-rdc=true`, was built
for other architectures, sits in a shared library, or reaches the link through `-Xlinker` or `-l:`.
PTX from other compilers often calls libdevice (`__nv_*`) or Rust's panic code without having it.",
    fix: "\
Compile the defining file with `-rdc=true` for the same architectures, and give it to the device
link as an object or a static archive. Link libdevice into the IR before generating PTX.",
    reports: "\
An error if a kernel, or a function whose address is stored, reaches the symbol in a device link.
nvlink drops other code first, and the driver supplies calls such as `vprintf` and `malloc`. A link
with LTO-IR or unbuilt inputs is listed as not checked.

Loose PTX may be linked at run time. It gets a warning for libdevice and Rust's runtime, and OptiX
modules get a note for other names, if no scanned module defines them.",
    confirm: "The link runs again. The driver or ptxas is given loose PTX.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    let links = context.groups.device_links.iter().filter(|link| {
        link.is_complete() && !link.options.incremental && !link.options.has_overrides
    });
    outcome.findings.extend(links.filter_map(in_link));

    let modules =
        || {
            context.groups.pipelines.iter().flat_map(|pipeline| {
                pipeline.modules.iter().map(|module| (pipeline.is_optix, module))
            })
        };
    let is_defined = |name: &str| {
        modules().any(|(_, module)| {
            module.code.symbols.iter().any(|symbol| symbol.is_exported() && &*symbol.name == name)
        })
    };
    outcome
        .findings
        .extend(modules().filter_map(|(is_optix, module)| in_module(module, is_optix, is_defined)));
}

fn is_device_runtime(symbol: &str) -> bool {
    symbol.trim_start_matches('_').starts_with("cuda")
}

fn in_link(link: &DeviceLink) -> Option<Finding> {
    let is_unseen = |place: &Place| {
        link.unknown_inputs().filter_map(|input| input.library()).any(|library| {
            library.name != "cudadevrt" && place.symbol.name.contains(&library.name)
                || is_device_runtime(&place.symbol.name)
        })
    };
    let runs = link.architectures.iter().filter(|run| !run.symbols.has_opaque_module);
    let undefined = runs
        .flat_map(|run| run.symbols.undefined.iter().map(move |place| (run, place)))
        .filter(|(_, place)| !is_unseen(place))
        .collect_vec();
    let &(run, &place) = undefined.first()?;
    let (symbol, user) = (&*place.symbol.name, link.label(place.module));
    let symbols = undefined.iter().map(|(_, place)| &*place.symbol.name);
    let (reason, help) = diagnose(link, run, symbol);
    let architectures = list(undefined.iter().map(|(run, _)| run.arch));
    Some(
        super::failure(
            link,
            &identity::of_symbol(symbol),
            &format!("{user} uses {}, {reason}", names(symbols.clone())),
            &["Undefined reference"],
        )
        .at([link.location_of_symbol(place).label("used here"), link.location_of(place.module)])
        .symptom(format!("nvlink error : Undefined reference to '{}' in '{user}'", shorten(symbol)))
        .note(format!("it is undefined for {architectures}"))
        .help(help)
        .about(symbols),
    )
}

/// Why `symbol` is not in the link, and what to do about it.
fn diagnose(link: &DeviceLink, run: &ArchLink, symbol: &str) -> (String, String) {
    let defines = |module: &nvscan_model::groups::Module| {
        let mut codes = module.images().iter().filter_map(|image| image.code());
        codes.any(|code| {
            code.symbols.iter().any(|found| found.is_exported() && &*found.name == symbol)
        })
    };
    let elsewhere = (0..link.modules.len())
        .find(|&module| !link.modules[module].is_runtime && defines(&link.modules[module]));
    if let Some(module) = elsewhere {
        let (file, arch) = (link.label(module), run.arch);
        let lacks = if matches!(run.picks[module], Pick::Nothing) {
            "which has no code"
        } else {
            "which does not define it"
        };
        let cmake = |target: &str| {
            format!(
                "give `{target}` and its libraries the same `CUDA_ARCHITECTURES`, including {}",
                arch.number()
            )
        };
        return (
            format!("defined in {file}, {lacks} for {arch}"),
            advice(link.command, format!("compile {file} with `{}` too", arch.gencode()), cmake),
        );
    }

    // A device function leaves a host symbol of the same name, even without -rdc.
    let has_host_symbol = |file: &&Artifact| {
        file.host.iter().flat_map(|host| host.definitions()).any(|name| name == symbol)
    };
    let inputs = link.inputs.iter().chain(&link.command.inputs.host);
    let mut files = inputs.flat_map(|input| {
        input
            .artifact()
            .into_iter()
            .flat_map(Artifact::with_members)
            .filter(has_host_symbol)
            .map(move |file| (input, file))
    });
    match files.next() {
        Some((input, file)) if file.is_shared() => (
            format!(
                "defined in {}, and device code cannot be linked across shared libraries",
                input.label()
            ),
            advice(link.command, "link that code as a static library", |_| {
                "make that library `STATIC` or `OBJECT`".to_owned()
            }),
        ),
        Some((input, file))
            if file
                .containers
                .iter()
                .any(|container| container.placement == Placement::Relocatable) =>
        {
            let how = if matches!(input.input.name, InputName::Exact(_)) {
                "`-l:`"
            } else {
                "`-Xlinker`"
            };
            (
                format!("defined in {}, which reaches only the host linker", input.label()),
                format!("name {} as a plain input of nvcc, not through {how}", input.label()),
            )
        }
        Some((_, file)) if !file.containers.is_empty() => (
            format!(
                "defined in {}, which has no relocatable device code for it",
                file.origin.file_name()
            ),
            advice(
                link.command,
                "compile that file with `-rdc=true`, and mark the definition `__device__`",
                |_| {
                    "set `CUDA_SEPARABLE_COMPILATION` on the target of that file, and mark the definition `__device__`".to_owned()
                },
            ),
        ),
        _ if is_device_runtime(symbol) => (
            "from the device runtime".to_owned(),
            "link `-lcudadevrt`, and do not pass `--cudadevrt=none`".to_owned(),
        ),
        _ => (
            "which no input defines".to_owned(),
            advice(
                link.command,
                "add the object or static library that defines it, compiled with `-rdc=true`",
                |target| {
                    format!(
                        "link `{target}` to the static library that defines it, with `CUDA_SEPARABLE_COMPILATION` on for both"
                    )
                },
            ),
        ),
    }
}

fn in_module(
    module: &PtxModule,
    is_optix: bool,
    is_defined: impl Fn(&str) -> bool,
) -> Option<Finding> {
    let is_compilers = |name: &str| {
        name.starts_with("__nv_") && !name.starts_with("__nv_static_")
            || name.contains("4core9panicking")
            || name == "rust_begin_unwind"
    };
    let wanted = module
        .code
        .symbols
        .iter()
        .enumerate()
        .filter(|(_, symbol)| !symbol.defined && needs_definition(symbol));
    let wanted = wanted.filter(|(_, symbol)| {
        is_compilers(&symbol.name) || is_optix && symbol.kind == nvscan_model::SymbolKind::Function
    });
    let is_used = |index: &usize| {
        module
            .image
            .bodies()
            .is_some_and(|bodies| bodies.uses.iter().any(|uses| uses.contains(index)))
    };
    let missing = wanted
        .filter(|(index, symbol)| is_used(index) && !is_defined(&symbol.name))
        .map(|(_, symbol)| symbol);
    let missing = missing.sorted_by_key(|symbol| !is_compilers(&symbol.name)).collect_vec();
    let first = missing.first().filter(|_| module.code.kernels().next().is_some())?;
    let (level, help) = match is_compilers(&first.name) {
        true => (
            Level::Warning,
            "link libdevice and the language's runtime into the IR before generating PTX",
        ),
        false => (Level::Note, "define it in a module of the pipeline, compiled with `-rdc=true`"),
    };
    let symbols = missing.iter().map(|symbol| &*symbol.name);
    let message = format!(
        "{} calls {}, which no scanned module defines; it will not load unless the program links that in",
        module.label(),
        names(symbols.clone())
    );
    Some(
        Finding::new(level, identity::of_symbol(&first.name), message)
            .at([module.location_of(first).label("declared here")])
            .symptom(format!("Unresolved extern function '{}'", shorten(&first.name)))
            .help(help)
            .about(symbols)
            .proved_by(
                module
                    .image
                    .stored
                    .clone()
                    .filter(|_| !is_optix)
                    .map(|text| Experiment::new(Trial::Jit(text), ["Unresolved extern"])),
            ),
    )
}
