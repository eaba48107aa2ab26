//! Keeps one server up.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use agentos_bus::Bus;
use agentos_home::{Home, config::McpServer};
use agentos_protocol::{
    Code, Failure, PluginName, SystemEvent, ToolName,
    limit::wildcard_matches,
    manifest::{Category, Effect},
    tool::{Caller, ToolEvent, ToolInfo},
};
use parking_lot::Mutex;
use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{ClientRequest, PingRequest, Tool},
};
use serde_json::Value;
use tokio::{
    sync::{Notify, Semaphore, broadcast, watch},
    task::JoinHandle,
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{
    cause,
    connection::{self, Listener, Process, TIME_TO_EXIT, TIME_TO_FAIL},
    entry,
};

/// `npx` and `uvx` may have to download it first.
const TIME_TO_START: Duration = Duration::from_secs(60);
const TIME_TO_ANSWER_PING: Duration = Duration::from_secs(3);
const FIRST_DELAY: Duration = Duration::from_millis(250);
/// Also how long a server must stay up for its back-off to start over.
const LONGEST_DELAY: Duration = Duration::from_secs(60);
const LONGEST_TOOL_NAME: usize = 128;
const PROGRESS_BACKLOG: usize = 64;

#[derive(Clone)]
enum State {
    Starting,
    Up(Peer<RoleClient>),
    Down(Failure),
    Stopping,
}

pub(crate) struct Server {
    /// As the config has it.
    pub(super) name: String,
    pub(super) prefix: PluginName,
    pub(super) config: McpServer,
    pub(super) listener: Listener,
    /// Its own, so that calls which hang take no slot from plugins.
    pub(super) slots: Semaphore,
    /// A call got no answer, so the server may be gone or stuck.
    pub(super) suspect: Notify,
    bus: Bus,
    home: Home,
    state: watch::Sender<State>,
    /// Kept while it restarts, so that an agent's tools do not come and go.
    tools: Mutex<Arc<[ToolInfo]>>,
    first_wanted: OnceLock<Instant>,
    keeper: Mutex<Option<JoinHandle<()>>>,
    /// The first line of the last problem.
    reported: Mutex<Option<Option<String>>>,
}

impl Server {
    pub(super) fn new(
        name: &str,
        prefix: PluginName,
        config: &McpServer,
        bus: &Bus,
        home: &Home,
    ) -> Self {
        let progress = broadcast::Sender::new(PROGRESS_BACKLOG);
        Self {
            name: name.to_owned(),
            prefix,
            config: config.clone(),
            listener: Listener { list_changed: Arc::default(), progress },
            slots: Semaphore::new(home.config().max_parallel()),
            suspect: Notify::new(),
            bus: bus.clone(),
            home: home.clone(),
            state: watch::Sender::new(State::Starting),
            tools: Mutex::default(),
            first_wanted: OnceLock::new(),
            keeper: Mutex::default(),
            reported: Mutex::default(),
        }
    }

    pub(crate) fn is_safe(&self, tool: &ToolName) -> bool {
        let names = [tool.as_str(), tool.split().map_or("", |(_, name)| name)];
        self.config.safe.iter().any(|safe| names.iter().any(|name| wildcard_matches(safe, name)))
    }

    pub(super) fn is_admitted(&self, caller: &Caller) -> bool {
        caller.limits.iter().all(|limit| limit.admits_server(&self.prefix))
    }

    /// `patience` runs from the first time that it was wanted, so only early lists wait.
    pub(super) async fn tools_within(self: &Arc<Self>, patience: Duration) -> Vec<ToolInfo> {
        let mut state = self.start();
        let deadline = *self.first_wanted.get_or_init(Instant::now) + patience;
        let has_started = |state: &State| !matches!(state, State::Starting);
        if Instant::now() < deadline
            && timeout_at(deadline, state.wait_for(has_started)).await.is_err()
        {
            let slow =
                Failure::failed("it is slow to start, so its tools are left out until it has");
            self.report(Some(slow));
        }
        self.tools.lock().to_vec()
    }

    /// Waits for a start that is under way. One that is resting is tried again at once.
    pub(super) async fn connected(
        self: &Arc<Self>,
    ) -> Result<(Peer<RoleClient>, Arc<[ToolInfo]>), Failure> {
        let mut state = self.start();
        self.state.send_if_modified(|state| {
            let is_resting = matches!(state, State::Down(_));
            if is_resting {
                *state = State::Starting;
            }
            is_resting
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

    pub(super) async fn stop(&self) {
        let Some(keeper) = self.keeper.lock().take() else { return };
        self.state.send_replace(State::Stopping);
        keeper.await.ok();
        self.state.send_replace(State::Starting);
    }

    /// Tells of its health if that has changed. Last words may differ each time, so they do not count.
    pub(super) fn report(&self, problem: Option<Failure>) {
        let gist = problem.as_ref().and_then(|it| it.message.lines().next()).map(String::from);
        if self.reported.lock().replace(gist.clone()) == Some(gist) {
            return;
        }
        let (context, service) = (self.bus.context(), format!("MCP server {}", self.name));
        let problem = problem.map(|failure| failure.message);
        if let Some(problem) = &problem {
            context.notify(format!("{service}: {problem}"));
        }
        context.publish(SystemEvent::Health { service, problem });
    }

    fn start(self: &Arc<Self>) -> watch::Receiver<State> {
        let start = || tokio::spawn(self.clone().keep_up());
        self.keeper.lock().get_or_insert_with(start);
        self.state.subscribe()
    }

    fn set(&self, new: State) {
        self.state.send_modify(|state| {
            if !matches!(state, State::Stopping) {
                *state = new;
            }
        });
    }

    async fn until(&self, reached: fn(&State) -> bool) {
        self.state.subscribe().wait_for(reached).await.ok();
    }

    async fn keep_up(self: Arc<Self>) {
        let mut delay = FIRST_DELAY;
        loop {
            let (since, mut process) = (Instant::now(), None);
            let failure = tokio::select! {
                biased;
                () = self.until(|state| matches!(state, State::Stopping)) => None,
                Err(failure) = self.live(&mut process) => Some(failure),
            };
            let was_up = matches!(*self.state.borrow(), State::Up(_));
            self.set(State::Starting);
            let time = if failure.is_some() && !was_up { TIME_TO_FAIL } else { TIME_TO_EXIT };
            let last_words = match process {
                Some(process) => process.end(time).await,
                None => String::new(),
            };
            let Some(failure) = failure else { return };
            let failure = Failure::new(Code::UNAVAILABLE, failure).hint(last_words);
            self.report(Some(failure.clone()));
            if since.elapsed() > LONGEST_DELAY {
                delay = FIRST_DELAY;
            }
            if was_up {
                // Calls wait for the restart, since nothing says yet that it will fail.
                let stopping = self.until(|state| matches!(state, State::Stopping));
                timeout(delay, stopping).await.ok();
            } else {
                self.set(State::Down(failure));
                timeout(delay, self.until(|state| !matches!(state, State::Down(_)))).await.ok();
                self.set(State::Starting);
            }
            delay = LONGEST_DELAY.min(delay * 2);
        }
    }

    /// Connects, and stays until the connection fails.
    async fn live(&self, process: &mut Option<Process>) -> Result<(), Failure> {
        let target = entry::target(&self.config, |name| std::env::var(name).ok())?;
        let opening = connection::open(target, self.home.root(), self.listener.clone(), process);
        let session =
            timeout(TIME_TO_START, opening).await.map_err(|_| silent(TIME_TO_START))??;
        let peer = session.peer().clone();
        let tending = async {
            self.list(&peer).await?;
            self.set(State::Up(peer.clone()));
            self.report(None);
            loop {
                tokio::select! {
                    () = self.listener.list_changed.notified() => self.list(&peer).await?,
                    () = self.suspect.notified() => ping(&peer).await?,
                }
            }
        };
        // Dropping the session closes the server's input, which is how it is told to end.
        tokio::select! {
            failed = tending => failed,
            _ = session.waiting() => Err(Failure::failed("it stopped, and is being restarted")),
        }
    }

    async fn list(&self, peer: &Peer<RoleClient>) -> Result<(), Failure> {
        if peer.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
            return Ok(());
        }
        let listed = timeout(TIME_TO_START, peer.list_all_tools()).await;
        let listed = listed.map_err(|_| silent(TIME_TO_START))?.map_err(|error| {
            Failure::failed(format!("it did not list its tools: {}", cause::of(&error)))
        })?;
        let mut tools: Vec<_> = listed.into_iter().filter_map(|tool| self.describe(tool)).collect();
        // Providers refuse a request in which two tools have one name.
        tools.sort_by(|left, right| left.name.cmp(&right.name));
        tools.dedup_by(|left, right| left.name == right.name);
        if *std::mem::replace(&mut *self.tools.lock(), tools.as_slice().into()) != *tools {
            self.bus.context().publish(ToolEvent::ListChanged { source: self.prefix.clone() });
        }
        Ok(())
    }

    /// What a server says of a tool's harmlessness counts for nothing.
    fn describe(&self, tool: Tool) -> Option<ToolInfo> {
        let name = Some(&tool.name).filter(|name| name.len() <= LONGEST_TOOL_NAME)?;
        Some(ToolInfo {
            name: ToolName::join(&self.prefix, name),
            description: tool.description.unwrap_or_default().into(),
            parameters: Value::Object(Arc::unwrap_or_clone(tool.input_schema)),
            output: tool.output_schema.map(|schema| Value::Object(Arc::unwrap_or_clone(schema))),
            effect: Effect::External,
            category: Category::General,
            confirm: false,
            reaches_out: true,
        })
    }
}

fn silent(time: Duration) -> Failure {
    Failure::failed(format!("it gave no answer in {time:?}, and is being restarted"))
}

/// Even a refusal shows that it is there.
async fn ping(peer: &Peer<RoleClient>) -> Result<(), Failure> {
    let answer = peer.send_request(ClientRequest::PingRequest(PingRequest::default()));
    tokio::select! {
        answer = answer => match answer {
            Ok(_) | Err(ServiceError::McpError(_)) => Ok(()),
            Err(error) => Err(Failure::failed(format!("it is gone: {}", cause::of(&error)))),
        },
        () = sleep(TIME_TO_ANSWER_PING) => Err(silent(TIME_TO_ANSWER_PING)),
    }
}
