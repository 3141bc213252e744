//! The child processes in which LLVM, libnvvm, the driver and OptiX run.

use std::process::ExitCode;

/// Does a worker's job, if this process was started as one. A program that names itself as
/// [`Config::worker`](crate::Config::worker) calls this first, and exits with any status returned.
pub fn serve_if_asked() -> Option<ExitCode> {
    let has_served = match std::env::args_os().nth(1)?.to_str()? {
        nvscan_confirm::worker::ARGUMENT => nvscan_confirm::worker::serve().is_ok(),
        #[cfg(feature = "llvm")]
        nvscan_llvm::ARGUMENT => nvscan_llvm::serve().is_ok(),
        _ => return None,
    };
    Some(if has_served { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
