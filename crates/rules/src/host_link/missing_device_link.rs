use itertools::Itertools;
use nvscan_model::groups::{FATBIN_WRAPPER, HostLink, REGISTRATION, Undefined};
use nvscan_model::{
    Artifact, Experiment, Finding, Fix, Format, ImageKind, Level, Location, Lto, Placement,
    Supplied, Tool, tables,
};

use super::undefined;
use crate::Rule;
use crate::engine::{Context, Outcome};
use crate::phrases::{advice, list};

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
`CUDA_RESOLVE_DEVICE_SYMBOLS` on the program or shared library, and on none of its static
libraries set the latter.",
    reports: "\
An error for a link or a finished binary. A static library may leave the device link to its user,
and members that the linker does not take do not count. A shared library is healthy if another
scanned binary or device link supplies the registration.",
    confirm: "The link runs again. A finished library is handed to the linker to resolve.",
    check,
};

fn check(context: &Context, outcome: &mut Outcome) {
    for link in &context.groups.host_links {
        outcome.findings.extend(linked_twice(link));
        if link.options.supplied == Supplied::Nothing && link.has_all_files() {
            outcome.findings.extend(unmatched(context, link));
        }
    }
    for (file, host, symbols) in
        undefined::left_in_binaries(context, |name| module_id(name).is_some())
    {
        let cause = format!(
            "{} was compiled with -rdc=true, and its device link is missing or stale",
            sources(symbols.iter().copied())
        );
        outcome.report(
            undefined::in_binary(file, host, "device link", &symbols, &cause)
                .help("run `nvcc -dlink` over its objects and link the result in; in CMake, set `CUDA_RESOLVE_DEVICE_SYMBOLS` on the target"),
        );
    }
}

fn module_id(symbol: &str) -> Option<&str> {
    let id = symbol.strip_prefix(REGISTRATION).or_else(|| symbol.strip_prefix(FATBIN_WRAPPER));
    id.filter(|_| tables::library_of_symbol(symbol).is_none())
}

/// The source files that module ids such as `_5c204677_4_k_cu_ea498015` name.
fn sources<'a>(symbols: impl Iterator<Item = &'a str>) -> String {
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

fn unmatched(context: &Context, link: &HostLink) -> Option<Finding> {
    let is_supplied_later = |symbol: &Undefined| {
        let by_link = context.groups.device_links.iter().any(|other| {
            !other.is_complete() || module_id(symbol.name).is_some_and(|id| other.registers(id))
        });
        let mut binaries = context.scan.files.iter().filter_map(|file| file.linked());
        let sibling_links = || {
            context
                .groups
                .host_links
                .iter()
                .filter(|other| other.command.product() != link.command.product())
        };
        by_link && sibling_links().next().is_some()
            || binaries.any(|host| host.definitions().any(|name| name == symbol.name))
    };
    let symbols = (link.undefined.iter())
        .filter(|symbol| {
            module_id(symbol.name).is_some()
                && symbol.passed_provider.is_none()
                && symbol.from.host.lto != Lto::WithFatbin
        })
        .filter(|symbol| {
            link.rejects(symbol) || !symbol.from.artifact.is_shared() && !is_supplied_later(symbol)
        })
        .collect_vec();
    let (unlinked, absent): (Vec<&Undefined>, Vec<_>) =
        symbols.iter().partition(|symbol| symbol.name.starts_with(REGISTRATION));
    let device_link = link
        .objects
        .iter()
        .find(|object| is_device_link(object.artifact))
        .map(|object| link.label(*object));
    let objects = list(unlinked.iter().map(|symbol| link.label(symbol.from)));
    let cause = match (device_link, unlinked.is_empty(), absent.is_empty()) {
        (_, true, true) => return None,
        (None, ..) => format!("{objects} has relocatable device code, and nothing device-links it"),
        (Some(file), false, true) => format!(
            "{objects} has relocatable device code that the device link in {file} did not include"
        ),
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
            .label(format!("refers to {}", sources([symbol.name].into_iter())))
    });
    let plain = "run `nvcc -dlink` over the same objects and archives as this link, and link its output too; or let nvcc do this link";
    Some(
        undefined::in_link(link, Level::Error, "device link", &symbols, &cause)
            .at(locations.unique_by(|location: &Location| location.span.clone()))
            .help(advice(link.command, plain, resolve_device_symbols))
            .fix(with_fresh_device_link(link)),
    )
}

fn resolve_device_symbols(target: &str) -> String {
    format!(
        "add `set_target_properties({target} PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)`, and build again"
    )
}

fn is_device_link(artifact: &Artifact) -> bool {
    artifact
        .host
        .iter()
        .flat_map(|host| host.definitions())
        .any(|name| name.starts_with(REGISTRATION))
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

/// A device link over the link's inputs, and the link with that in place of any older one.
fn with_fresh_device_link(link: &HostLink) -> Option<Fix> {
    let command = link.command;
    let files = link
        .inputs
        .iter()
        .filter_map(|input| Some((input, input.artifact()?)))
        .filter(|(input, _)| input.input.word != 0);
    let (stale, files): (Vec<_>, Vec<_>) = files.partition(|(_, file)| {
        file.format == Format::Elf && !file.is_shared() && is_device_link(file)
    });
    let mut words = command
        .words
        .iter()
        .enumerate()
        .filter(|(index, _)| stale.iter().all(|(input, _)| input.input.word != *index))
        .map(|(_, word)| word.clone())
        .collect_vec();
    if command.invocation.tool == Tool::Nvcc {
        words.retain(|word| word != "-nodlink" && word != "--no-device-link");
        return Some(Fix { directory: command.directory.clone(), commands: vec![words] });
    }

    let relocatable = |file: &'_ Artifact| {
        file.with_members()
            .flat_map(|member| &member.containers)
            .any(|container| container.placement == Placement::Relocatable)
    };
    let files = files
        .into_iter()
        .filter(|(input, file)| {
            !file.is_shared()
                && relocatable(file)
                && input.library().is_none_or(|library| library.name != "cudadevrt")
        })
        .collect_vec();
    let containers = files
        .iter()
        .flat_map(|(_, file)| file.with_members())
        .flat_map(|member| &member.containers);
    let containers =
        containers.filter(|container| container.placement == Placement::Relocatable).collect_vec();
    let images = containers.iter().flat_map(|container| &container.images);
    let is_served = |sm| {
        containers.iter().all(|container| container.images.iter().any(|image| image.serves(sm)))
    };
    let architectures =
        images.clone().map(|image| image.arch).filter(|arch| is_served(arch.sm)).sorted().dedup();

    let output = format!("{}.dlink.o", command.product());
    let nvcc = command
        .toolkit
        .as_ref()
        .map_or("nvcc".to_owned(), |toolkit| toolkit.bin.join("nvcc").display().to_string());
    let device_link = [nvcc, "-dlink".to_owned(), "-Xcompiler=-fPIC".to_owned()]
        .into_iter()
        .chain(
            images.clone().any(|image| image.kind == ImageKind::LtoIr).then(|| "-dlto".to_owned()),
        )
        .chain(architectures.map(|arch| arch.gencode()))
        .chain(link.options.search.iter().map(|directory| format!("-L{directory}")))
        .chain(files.iter().map(|(input, _)| input.input.name.to_string()).unique())
        .chain(["-o".to_owned(), output.clone()]);
    let device_link = (!files.is_empty()).then(|| device_link.collect_vec());
    words.splice(1..1, device_link.as_ref().map(|_| output));
    Some(Fix {
        directory: command.directory.clone(),
        commands: device_link.into_iter().chain([words]).collect(),
    })
}
