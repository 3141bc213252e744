//! libnvvm: verifies and compiles a module. <https://docs.nvidia.com/cuda/libnvvm-api/>
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;

use super::{Verdict, c_functions, text_in};

type Handle = *mut c_void;

c_functions! {
    struct Api {
        fn nvvmCreateProgram(*mut Handle);
        fn nvvmAddModuleToProgram(Handle, *const u8, usize, *const c_char);
        fn nvvmVerifyProgram(Handle, c_int, *const *const c_char);
        fn nvvmCompileProgram(Handle, c_int, *const *const c_char);
        fn nvvmGetProgramLogSize(Handle, *mut usize);
        fn nvvmGetProgramLog(Handle, *mut u8);
    }
}

/// The outer error says why libnvvm could not be asked.
pub fn compile(library: &Path, module: &[u8], arch: Option<String>) -> Result<Verdict, String> {
    let api = Api::load(library)
        .map_err(|error| format!("{} cannot be loaded: {error}", library.display()))?;
    let option = arch.and_then(|arch| CString::new(format!("-arch={arch}")).ok());
    let options: Vec<_> = option.iter().map(|option| option.as_ptr()).collect();
    let (mut program, mut size) = (null_mut(), 0);

    // SAFETY: each buffer has the length given, and outlives the call that reads or fills it.
    unsafe {
        if (api.nvvmCreateProgram)(&raw mut program) != 0 {
            return Err("libnvvm cannot make a program".to_owned());
        }
        (api.nvvmAddModuleToProgram)(program, module.as_ptr(), module.len(), c"module".as_ptr());
        for (name, step) in [
            ("nvvmVerifyProgram", api.nvvmVerifyProgram),
            ("nvvmCompileProgram", api.nvvmCompileProgram),
        ] {
            if let code @ 1.. = step(program, options.len() as c_int, options.as_ptr()) {
                (api.nvvmGetProgramLogSize)(program, &raw mut size);
                let mut log = vec![0; size + 1];
                (api.nvvmGetProgramLog)(program, log.as_mut_ptr());
                return Ok(Err(format!("{}\n{name}: error {code}", text_in(&log))));
            }
        }
    }
    Ok(Ok(()))
}
