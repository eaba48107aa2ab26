//! The first process in the sandbox.

use std::{
    fs::{self, File},
    io,
    net::{Ipv4Addr, TcpListener},
    os::{
        fd::OwnedFd,
        unix::{fs::MetadataExt, process::ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::{self, ExitStatus},
    sync::Arc,
    thread,
};

use agentos_os::process::status_code;
use agentos_overlay::StoredPath;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use rustix::process::{WaitOptions, wait};

use super::{
    Step,
    loopback::{self, HostListeners},
    mounts, privileges, seccomp,
    supervisor::Supervisor,
};
use crate::{
    environment,
    helper::{self, TERMINATE_TIMEOUT},
    messages::{Attempt, Connection, Exit, Instruction, Mount, Report, SandboxSpec, Spec},
    view::is_scratch_in_home,
};

/// Enough of the files that were written in the temporary home to show what went there.
const MAX_REPORTED_FILES: usize = 3;

pub(super) fn run(
    connection: &Connection,
    spec: &Spec,
    sandbox: &SandboxSpec,
    streams: Vec<File>,
    host_listeners: HostListeners,
) -> io::Result<()> {
    let mut handles = Vec::new();
    let mut variables = Vec::new();
    if sandbox.has_own_network {
        loopback::bring_up().step("set up a loopback")?;
        let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).step("listen on the loopback")?;
        variables = environment::proxy_variables(proxy.local_addr()?, &spec.environment);
        handles.extend([File::open("/proc/self/ns/user")?, File::open("/proc/self/ns/net")?]);
        handles.push(OwnedFd::from(proxy).into());
    }
    privileges::set_limits(sandbox.limits).step("set limits")?;
    mounts::build(sandbox)?;
    if sandbox.has_own_network {
        handles.insert(0, File::open("/")?);
    }
    privileges::drop_all().step("give up privileges")?;

    // A filter binds only the thread that installs it, and that thread's children.
    let start = || {
        let listener = seccomp::install(sandbox).step("install a seccomp filter")?;
        io::Result::Ok((listener, helper::start(spec, variables, streams)))
    };
    let started = thread::scope(|scope| scope.spawn(start).join());
    let (listener, command) = started.map_err(|_| io::ErrorKind::Other)??;
    let command = match command {
        Ok(command) => command.id(),
        Err(error) => return connection.send(&helper::not_started(&error), &[]),
    };
    let announced = connection.send(&Report::Started, &Vec::from_iter(&handles));
    drop(handles);

    let supervisor = Arc::new(Supervisor::new(connection, listener, sandbox, host_listeners));
    let supervised = announced.and_then(|()| start_threads(connection, &supervisor));
    // An error must not pass for a refusal to confine, now that the command has run.
    let status = supervised.and_then(|()| wait_for(command)).unwrap_or_else(|_| process::exit(1));
    let left_processes = helper::has_stragglers(has_children);
    signal_all(Signal::SIGKILL);
    while wait(WaitOptions::empty()).is_ok() {}
    let mut attempts = supervisor.take_attempts();
    attempts
        .extend(written_in_home(sandbox).into_iter().map(|it| Attempt::WriteHome(StoredPath(it))));
    connection.send(&Report::Exited(Exit { status, left_processes, attempts }), &[])
}

fn start_threads(connection: &Connection, supervisor: &Arc<Supervisor>) -> io::Result<()> {
    let serving = supervisor.clone();
    thread::Builder::new().spawn(move || serving.serve())?;
    let connection = connection.clone();
    let supervisor = supervisor.clone();
    let obey = move || {
        while let Ok((instruction, _)) = connection.receive() {
            match instruction {
                Instruction::Loopback { address, is_allowed } => {
                    supervisor.forward(address, is_allowed)
                }
                Instruction::Terminate => {
                    signal_all(Signal::SIGTERM);
                    thread::sleep(TERMINATE_TIMEOUT);
                    signal_all(Signal::SIGKILL);
                }
                Instruction::IdsMapped => {}
            }
        }
        process::exit(0)
    };
    thread::Builder::new().spawn(obey).map(drop)
}

/// Reaps orphans until the command itself ends. Returns its status.
fn wait_for(command: u32) -> io::Result<i32> {
    loop {
        if let Some((id, status)) = wait(WaitOptions::empty())?
            && id.as_raw_pid() as u32 == command
        {
            return Ok(status_code(ExitStatus::from_raw(status.as_raw())));
        }
    }
}

fn has_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            reaped => return reaped.is_ok(),
        }
    }
}

/// Signals every other process in the namespace.
fn signal_all(signal: Signal) {
    // It fails only if there is none.
    kill(Pid::from_raw(-1), signal).ok();
}

/// Returns some of the files that the command wrote in the temporary home.
fn written_in_home(sandbox: &SandboxSpec) -> Vec<PathBuf> {
    let Some(StoredPath(home)) = &sandbox.temporary_home else { return Vec::new() };
    let device = home.metadata().map(|it| it.dev()).ok();
    let is_as_given = |path: &Path| {
        sandbox.mounts.iter().filter(|(target, _)| target.0 == path).any(|(_, mount)| match mount {
            Mount::File(text) => fs::read_to_string(path).is_ok_and(|now| now == *text),
            _ => true,
        })
    };
    let mut written = Vec::new();
    let mut pending = vec![home.clone()];
    while let Some(folder) = pending.pop().filter(|_| written.len() < MAX_REPORTED_FILES) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = entry.path();
            match entry.metadata().ok().filter(|it| Some(it.dev()) == device) {
                _ if is_scratch_in_home(path.strip_prefix(home).unwrap_or(&path)) => {}
                Some(metadata) if metadata.is_dir() => pending.push(path),
                Some(_) if !is_as_given(&path) => written.push(path),
                _ => {}
            }
        }
    }
    written.truncate(MAX_REPORTED_FILES);
    written
}
