//! A call to a WebAssembly plugin: one of its tools, or its handler for an event.

mod attempt;
mod capabilities;
mod inner_attempt;
mod instances;
pub(crate) mod mounts;
mod outcome;
mod prepare;
mod program;
mod staging;
mod storage_limits;

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use agentos_bus::blocking;
use agentos_event_queue::{EventQueue, PendingEvent};
use agentos_home::Home;
use agentos_network::PinnedClients;
use agentos_overlay::{PathRules, Permissions};
use agentos_protocol::{Failure, host_rule::HostRule, manifest::Effect, tool::ToolCall};
use agentos_registry::{Plugin, Registry};
use agentos_sandbox::{GuestExport, Mounts, ProgramInput};
pub(crate) use capabilities::{check_topic, invalid, parse};
pub(crate) use inner_attempt::InnerWork;
pub(crate) use prepare::{MountedPlugins, Preparer};

use self::instances::Instances;
use crate::{
    approval::{self, ApprovalReason},
    commit,
    grant_checks::outside_reads::OutsideRead,
    handler::{Attempt, Footprint, Permit, Step, ToolHandler},
    plugin_health::Health,
    plugin_reload::Reloads,
    request::RequestContext,
    slots::Slots,
};

/// What all the plugins' calls in a process share.
pub(crate) struct Plugins {
    pub(crate) registry: Arc<Registry>,
    pub(crate) events: Arc<EventQueue>,
    pub(crate) rules: Arc<PathRules>,
    pub(crate) instances: Instances,
    pub(crate) reloads: Reloads,
    pub(crate) health: Health,
    pub(crate) slots: Arc<Slots>,
    http_clients: PinnedClients,
}

impl Plugins {
    pub(crate) fn new(
        home: &Home,
        registry: Arc<Registry>,
        events: Arc<EventQueue>,
    ) -> Result<Self, Failure> {
        let config = home.config();
        let reserved = home.reserved_paths();
        Ok(Self {
            registry,
            events,
            rules: PathRules::new(&config.files.hidden, &config.files.read_only, reserved)?.into(),
            instances: Instances::default(),
            reloads: Reloads::default(),
            health: Health::default(),
            slots: Slots::new(config.max_parallel()),
            http_clients: PinnedClients::default(),
        })
    }

    /// Returns the enabled plugins, which may have to be loaded first.
    pub(crate) async fn enabled(&self) -> Result<Vec<Arc<Plugin>>, Failure> {
        let registry = self.registry.clone();
        blocking(move || registry.enabled()).await
    }
}

/// What the guest is given.
pub(crate) enum GuestInput {
    Tool { name: String, arguments: String },
    Typed { name: String, arguments: serde_json::Value, input: ProgramInput },
    Program(ProgramInput),
    Event { json: String, pending: Option<Box<PendingEvent>> },
}

/// A call that has passed its checks.
pub(crate) struct PluginCall {
    /// The call as it was asked for. For an event, the tool is `PLUGIN_TOPIC`.
    pub(crate) call: ToolCall,
    pub(crate) plugin: Arc<Plugin>,
    /// The tool's position in the manifest. An event has none.
    tool_index: Option<usize>,
    input: GuestInput,
    pub(crate) confirm: bool,
    pub(crate) rights: Permissions,
    pub(crate) mounts: Mounts,
    pub(crate) footprint: Footprint,
    /// The paths in the arguments that are among `rights` only if the person approves.
    pub(crate) outside_reads: Vec<OutsideRead>,
    /// The call starts as `write`, and may go on to act outside.
    is_external_on_demand: bool,
    /// The history has this as an external call.
    is_recorded: AtomicBool,
    /// The call has done something that running it again would do twice.
    is_unrepeatable: AtomicBool,
}

impl PluginCall {
    pub(crate) fn effect(&self) -> Effect {
        self.footprint.effect
    }

    /// Returns the most that the call may come to do.
    pub(crate) fn max_effect(&self) -> Effect {
        if self.is_external_on_demand { Effect::External } else { self.effect() }
    }

    /// Returns whether the person must be asked when the call first comes to act outside.
    pub(crate) fn asks_before_acting(&self) -> bool {
        let approved = &self.plugin.config.grants.approved;
        self.is_external_on_demand && approved.iter().all(|tool| tool != self.short_name())
    }

    /// Returns the hosts that the person has allowed for this run, if the plugin could have asked.
    pub(crate) fn allowed_hosts<'a>(&self, request: &'a RequestContext) -> &'a [HostRule] {
        let applies = self.plugin.config.grants.asking || request.options.attached.is_some();
        if applies { &request.options.allowed.hosts } else { &[] }
    }

    pub(crate) fn forbid_rerun(&self) {
        self.is_unrepeatable.store(true, Ordering::Relaxed);
    }

    /// Returns whether the call can start again after a conflict.
    pub(crate) fn can_rerun(&self, request: &RequestContext) -> bool {
        !self.is_unrepeatable.load(Ordering::Relaxed) && request.options.attached.is_none()
    }

    /// Returns the tool's name within its plugin, as grants have it.
    pub(crate) fn short_name(&self) -> &str {
        self.call.tool.split().map_or("", |(_, name)| name)
    }

    pub(crate) fn data(&self) -> &PathBuf {
        &self.mounts.data
    }

    /// Puts the call in the history as external, unless it is there already. `remark` follows its label.
    pub(crate) fn record_external(
        &self,
        request: &RequestContext,
        remark: &str,
    ) -> Result<(), Failure> {
        if !self.is_recorded.load(Ordering::Relaxed) {
            commit::record_external(request, &self.call, remark)?;
            self.is_recorded.store(true, Ordering::Relaxed);
        }
        self.forbid_rerun();
        Ok(())
    }

    fn action(&self) -> GuestExport<'_> {
        match &self.input {
            GuestInput::Tool { name, arguments } => GuestExport::Tool { name, arguments },
            GuestInput::Typed { name, arguments, input } => {
                GuestExport::Typed { name, arguments, input }
            }
            GuestInput::Program(input) => GuestExport::Run(input),
            GuestInput::Event { json, .. } => GuestExport::Event(json),
        }
    }

    /// Returns the queued event that this call handles.
    fn pending_event(&self) -> Option<&PendingEvent> {
        match &self.input {
            GuestInput::Event { pending, .. } => pending.as_deref(),
            _ => None,
        }
    }
}

#[async_trait::async_trait]
impl ToolHandler for PluginCall {
    fn footprint(&self) -> &Footprint {
        &self.footprint
    }

    fn approval_reasons(&self, request: &RequestContext) -> Vec<ApprovalReason> {
        let reads = self.outside_reads.iter().cloned().map(ApprovalReason::OutsideRead);
        reads.chain(approval::before_running(request, self)).collect()
    }

    fn can_defer_commit(&self) -> bool {
        self.max_effect() != Effect::External
    }

    /// Takes a slot, and for a service first its one instance. An inner call needs neither.
    async fn acquire_permit(&self, request: &RequestContext) -> Result<Permit, Failure> {
        if request.outer.is_some() {
            return Ok(Arc::new(()));
        }
        let Plugins { instances, slots, .. } = &*request.orchestrator.plugins;
        let instance = instances.lock(&self.plugin, request.options.dry_run).await?;
        Ok(Arc::new((instance, slots.acquire(request.options.background).await)))
    }

    async fn attempt(
        self: Arc<Self>,
        request: Arc<RequestContext>,
        attempt: Attempt,
    ) -> Result<Step, Failure> {
        match &request.outer {
            Some(outer) => inner_attempt::run(&request, outer, &self, attempt).await,
            None => blocking(move || attempt::run(&request, &self, attempt)).await,
        }
    }
}
