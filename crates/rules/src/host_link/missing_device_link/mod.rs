mod fix;
mod offloading;

use std::sync::Arc;

use itertools::Itertools;
use nvscan_assume::{Guess, host_program};
use nvscan_model::{
    Builder, Experiment, FATBIN_WRAPPER, Finding, Level, Location, REGISTRATION, Supplied, Tool,
    tables,
};
use nvscan_simulate::{DeviceLink, HostLink, Module, Undefined};

pub use self::fix::adding_device_link;
use self::fix::with_fresh_device_link;
use super::host_lto_fatbin::is_hidden_by_lto;
use super::undefined::{self, Left};
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{advice, list};
use crate::site::Site;

pub static RULE: Rule = Rule {
    id: "missing-device-link",
    summary: "Relocatable device code reaches the host link without a matching device link",
    symptoms: &[
        "undefined … `__cudaRegisterLinkedBinary…'",
        "undefined … `__fatbinwrap…'",
        "multiple definition of `__cudaRegisterLinkedBinary…'",
        "duplicate symbol: … __cudaRegisterLinkedBinary…",
    ],
    cause: "\
An object compiled with `-rdc=true` or `-dc` calls a registration function that only a device link
(`nvcc -dlink`) defines, and that device link refers back to each of its objects. The names hold a
module id, which changes with the source. The host link fails if the device link is missing, saw
other objects, or was done twice.",
    fix: "\
Run `nvcc -dlink` once, over exactly the objects and archives of the host link, and add its output;
or let nvcc do the final link. In CMake, set `CUDA_SEPARABLE_COMPILATION` and
`CUDA_RESOLVE_DEVICE_SYMBOLS` on the program or shared library, and leave the latter off
for its static libraries.",
    reports: "\
An error for a link or a finished binary. A static library may leave the device link to its user,
and members that the linker does not take do not count. A shared library is healthy if a binary
that loads it supplies the registration, and a note under an [assumption](../assumptions.md) if
another program or device link may.

Clang's new driver and OpenMP keep device code in `.llvm.offloading`, which any other link drops in
silence. That is an error too, in the link and in its output.",
    confirm: "The link runs again. A finished library is handed to the linker to resolve.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    for link in &context.groups.host_links {
        outcome.findings.extend(linked_twice(link).into_iter().chain(offloading::in_link(link)));
        if link.options.supplied == Supplied::Nothing
            && link.has_all_files()
            && !fails_earlier(context, link)
        {
            outcome.findings.extend(unmatched(context, link));
        }
    }
    outcome.findings.extend(context.scan.own_files().filter_map(offloading::in_binary));
    for Left { process, symbols, assumption } in
        undefined::left_in_binaries(context, |name| module_id(name).is_some())
    {
        let cause = format!(
            "the device link of {}, compiled with -rdc=true, is missing or stale",
            sources(symbols.iter().copied())
        );
        outcome.report(
            undefined::in_binary(process, "device link", &symbols, &cause).assuming(assumption)
                .help("run `nvcc -dlink` over its objects and link the result in; in CMake, set `CUDA_RESOLVE_DEVICE_SYMBOLS` on the target"),
        );
    }
}

/// Whether nvcc's own device link leaves a symbol undefined, so that the host link never runs.
fn fails_earlier(context: &Context, link: &HostLink) -> bool {
    let mut own =
        context.groups.device_links.iter().filter(|own| Arc::ptr_eq(own.command, link.command));
    own.any(|own| own.is_complete() && own.has_undefined_symbols())
}

pub fn module_id(symbol: &str) -> Option<&str> {
    let id = symbol.strip_prefix(REGISTRATION).or_else(|| symbol.strip_prefix(FATBIN_WRAPPER));
    id.filter(|_| tables::library_of_symbol(symbol).is_none())
}

/// The source files that module ids such as `_5c204677_4_k_cu_ea498015` name.
pub fn sources<'a>(symbols: impl Iterator<Item = &'a str>) -> String {
    let source = |id: &str| {
        let (length, rest) = id.splitn(3, '_').nth(2)?.split_once('_')?;
        let (stem, extension) = rest.get(..length.parse().ok()?)?.rsplit_once('_')?;
        Some(format!("{stem}.{extension}"))
    };
    list(
        symbols
            .filter_map(module_id)
            .map(|id| source(id).unwrap_or_else(|| format!("module {id}"))),
    )
}

/// Whether a scanned binary loads the output of `link`, and defines what that leaves undefined.
fn is_supplied_by_a_user(context: &Context, link: &HostLink, symbol: &str) -> bool {
    let users = context
        .groups
        .processes
        .iter()
        .filter(|process| process.binaries().any(|(file, _)| link.command.builds(file)));
    users
        .flat_map(|process| process.binaries())
        .any(|(_, host)| host.definitions().any(|name| name == symbol))
}

/// A shared library may leave `symbols` to a program that is built, or that is yet to be.
fn left_to_a_program(context: &Context, link: &HostLink, symbols: &[&Undefined]) -> Guess {
    if symbols.iter().any(|symbol| link.is_fatal(symbol)) {
        return None;
    }
    let names = symbols.iter().map(|symbol| symbol.name).collect_vec();
    let ids = names.iter().filter_map(|name| module_id(name)).collect_vec();
    host_program::for_symbols(context.scan, &names)
        .or_else(|| host_program::for_modules(context.groups, link, &ids))
}

/// Whether the symbol only shows that the build has yet to repeat a device link of its own.
fn is_mended_by_the_build(context: &Context, link: &HostLink, symbol: &str) -> bool {
    let feeds_link = |device_link: &&DeviceLink| {
        let command = device_link.command;
        !Arc::ptr_eq(command, link.command)
            && link
                .objects
                .iter()
                .any(|object| object.artifact.is_device_link() && command.builds(object.artifact))
    };
    context.groups.device_links.iter().filter(feeds_link).any(|device_link| {
        module_id(symbol).is_some_and(|id| device_link.registers(id))
            == symbol.starts_with(REGISTRATION)
    })
}

fn unmatched(context: &Context, link: &HostLink) -> Option<Finding> {
    let is_fault = |symbol: &&Undefined| {
        link.is_fatal(symbol)
            || !symbol.from.artifact.is_shared()
                && !is_supplied_by_a_user(context, link, symbol.name)
    };
    let symbols = (link.undefined.iter())
        .filter(|symbol| module_id(symbol.name).is_some() && symbol.passed_provider.is_none())
        .filter(|symbol| !is_hidden_by_lto(symbol))
        .filter(|symbol| !is_mended_by_the_build(context, link, symbol.name))
        .filter(is_fault)
        .collect_vec();
    let (unlinked, absent): (Vec<&Undefined>, Vec<_>) =
        symbols.iter().partition(|symbol| symbol.name.starts_with(REGISTRATION));
    let device_link = link
        .objects
        .iter()
        .find(|object| object.artifact.is_device_link())
        .map(|object| link.label(*object));
    let objects = list(unlinked.iter().map(|symbol| link.label(symbol.from)));
    let cause = match (device_link, unlinked.is_empty(), absent.is_empty()) {
        (_, true, true) => return None,
        (None, ..) => format!("nothing device-links the relocatable device code of {objects}"),
        (Some(file), false, true) => format!("the device link in {file} did not include {objects}"),
        (Some(file), false, false) => format!(
            "the device link in {file} is stale: it was made from other objects than {objects}"
        ),
        (Some(file), true, false) => format!(
            "the device link in {file} includes {}, which this link does not",
            sources(absent.iter().map(|symbol| symbol.name))
        ),
    };
    let locations = symbols.iter().map(|symbol| {
        link.location_of(symbol.from.input)
            .label(format!("needs a device link for {}", sources([symbol.name].into_iter())))
    });
    let mut modules = Module::all_in(link.inputs);
    modules.retain(|module| !module.is_runtime);
    let files = modules
        .iter()
        .map(|module| link.inputs[module.input].input.name.to_string())
        .unique()
        .collect_vec();
    let files = files.iter().map(String::as_str).collect_vec();
    let architectures = Module::common_architectures(&modules);
    let help = match (link.command.invocation.tool, link.command.builder) {
        (Tool::Nvcc, Builder::Plain) => "let nvcc do the device link itself: \
            drop `-nodlink`, and any older device-link object"
            .to_owned(),
        (_, Builder::Plain) => format!(
            "run `nvcc -dlink` over the same objects and archives as this link{}, \
            and link its output too; or let nvcc do this link",
            architectures.first().map_or(String::new(), |_| {
                format!(", with `{}`", architectures.iter().map(|arch| arch.gencode()).join(" "))
            })
        ),
        _ => adding_device_link(context.scan, &Site::of(link.command), &files, &architectures),
    };
    Some(
        undefined::in_link(link, Level::Error, "device link", &symbols, &cause)
            .at(locations.unique_by(|location: &Location| location.span.clone()))
            .help(help)
            .fix(with_fresh_device_link(link))
            .assuming(left_to_a_program(context, link, &symbols)),
    )
}

fn linked_twice(link: &HostLink) -> Option<Finding> {
    let &(symbol, objects) =
        link.duplicates.iter().find(|(name, _)| name.starts_with(REGISTRATION))?;
    let (product, [first, second]) =
        (link.command.product(), objects.map(|object| link.label(object)));
    let message = format!(
        "`{product}` will not link: {} is device-linked twice, in {first} and in {second}",
        sources([symbol].into_iter())
    );
    let cmake = |target: &str| {
        format!(
            "turn `CUDA_RESOLVE_DEVICE_SYMBOLS` off for the static libraries that `{target}` links"
        )
    };
    Some(
        Finding::new(Level::Error, format!("{product} twice"), message)
            .at(objects.map(|object| link.location_of(object.input).label("holds a device link")))
            .symptom(format!("multiple definition of `{symbol}'"))
            .help(advice(
                link.command,
                "do one device link, over all the objects and archives of this link",
                cmake,
            ))
            .fix(with_fresh_device_link(link))
            .about([symbol])
            .proved_by(Experiment::replay(link.command, [symbol])),
    )
}
