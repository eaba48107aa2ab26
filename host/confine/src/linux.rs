//! Confinement with Linux's namespaces, overlayfs and seccomp. It needs Linux 5.12.
//!
//! The helper enters the namespaces and forks. Its child is the first process of the new PID
//! namespace: it builds the view, gives up its privileges, starts the command and supervises it.
//! When it exits, the kernel kills all the rest.

mod init;
mod loopback;
mod mounts;
mod privileges;
mod rename;
mod seccomp;
mod supervisor;

use std::{fs, fs::File, io, process};

use nix::{
    sched::{CloneFlags, setns, unshare},
    sys::wait::waitpid,
    unistd::{ForkResult, fork},
};
use rustix::process::{getegid, geteuid};

use self::loopback::HostListeners;
use crate::messages::{Connection, Instruction, Report, SandboxSpec, Spec};

/// Puts the name of a step before its error.
trait Step<T> {
    fn step(self, name: impl std::fmt::Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, name: impl std::fmt::Display) -> io::Result<T> {
        self.map_err(|error| io::Error::other(format!("cannot {name}: {}", error.into())))
    }
}

/// Runs a confined command. It fails only if the confinement could not be set up.
#[allow(unsafe_code)]
pub(crate) fn run(
    connection: &Connection,
    spec: &Spec,
    sandbox: &SandboxSpec,
    mut files: Vec<File>,
) -> io::Result<()> {
    let host_listeners = HostListeners::open();
    let mut kinds = CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC;
    if let [user, network] = &files.split_off(3)[..] {
        setns(user, CloneFlags::CLONE_NEWUSER).step("join a user namespace")?;
        setns(network, CloneFlags::CLONE_NEWNET).step("join a network namespace")?;
    } else {
        unshare(CloneFlags::CLONE_NEWUSER).step("create a user namespace")?;
        connection.send(&Report::NeedsIds, &[])?;
        connection.receive::<Instruction>()?;
        kinds.set(CloneFlags::CLONE_NEWNET, sandbox.has_own_network);
    }
    // With the machine's own files goes its own list of processes, whose ids a server may pass on.
    // From another user namespace, it cannot look at the files through one of those.
    if sandbox.root.is_none() {
        unshare(CloneFlags::CLONE_NEWNS).step("create a mount namespace")?;
        mounts::build(sandbox)?;
        privileges::drop_all().step("give up privileges")?;
        return crate::unconfined::run(connection, spec, files);
    }
    unshare(kinds).step("create namespaces")?;
    // SAFETY: the helper has no other thread, so the child may go on as any program does.
    match unsafe { fork() }.step("start a process")? {
        ForkResult::Child => init::run(connection, spec, sandbox, files, host_listeners),
        ForkResult::Parent { child } => {
            drop(files);
            process::exit(i32::from(waitpid(child, None).is_err()))
        }
    }
}

/// Gives the helper's user namespace the user's own ids. Root gets them all, since it may be
/// working on other users' files.
pub(crate) fn map_ids(helper: u32) -> io::Result<()> {
    let file = |name: &str| format!("/proc/{helper}/{name}");
    fs::write(file("setgroups"), "deny")?;
    for (name, id) in [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())] {
        let has_all = geteuid().is_root() && fs::write(file(name), identity_map(name)?).is_ok();
        if !has_all {
            fs::write(file(name), format!("{id} {id} 1"))?;
        }
    }
    Ok(())
}

fn identity_map(name: &str) -> io::Result<String> {
    let range = |line: &str| {
        let mut numbers = line.split_whitespace();
        let first = numbers.next()?;
        Some(format!("{first} {first} {}\n", numbers.nth(1)?))
    };
    Ok(fs::read_to_string(format!("/proc/self/{name}"))?.lines().filter_map(range).collect())
}

/// Returns how to make the system allow the confinement, as far as its settings tell.
pub(crate) fn remedy() -> String {
    let is = |setting: &str, value: &str| {
        let path = format!("/proc/sys/{}", setting.replace('.', "/"));
        fs::read_to_string(path).is_ok_and(|it| it.trim() == value)
    };
    let program = std::env::current_exe().unwrap_or_default();
    if is("kernel.apparmor_restrict_unprivileged_userns", "1") {
        let profile = format!("profile agentos {program:?} flags=(unconfined) {{ userns, }}");
        return format!(
            "AppArmor refuses user namespaces. To allow them, put this line in /etc/apparmor.d/agentos:\n\
             abi <abi/4.0>, {profile}\n\
             Then run: sudo apparmor_parser -r /etc/apparmor.d/agentos"
        );
    }
    let switches = [("user.max_user_namespaces", 10_000), ("kernel.unprivileged_userns_clone", 1)];
    if let Some((setting, value)) = switches.iter().find(|(setting, _)| is(setting, "0")) {
        return format!(
            "User namespaces are switched off. To allow them: sudo sysctl -w {setting}={value}"
        );
    }
    "It takes Linux 5.12, a home on a local disk, and no other mount inside the working folder.\n\
     For a folder that a group shares, start agentos after: newgrp GROUP\n\
     A container needs its home on a volume, and: --security-opt seccomp=unconfined \
     --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
        .into()
}
