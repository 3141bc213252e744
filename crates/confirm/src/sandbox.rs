//! The temporary folder, and the child processes that run in it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use wait_timeout::ChildExt;

/// How much of a tool's output is read: 16 MiB.
const MAX_LOG_BYTES: u64 = 16 << 20;

/// What must not outlive this process.
struct Live {
    folders: Vec<PathBuf>,
    groups: Vec<Pid>,
}

static LIVE: Mutex<Live> = Mutex::new(Live { folders: Vec::new(), groups: Vec::new() });

fn live() -> MutexGuard<'static, Live> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends every child and removes every folder, for a process that is about to exit. Nothing more
/// can be started afterwards.
pub fn abandon() {
    let live = live();
    live.groups.iter().for_each(|&group| _ = kill_process_group(group, Signal::KILL));
    live.folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
    std::mem::forget(live);
}

pub struct Sandbox {
    folder: tempfile::TempDir,
    search_path: OsString,
    pub time_limit: Duration,
}

/// A child with a process group of its own, which ends when this is dropped.
pub struct Process(pub Child);

impl Sandbox {
    /// Children find their own helpers in `search_path`.
    pub fn new(search_path: OsString, time_limit: Duration) -> io::Result<Self> {
        let mut live = live();
        let folder = tempfile::Builder::new()
            .prefix("nvscan-")
            .tempdir_in(std::path::absolute(std::env::temp_dir())?)?;
        live.folders.push(folder.path().to_owned());
        Ok(Self { folder, search_path, time_limit })
    }

    /// Writes a file into the folder, and returns its path.
    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        let (_live, path) = (live(), self.folder.path().join(name));
        std::fs::write(&path, bytes).map(|()| path)
    }

    pub fn command(&self, program: &Path) -> Command {
        let folder = self.folder.path();
        let mut command = Command::new(program);
        command.current_dir(folder).process_group(0).stdin(Stdio::null());
        command.env("PATH", &self.search_path).env("LC_ALL", "C").env("TMPDIR", folder);
        command
            .env("CUDA_CACHE_DISABLE", "1")
            .env("CUDA_CACHE_PATH", folder)
            .env("CUDA_MODULE_LOADING", "EAGER");
        command
            .env("OPTIX_CACHE_MAXSIZE", "0")
            .env("OPTIX_CACHE_PATH", folder)
            .env("CCACHE_DISABLE", "1");
        command
    }

    /// Runs `command` to its end. Returns whether it failed and what it printed, or else why
    /// there is no answer.
    pub fn run(&self, mut command: Command) -> Result<(bool, String), String> {
        let name = Path::new(command.get_program()).display().to_string();
        let mut run = || -> io::Result<_> {
            let path = self.write("log", &[])?;
            let log = File::options().append(true).open(&path)?;
            let mut process = Process::start(command.stdout(log.try_clone()?).stderr(log))?;
            let status = process.0.wait_timeout(self.time_limit)?;
            let mut text = Vec::new();
            File::open(path)?.take(MAX_LOG_BYTES).read_to_end(&mut text)?;
            Ok((
                status,
                String::from_utf8_lossy(&text)
                    .replace(&format!("{}/", self.folder.path().display()), ""),
            ))
        };
        match run().map_err(|error| format!("{name} cannot be run: {error}"))? {
            (Some(status), log) if status.signal().is_none() => Ok((!status.success(), log)),
            (status, _) => Err(self.no_answer(status)),
        }
    }

    /// Why a tool that ended with `status`, or did not end, gave no answer.
    pub fn no_answer(&self, status: Option<ExitStatus>) -> String {
        match status {
            Some(status) => format!("it crashed or was killed ({status})"),
            None => format!(
                "it did not answer within {} s; --confirm-timeout allows more",
                self.time_limit.as_secs()
            ),
        }
    }
}

impl Process {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut live = live();
        let child = command.spawn()?;
        live.groups.push(Pid::from_child(&child));
        Ok(Self(child))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.0);
        _ = kill_process_group(group, Signal::KILL);
        _ = self.0.wait();
        live().groups.retain(|&other| other != group);
    }
}
