//! A call that has passed its checks, and the request that it is part of.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use agentos_bus::Context;
use agentos_home::{secrets::StoredSecret, text::shorten};
use agentos_overlay::{DryRun, Journal, Locked, Origin, Overlay, Rights, Scope, Transaction};
use agentos_protocol::{
    Failure,
    manifest::Effect,
    tool::{CallOptions, Caller, ToolCall},
};
use agentos_registry::{Mask, Plugin};
use agentos_sandbox::{Action, Files, Mounts};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Orchestrator, capabilities::Wish, mail::Delivery};

/// Far more turns than ever start while one is running.
const MAX_UNTRUSTED_SCOPES: usize = 16_384;

/// What the jobs of one request share.
pub(crate) struct Setting {
    pub(crate) orchestrator: Arc<Orchestrator>,
    pub(crate) context: Context,
    pub(crate) caller: Caller,
    pub(crate) options: CallOptions,
    pub(crate) dry_run: Option<Arc<DryRun>>,
    pub(crate) secrets: Vec<StoredSecret>,
    pub(crate) mask: Mask,
    /// One question at a time, so that "always" spares the person the ones behind it.
    pub(crate) asking: tokio::sync::Mutex<()>,
    /// Cancelled once later queued calls need not wait: at a question, or at the end.
    pub(crate) out_of_the_way: CancellationToken,
}

impl Setting {
    pub(crate) fn new(
        orchestrator: Arc<Orchestrator>,
        context: Context,
        caller: Caller,
        options: CallOptions,
    ) -> Result<Arc<Self>, Failure> {
        let secrets = orchestrator.registry.secrets()?;
        let dry_run = options.dry_run.map(|id| orchestrator.dry_run(id).staged);
        let (mask, asking) = (Mask::new(&secrets), Default::default());
        Ok(Arc::new(Self {
            orchestrator,
            context,
            caller,
            options,
            dry_run,
            secrets,
            mask,
            asking,
            out_of_the_way: CancellationToken::new(),
        }))
    }

    /// Waits for the home's commit lock, unless the request is cancelled.
    pub(crate) fn lock(&self) -> Result<Locked<'_>, Failure> {
        self.orchestrator.journal.lock_unless(|| self.context.cancellation().is_cancelled())
    }

    /// Whether the journal has room for what this replaces, beside the rest of its turn or batch.
    pub(crate) fn can_undo(&self, transaction: &Transaction) -> bool {
        let so_far = self.orchestrator.entry_of(self.context.scope()).map(|entry| entry.kept);
        Journal::bytes_to_keep(transaction)
            .fits_after(so_far.unwrap_or_default(), self.orchestrator.journal.limit())
    }

    /// Notes that an agent's turn has been given a stranger's text: a web page or an MCP result.
    pub(crate) fn note_untrusted(&self) {
        if self.caller.agent.is_some() && !self.has_read_untrusted() {
            let mut scopes = self.orchestrator.untrusted_scopes.lock();
            scopes.push_front(self.context.scope());
            scopes.truncate(MAX_UNTRUSTED_SCOPES);
        }
    }

    pub(crate) fn has_read_untrusted(&self) -> bool {
        self.orchestrator.untrusted_scopes.lock().contains(&self.context.scope())
    }

    /// How the journal will know a call.
    pub(crate) fn origin(&self, call: &ToolCall) -> Origin {
        let CallOptions { folder, background, .. } = &self.options;
        let label = label(call, &self.mask);
        Origin { folder: folder.clone(), label, background: *background, ..Origin::default() }
    }

    pub(crate) fn call_time(&self, plugin: &Plugin) -> Duration {
        let own = plugin.config.call_seconds.map(|it| Duration::from_secs(it.get().into()));
        own.unwrap_or_else(|| self.orchestrator.home.config().limits.call_time())
    }

    pub(crate) fn files(&self, rights: Rights, mounts: &Mounts) -> Files {
        let overlay = match &self.dry_run {
            Some(dry_run) => Overlay::above(dry_run, rights),
            None => Overlay::new(rights, self.orchestrator.quota()),
        };
        Files { overlay, mounts: mounts.clone() }
    }
}

pub(crate) enum Work {
    Tool { name: String, arguments: String },
    Program { argv: Vec<String>, stdin: String },
    Event { json: String, delivery: Option<Box<Delivery>> },
}

pub(crate) struct Job {
    /// As it was asked for. For an event, the tool is `PLUGIN_TOPIC`.
    pub(crate) call: ToolCall,
    pub(crate) plugin: Arc<Plugin>,
    pub(crate) work: Work,
    pub(crate) effect: Effect,
    pub(crate) confirm: bool,
    pub(crate) rights: Rights,
    pub(crate) mounts: Mounts,
    /// All that the call can read or change. It includes what is not a file, under the plugin's data.
    pub(crate) footprint: Scope,
    /// Why nothing else in its batch may run beside it.
    pub(crate) alone: Option<&'static str>,
    /// What the person has let this call reach, beyond its grants.
    pub(crate) allowed: Mutex<Vec<Wish>>,
    /// The history has it as an external call.
    pub(crate) on_record: AtomicBool,
}

impl Job {
    pub(crate) fn action(&self) -> Action<'_> {
        match &self.work {
            Work::Tool { name, arguments } => Action::Tool { name, arguments },
            Work::Program { argv, stdin } => Action::Run { argv, stdin },
            Work::Event { json, .. } => Action::Event(json),
        }
    }

    pub(crate) fn delivery(&self) -> Option<&Delivery> {
        match &self.work {
            Work::Event { delivery, .. } => delivery.as_deref(),
            _ => None,
        }
    }

    /// Its name within its plugin, as grants have it.
    pub(crate) fn short_name(&self) -> &str {
        self.call.tool.split().map_or("", |(_, name)| name)
    }

    pub(crate) fn data(&self) -> &PathBuf {
        &self.mounts.data
    }
}

/// One line for the history.
fn label(call: &ToolCall, mask: &Mask) -> String {
    const LONGEST_VALUE: usize = 40;
    const LONGEST_LABEL: usize = 160;
    let mut label = call.tool.to_string();
    let mut arguments = call.arguments.clone();
    mask.json(&mut arguments);
    for (key, value) in arguments.as_object().into_iter().flatten() {
        let mut text = match value {
            Value::String(text) if !text.is_empty() && !text.contains(char::is_whitespace) => {
                text.clone()
            }
            other => other.to_string(),
        };
        shorten(&mut text, LONGEST_VALUE);
        label += &format!(" {key}={text}");
    }
    shorten(&mut label, LONGEST_LABEL);
    label
}
