//! The orchestrator's parts, and the requests that it serves.

use std::sync::Arc;

use agentos_bus::{Bus, Service, Tasks, blocking};
use agentos_event_queue::EventQueue;
use agentos_home::Home;
use agentos_mcp_client::{Confiner, McpClient};
use agentos_overlay::Journal;
use agentos_protocol::{
    Erased, Failure,
    allowance::{ListAllowances, RevokeAllowance},
    history::{DryRunChanges, EndDryRun, FindHistoryEntry, ForkDryRun, ListUnfinished},
    tool::{CheckConfinement, ReadAgentsMd},
};
use agentos_registry::Registry;
use agentos_storage::rotating_log::RotatingLog;
use tokio::sync::Notify;

use crate::{
    agents_md,
    approval::Trust,
    batch, catalog,
    commands::{Sessions, check_confinement},
    commit::Committer,
    context_tools,
    dry_runs::{self, DryRuns},
    event_handlers,
    host_tool::HostTools,
    mcp_servers, plugin_health, plugin_management, plugin_reload,
    plugin_tool::Plugins,
    queue::{self, CallQueue},
    recording,
    shared_completions::SharedCompletions,
    thread_servers::{self, ThreadServers},
    undo,
};

/// How long the process means to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunMode {
    /// Runs one command.
    OneShot,
    /// Runs for as long as another program uses its tools, and so reloads plugins.
    WatchPlugins,
    /// Runs until it is stopped, and so also keeps plugins' services up.
    LongRunning,
}

/// The service that checks, orders, runs and commits every call.
pub struct Orchestrator {
    pub(crate) bus: Bus,
    pub(crate) home: Home,
    pub(crate) plugins: Erased<Plugins>,
    pub(crate) mcp: Erased<McpClient>,
    pub(crate) thread_servers: Erased<ThreadServers>,
    pub(crate) host_tools: Erased<HostTools>,
    /// Tells whoever had nobody to ask how to approve a call.
    pub(crate) approval_hint: &'static str,
    pub(crate) trust: Trust,
    pub(crate) queue: CallQueue,
    pub(crate) committer: Committer,
    pub(crate) dry_runs: Erased<DryRuns>,
    pub(crate) sessions: Erased<Sessions>,
    pub(crate) completions: SharedCompletions,
    pub(crate) audit: RotatingLog,
    pub(crate) mode: RunMode,
}

impl Orchestrator {
    /// Runs no plugin and starts no MCP server yet.
    pub fn new(
        bus: &Bus,
        home: &Home,
        registry: Arc<Registry>,
        journal: Arc<Journal>,
        events: Arc<EventQueue>,
        mode: RunMode,
        approval_hint: &'static str,
    ) -> Result<Self, Failure> {
        let plugins = Plugins::new(home, registry, events)?;
        let confiner =
            Confiner { home: home.clone(), rules: plugins.rules.clone(), journal: journal.clone() };
        Ok(Self {
            bus: bus.clone(),
            home: home.clone(),
            plugins: plugins.into(),
            mcp: McpClient::new(bus, &confiner).into(),
            host_tools: Erased::default(),
            approval_hint,
            sessions: Erased::default(),
            thread_servers: ThreadServers::new(confiner).into(),
            completions: SharedCompletions::default(),
            trust: Trust::default(),
            queue: CallQueue::default(),
            committer: Committer::new(journal),
            dry_runs: DryRuns::new(home).into(),
            audit: RotatingLog::new(home.audit()),
            mode,
        })
    }

    /// Offers the embedding program's own tools, each in place of any other of its name.
    #[must_use]
    pub fn with_host_tools(self, host_tools: HostTools) -> Self {
        Self { host_tools: host_tools.into(), ..self }
    }

    /// Tells the person something that belongs to no one request.
    pub(crate) fn notify(&self, text: impl ToString) {
        self.bus.context().notify(text.to_string());
    }
}

#[async_trait::async_trait]
impl Service for Orchestrator {
    fn name(&self) -> &'static str {
        "orchestrator"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        // Reading can go on. Any commit tries again, and fails with this.
        if let Err(failure) = self.committer.journal.recover() {
            self.notify(failure);
        }
        tasks.serve(&self, batch::run);
        tasks.serve(&self, queue::run);
        tasks.serve(&self, recording::record);
        tasks.serve(&self, recording::replay);
        tasks.serve(&self, context_tools::gather);
        tasks.serve(&self, event_handlers::emit);
        tasks.serve(&self, event_handlers::deliver);
        tasks.serve(&self, |this, ReadAgentsMd { folder }, _| {
            blocking(move || Ok(agents_md::read_all(&this.plugins, &folder)))
        });

        tasks.serve(&self, catalog::list_tools);
        tasks.serve(&self, mcp_servers::check);
        tasks.serve(&self, mcp_servers::list_instructions);
        tasks.serve(&self, mcp_servers::list_prompts);
        tasks.serve(&self, mcp_servers::list_resources);
        tasks.serve(&self, mcp_servers::get_prompt);
        tasks.serve(&self, |this, CheckConfinement { folder }, _| check_confinement(this, folder));
        tasks.serve(&self, thread_servers::set);
        tasks.serve(&self, plugin_management::list);
        tasks.serve(&self, plugin_management::install);
        tasks.serve(&self, plugin_management::change);

        tasks.serve(&self, |this, request: DryRunChanges, _| {
            blocking(move || dry_runs::changes(&this, &request))
        });
        tasks.serve(&self, |this, ForkDryRun { from, to }, _| async move {
            this.dry_runs.fork(from, to);
            Ok(())
        });
        tasks.serve(&self, |this, EndDryRun(id), _| async move {
            this.sessions.end(Some(id)).await;
            blocking(move || {
                dry_runs::end(&this, id);
                Ok(())
            })
            .await
        });

        tasks.serve(&self, |this, ListAllowances(thread), _| async move {
            Ok(this.trust.allowances(&Some(thread)))
        });
        tasks.serve(&self, |this, RevokeAllowance(thread, allowance), _| async move {
            this.trust.revoke(thread, &allowance);
            Ok(())
        });

        tasks.serve(&self, undo::history);
        tasks.serve(&self, undo::history_page);
        tasks.serve(&self, undo::history_entries);
        tasks.serve(&self, undo::undo);
        tasks.serve(&self, |this, FindHistoryEntry { scope }, _| async move {
            Ok(this.committer.entry_id(scope))
        });
        tasks.serve(&self, |this, ListUnfinished, _| {
            let journal = this.committer.journal.clone();
            blocking(move || journal.recover().map(|()| journal.unfinished(None)))
        });

        let reloaded = Arc::new(Notify::new());
        if self.mode == RunMode::LongRunning {
            tasks.spawn(plugin_health::supervise(self.clone(), reloaded.clone()));
        }
        if self.mode != RunMode::OneShot {
            plugin_reload::watch(self, tasks, reloaded).await;
        }
        Ok(())
    }

    async fn stop(&self) {
        self.sessions.end(None).await.into_iter().for_each(|notice| self.notify(notice));
        // Their layers are on the disk, and would be left there by a process that exits.
        self.dry_runs.clear();
        self.mcp.stop().await;
        self.thread_servers.stop().await;
        for stopping in self.plugins.instances.take_unless(|_| false) {
            tokio::task::spawn_blocking(move || stopping.stop()).await.ok();
        }
    }
}
