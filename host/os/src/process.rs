//! Signals, and child processes that take their own children with them.

use std::{
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::ExitStatus,
};

use parking_lot::Mutex;
use rustix::{
    fs::{Access, access},
    process::{Pid, Resource, getrlimit, kill_process_group, test_kill_process},
};
use tokio::process::{Child, Command};
pub use tokio::signal::unix::{Signal, SignalKind, signal};

/// The children's process groups, or `None` once this process is on its way out.
static GROUPS: Mutex<Option<Vec<Pid>>> = Mutex::new(Some(Vec::new()));

/// Kills a child and all that it started when it is dropped, however their work ended.
pub struct Group(Option<Pid>);

/// Starts a child in a group of its own, where the terminal's Ctrl-C does not reach it.
pub fn spawn(command: &mut Command) -> io::Result<(Child, Group)> {
    // Held meanwhile, or a child that started during `kill_children` would be left running.
    let mut groups = GROUPS.lock();
    let groups = groups.as_mut().ok_or_else(|| io::Error::other("AgentOS is stopping"))?;
    let child = command.process_group(0).spawn()?;
    let leader = child.id().and_then(|id| Pid::from_raw(id as i32));
    groups.extend(leader);
    Ok((child, Group(leader)))
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(groups) = &mut *GROUPS.lock() {
            groups.retain(|group| Some(*group) != self.0);
        }
        // It fails only when they have all gone already.
        self.0.map(|group| kill_process_group(group, rustix::process::Signal::KILL));
    }
}

/// Kills every [`Group`] and refuses new ones, for a process that will exit and drop nothing.
pub fn kill_children() {
    let groups = GROUPS.lock().take();
    groups.into_iter().flatten().for_each(|group| drop(Group(Some(group))));
}

/// Returns a command for another process of this very build, even if its file has been replaced
/// since. The terminal's Ctrl-C does not reach it.
pub fn current_exe_command() -> io::Result<std::process::Command> {
    let path = std::env::current_exe()?;
    let mut command = std::process::Command::new(if cfg!(target_os = "linux") {
        "/proc/self/exe".as_ref()
    } else {
        path.as_path()
    });
    command.arg0(&path).process_group(0);
    Ok(command)
}

/// Returns the exit code as shells report it, with 128 added to a signal's number.
pub fn status_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1)
}

/// Returns whether a process of this user has that id.
pub fn is_running(id: u32) -> bool {
    id.try_into().ok().and_then(Pid::from_raw).is_some_and(|id| test_kill_process(id).is_ok())
}

/// Returns the address space limit in bytes, if `ulimit -v` or its like has set one.
pub fn address_space_limit() -> Option<u64> {
    getrlimit(Resource::As).current
}

/// Returns whether a program of this name, or at this path, would be found and may be run.
pub fn is_on_path(program: &str) -> bool {
    let runs = |path: &Path| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    if program.contains('/') {
        return runs(Path::new(program));
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).any(|folder| runs(&folder.join(program)))
}

/// Gives freed memory back to the system. glibc would keep the tens of megabytes of a compilation.
pub fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        // SAFETY: this is glibc's signature, and it may be called at any time from any thread.
        #[allow(unsafe_code)]
        unsafe extern "C" {
            safe fn malloc_trim(keep: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}
