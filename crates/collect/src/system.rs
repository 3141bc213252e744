//! What configures the loader: its variables, its cache and `ld.so.conf`.

use std::ffi::CStr;
use std::path::{Path, PathBuf};

use globset::Glob;
use itertools::Itertools;
use nvscan_model::{Machine, System};
use rustc_hash::FxHashMap;

use crate::file;

/// This machine, with `library_path` in place of its `LD_LIBRARY_PATH` if that is given.
pub fn machine(library_path: Option<&str>) -> Machine {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let preload = variable("LD_PRELOAD")
        + " "
        + &file::read_text(Path::new("/etc/ld.so.preload")).unwrap_or_default();
    let mut system = with_variables(
        &library_path.map_or_else(|| variable("LD_LIBRARY_PATH"), str::to_owned),
        &preload,
    );
    // The user's relative folders start where nvscan does.
    for entry in system
        .library_path
        .iter_mut()
        .chain(&mut system.preload)
        .filter(|entry| !entry.starts_with(['/', '$']))
    {
        if let Some(path) = std::path::absolute(&entry).ok().filter(|path| path.exists()) {
            *entry = path.display().to_string();
        }
    }
    let capabilities = capabilities();
    system.cache =
        cache(&file::read(Path::new("/etc/ld.so.cache")).unwrap_or_default(), &capabilities);
    Machine { system, capabilities, is_stated: library_path.is_some() }
}

pub fn with_variables(library_path: &str, preload: &str) -> System {
    let entries = |list: &str, separators: &[char]| {
        list.split(separators).filter(|it| !it.is_empty()).map(str::to_owned).collect()
    };
    System {
        library_path: entries(library_path, &[':', ';']),
        preload: entries(preload, &[':', ' ', '\n']),
        ..System::default()
    }
}

/// The subfolders of `glibc-hwcaps` that this processor can use, the best first.
pub fn capabilities() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let levels = [
        ("x86-64-v4", is_x86_feature_detected!("avx512vl") && is_x86_feature_detected!("avx512bw")),
        ("x86-64-v3", is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2")),
        ("x86-64-v2", is_x86_feature_detected!("sse4.2")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let levels: [(&str, bool); 0] = [];
    levels.into_iter().filter(|(_, is_usable)| *is_usable).map(|(level, _)| level).collect()
}

/// After its magic and a header, the cache has entries of 24 bytes. Their second and third words are
/// the offsets, from the magic, of a name and a path.
fn cache(bytes: &[u8], capabilities: &[&str]) -> FxHashMap<String, Vec<String>> {
    const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
    const HEADER_BYTES: usize = 48;
    let bytes = &bytes[memchr::memmem::find(bytes, MAGIC).unwrap_or(bytes.len())..];
    let word = |bytes: &[u8], at: usize| {
        Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
    };
    let text = |at: usize| {
        Some(CStr::from_bytes_until_nul(bytes.get(at..)?).ok()?.to_str().ok()?.to_owned())
    };
    let entries = bytes.get(HEADER_BYTES..).unwrap_or_default().as_chunks::<24>().0.iter();
    let entries = entries.take(word(bytes, MAGIC.len()).unwrap_or(0));
    let entries = entries.filter_map(|entry| text(word(entry, 4)?).zip(text(word(entry, 8)?)));
    let rank = |path: &str| match path.split_once("/glibc-hwcaps/") {
        Some((_, rest)) => capabilities.iter().position(|level| rest.starts_with(level)),
        None => Some(capabilities.len()),
    };
    let usable =
        entries.filter(|(_, path)| rank(path).is_some()).sorted_by_key(|(_, path)| rank(path));
    usable.into_group_map().into_iter().collect()
}

/// The folders that `/etc/ld.so.conf` lists. `list` gives the files of a folder, and `read` their text.
pub fn configured(
    list: &dyn Fn(&Path) -> Vec<PathBuf>,
    read: &dyn Fn(&Path) -> Option<String>,
) -> Vec<String> {
    let lines = |path: &Path| {
        let text = read(path).unwrap_or_default();
        text.lines()
            .map(|line| line.split('#').next().unwrap_or_default().trim().to_owned())
            .collect_vec()
    };
    let included = |pattern: &str| {
        let pattern = Path::new("/etc").join(pattern.trim());
        let matcher = Glob::new(&pattern.to_string_lossy()).ok()?.compile_matcher();
        let files = list(pattern.parent()?).into_iter().filter(|path| matcher.is_match(path));
        Some(files.sorted().flat_map(|path| lines(&path)).collect_vec())
    };
    let all = lines(Path::new("/etc/ld.so.conf")).into_iter();
    let all =
        all.flat_map(|line| line.strip_prefix("include ").and_then(included).unwrap_or(vec![line]));
    all.filter(|line| line.starts_with('/')).collect()
}

/// Those of this machine.
pub fn configured_here() -> Vec<String> {
    let list = |folder: &Path| {
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
    };
    configured(&list, &|path| file::read_text(path).ok())
}
