//! Signals, and child processes that take their own children with them.

use std::{
    fs::File,
    io,
    os::{
        fd::{BorrowedFd, OwnedFd},
        unix::process::{CommandExt, ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::ExitStatus,
};

use parking_lot::Mutex;
use rustix::{
    fs::{Access, access},
    process::{
        Pid, Resource, getrlimit, ioctl_tiocsctty, kill_process_group, setsid, test_kill_process,
        test_kill_process_group,
    },
};
use tokio::process::{Child, Command};

pub use tokio::{
    net::unix::pipe::{Receiver as PipeReader, Sender as PipeWriter},
    signal::unix::{Signal, SignalKind, signal},
};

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
        ProcessGroup(self.0).kill();
    }
}

/// Kills every [`Group`] and refuses new ones, for a process that will exit and drop nothing.
pub fn kill_children() {
    let groups = GROUPS.lock().take();
    groups.into_iter().flatten().for_each(|group| drop(Group(Some(group))));
}

/// A process group, which may be empty by now.
#[derive(Clone, Copy)]
pub struct ProcessGroup(Option<Pid>);

impl ProcessGroup {
    /// Returns the group of a child that was started with [`start_session`].
    pub fn led_by(child: u32) -> Self {
        Self(Pid::from_raw(child as i32))
    }

    /// Returns whether any process is in it.
    pub fn has_members(self) -> bool {
        self.0.is_some_and(|group| test_kill_process_group(group).is_ok())
    }

    /// Sends it SIGTERM.
    pub fn terminate(self) {
        self.0.map(|group| kill_process_group(group, rustix::process::Signal::TERM));
    }

    /// Sends it SIGKILL.
    pub fn kill(self) {
        // It fails only when they have all gone already.
        self.0.map(|group| kill_process_group(group, rustix::process::Signal::KILL));
    }
}

/// Makes a child start a session, and so have no terminal to wait on. With `has_terminal`, its
/// standard input becomes the session's.
#[allow(unsafe_code)]
pub fn start_session(command: &mut std::process::Command, has_terminal: bool) {
    let start = move || {
        setsid()?;
        // SAFETY: standard input is open for as long as the process runs.
        let input = unsafe { BorrowedFd::borrow_raw(0) };
        if has_terminal {
            ioctl_tiocsctty(input)?;
        }
        Ok(())
    };
    // SAFETY: it makes only system calls, which are safe between `fork` and `exec`.
    unsafe { command.pre_exec(start) };
}

/// The parent's ends of a child's standard streams.
pub struct Pipes {
    /// Leads to its standard input.
    pub input: PipeWriter,
    /// Come from its standard output and error.
    pub outputs: [PipeReader; 2],
}

/// Returns three pipes as a child's standard streams, and the parent's ends.
pub fn pipes() -> io::Result<([File; 3], Pipes)> {
    let (stdin, input) = io::pipe()?;
    let (output, stdout) = io::pipe()?;
    let (errors, stderr) = io::pipe()?;
    let streams = [stdin.into(), stdout.into(), stderr.into()].map(|end: OwnedFd| end.into());
    let input = PipeWriter::from_owned_fd(input.into())?;
    let outputs =
        [PipeReader::from_owned_fd(output.into())?, PipeReader::from_owned_fd(errors.into())?];
    Ok((streams, Pipes { input, outputs }))
}

/// Returns a command for another process of this very build, even if its file has been replaced
/// since. The terminal's Ctrl-C does not reach it.
pub fn current_exe_command() -> io::Result<std::process::Command> {
    let mut command = std::process::Command::new(running_exe()?);
    command.arg0(std::env::current_exe()?).process_group(0);
    Ok(command)
}

/// Opens the file of this very build.
pub fn open_current_exe() -> io::Result<std::fs::File> {
    std::fs::File::open(running_exe()?)
}

fn running_exe() -> io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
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

/// Returns whether `path` is a file that may be run.
pub fn is_program(path: &Path) -> bool {
    path.is_file() && access(path, Access::EXEC_OK).is_ok()
}

/// Returns whether a program of this name, or at this path, would be found and may be run.
pub fn is_on_path(program: &str) -> bool {
    find_program(program).is_some()
}

/// Returns the file that would be run for this name or path.
pub fn find_program(program: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return Some(PathBuf::from(program)).filter(|path| is_program(path));
    }
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| is_program(path))
}
