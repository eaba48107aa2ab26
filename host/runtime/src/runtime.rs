//! Wires the services together. This is the one place that names them all.

use std::{mem, ops::Deref, sync::Arc, time::Duration};

use agentos_agents::Agents;
use agentos_bus::{Bus, EventLog, Service, Subscription, Supervisor, blocking};
use agentos_event_queue::EventQueue;
use agentos_events::Events;
use agentos_home::{Home, secrets};
use agentos_models::Models;
use agentos_orchestrator::{HostTools, Orchestrator, RunMode};
use agentos_overlay::Journal;
use agentos_protocol::{
    Failure, SystemEvent, event_queue::DrainEvents, workspace::AwaitBackgroundTurns,
};
use agentos_registry::Registry;
use agentos_voice::Voice;
use agentos_workspace::{ThreadStore, Workspaces};
use tokio::{runtime::Handle, time::timeout};

use crate::{Builder, Session, builder::Setup, scratch::Scratch};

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

/// One process's services on one home. It has every method of a [`Session`].
pub struct Runtime {
    pub(crate) home: Home,
    pub(crate) bus: Bus,
    pub(crate) supervisor: Supervisor,
    pub(crate) session: Session,
    pub(crate) setup: Setup,
    pub(crate) host_tools: HostTools,
    /// Holds the home, unless the program named one.
    pub(crate) scratch: Option<Arc<Scratch>>,
}

impl Runtime {
    /// Returns a builder for a runtime with no tools, no model, nobody to ask and no lasting home.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Returns the home, which is temporary unless the builder named one.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Returns the bus that the services answer on.
    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    /// Receives every later event. None is lost, so read them or drop the subscription.
    pub fn events(&self) -> Subscription {
        self.bus.subscribe(|_| true)
    }

    /// Starts the services, each after those that it sends requests to. Call it once, on a
    /// runtime from [`Builder::build`].
    pub async fn start(&mut self, level: ServiceLevel) -> Result<(), Failure> {
        let home = self.home.clone();
        // First, since it listens from now on for the agents that plugins ask for.
        let workspaces = Workspaces::new(&self.bus, &home);
        if level >= ServiceLevel::Models {
            let mut models = Models::new(&home).with_model(self.setup.model.clone());
            if self.scratch.is_some() {
                // No other process could read the log, and a download would be thrown away.
                models = models.without_discovery();
            } else {
                let secrets_home = home.clone();
                let mask = move || secrets::mask(&secrets_home);
                self.supervisor.start(EventLog::new(&self.bus, home.events(), mask)).await?;
            }
            self.supervisor.start(models).await?;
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
            .publish(SystemEvent::CommandStarted { command: self.setup.name.clone(), services });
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
        for component in self.setup.components.clone() {
            let home = home.clone();
            let registry = registry.clone();
            let is_temporary = self.scratch.is_some();
            let program = self.setup.name.clone();
            blocking(move || component.install(&home, is_temporary, &registry, &program)).await?;
        }
        let undo_bytes = u64::from(home.config().limits.undo_mib) << 20;
        let output_bytes = u64::from(home.config().limits.undo_output_mib) << 20;
        let journal = Journal::new(home.undo(), undo_bytes, notify()).keeping_output(output_bytes);
        let journal = Arc::new(journal);
        let queue = Arc::new(EventQueue::new(home));
        let fires_timers = mode == RunMode::LongRunning;
        let events =
            Events::new(bus, home, registry.clone(), journal.clone(), queue.clone(), fires_timers);
        let orchestrator =
            Orchestrator::new(bus, home, registry, journal, queue, mode, self.setup.approval_hint)?
                .with_host_tools(self.host_tools.clone());
        self.supervisor.start(orchestrator).await?;
        self.supervisor.start(events).await
    }

    /// Opens the plugins' files with no service, for changes that running processes then pick up.
    /// `report` is told of reloads and bad builds.
    pub fn open_registry(
        &self,
        report: impl Fn(String) + Send + Sync + 'static,
    ) -> Result<Registry, Failure> {
        let registry = Registry::open(&self.home, self.setup.bundle, report)?;
        self.setup.on_progress.into_iter().for_each(|show| registry.on_progress(show));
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

    /// Cancels what is running, stops the services, and removes a temporary home. Dropping the
    /// runtime does the same, without waiting for it.
    pub async fn stop(mut self) {
        self.bus.context().publish(SystemEvent::CommandEnded {});
        self.shut_down().await;
    }

    fn shut_down(&mut self) -> impl Future<Output = ()> + use<> {
        self.session.close();
        let supervisor = mem::replace(&mut self.supervisor, Supervisor::new(&self.bus));
        let scratch = self.scratch.take();
        async move {
            supervisor.stop().await;
            scratch.iter().for_each(|scratch| scratch.remove());
        }
    }
}

impl Deref for Runtime {
    type Target = Session;

    fn deref(&self) -> &Session {
        &self.session
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        let stopping = self.shut_down();
        if let Ok(tokio) = Handle::try_current() {
            tokio.spawn(stopping);
        }
    }
}
