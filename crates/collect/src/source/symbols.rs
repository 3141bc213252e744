//! Where compilers have recorded that a symbol is defined or used.

use std::path::PathBuf;

use nvscan_elf::Elf;
use nvscan_model::{Artifact, Container, Image, ImageKind, Origin};
use nvscan_ptx::Module;

use super::{Position, dwarf};

/// How many images of one file are asked.
const MAX_IMAGES: usize = 64;

/// From `-lineinfo` or `-G` in device code, else from `-g` in host code.
pub fn position(artifact: &Artifact, place: &Origin, symbol: &str) -> Option<Position> {
    // Of a large file, only the fatbin or the image that the finding names is opened.
    let named = place.members.get(artifact.origin.members.len()..).unwrap_or_default();
    let is_small = artifact.is_small();
    let is_asked = |container: Option<&Container>, image: &Image| {
        let is_named = |(found, name): (&Container, _)| found.label() == name;
        // The images of a fatbin are built with the same options, so the smallest speaks for all.
        let has_lines = |it: &Container| Image::sample(&it.images)?.code().map(|it| it.has_lines);
        is_small
            || container.zip(named.first().map(|it| &**it)).is_some_and(is_named)
                && named.get(1).is_none_or(|name| image.label() == **name)
                && container.and_then(has_lines) == Some(true)
    };
    let names_symbol = |image: &&Image| {
        let code = image.code().filter(|code| code.has_lines);
        code.is_some_and(|code| code.symbols.iter().any(|found| &*found.name == symbol))
    };
    let images = artifact.all_images().filter(|(container, image)| is_asked(*container, image));
    let mut images = images.map(|(_, image)| image).filter(names_symbol).take(MAX_IMAGES);
    images.find_map(|image| in_image(image, symbol)).or_else(|| {
        dwarf::position(
            &artifact.host.as_ref().filter(|host| host.has_lines())?.elf().ok()?,
            symbol,
        )
    })
}

fn in_image(image: &Image, symbol: &str) -> Option<Position> {
    let read = |bytes: &[u8]| match image.kind {
        ImageKind::Cubin => dwarf::position(&Elf::parse(bytes).ok()?, symbol),
        _ => in_ptx(&Module::parse(&String::from_utf8_lossy(bytes)).ok()?, symbol),
    };
    image.stored.as_ref()?.read(read).ok()?
}

fn in_ptx(module: &Module, symbol: &str) -> Option<Position> {
    let found = match module
        .declarations
        .iter()
        .rfind(|declaration| declaration.name == symbol && declaration.is_definition())
    {
        Some(definition) => module.source_position(definition, None),
        None => {
            module.declarations.iter().find_map(|user| module.source_position(user, Some(symbol)))
        }
    };
    found.map(|found| Position { file: found.file.into(), line: Some(found.line as usize) })
}

/// The file that an object or a PTX module was compiled from, where it says so itself or its
/// dependency file does.
pub fn main_file(artifact: &Artifact) -> Option<PathBuf> {
    let images = || {
        artifact
            .all_images()
            .map(|(_, image)| image)
            .take(MAX_IMAGES)
            .filter(|_| artifact.linked().is_none())
    };
    let of_ptx = |image: &Image| {
        let is_source = |path: &&str| path.ends_with(".cu");
        let first = |bytes: &[u8]| {
            Module::parse(&String::from_utf8_lossy(bytes))
                .ok()?
                .files
                .iter()
                .map(|(_, path)| *path)
                .find(is_source)
                .map(PathBuf::from)
        };
        image
            .stored
            .as_ref()
            .filter(|_| {
                image.kind == ImageKind::Ptx && image.code().is_some_and(|it| it.has_lines)
            })?
            .read(first)
            .ok()?
    };
    let of_depfile = || {
        let path = &artifact.origin.path;
        let text = [path.with_added_extension("d"), path.with_extension("d")]
            .iter()
            .find_map(|path| crate::file::read_text(path).ok())?;
        shlex::Shlex::new(text.split_once(':')?.1).next().map(PathBuf::from)
    };
    images()
        .find_map(of_ptx)
        .or_else(|| images().find_map(|image| image.source.as_deref().map(PathBuf::from)))
        .or_else(of_depfile)
}
