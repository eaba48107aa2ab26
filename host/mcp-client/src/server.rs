//! One server: its state and its tools.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
    time::Duration,
};

use agentos_bus::Bus;
use agentos_home::config::McpServer;
use agentos_protocol::{
    Failure, PluginName, SystemEvent, ToolName,
    manifest::{Category, Effect},
    policy::wildcard_matches,
    tool::{Caller, ToolInfo},
};
use parking_lot::Mutex;
use rmcp::{Peer, RoleClient, model::Tool};
use serde_json::{Value, json};
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore, watch},
    task::JoinHandle,
    time::{Instant, timeout_at},
};

use crate::{
    Confiner,
    listener::Listener,
    listing::{self, Listing},
    resources,
};

/// `npx` and `uvx` may have to download it first.
pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) enum State {
    Starting,
    Up(Peer<RoleClient>),
    Down(Failure),
    Stopping,
}

/// One MCP server from the config.
pub struct Server {
    /// The server's key in the config.
    pub(crate) name: String,
    pub(crate) prefix: PluginName,
    pub(crate) config: McpServer,
    pub(crate) listener: Arc<Listener>,
    /// Held while its login is renewed.
    pub(crate) renewing: Arc<tokio::sync::Mutex<()>>,
    /// Each server has its own, so that calls which hang take no slot from plugins.
    slots: Arc<Semaphore>,
    /// A call got no answer, so the server may be gone or stuck.
    pub(crate) needs_ping: Notify,
    bus: Bus,
    pub(crate) confiner: Confiner,
    pub(crate) state: watch::Sender<State>,
    /// Kept while it restarts, so that an agent's tools do not come and go.
    tools: Mutex<Arc<[ToolInfo]>>,
    /// Kept for the same reason.
    instructions: Mutex<Option<String>>,
    /// What the last listing lacked, so that it is said only once.
    listing_problems: Mutex<Vec<String>>,
    first_wanted: OnceLock<Instant>,
    supervisor: Mutex<Option<JoinHandle<()>>>,
    /// The health that was last published, if any has been.
    reported: Mutex<Option<Option<Failure>>>,
}

impl Server {
    pub(crate) fn new(
        name: &str,
        prefix: PluginName,
        config: &McpServer,
        bus: &Bus,
        confiner: &Confiner,
    ) -> Self {
        Self {
            name: name.to_owned(),
            listener: Listener::new(name, &prefix, &config.roots, bus).into(),
            renewing: Arc::default(),
            prefix,
            config: config.clone(),
            slots: Semaphore::new(confiner.home.config().max_parallel()).into(),
            needs_ping: Notify::new(),
            bus: bus.clone(),
            confiner: confiner.clone(),
            state: watch::Sender::new(State::Starting),
            tools: Mutex::default(),
            instructions: Mutex::default(),
            listing_problems: Mutex::default(),
            first_wanted: OnceLock::new(),
            supervisor: Mutex::default(),
            reported: Mutex::default(),
        }
    }

    /// Returns the server's key in the config.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns what the names of the server's tools start with.
    pub fn prefix(&self) -> &PluginName {
        &self.prefix
    }

    /// Waits until the server has room for one more call.
    pub async fn acquire_slot(&self) -> Result<OwnedSemaphorePermit, Failure> {
        self.slots.clone().acquire_owned().await.map_err(Failure::failed)
    }

    /// Whether the config lets this tool run unasked, and beside other calls.
    pub fn is_safe(&self, tool: &ToolName) -> bool {
        let names = [tool.as_str(), tool.split().map_or("", |(_, name)| name)];
        self.config.safe.iter().any(|safe| names.iter().any(|name| wildcard_matches(safe, name)))
    }

    /// Fails for a project's server, unless the project is in force in this working folder.
    pub fn check_folder(&self, folder: &Path) -> Result<(), Failure> {
        crate::project_of(&self.confiner.home, &self.name)
            .map_or(Ok(()), |it| it.check_folder(folder))
    }

    /// Whether every agent behind a call may use some tool of this server.
    pub fn admits(&self, caller: &Caller) -> bool {
        caller.limits.iter().all(|limit| limit.admits_server(&self.prefix))
    }

    /// Returns what the server said about using its tools when it last started.
    pub fn instructions(&self) -> Option<String> {
        self.instructions.lock().clone()
    }

    /// Returns whether the server is connected.
    pub fn is_up(&self) -> bool {
        matches!(*self.state.borrow(), State::Up(_))
    }

    /// `max_wait` runs from the first time that it was wanted, so only early lists wait.
    pub(crate) async fn tools_within(self: &Arc<Self>, max_wait: Duration) -> Vec<ToolInfo> {
        let mut state = self.start();
        let deadline = *self.first_wanted.get_or_init(Instant::now) + max_wait;
        let has_started = |state: &State| !matches!(state, State::Starting);
        if Instant::now() < deadline
            && timeout_at(deadline, state.wait_for(has_started)).await.is_err()
        {
            let slow =
                Failure::failed("it is slow to start, so its tools are left out until it has");
            self.report_health(Some(slow), "");
        }
        self.tools.lock().to_vec()
    }

    /// Waits for a start that is under way. One that is resting is tried again at once.
    pub(crate) async fn connected(
        self: &Arc<Self>,
    ) -> Result<(Peer<RoleClient>, Arc<[ToolInfo]>), Failure> {
        let mut state = self.start();
        self.state.send_if_modified(|state| {
            let is_backing_off = matches!(state, State::Down(_));
            if is_backing_off {
                *state = State::Starting;
            }
            is_backing_off
        });
        let settled = state.wait_for(|state| match state {
            State::Starting => false,
            State::Up(peer) => !peer.is_transport_closed(),
            State::Down(_) | State::Stopping => true,
        });
        match settled.await.map(|state| state.clone()) {
            Ok(State::Up(peer)) => Ok((peer, self.tools.lock().clone())),
            Ok(State::Down(failure)) => Err(failure),
            _ => Err(Failure::cancelled()),
        }
    }

    pub(crate) async fn stop(&self) {
        let Some(supervisor) = self.supervisor.lock().take() else { return };
        self.state.send_replace(State::Stopping);
        supervisor.await.ok();
        drop(self.renewing.lock().await);
        self.state.send_replace(State::Starting);
    }

    /// Publishes the server's health if that has changed. `stderr` is shown under a problem, and
    /// does not count as a change, since it may differ each time.
    pub(crate) fn report_health(&self, problem: Option<Failure>, stderr: &str) {
        if self.reported.lock().replace(problem.clone()).as_ref() == Some(&problem) {
            return;
        }
        let context = self.bus.context();
        let service = format!("MCP server {}", self.name);
        let problem = problem.map(|failure| failure.hint(stderr).message);
        if let Some(problem) = &problem {
            context.notify(format!("{service}: {problem}"));
        }
        context.publish(SystemEvent::Health { service, problem });
    }

    fn start(self: &Arc<Self>) -> watch::Receiver<State> {
        let start = || tokio::spawn(self.clone().supervise());
        self.supervisor.lock().get_or_insert_with(start);
        self.state.subscribe()
    }

    pub(crate) async fn list(&self, peer: &Peer<RoleClient>) -> Result<(), Failure> {
        let offers = peer.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
        let instructions = peer.peer_info().and_then(|info| info.instructions.clone());
        *self.instructions.lock() = instructions.filter(|text| !text.trim().is_empty());
        let Listing { tools, problems } = match offers.tools {
            Some(_) => listing::list(peer).await?,
            None => Listing::default(),
        };
        if std::mem::replace(&mut *self.listing_problems.lock(), problems.clone()) != problems {
            for problem in problems {
                self.bus.context().notify(format!("MCP server {}: {problem}", self.name));
            }
        }
        let mut tools: Vec<_> = tools.into_iter().map(|tool| self.describe(tool)).collect();
        tools.retain(|tool| !resources::is_resource_tool(&tool.name));
        if offers.resources.is_some() {
            tools.extend(resources::tools(&self.name).into_iter().map(|tool| self.describe(tool)));
        }
        // Providers refuse a request in which two tools have one name.
        tools.sort_by(|left, right| left.name.cmp(&right.name));
        tools.dedup_by(|left, right| left.name == right.name);
        if *std::mem::replace(&mut *self.tools.lock(), tools.as_slice().into()) != *tools {
            self.listener.publish_list_changed();
        }
        Ok(())
    }

    /// What a server says of a tool's harmlessness counts for nothing.
    fn describe(&self, tool: Tool) -> ToolInfo {
        ToolInfo {
            name: ToolName::join(&self.prefix, &tool.name),
            description: tool.description.unwrap_or_default().into(),
            parameters: Value::Object(Arc::unwrap_or_clone(tool.input_schema)),
            output: tool.output_schema.map(|schema| Value::Object(Arc::unwrap_or_clone(schema))),
            effect: Effect::External,
            category: Category::General,
            confirm: false,
            reaches_out: true,
            annotations: serde_json::from_value(json!(tool.annotations)).unwrap_or_default(),
        }
    }
}
