//! The orchestrator's state, and the requests that it serves.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
};

use agentos_bus::{Bus, Context, Service, Tasks};
use agentos_home::{Home, log::Log};
use agentos_overlay::{Journal, JournalUsage, Quota, Rules};
use agentos_protocol::{
    Failure, Id, ThreadId, ToolName,
    history::{DryRunChanges, EndDryRun, ForkDryRun, History, ListUnfinished, Undo},
    plugin::{Emit, ListPlugins, Settle, TimersFire},
    tool::{CheckServers, GatherContext, ListTools, QueueCall, ReadGuidance, RunBatch},
};
use agentos_registry::{Bundled, Registry};
use parking_lot::Mutex;

use crate::{
    blocking,
    capabilities::http::Clients,
    catalog::Catalog,
    dry_runs::DryRuns,
    instances::Instances,
    mail::{FiredTimers, Office},
    mcp::Servers,
    queue::Queue,
    slots::Slots,
};

/// Far more turns than are ever in progress at once.
const REMEMBERED_SCOPES: usize = 256;

/// How long the process means to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stay {
    /// For one command. It handles only the events that it sets off itself.
    Brief,
    /// For as long as another program uses its tools. It also watches plugins.
    Watching,
    /// Until it is stopped. It also keeps services up and fires timers.
    Resident,
}

/// The service that checks, orders, runs and commits every call.
pub struct Orchestrator {
    pub(crate) bus: Bus,
    pub(crate) home: Home,
    pub(crate) stay: Stay,
    pub(crate) registry: Arc<Registry>,
    pub(crate) journal: Journal,
    pub(crate) rules: Arc<Rules>,
    pub(crate) slots: Arc<Slots>,
    pub(crate) audit: Log,
    pub(crate) instances: Instances,
    pub(crate) office: Office,
    pub(crate) fired_timers: FiredTimers,
    pub(crate) clients: Clients,
    pub(crate) servers: Servers,
    pub(crate) queue: Queue,
    pub(crate) catalog: Catalog,
    /// The tools whose changes go ahead unasked until the process ends.
    pub(crate) trusted: Mutex<HashSet<(Option<ThreadId>, ToolName)>>,
    /// The turns that have read a web page or an MCP result, newest first.
    pub(crate) untrusted_scopes: Mutex<VecDeque<Id>>,
    pub(crate) dry_runs: DryRuns,
    entries: Mutex<VecDeque<(Id, Entry)>>,
}

/// The history entry that a scope's commits join.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) id: u64,
    /// Bytes of old contents that it holds so far.
    pub(crate) kept: JournalUsage,
}

impl Orchestrator {
    /// Puts the bundled plugins in the home, and runs none yet.
    pub fn new(
        bus: &Bus,
        home: &Home,
        bundled: &'static [Bundled],
        stay: Stay,
    ) -> Result<Self, Failure> {
        let reporter = || {
            let bus = bus.clone();
            move |text| bus.context().notify(text)
        };
        let config = home.config();
        // People link parts of the home into their dotfiles, and those must be out of reach too.
        let linked = [home.plugins(), home.agents(), home.config_file()].into_iter();
        let linked =
            linked.filter(|path| path.is_symlink()).filter_map(|path| path.canonicalize().ok());
        let reserved = linked.chain([home.root().into(), home.cache().into()]).collect();
        let registry = Registry::open(home, bundled, reporter())?;
        Ok(Self {
            bus: bus.clone(),
            home: home.clone(),
            stay,
            fired_timers: FiredTimers::new(registry.mailboxes(), home.plugins()),
            registry: registry.into(),
            journal: Journal::new(home.undo(), u64::from(config.limits.undo_mib) << 20, reporter()),
            rules: Rules::new(&config.files, reserved)?.into(),
            slots: Slots::new(config.max_parallel()),
            audit: Log::new(home.audit()),
            instances: Instances::default(),
            office: Office::default(),
            clients: Clients::default(),
            servers: Servers::new(bus, home),
            queue: Queue::default(),
            catalog: Catalog::default(),
            trusted: Mutex::default(),
            untrusted_scopes: Mutex::default(),
            dry_runs: DryRuns::default(),
            entries: Mutex::default(),
        })
    }

    /// As in [`Registry::on_progress`].
    pub fn on_progress(&self, show: fn(Option<&str>)) {
        self.registry.on_progress(show);
    }

    /// Tells the person something that belongs to no one request.
    pub(crate) fn announce(&self, text: impl ToString) {
        self.bus.context().notify(text.to_string());
    }

    pub(crate) fn quota(&self) -> Quota {
        Quota::new(u64::from(self.home.config().limits.staged_mib) << 20, self.home.cache().into())
    }

    pub(crate) fn entry_of(&self, scope: Id) -> Option<Entry> {
        self.entries.lock().iter().find(|(known, _)| *known == scope).map(|(_, entry)| *entry)
    }

    pub(crate) fn set_entry(&self, scope: Id, entry: Entry) {
        let mut entries = self.entries.lock();
        entries.retain(|(known, _)| *known != scope);
        entries.push_front((scope, entry));
        entries.truncate(REMEMBERED_SCOPES);
    }
}

#[async_trait::async_trait]
impl Service for Orchestrator {
    fn name(&self) -> &'static str {
        "orchestrator"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        // Reading can go on. Any commit tries again, and fails with this.
        if let Err(failure) = self.journal.recover() {
            self.announce(failure);
        }
        tasks.serve(&self, |this, request: RunBatch, context| this.run_batch(request, context));
        tasks.serve(&self, |this, request: QueueCall, context| this.enqueue(request, context));
        tasks.serve(&self, |this, ListTools { caller }, context| this.list_tools(caller, context));
        tasks.serve(&self, |this, ListPlugins, _| blocking(move || this.list_plugins()));
        tasks.serve(&self, |this, CheckServers, context| this.check_servers(context));
        tasks.serve(&self, |this, TimersFire, _| async move { Ok(this.timers_fire()) });
        tasks.serve(&self, |this, request: DryRunChanges, _| {
            blocking(move || this.dry_run_changes(&request))
        });
        tasks.serve(&self, |this, request: ForkDryRun, _| async move {
            this.fork_dry_run(&request);
            Ok(())
        });
        tasks.serve(&self, |this, EndDryRun(id), _| {
            blocking(move || {
                this.end_dry_run(id);
                Ok(())
            })
        });
        tasks.serve(&self, |this, ReadGuidance { folder }, _| {
            blocking(move || this.guidance(&folder))
        });
        tasks.serve(&self, |this, request: History, _| async move {
            this.queue.commits_landed().await;
            blocking(move || this.journal.history(&request.folder)).await
        });
        tasks.serve(&self, |this, request: Undo, context| this.undo(request, context));
        tasks.serve(&self, |this, ListUnfinished, _| {
            blocking(move || this.journal.recover().map(|()| this.journal.unfinished(None)))
        });
        tasks.serve(&self, |this, request: GatherContext, context| this.gather(request, context));
        tasks.serve(&self, |this, request: Emit, context| this.emit(request, context));
        tasks.serve(&self, |this, _: Settle, context: Context| async move {
            this.office.settle(&context).await
        });
        tasks.spawn(self.clone().deliver_mail());
        match self.stay {
            Stay::Brief => {}
            Stay::Watching => self.watch(tasks, Arc::default()).await,
            Stay::Resident => self.reside(tasks).await,
        }
        Ok(())
    }

    async fn stop(&self) {
        self.servers.stop().await;
        for stopping in self.instances.take_unless(|_| false) {
            tokio::task::spawn_blocking(move || stopping.stop()).await.ok();
        }
    }
}
