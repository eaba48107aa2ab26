//! What this process remembers of whom to trust, which decides whether to ask.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    path::{Path, PathBuf},
};

use agentos_protocol::{Id, PluginName, ThreadId, ToolName, tool::ToolCall};
use parking_lot::Mutex;

use crate::request::RequestContext;

/// Far more turns than ever start while one is running.
const MAX_UNTRUSTED_SCOPES: usize = 16_384;

type PluginInThread = (Option<ThreadId>, PluginName);

#[derive(Default)]
pub(crate) struct Trust {
    /// The tools that go ahead unasked until the process ends. A server runs for weeks, so an
    /// answer in one thread does not count in the next.
    approved_tools: Mutex<HashSet<(Option<ThreadId>, ToolName)>>,
    /// The first words of the commands that a plugin may run outside in one thread.
    approved_commands: Mutex<HashMap<PluginInThread, Vec<String>>>,
    /// The paths outside the working folder that a plugin may read in one thread.
    approved_reads: Mutex<HashMap<PluginInThread, Vec<PathBuf>>>,
    /// The turns that have read a web page or an MCP result, newest first.
    untrusted_scopes: Mutex<VecDeque<Id>>,
}

impl Trust {
    pub(super) fn approve(&self, request: &RequestContext, call: &ToolCall) {
        self.approved_tools.lock().insert((request.caller.thread.clone(), call.tool.clone()));
    }

    pub(super) fn is_approved(&self, request: &RequestContext, call: &ToolCall) -> bool {
        self.approved_tools.lock().contains(&(request.caller.thread.clone(), call.tool.clone()))
    }

    pub(super) fn approve_command(
        &self,
        request: &RequestContext,
        plugin: PluginName,
        prefix: String,
    ) {
        self.approved_commands
            .lock()
            .entry((request.caller.thread.clone(), plugin))
            .or_default()
            .push(prefix);
    }

    pub(crate) fn approved_commands(
        &self,
        request: &RequestContext,
        plugin: &PluginName,
    ) -> Vec<String> {
        let key = (request.caller.thread.clone(), plugin.clone());
        self.approved_commands.lock().get(&key).cloned().unwrap_or_default()
    }

    pub(super) fn approve_read(&self, request: &RequestContext, plugin: PluginName, path: PathBuf) {
        let key = (request.caller.thread.clone(), plugin);
        self.approved_reads.lock().entry(key).or_default().push(path);
    }

    pub(super) fn may_read(
        &self,
        request: &RequestContext,
        plugin: PluginName,
        path: &Path,
    ) -> bool {
        let key = (request.caller.thread.clone(), plugin);
        self.approved_reads
            .lock()
            .get(&key)
            .is_some_and(|all| all.iter().any(|it| path.starts_with(it)))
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
