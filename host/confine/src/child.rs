//! The host's handle to a command.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::File,
    io,
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    thread::{self, JoinHandle},
};

use agentos_network::proxy::{self, ProxyPolicy, Route, route_to_loopback};
use agentos_os::{
    channel::{Channel, into_listener},
    files::{is_root, passes_on_other_group},
};
use agentos_overlay::StoredPath;
use tokio::{sync::mpsc, task::JoinSet};

use crate::{
    View, helper,
    messages::{Connection, Exit, Instruction, Limits, Report, Spec},
    platform,
};

/// A command to run.
pub struct Command {
    /// The program, which is looked for on the `PATH` in `environment`, and its arguments.
    pub argv: Vec<String>,
    /// All of its environment variables.
    pub environment: Vec<(OsString, OsString)>,
    /// The folder in which it starts.
    pub folder: PathBuf,
    /// Its standard input, output and error.
    pub streams: [File; 3],
    /// Its standard input becomes its controlling terminal. Otherwise it has none.
    pub has_terminal: bool,
    /// The confinement. With `None`, it has all the user's rights.
    pub sandbox: Option<Sandbox>,
}

/// What a confined command can reach.
pub struct Sandbox {
    /// Its files.
    pub view: View,
    /// Its network.
    pub network: Network,
    /// Its limits, if it has any.
    pub limits: Option<Limits>,
}

/// The network of a confined command.
pub enum Network {
    /// The machine's own.
    Host,
    /// A loopback of its own, and nothing else.
    None,
    /// A private loopback with a proxy on it.
    Private {
        /// The network of another command, to have in place of a new one.
        shared: Option<SharedNetwork>,
        /// Decides what can be reached from there.
        policy: Arc<dyn ProxyPolicy>,
    },
}

/// A command's private network, which lasts as long as any clone of this.
#[derive(Clone)]
pub struct SharedNetwork(Arc<[File; 2]>);

/// The reason why a command did not start.
#[derive(Debug)]
pub enum SpawnError {
    /// The system refused the confinement.
    Unavailable(Unavailable),
    /// The program is missing or cannot be run, or the helper failed.
    Io(io::Error),
}

/// The system's reason for refusing to confine a command.
#[derive(Clone, Debug)]
pub struct Unavailable {
    /// The step that failed, and its error.
    pub reason: String,
}

impl Unavailable {
    /// Returns what the user can do about it.
    pub fn remedy(&self) -> String {
        platform::remedy()
    }
}

impl From<io::Error> for SpawnError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// News from the helper.
enum Event {
    Loopback(SocketAddr),
    Forwarding(SocketAddr, TcpListener),
    Exited(Exit),
}

/// A running command. Dropping it kills the command, and waits until all its processes have gone.
pub struct Child {
    connection: Connection,
    events: mpsc::UnboundedReceiver<Event>,
    /// Taken once the command has exited.
    reader: Option<JoinHandle<()>>,
    /// The root of its file system, if it has a network of its own.
    pub root: Option<File>,
    /// Its own network, for other commands to join.
    pub network: Option<SharedNetwork>,
    policy: Option<Arc<dyn ProxyPolicy>>,
    /// The proxy's socket, until the first wait.
    proxy: Option<TcpListener>,
    /// How to serve each address on the machine's loopback that has been allowed.
    routes: HashMap<SocketAddr, Route>,
    decisions: JoinSet<(SocketAddr, Option<Route>)>,
    servers: JoinSet<()>,
}

/// Fails on a system that can confine no command, before any work is spent on a view.
pub fn check_platform() -> Result<(), Unavailable> {
    let reason = "only Linux can do that".into();
    cfg!(target_os = "linux").then_some(()).ok_or(Unavailable { reason })
}

/// Works like [`check_platform`], and also fails for a folder in which a command could change nothing.
pub fn check_folder(folder: &Path) -> Result<(), Unavailable> {
    if passes_on_other_group(folder) && !is_root() {
        let reason =
            "the working folder is shared with a group that is not your primary one".into();
        return Err(Unavailable { reason });
    }
    check_platform()
}

/// Starts a command. It blocks until that is running.
pub fn spawn(command: Command) -> Result<Child, SpawnError> {
    let Command { argv, environment, folder, streams, has_terminal, sandbox } = command;
    let (channel, other_end) = Channel::pair()?;
    let mut process =
        helper::command()?.stdin(other_end).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let connection = Connection(channel.into());

    let (joined, policy) = match sandbox.as_ref().map(|sandbox| &sandbox.network) {
        Some(Network::Private { shared, policy }) => (shared.clone(), Some(policy.clone())),
        _ => (None, None),
    };
    let sandbox =
        sandbox.map(|it| it.view.into_spec(!matches!(it.network, Network::Host), it.limits));
    let spec = Spec { argv, environment, folder: StoredPath(folder), has_terminal, sandbox };
    let files: Vec<_> = streams.iter().chain(joined.iter().flat_map(|it| it.0.iter())).collect();
    let started = connection.send(&spec, &files).map_err(SpawnError::Io);
    let started = started.and_then(|()| wait_for_start(&connection, process.id()));
    let mut files = started
        .inspect_err(|_| {
            connection.0.close();
            process.wait().ok();
        })?
        .into_iter();

    let (sender, events) = mpsc::unbounded_channel();
    let reading = connection.clone();
    let reader = thread::Builder::new().name("command".into()).spawn(move || {
        while let Ok((report, mut files)) = reading.receive() {
            let event = match (report, files.pop()) {
                (Report::Loopback(address), _) => Event::Loopback(address),
                (Report::Forwarding(address), Some(file)) => {
                    Event::Forwarding(address, into_listener(file))
                }
                (Report::Exited(exit), _) => Event::Exited(exit),
                _ => continue,
            };
            sender.send(event).ok();
        }
        process.wait().ok();
    })?;
    let root = files.next();
    let network = files.next().zip(files.next()).map(|it| SharedNetwork(Arc::new(it.into())));
    let proxy = files.next().map(into_listener);
    Ok(Child {
        connection,
        events,
        reader: Some(reader),
        root,
        network,
        policy,
        proxy,
        routes: HashMap::new(),
        decisions: JoinSet::new(),
        servers: JoinSet::new(),
    })
}

fn wait_for_start(connection: &Connection, helper: u32) -> Result<Vec<File>, SpawnError> {
    let unavailable = |reason| SpawnError::Unavailable(Unavailable { reason });
    loop {
        match connection.receive()? {
            (Report::NeedsIds, _) => {
                let mapped = platform::map_ids(helper);
                mapped
                    .map_err(|error| unavailable(format!("cannot map the user's id: {error}")))?;
                connection.send(&Instruction::IdsMapped, &[])?;
            }
            (Report::Unavailable(reason), _) => return Err(unavailable(reason)),
            (Report::NotStarted(number), _) => {
                return Err(io::Error::from_raw_os_error(number).into());
            }
            (_, files) => return Ok(files),
        }
    }
}

impl Child {
    /// Serves the command's network until it ends. It fails if the helper was killed. Safe to use
    /// in `select!`, but not to call again once it has returned.
    pub async fn wait(&mut self) -> io::Result<Exit> {
        if let Some(socket) = self.proxy.take() {
            self.serve(socket, Route::Proxy);
        }
        loop {
            let event = tokio::select! {
                event = self.events.recv() => event,
                Some(Ok((address, route))) = self.decisions.join_next() => {
                    self.instruct(&Instruction::Loopback { address, is_allowed: route.is_some() });
                    self.routes.extend(route.map(|route| (address, route)));
                    continue;
                }
            };
            match event.ok_or_else(|| io::Error::other("it was killed from outside"))? {
                Event::Loopback(address) => {
                    let policy = self.policy.clone();
                    let decide = async move { route_to_loopback(address, &*policy?).await };
                    self.decisions.spawn(async move { (address, decide.await) });
                }
                Event::Forwarding(address, socket) => {
                    if let Some(route) = self.routes.get(&address) {
                        self.serve(socket, route.clone());
                    }
                }
                Event::Exited(exit) => {
                    // Nobody need wait while the system dismantles the namespaces.
                    self.reader = None;
                    return Ok(exit);
                }
            }
        }
    }

    fn serve(&mut self, socket: TcpListener, route: Route) {
        if let Some(policy) = &self.policy {
            self.servers.spawn(proxy::serve(socket, route, policy.clone()));
        }
    }

    /// Sends SIGTERM to the command and its children, and kills those that are left after a while.
    pub fn terminate(&self) {
        self.instruct(&Instruction::Terminate);
    }

    fn instruct(&self, instruction: &Instruction) {
        // It fails only if the command has ended, which the next event says.
        self.connection.send(instruction, &[]).ok();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.connection.0.close();
        self.reader.take().map(JoinHandle::join);
    }
}
