//! The MCP servers that belong to one thread, such as an editor's.

use std::{collections::HashMap, sync::Arc, time::Duration};

use agentos_bus::Context;
use agentos_home::{config::McpServer, variables::escape};
use agentos_mcp_client::{Confiner, McpClient};
use agentos_protocol::{
    Code, Failure, PluginName, ThreadId, WorkspaceName,
    thread_actions::ThreadRef,
    thread_servers::{ServerTransport, SetThreadServers},
    tool::Caller,
};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::Orchestrator;

/// How long a person waits to hear whether the servers have started. A slower one joins later.
const START_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct ThreadServers {
    confiner: Confiner,
    clients: Mutex<HashMap<(WorkspaceName, ThreadId), Arc<McpClient>>>,
}

impl ThreadServers {
    pub(crate) fn new(confiner: Confiner) -> Self {
        Self { confiner, clients: Mutex::default() }
    }

    /// Returns the servers of the caller's thread, if it has any.
    pub(crate) fn of(&self, caller: &Caller) -> Option<Arc<McpClient>> {
        let thread = caller.workspace.clone().zip(caller.thread.clone())?;
        self.clients.lock().get(&thread).cloned()
    }

    pub(crate) async fn stop(&self) {
        let clients = std::mem::take(&mut *self.clients.lock());
        join_all(clients.values().map(|client| client.stop())).await;
    }
}

pub(crate) async fn set(
    orchestrator: Arc<Orchestrator>,
    SetThreadServers { thread: ThreadRef { workspace, thread }, servers }: SetThreadServers,
    context: Context,
) -> Result<Vec<(String, Failure)>, Failure> {
    let ThreadServers { confiner, clients } = &*orchestrator.thread_servers;
    let thread = (workspace, thread);
    let earlier = clients.lock().remove(&thread);
    if let Some(earlier) = earlier {
        earlier.stop().await;
    }
    if servers.is_empty() {
        return Ok(Vec::new());
    }
    let plugins = orchestrator.plugins.enabled().await?;
    // The config's entry wins, since it may have grants that this one would get round.
    let (taken, free): (Vec<_>, Vec<_>) = servers.into_iter().partition(|(name, _)| {
        let prefix = PluginName::made_from(name);
        orchestrator.mcp.server(&prefix).is_some() || plugins.iter().any(|it| it.name == prefix)
    });
    let entries = free.into_iter().map(|(name, transport)| (name, config_entry(transport)));
    let home = confiner.home.clone().with_only_servers(entries.collect());
    let client = McpClient::new(&orchestrator.bus, &Confiner { home, ..confiner.clone() });
    let client = Arc::new(client);
    clients.lock().insert(thread, client.clone());

    let checks = context.until_cancelled(timeout(START_TIMEOUT, client.check_servers(&[]))).await?;
    let checks = checks.unwrap_or_else(|_| {
        context.notify("an MCP server is slow to start, so its tools are left out until it has");
        Vec::new()
    });
    let failed = checks.into_iter().filter_map(|(name, tools)| Some((name, tools.err()?)));
    let clash = "a plugin or a server in config.yaml has that name, and is used in its place";
    let taken = taken.into_iter().map(|(name, _)| (name, Failure::new(Code::CONFLICT, clash)));
    Ok(taken.chain(failed).collect())
}

fn config_entry(transport: ServerTransport) -> McpServer {
    let escape_value = |(key, value): (String, String)| (key, escape(&value));
    match transport {
        ServerTransport::Stdio { command, args, env, folder } => McpServer {
            command: Some(escape(&command)),
            args: args.iter().map(|it| escape(it)).collect(),
            env: env.into_iter().map(escape_value).collect(),
            cwd: Some(escape(&folder.to_string_lossy())),
            ..McpServer::default()
        },
        ServerTransport::Http { url, headers } => McpServer {
            url: Some(escape(&url)),
            headers: headers.into_iter().map(escape_value).collect(),
            ..McpServer::default()
        },
    }
}
