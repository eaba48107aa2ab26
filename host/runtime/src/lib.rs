//! Wires the services together. This is the one place that names them all, and the library that
//! a program embeds to run AgentOS: start a [`Runtime`], and send requests on its bus.

mod replay;

use std::{sync::Arc, time::Duration};

use agentos_agents::Agents;
use agentos_bus::{Bus, EventLog, Service, Supervisor};
use agentos_event_queue::EventQueue;
use agentos_events::Events;
use agentos_home::{Home, secrets};
use agentos_models::Models;
use agentos_orchestrator::{Orchestrator, RunMode};
use agentos_overlay::Journal;
use agentos_protocol::{
    Failure, SystemEvent, event_queue::DrainEvents, workspace::AwaitBackgroundTurns,
};
use agentos_registry::{Bundle, Registry};
use agentos_voice::Voice;
use agentos_workspace::{ThreadStore, Workspaces};
use tokio::time::timeout;

pub use agentos_models::key_variables;

/// How long a server's shutdown waits for queued events. The rest wait in the home.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
/// How long it then waits for the agents that plugins started to stop.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// Which services run. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum ServiceLevel {
    /// Workspaces and agents, which only keep files until they are asked for a turn.
    Workspace,
    /// Adds models and the event log.
    Models,
    /// Adds tools, and the events that this process sets off.
    Tools,
    /// Also reloads plugins when their files change.
    WatchPlugins,
    /// Also fires timers, and keeps plugins' services up.
    LongRunning,
}

/// One process's services on one home.
pub struct Runtime {
    home: Home,
    bundle: Bundle,
    bus: Bus,
    supervisor: Supervisor,
    on_progress: Option<fn(Option<&str>)>,
}

impl Runtime {
    /// Starts no service, so that a subscriber to [`Self::bus`] can see every event.
    pub fn new(home: Home, bundle: Bundle) -> Self {
        let bus = Bus::default();
        Self { home, bundle, supervisor: Supervisor::new(&bus), bus, on_progress: None }
    }

    /// `show` gets a line when a plugin starts to compile, and `None` when it has.
    #[must_use]
    pub fn on_progress(self, show: fn(Option<&str>)) -> Self {
        Self { on_progress: Some(show), ..self }
    }

    /// Returns the bus that the services answer on.
    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    /// Starts the services, each after those that it sends requests to. `command` names this
    /// process in the event log.
    pub async fn start(&mut self, level: ServiceLevel, command: &str) -> Result<(), Failure> {
        let home = self.home.clone();
        // First, since it listens from now on for the agents that plugins ask for.
        let workspaces = Workspaces::new(&self.bus, &home);
        if level >= ServiceLevel::Models {
            let secrets_home = home.clone();
            let mask = move || secrets::mask(&secrets_home);
            self.supervisor.start(EventLog::new(&self.bus, home.events(), mask)).await?;
            self.supervisor.start(Models::new(&home)).await?;
        }
        self.supervisor.start(ThreadStore::new(&home)).await?;
        if level >= ServiceLevel::Tools {
            self.start_tools(level).await?;
        }
        self.supervisor.start(Agents::new(&home)).await?;
        self.supervisor.start(workspaces).await?;
        let services = self.supervisor.names();
        self.bus
            .context()
            .publish(SystemEvent::CommandStarted { command: command.into(), services });
        Ok(())
    }

    async fn start_tools(&mut self, level: ServiceLevel) -> Result<(), Failure> {
        let Self { bus, home, .. } = &*self;
        let notify = || {
            let bus = bus.clone();
            move |text| bus.context().notify(text)
        };
        let mode = match level {
            ServiceLevel::LongRunning => RunMode::LongRunning,
            ServiceLevel::WatchPlugins => RunMode::WatchPlugins,
            _ => RunMode::OneShot,
        };
        let registry = Arc::new(self.open_registry(notify())?);
        let undo_bytes = u64::from(home.config().limits.undo_mib) << 20;
        let output_bytes = u64::from(home.config().limits.undo_output_mib) << 20;
        let journal = Journal::new(home.undo(), undo_bytes, notify()).keeping_output(output_bytes);
        let journal = Arc::new(journal);
        let queue = Arc::new(EventQueue::new(home));
        let fires_timers = mode == RunMode::LongRunning;
        let events =
            Events::new(bus, home, registry.clone(), journal.clone(), queue.clone(), fires_timers);
        let orchestrator = Orchestrator::new(bus, home, registry, journal, queue, mode)?;
        self.supervisor.start(orchestrator).await?;
        self.supervisor.start(events).await
    }

    /// Opens the plugins' files with no service, for changes that running processes then pick up.
    /// `report` is told of reloads and bad builds.
    pub fn open_registry(
        &self,
        report: impl Fn(String) + Send + Sync + 'static,
    ) -> Result<Registry, Failure> {
        let registry = Registry::open(&self.home, self.bundle, report)?;
        self.on_progress.into_iter().for_each(|show| registry.on_progress(show));
        Ok(registry)
    }

    /// Starts one more service, such as a server.
    pub async fn add(&mut self, service: impl Service) -> Result<(), Failure> {
        let name = service.name().to_owned();
        self.supervisor.start(service).await?;
        self.bus.context().publish(SystemEvent::Health { service: name, problem: None });
        Ok(())
    }

    /// Starts the voice service.
    pub async fn add_voice(&mut self) -> Result<(), Failure> {
        self.add(Voice::new(&self.home)).await
    }

    /// Gives queued events a moment, and stops the agents that plugins started. It is for a
    /// shutdown that nobody is there to cut short.
    pub async fn cancel_background_work(&self) {
        let context = self.bus.context();
        timeout(DRAIN_TIMEOUT, context.request(DrainEvents)).await.ok();
        context.cancel();
        timeout(STOP_TIMEOUT, context.request(AwaitBackgroundTurns)).await.ok();
    }

    /// Stops the services, in the reverse of the order that they started in.
    pub async fn stop(self) {
        self.bus.context().publish(SystemEvent::CommandEnded {});
        self.supervisor.stop().await;
    }
}

/// Lets this program compile plugins and run commands in processes of its own. Call it first in
/// `main`. In a process that was started for such work, it does that and exits.
pub fn enable_helper_processes() {
    agentos_confine::enable_helper_process();
    agentos_registry::enable_compiler_process();
}
