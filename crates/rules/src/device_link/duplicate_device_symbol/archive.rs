//! Two definitions in a static library that no recorded command device-links.

use itertools::Itertools;
use nvscan_model::{
    Artifact, Binding, Finding, Format, Image, Level, LinkInput, Location, Placement, portable_name,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use rustc_hash::FxHashSet;

use super::links::DEFINE_ONCE;
use crate::engine::Context;
use crate::phrases::{names, shorten};

pub fn findings(context: &Context) -> Vec<Finding> {
    let inputs = context.groups.device_links.iter().flat_map(|link| link.inputs);
    let linked: FxHashSet<_> =
        inputs.filter_map(LinkInput::artifact).map(|file| &file.origin).collect();
    let archives = context
        .scan
        .files
        .par_iter()
        .filter(|file| file.format == Format::Archive && !linked.contains(&file.origin));
    archives.filter_map(|archive| in_archive(archive)).collect()
}

fn relocatable_images(member: &Artifact) -> impl Iterator<Item = &Image> {
    let containers =
        member.containers.iter().filter(|container| container.placement == Placement::Relocatable);
    containers.flat_map(|container| &container.images)
}

/// Whether both members have a strong definition of `name` for one architecture.
fn both_define(members: [&Artifact; 2], name: &str) -> bool {
    let defines = |image: &&Image| {
        let mut symbols = image.code().into_iter().flat_map(|code| &code.symbols);
        symbols.any(|symbol| {
            symbol.defined && symbol.binding == Binding::Global && &*symbol.name == name
        })
    };
    let [mut first, second] =
        members.map(|member| relocatable_images(member).filter(defines).map(|image| image.arch));
    let second = second.collect_vec();
    first.any(|arch| second.contains(&arch))
}

/// Device definitions also leave host symbols, so payloads are opened only where those repeat.
fn in_archive(archive: &Artifact) -> Option<Finding> {
    let mut definer_of = FxHashMap::default();
    let mut clashes = Vec::new();
    for member in
        archive.with_members().filter(|member| relocatable_images(member).next().is_some())
    {
        for symbol in member
            .host
            .iter()
            .flat_map(|host| host.symbols())
            .filter(|symbol| symbol.defined && !symbol.weak)
        {
            let pair = definer_of.insert(symbol.name, member).map(|earlier| [earlier, member]);
            clashes.extend(
                pair.filter(|&pair| both_define(pair, symbol.name)).map(|pair| (symbol.name, pair)),
            );
        }
    }
    let &(symbol, members) = clashes.first()?;
    let symbols = clashes.iter().map(|(symbol, _)| *symbol);
    let [first, second] = members.map(|member| member.origin.file_name());
    let message = format!(
        "any device link of {} will fail: its members {first} and {second} both define {}",
        archive.origin.file_name(),
        names(symbols.clone()),
    );
    Some(
        Finding::new(
            Level::Warning,
            format!("{} {}", archive.stable_name(), portable_name(symbol)),
            message,
        )
        .at(members.iter().rev().map(|member| Location::new(&member.origin).symbol(symbol)))
        .symptom(format!("nvlink error : Multiple definition of '{}'", shorten(symbol)))
        .help(DEFINE_ONCE)
        .about(symbols),
    )
}
