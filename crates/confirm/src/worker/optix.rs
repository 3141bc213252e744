//! OptiX, through the driver's own library: builds a pipeline, and launches nothing.
//!
//! The declarations follow ABI 87 (OptiX 8.0), which every driver from 535 serves.
//! <https://github.com/NVIDIA/optix-dev>
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

use nvscan_ptx::{Declaration, Kind, Linkage, Module, Space};

use super::driver::Driver;
use super::{Verdict, c_functions, text_in};

type Handle = *mut c_void;

const ABI_VERSION: c_int = 87;
const LOG_BYTES: usize = 1 << 16;

/// A pipeline needs a program that starts rays.
const SPARE_RAY_GENERATION: &str =
    ".version 7.0\n.target sm_50\n.address_size 64\n.visible .entry __raygen__nvscan() { ret; }\n";

c_functions! {
    struct Entry {
        fn optixQueryFunctionTable(c_int, c_uint, *const c_void, *const c_void, *mut Table, usize);
    }
}

/// The 48 functions of the ABI, of which four are used.
#[repr(C)]
#[derive(Default)]
struct Table {
    _errors: [usize; 2],
    create_context:
        Option<unsafe extern "C" fn(Handle, *const ContextOptions, *mut Handle) -> c_int>,
    _context: [usize; 9],
    create_module: Option<
        unsafe extern "C" fn(
            Handle,
            *const ModuleOptions,
            *const PipelineOptions,
            *const u8,
            usize,
            *mut u8,
            *mut usize,
            *mut Handle,
        ) -> c_int,
    >,
    _module: [usize; 5],
    create_groups: Option<
        unsafe extern "C" fn(
            Handle,
            *const Group,
            c_uint,
            *const usize,
            *mut u8,
            *mut usize,
            *mut Handle,
        ) -> c_int,
    >,
    _group: [usize; 2],
    create_pipeline: Option<
        unsafe extern "C" fn(
            Handle,
            *const PipelineOptions,
            *const c_uint,
            *const Handle,
            c_uint,
            *mut u8,
            *mut usize,
            *mut Handle,
        ) -> c_int,
    >,
    _rest: [usize; 26],
}

/// All zero: no log callback, no validation.
type ContextOptions = [usize; 3];
/// All zero: default registers, optimisation and debug level.
type ModuleOptions = [usize; 5];

#[repr(C)]
#[derive(Default)]
struct PipelineOptions {
    uses_motion_blur: c_int,
    graph_flags: c_uint,
    payload_values: c_int,
    attribute_values: c_int,
    exception_flags: c_uint,
    launch_parameters_name: usize,
    primitive_flags: c_uint,
    allows_opacity_micromaps: c_int,
}

#[repr(C)]
struct Group {
    kind: c_uint,
    flags: c_uint,
    programs: [Program; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Program {
    module: Handle,
    name: *const c_char,
}

/// The kind of group that takes a program, and its place there.
fn group_of(program: &str) -> Option<(c_uint, usize)> {
    Some(match program.strip_prefix("__")?.split_once("__")?.0 {
        "raygen" => (0x2421, 0),
        "miss" => (0x2422, 0),
        "exception" => (0x2423, 0),
        "closesthit" => (0x2424, 0),
        "anyhit" => (0x2424, 1),
        "intersection" => (0x2424, 2),
        "direct_callable" => (0x2425, 0),
        "continuation_callable" => (0x2425, 1),
        _ => return None,
    })
}

pub struct Optix {
    table: Table,
    context: Handle,
}

impl Optix {
    pub fn open(driver: &Driver) -> Result<Self, String> {
        let missing = "this driver has no OptiX (libnvoptix.so.1); in a container, set NVIDIA_DRIVER_CAPABILITIES=all";
        let entry = Entry::load("libnvoptix.so.1".as_ref()).map_err(|_| missing)?;
        let (mut table, mut context) = (Table::default(), null_mut());
        // SAFETY: the table has the size given, and the options are valid when zero.
        let code = unsafe {
            match (
                (entry.optixQueryFunctionTable)(
                    ABI_VERSION,
                    0,
                    null(),
                    null(),
                    &raw mut table,
                    size_of::<Table>(),
                ),
                table.create_context,
            ) {
                (0, Some(create)) => {
                    create(driver.context, &ContextOptions::default(), &raw mut context)
                }
                (code, _) => {
                    return Err(format!(
                        "this driver does not serve OptiX 8.0 (error {code}); it needs driver 535 or later"
                    ));
                }
            }
        };
        if code == 0 {
            Ok(Self { table, context })
        } else {
            Err(format!("OptiX cannot make a context on this GPU (error {code})"))
        }
    }

    /// Builds a pipeline with one program of each module. The handles live until the worker ends.
    pub fn pipeline(&self, modules: &[Vec<u8>], programs: &[Vec<String>]) -> Verdict {
        let Table {
            create_module: Some(create_module),
            create_groups: Some(create_groups),
            create_pipeline: Some(create_pipeline),
            ..
        } = self.table
        else {
            return Err("OptiX lacks a function".to_owned());
        };
        let parameters = modules.iter().find_map(|text| launch_parameters(text));
        let options = PipelineOptions {
            payload_values: 32,
            attribute_values: 8,
            launch_parameters_name: parameters
                .as_ref()
                .map_or(0, |name| name.as_ptr().expose_provenance()),
            ..PipelineOptions::default()
        };
        let named = modules
            .iter()
            .zip(programs)
            .filter_map(|(text, programs)| Some((text.as_slice(), programs.first()?.as_str())));
        let mut groups = Vec::new();
        for (text, program) in named.chain([(SPARE_RAY_GENERATION.as_bytes(), "__raygen__nvscan")])
        {
            let (Some((kind, place)), Ok(name)) = (group_of(program), CString::new(program)) else {
                continue;
            };
            // SAFETY: the text has the length given, and the options outlive the call.
            let module = create("optixModuleCreate", |log, size, made| unsafe {
                create_module(
                    self.context,
                    &ModuleOptions::default(),
                    &raw const options,
                    text.as_ptr(),
                    text.len(),
                    log,
                    size,
                    made,
                )
            })?;
            let mut group = Group {
                kind,
                flags: 0,
                programs: [Program { module: null_mut(), name: null() }; 3],
            };
            group.programs[place] = Program { module, name: name.as_ptr() };
            // SAFETY: one description is given, and its name outlives the call.
            groups.push(create("optixProgramGroupCreate", |log, size, made| unsafe {
                create_groups(self.context, &raw const group, 1, &0, log, size, made)
            })?);
        }
        let trace_depth = 1;
        // SAFETY: the groups have the count given.
        let pipeline = create("optixPipelineCreate", |log, size, made| unsafe {
            create_pipeline(
                self.context,
                &raw const options,
                &raw const trace_depth,
                groups.as_ptr(),
                groups.len() as c_uint,
                log,
                size,
                made,
            )
        });
        pipeline.map(drop)
    }
}

/// Makes a call that ends in a log, its size and the handle to set.
fn create(
    name: &str,
    call: impl FnOnce(*mut u8, *mut usize, *mut Handle) -> c_int,
) -> Result<Handle, String> {
    let (mut log, mut size, mut made) = (vec![0; LOG_BYTES], LOG_BYTES, null_mut());
    match call(log.as_mut_ptr(), &raw mut size, &raw mut made) {
        0 => Ok(made),
        code => Err(format!("{}\n{name}: error {code}", text_in(&log))),
    }
}

/// The program names its launch parameters to OptiX. They are taken to be the first constant
/// that a module shares under a C name.
fn launch_parameters(text: &[u8]) -> Option<CString> {
    let text = String::from_utf8_lossy(text);
    let is_parameters = |declaration: &Declaration| {
        declaration.kind == Kind::Variable(Space::Constant)
            && declaration.linkage != Linkage::Internal
            && !declaration.name.starts_with("_Z")
    };
    CString::new(Module::parse(&text).ok()?.declarations.into_iter().find(is_parameters)?.name).ok()
}
