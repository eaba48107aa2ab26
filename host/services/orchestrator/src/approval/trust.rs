//! What this process remembers of whom to trust, which decides whether to ask.

use std::{
    collections::{HashMap, VecDeque},
    path::Path,
};

use agentos_protocol::{Id, PluginName, ThreadId, allowance::Allowance, tool::ToolCall};
use parking_lot::Mutex;

use crate::request::RequestContext;

/// Far more turns than ever start while one is running.
const MAX_UNTRUSTED_SCOPES: usize = 16_384;

#[derive(Default)]
pub(crate) struct Trust {
    /// What goes ahead unasked until the process ends. A server runs for weeks, so an answer in one
    /// thread does not count in the next.
    allowances: Mutex<HashMap<Option<ThreadId>, Vec<Allowance>>>,
    /// The turns that have read a web page or an MCP result, newest first.
    untrusted_scopes: Mutex<VecDeque<Id>>,
}

impl Trust {
    pub(super) fn allow(&self, request: &RequestContext, allowance: Allowance) {
        let mut allowances = self.allowances.lock();
        let held = allowances.entry(request.caller.thread.clone()).or_default();
        if !held.contains(&allowance) {
            held.push(allowance);
        }
    }

    pub(crate) fn allowances(&self, thread: &Option<ThreadId>) -> Vec<Allowance> {
        self.allowances.lock().get(thread).cloned().unwrap_or_default()
    }

    pub(crate) fn revoke(&self, thread: ThreadId, allowance: &Allowance) {
        if let Some(held) = self.allowances.lock().get_mut(&Some(thread)) {
            held.retain(|it| it != allowance);
        }
    }

    pub(super) fn is_approved(&self, request: &RequestContext, call: &ToolCall) -> bool {
        let wanted = Allowance::Tool { tool: call.tool.clone() };
        self.allowances(&request.caller.thread).contains(&wanted)
    }

    pub(crate) fn approved_commands(
        &self,
        request: &RequestContext,
        runner: &PluginName,
    ) -> Vec<String> {
        let prefix = |allowance| match allowance {
            Allowance::Command { plugin, prefix } if plugin == *runner => Some(prefix),
            _ => None,
        };
        self.allowances(&request.caller.thread).into_iter().filter_map(prefix).collect()
    }

    pub(super) fn may_read(
        &self,
        request: &RequestContext,
        reader: &PluginName,
        file: &Path,
    ) -> bool {
        self.allowances(&request.caller.thread).iter().any(|allowance| {
            matches!(allowance, Allowance::Read { plugin, path } if plugin == reader && file.starts_with(path))
        })
    }

    /// Notes that an agent's turn has been given a web page or an MCP result.
    pub(crate) fn note_untrusted_input(&self, request: &RequestContext) {
        if request.caller.agent.is_some() && !self.has_untrusted_input(request) {
            let mut scopes = self.untrusted_scopes.lock();
            scopes.push_front(request.context.scope());
            scopes.truncate(MAX_UNTRUSTED_SCOPES);
        }
    }

    pub(super) fn has_untrusted_input(&self, request: &RequestContext) -> bool {
        self.untrusted_scopes.lock().contains(&request.context.scope())
    }
}
