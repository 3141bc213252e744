use nvscan_assume::{Excuse, preloaded_library};
use nvscan_model::tables::is_torch_library;
use nvscan_model::{Artifact, Finding, Level, Location, demangle};
use nvscan_simulate::{Dependency, Process, Provider};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::remedy::{self, Misfit, Remedied};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::host_link::undefined;
use crate::phrases::names;

pub static RULE: Rule = Rule {
    id: "framework-abi-mismatch",
    summary: "An extension was built against another C++ ABI or version of PyTorch than the one installed",
    symptoms: &[
        "undefined symbol: _ZN3c10…",
        "undefined symbol: _ZNK3c10…",
        "undefined symbol: _ZN2at…",
        "undefined symbol: _ZNK2at…",
        "undefined symbol: _ZN5torch…",
        "undefined symbol: torch_…",
        "undefined symbol: aoti_torch_…",
        "libtorch_cuda.so: cannot open shared object file",
        "libc10_cuda.so: cannot open shared object file",
    ],
    cause: "\
PyTorch's C++ interface changes with each release, and its names also depend on
`_GLIBCXX_USE_CXX11_ABI`, which selects one of two `std::string` types. An extension loads only
beside the PyTorch that it was built against.",
    fix: "\
Build the extension against the installed PyTorch (`pip install --no-build-isolation
--no-binary`), or install the wheel made for that version and ABI.",
    reports: "\
An error if an extension needs a name in the `c10`, `at` or `torch` namespace, or of the stable C
interface, that the PyTorch scanned with it does not define; or if it needs CUDA, and that is a build
for the CPU. Without PyTorch, a warning if a wheel's `cxx11abi` tag contradicts
those names. Strings of either ABI outside those namespaces are healthy. Where another build with the
same exports fits, or a module loads only after `import torch`, it is a note under an
[assumption](../assumptions.md).",
    confirm: "The extension is not tried: the linker would need a copy of all of PyTorch.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    let extensions = context
        .groups
        .processes
        .par_iter()
        .filter(|process| process.direct().any(|dependency| is_torch_library(dependency.name)));
    let findings: Vec<_> = extensions
        .map(|process| {
            (
                process,
                against_cpu_build(context, process)
                    .or_else(|| against_installed(context, process))
                    .or_else(|| against_tag(context, process)),
            )
        })
        .collect();
    // A package may have a build for each of several releases of PyTorch.
    let fits = |file: &Artifact| {
        findings
            .iter()
            .any(|(process, finding)| std::ptr::eq(process.root, file) && finding.is_none())
    };
    for (process, finding) in &findings {
        let Some(finding) = finding else {
            outcome.findings.extend(only_after_framework(context, process));
            continue;
        };
        match context.guesses.replacement(process.root, fits) {
            Excuse::Declared => {}
            excuse => outcome.report(finding.clone().assuming(excuse.assumption())),
        }
    }
}

/// Whether it belongs to PyTorch's stable C interface, which only grows.
fn is_stable(symbol: &str) -> bool {
    symbol.starts_with("aoti_torch_") || symbol.starts_with("torch_")
}

fn is_frameworks(symbol: &str) -> bool {
    let nested =
        ["_ZNK", "_ZN", "_ZTVN", "_ZTIN"].iter().find_map(|prefix| symbol.strip_prefix(prefix));
    is_stable(symbol)
        || nested.is_some_and(|name| {
            ["3c10", "2at", "5torch", "6caffe2"].iter().any(|namespace| name.starts_with(namespace))
        })
}

/// Whether a name has a `std::string` of the C++11 ABI; `None` if it has none of either.
fn uses_cxx11_strings(symbol: &str) -> Option<bool> {
    if symbol.contains("cxx11") {
        Some(true)
    } else {
        (symbol.contains("Ss") && demangle(symbol).contains("std::string")).then_some(false)
    }
}

/// The first of PyTorch's libraries that is found for the root.
fn installed_torch<'a>(process: &Process<'a>) -> Option<&'a Artifact> {
    process
        .direct()
        .filter(|dependency| is_torch_library(dependency.name))
        .find_map(Dependency::file)
}

fn against_cpu_build(context: &Context, process: &Process) -> Option<Finding> {
    let (scan, installed) = (context.scan, installed_torch(process)?);
    let is_cuda_part = |name: &str| matches!(name, "libtorch_cuda.so" | "libc10_cuda.so");
    let missing = process
        .direct()
        .find(|it| is_cuda_part(it.name) && matches!(it.provider, Provider::Absent))?;
    // Where PyTorch itself needs or lists that file, it has been lost.
    let owner = scan.owner_of(&installed.origin);
    let is_listed = owner
        .is_some_and(|owner| owner.libraries.iter().any(|it| is_cuda_part(it.origin.file_name())));
    if is_listed || process.root.origin.beside("") == installed.origin.beside("") {
        return None;
    }
    let torch = owner.map_or("the installed PyTorch".to_owned(), ToString::to_string);
    let message = format!(
        "`{}` will not load: it needs {}, and {torch} is a build for the CPU",
        process.root.origin.file_name(),
        missing.name
    );
    let finding =
        Finding::new(Level::Error, format!("{} cpu", process.root.stable_name()), message)
            .at([
                Location::new(&process.root.origin),
                Location::new(&installed.origin).label("the installed PyTorch"),
            ])
            .symptom(format!("{}: cannot open shared object file", missing.name))
            .help("install a build of PyTorch for CUDA")
            .caused_by(installed.origin.beside(""));
    Some(finding.remedied(remedy::fit(scan, process.root, installed, Misfit::CpuOnly)))
}

fn only_after_framework(context: &Context, process: &Process) -> Option<Finding> {
    let borrowed = process
        .direct()
        .find(|it| is_torch_library(it.name) && matches!(it.provider, Provider::Preloaded(_)))?;
    process.host.python_module().and(context.scan.environment_of(&process.root.origin))?;
    let name = process.root.origin.file_name();
    let message =
        format!("`{name}` loads only after `import torch`: no run path leads to {}", borrowed.name);
    let finding =
        Finding::new(Level::Note, format!("{} order", process.root.stable_name()), message)
            .at([Location::new(&process.root.origin)])
            .symptom(format!("{}: cannot open shared object file", borrowed.name))
            .help("import torch before it");
    Some(finding.assuming(preloaded_library::for_dependency(borrowed)))
}

fn against_installed(context: &Context, process: &Process) -> Option<Finding> {
    let mut symbols = process.undefined(|symbol| process.is_complete() && is_frameworks(symbol));
    let installed = installed_torch(process)?;
    // Importing torch loads all its libraries, whichever of them an extension names.
    let folder = installed.origin.beside("");
    let libraries =
        context.scan.files.iter().chain(context.scan.disk.files.values()).filter(|file| {
            is_torch_library(file.origin.file_name()) && file.origin.beside("") == folder
        });
    let offered: FxHashSet<_> = symbols.first().map(|_| {
        libraries
            .flat_map(|file| &file.host)
            .flat_map(|host| host.definitions())
            .filter(|symbol| is_frameworks(symbol))
            .collect()
    })?;
    symbols.retain(|symbol| !offered.contains(symbol));
    symbols.first()?;

    let misfit = if symbols.iter().all(|symbol| is_stable(symbol)) {
        Misfit::TooOld
    } else {
        Misfit::OtherBuild
    };
    let own_abi = symbols.iter().find_map(|symbol| uses_cxx11_strings(symbol));
    let reason = match (own_abi, offered.into_iter().filter_map(uses_cxx11_strings).max()) {
        (Some(own), Some(theirs)) if own != theirs => format!(
            "it was built with _GLIBCXX_USE_CXX11_ABI={}, and PyTorch with {}",
            u8::from(own),
            u8::from(theirs)
        ),
        _ if misfit == Misfit::TooOld => "it was built for a newer PyTorch".to_owned(),
        _ => "it was built against another version of PyTorch".to_owned(),
    };
    let lacking = names(symbols.iter().copied());
    let cause = match context.scan.owner_of(&installed.origin) {
        Some(owner) => format!("{reason}; {owner} lacks {lacking}"),
        None => format!("{reason}; the installed one lacks {lacking}"),
    };
    Some(
        Finding { experiments: Vec::new(), ..undefined::in_binary(process, "torch", &symbols, &cause) }
            .at([Location::new(&installed.origin).label("the installed PyTorch")])
            .help("build it against this PyTorch (`pip install --no-build-isolation --no-binary :all:`), or install the wheel made for it")
            .remedied(remedy::fit(context.scan, process.root, installed, misfit)),
    )
}

fn against_tag(context: &Context, process: &Process) -> Option<Finding> {
    let package = context.scan.package_of(&process.root.origin)?;
    // A wheel's file name is part of what it declares.
    let wheel = package.root.path.file_name().filter(|_| !package.root.members.is_empty());
    let label =
        format!("{} {}", package.version, wheel.unwrap_or_default().display()).to_lowercase();
    let claims_cxx11 = label.split_once("cxx11abi")?.1.starts_with("true");
    let symbol = process
        .host
        .requirements()
        .filter(|symbol| is_frameworks(symbol))
        .find(|symbol| uses_cxx11_strings(symbol) == Some(!claims_cxx11))?;
    let (file, tag) = (process.root, if claims_cxx11 { "TRUE" } else { "FALSE" });
    let message = format!(
        "`{}` was built with _GLIBCXX_USE_CXX11_ABI={}, but its wheel is tagged cxx11abi{tag}",
        file.origin.file_name(),
        u8::from(!claims_cxx11)
    );
    Some(
        Finding::new(Level::Warning, format!("{} tag", file.stable_name()), message)
            .at([Location::new(&file.origin)])
            .symptom(format!("undefined symbol: {symbol}"))
            .help("build with the `_GLIBCXX_USE_CXX11_ABI` that the tag states, or correct the tag")
            .about([symbol]),
    )
}
