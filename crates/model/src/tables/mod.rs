//! Compatibility tables. Each is a file in `data/` that names its source. A version newer than
//! a table is unknown, never broken.

mod compiling;
mod gpus;
pub mod libnvvm;
mod libraries;
mod releases;
mod symbols;

pub use compiling::{
    Lifetime, Removal, added_headers, device_names, lifetime, lifetimes, removal, removals,
};
pub use gpus::{
    Gpu, Multiprocessor, desktop_gpus, first_release_with_tegra_as_desktop, gpu, gpus,
    multiprocessor, named_list,
};
pub use libraries::{
    Library, family_of_file, is_cpp_runtime_symbol, is_private_name, is_system_library,
    is_torch_library, is_torch_package, library, library_of_file, library_of_symbol,
    library_or_driver_of_symbol,
};
pub use releases::{
    Major, Release, driver_for, first_release_with_ptx, first_release_with_zstd, major, majors,
    newest_driver, release, releases,
};
pub use symbols::{first_release_of_driver_symbol, first_release_of_runtime_symbol};

fn parse<T: serde::de::DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("a built-in table is well formed")
}
