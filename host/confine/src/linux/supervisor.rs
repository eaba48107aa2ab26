//! Answers a command's supervised system calls.
//!
//! None of this is what confines it, and the supervisor has no right that the command lacks. So it
//! does no harm that a command can change a call's arguments after they have been read.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ffi::OsString,
    fs::File,
    io::IoSliceMut,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    os::{fd::OwnedFd, unix::ffi::OsStringExt},
    path::PathBuf,
};

use agentos_overlay::StoredPath;
use nix::{
    errno::Errno,
    sys::uio::{RemoteIoVec, process_vm_readv},
    unistd::Pid,
};
use parking_lot::Mutex;
use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::RenameFlags,
};

use super::{
    loopback::HostListeners,
    rename,
    seccomp::{self, SUPERVISED, Supervised},
};
use crate::messages::{Attempt, Connection, Report, SandboxSpec};

const MAX_ATTEMPTS: usize = 16;
const PAGE_BYTES: usize = 4096;
const NAME_SERVER_PORT: u16 = 53;

pub(super) struct Supervisor {
    connection: Connection,
    listener: Option<OwnedFd>,
    hidden: HashSet<PathBuf>,
    hidden_names: HashSet<OsString>,
    host_listeners: Mutex<HostListeners>,
    /// The calls that wait for the host's answer about each address.
    waiting: Mutex<HashMap<SocketAddr, Vec<u64>>>,
    attempts: Mutex<BTreeSet<Attempt>>,
}

/// What becomes of a supervised call.
enum Verdict {
    Proceed,
    Done(rustix::io::Result<()>),
    Wait,
}

impl Supervisor {
    pub(super) fn new(
        connection: &Connection,
        listener: Option<OwnedFd>,
        sandbox: &SandboxSpec,
        host_listeners: HostListeners,
    ) -> Self {
        let hidden = sandbox.hidden.iter().map(|path| &path.0);
        Self {
            connection: connection.clone(),
            listener,
            hidden_names: hidden
                .clone()
                .filter_map(|path| Some(path.file_name()?.into()))
                .collect(),
            hidden: hidden.cloned().collect(),
            host_listeners: host_listeners.into(),
            waiting: Mutex::default(),
            attempts: Mutex::default(),
        }
    }

    /// Answers calls until the command's last process has gone.
    pub(super) fn serve(&self) {
        let Some(listener) = &self.listener else { return };
        loop {
            let mut ready = [PollFd::new(listener, PollFlags::IN)];
            if poll(&mut ready, None).is_ok() && !ready[0].revents().contains(PollFlags::IN) {
                return;
            }
            let call = match seccomp::receive(listener) {
                Ok(call) => call,
                Err(Errno::EINTR | Errno::ENOENT) => continue,
                Err(_) => return,
            };
            match self.judge(&call).unwrap_or(Verdict::Proceed) {
                Verdict::Proceed => seccomp::respond(listener, call.id, None),
                Verdict::Done(outcome) => seccomp::respond(listener, call.id, Some(outcome)),
                Verdict::Wait => {}
            }
        }
    }

    fn judge(&self, call: &libc::seccomp_notif) -> Option<Verdict> {
        let (_, kind) = SUPERVISED.iter().find(|(number, _)| *number == i64::from(call.data.nr))?;
        let arguments = call.data.args;
        let path = |has_folder: bool, index: usize| match has_folder {
            true => read_path(call.pid, arguments[2 * index] as i32, arguments[2 * index + 1]),
            false => read_path(call.pid, libc::AT_FDCWD, arguments[index]),
        };
        match *kind {
            Supervised::Connect => {
                self.connect(call.id, read_address(call.pid, arguments[1], arguments[2])?)
            }
            Supervised::Rename { has_folders, has_flags } => {
                let flags =
                    RenameFlags::from_bits_retain(if has_flags { arguments[4] as u32 } else { 0 });
                let from = path(has_folders, 0)
                    .filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_dir()))?;
                Some(Verdict::Done(rename::folder(&from, &path(has_folders, 1)?, flags)))
            }
            // A link to a lower file gets another inode, which `git clone` takes for an attack. Refused
            // the link, it copies. Git's own new objects are called `tmp_…`, and are left alone.
            Supervised::Link { has_folders } => {
                let from = path(has_folders, 0)?;
                let is_object = from.ancestors().nth(2)?.ends_with("objects")
                    && from.ancestors().nth(3)?.join("HEAD").is_file();
                let is_new = from.file_name()?.as_encoded_bytes().starts_with(b"tmp_");
                (is_object && !is_new).then_some(Verdict::Done(Err(rustix::io::Errno::XDEV)))
            }
            Supervised::Unlink { has_folder } => {
                let path = path(has_folder, 0)?;
                let name = path.file_name().filter(|name| self.hidden_names.contains(*name))?;
                let real = path.parent()?.canonicalize().ok()?.join(name);
                (self.hidden.contains(&real) && real.symlink_metadata().is_err()).then(|| {
                    self.attempts.lock().insert(Attempt::RemoveHidden(StoredPath(real)));
                    Verdict::Done(Err(rustix::io::Errno::ACCESS))
                })
            }
        }
    }

    /// Asks the host about a port that only the machine's loopback has a server on.
    fn connect(&self, id: u64, address: SocketAddr) -> Option<Verdict> {
        let is_local = address.ip().is_loopback() || address.ip().is_unspecified();
        if address.port() == NAME_SERVER_PORT || !is_local {
            let is_lookup = address.port() == NAME_SERVER_PORT;
            let mut attempts = self.attempts.lock();
            if attempts.len() < MAX_ATTEMPTS {
                attempts.insert(if is_lookup {
                    Attempt::LookUp
                } else {
                    Attempt::Connect(address)
                });
            }
            return None;
        }
        if !self.host_listeners.lock().has(address) || super::loopback::is_taken(address) {
            return None;
        }
        let mut waiting = self.waiting.lock();
        if !waiting.contains_key(&address) {
            self.connection.send(&Report::Loopback(address), &[]).ok()?;
        }
        waiting.entry(address).or_default().push(id);
        Some(Verdict::Wait)
    }

    /// Lets the calls that wait for `address` go on. Unless it is allowed, they find nobody there.
    pub(super) fn forward(&self, address: SocketAddr, is_allowed: bool) {
        let mut waiting = self.waiting.lock();
        if let Some(Ok(socket)) = is_allowed.then(|| TcpListener::bind(address)) {
            self.connection
                .send(&Report::Forwarding(address), &[&File::from(OwnedFd::from(socket))])
                .ok();
        }
        for id in waiting.remove(&address).into_iter().flatten() {
            self.listener.iter().for_each(|listener| seccomp::respond(listener, id, None));
        }
    }

    pub(super) fn take_attempts(&self) -> BTreeSet<Attempt> {
        std::mem::take(&mut self.attempts.lock())
    }
}

/// Reads up to a page of another process's memory, and less if the memory ends.
fn read_memory(process: u32, address: u64, length: usize) -> Option<Vec<u8>> {
    let base = address as usize;
    let in_first_page = length.min(PAGE_BYTES - base % PAGE_BYTES);
    let pages = [
        RemoteIoVec { base, len: in_first_page },
        RemoteIoVec { base: base.checked_add(in_first_page)?, len: length - in_first_page },
    ];
    let mut bytes = vec![0; length];
    let read =
        process_vm_readv(Pid::from_raw(process as i32), &mut [IoSliceMut::new(&mut bytes)], &pages);
    bytes.truncate(read.ok()?);
    Some(bytes)
}

/// Returns a path by which the supervisor reaches what a process has named.
fn read_path(process: u32, folder: i32, address: u64) -> Option<PathBuf> {
    let mut name = read_memory(process, address, PAGE_BYTES)?;
    name.truncate(name.iter().position(|byte| *byte == 0).filter(|length| *length > 0)?);
    let start = match folder {
        _ if name.starts_with(b"/proc/") => return None,
        _ if name.starts_with(b"/") => format!("/proc/{process}/root"),
        libc::AT_FDCWD => format!("/proc/{process}/cwd/"),
        _ => format!("/proc/{process}/fd/{folder}/"),
    };
    Some(OsString::from_vec([start.into_bytes(), name].concat()).into())
}

fn read_address(process: u32, address: u64, length: u64) -> Option<SocketAddr> {
    let bytes =
        read_memory(process, address, (length as usize).min(size_of::<libc::sockaddr_in6>()))?;
    let port = u16::from_be_bytes(*bytes.get(2..)?.first_chunk()?);
    let ip: IpAddr = match i32::from(u16::from_ne_bytes(*bytes.first_chunk()?)) {
        libc::AF_INET => Ipv4Addr::from(*bytes.get(4..)?.first_chunk::<4>()?).into(),
        libc::AF_INET6 => Ipv6Addr::from(*bytes.get(8..)?.first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(ip, port))
}
