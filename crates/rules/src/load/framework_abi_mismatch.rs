use nvscan_assume::Excuse;
use nvscan_model::tables::is_torch_library;
use nvscan_model::{Artifact, Finding, Level, Location, demangle};
use nvscan_simulate::{Dependency, Process};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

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
    ],
    cause: "\
PyTorch's C++ interface changes with each release, and its names also depend on
`_GLIBCXX_USE_CXX11_ABI`, which selects one of two `std::string` types. An extension loads only
beside the PyTorch that it was built against.",
    fix: "\
Build the extension against the installed PyTorch (`pip install --no-build-isolation
--no-binary`), or install the wheel made for that version and ABI.",
    reports: "\
An error if an extension needs a name in the `c10`, `at` or `torch` namespace that the PyTorch
scanned with it does not define. Without PyTorch, a warning if a wheel's `cxx11abi` tag contradicts
those names. Strings of either ABI outside those namespaces are healthy. Where another build with the
same exports fits, it is a note under an [assumption](../assumptions.md).",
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
            (process, against_installed(context, process).or_else(|| against_tag(context, process)))
        })
        .collect();
    // A package may have a build for each of several releases of PyTorch.
    let fits = |file: &Artifact| {
        findings
            .iter()
            .any(|(process, finding)| std::ptr::eq(process.root, file) && finding.is_none())
    };
    for (process, finding) in &findings {
        let Some(finding) = finding else { continue };
        match context.guesses.replacement(process.root, fits) {
            Excuse::Declared => {}
            excuse => outcome.report(finding.clone().assuming(excuse.assumption())),
        }
    }
}

fn is_frameworks(symbol: &str) -> bool {
    let nested =
        ["_ZNK", "_ZN", "_ZTVN", "_ZTIN"].iter().find_map(|prefix| symbol.strip_prefix(prefix));
    nested.is_some_and(|name| {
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

fn against_installed(context: &Context, process: &Process) -> Option<Finding> {
    let mut symbols = process.undefined(|symbol| process.is_complete() && is_frameworks(symbol));
    let installed = process
        .direct()
        .filter(|dependency| is_torch_library(dependency.name))
        .find_map(Dependency::file)?;
    // Importing torch loads all its libraries, whichever of them an extension names.
    let folder = installed.origin.beside("");
    let libraries = context.scan.files.iter().chain(&context.scan.outside).filter(|file| {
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

    let own_abi = symbols.iter().find_map(|symbol| uses_cxx11_strings(symbol));
    let reason = match (own_abi, offered.into_iter().filter_map(uses_cxx11_strings).max()) {
        (Some(own), Some(theirs)) if own != theirs => format!(
            "it was built with _GLIBCXX_USE_CXX11_ABI={}, and PyTorch with {}",
            u8::from(own),
            u8::from(theirs)
        ),
        _ => "it was built against another version of PyTorch".to_owned(),
    };
    let cause = format!("{reason}, which lacks {}", names(symbols.iter().copied()));
    Some(
        Finding { experiments: Vec::new(), ..undefined::in_binary(process, "torch", &symbols, &cause) }
            .at([Location::new(&installed.origin).label("the installed PyTorch")])
            .help("build it against this PyTorch (`pip install --no-build-isolation --no-binary :all:`), or install the wheel made for it"),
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
