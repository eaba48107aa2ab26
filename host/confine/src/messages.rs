//! What the host and its helper say to each other.

use std::{collections::BTreeSet, ffi::OsString, fs::File, io, net::SocketAddr, sync::Arc};

use agentos_os::channel::Channel;
use agentos_overlay::StoredPath;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

#[derive(Clone)]
pub(crate) struct Connection(pub(crate) Arc<Channel>);

impl Connection {
    pub(crate) fn send(&self, message: &impl Serialize, files: &[&File]) -> io::Result<()> {
        self.0.send(&serde_json::to_vec(message)?, files)
    }

    pub(crate) fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<File>)> {
        let (message, files) = self.0.receive()?;
        Ok((serde_json::from_slice(&message)?, files))
    }
}

/// The host's first message. It carries the three streams, then the namespaces to join, if any.
#[derive(Serialize, Deserialize)]
pub(crate) struct Spec {
    pub(crate) argv: Vec<String>,
    pub(crate) environment: Vec<(OsString, OsString)>,
    pub(crate) folder: StoredPath,
    pub(crate) has_terminal: bool,
    pub(crate) sandbox: Option<SandboxSpec>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SandboxSpec {
    /// An empty folder on which to build the new root. With `None`, the mounts go on the host's.
    pub(crate) root: Option<StoredPath>,
    /// The mounts, each after those that it lies inside.
    pub(crate) mounts: Vec<(StoredPath, Mount)>,
    pub(crate) has_own_network: bool,
    /// The entries that the view leaves out for their names.
    pub(crate) hidden: Vec<StoredPath>,
    /// The user's home, if the view has a temporary folder in its place.
    pub(crate) temporary_home: Option<StoredPath>,
    pub(crate) limits: Option<Limits>,
}

/// What a confined command may use up.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// The most processes and threads at one time.
    pub processes: u32,
    /// The size of the largest file.
    pub file_bytes: u64,
}

/// What a view has at one path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mount {
    /// This file or folder of the machine's, to read.
    ReadOnly(StoredPath),
    /// This file or folder of the machine's, to change.
    Writable(StoredPath),
    /// Folders that overlayfs merges.
    Layers {
        /// The read-only layers, the uppermost first.
        lower: Vec<StoredPath>,
        /// The upper layer, and a work folder that does not exist yet.
        writes: Option<[StoredPath; 2]>,
    },
    /// An empty folder in memory.
    Temporary,
    /// An empty folder that cannot be changed.
    Folder,
    /// A symbolic link to this path.
    Link(StoredPath),
    /// A file with this text.
    File(String),
    /// Something empty and unreadable, on top of what is there.
    Cover,
    /// The command's own processes.
    Processes,
    /// The harmless devices, and terminals of its own.
    Devices,
}

/// The host's later messages.
#[derive(Serialize, Deserialize)]
pub(crate) enum Instruction {
    IdsMapped,
    Loopback { address: SocketAddr, is_allowed: bool },
    Terminate,
}

/// The helper's messages.
#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// The helper is in a new user namespace, whose ids only the host can map.
    NeedsIds,
    Unavailable(String),
    /// The program could not be started, for this error number.
    NotStarted(i32),
    /// With a network of its own, it carries the root, the two namespaces and the proxy's socket.
    Started,
    Loopback(SocketAddr),
    /// It carries a socket that listens at this address inside.
    Forwarding(SocketAddr),
    Exited(Exit),
}

/// How a command ended. None of its processes is left.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Exit {
    /// The exit code, or 128 plus the signal that ended it.
    pub status: i32,
    /// Some of its processes were still running, and were killed.
    pub left_processes: bool,
    /// What it tried that the sandbox does not allow.
    pub attempts: BTreeSet<Attempt>,
}

/// Something that a confined command tried in vain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Attempt {
    /// It tried to delete this hidden entry.
    RemoveHidden(StoredPath),
    /// It connected to this address, and not to the proxy.
    Connect(SocketAddr),
    /// It asked a name server.
    LookUp,
    /// It wrote this file in the temporary home, from where nothing lands.
    WriteHome(StoredPath),
}
