//! The MCP client: other people's servers, whose tools are external.
//!
//! A server starts when its tools are first wanted. A task of its own then keeps it up, so nothing
//! that it does can hold up a call to anything else.

mod call;
mod cause;
mod connection;
mod entry;
mod server;

use std::{sync::Arc, time::Duration};

use agentos_bus::{Bus, Context};
use agentos_home::{Home, config::McpServer};
use agentos_protocol::{
    Failure, PluginName, ToolName,
    tool::{Caller, ToolInfo},
};
use agentos_registry::Plugin;
use futures_util::future::join_all;
pub(crate) use server::Server;

use crate::Orchestrator;

/// How long a list waits for a server's first start. A slower one joins a later list.
const TIME_TO_LIST: Duration = Duration::from_secs(5);
/// Holds the home of the process that started a server.
const STARTED_BY: &str = "AGENTOS_MCP_CLIENT";

pub(crate) struct Servers(Vec<Arc<Server>>);

impl Servers {
    pub(crate) fn new(bus: &Bus, home: &Home) -> Self {
        // A config that lists `agentos mcp` itself would otherwise start it without end.
        let is_own_child = std::env::var_os(STARTED_BY).is_some_and(|it| it == home.root());
        let is_on = |entry: &McpServer| !entry.disabled && entry.enabled != Some(false);
        let wanted = home.config().mcp_servers.iter().filter(|it| is_on(it.1) && !is_own_child);
        let mut servers: Vec<Arc<Server>> = Vec::new();
        for (name, config) in wanted {
            let mut prefix = PluginName::made_from(name);
            while servers.iter().any(|server| server.prefix == prefix) {
                prefix = PluginName::made_from(&format!("{prefix:.50}-{}", servers.len() + 1));
            }
            servers.push(Server::new(name, prefix, config, bus, home).into());
        }
        Self(servers)
    }

    pub(crate) async fn tools(
        &self,
        caller: &Caller,
        plugins: &[Arc<Plugin>],
        context: &Context,
    ) -> Result<Vec<ToolInfo>, Failure> {
        let admitted = self.0.iter().filter(|server| server.is_admitted(caller));
        let lists = admitted.map(async |server| {
            if plugins.iter().any(|plugin| plugin.name == server.prefix) {
                server.report(Some(name_is_taken(&server.prefix)));
                return Vec::new();
            }
            server.tools_within(TIME_TO_LIST).await
        });
        let lists: Vec<_> = lists.collect();
        Ok(context.until_cancelled(join_all(lists)).await?.concat())
    }

    pub(crate) async fn stop(&self) {
        join_all(self.0.iter().map(|server| server.stop())).await;
    }
}

fn name_is_taken(name: &PluginName) -> Failure {
    Failure::failed(format!("a plugin is called {name} too, so the server is not used"))
        .hint(format!("Rename it in config.yaml, or: agentos plugins disable {name}"))
}

impl Orchestrator {
    /// It may load a plugin, and so block.
    pub(crate) fn server_of(&self, tool: &ToolName) -> Option<Arc<Server>> {
        let (prefix, _) = tool.as_str().split_once('_')?;
        let server = self.servers.0.iter().find(|server| server.prefix.as_str() == prefix)?;
        let is_taken = self.registry.get(&server.prefix).is_ok_and(|it| it.config.enabled);
        (!is_taken).then(|| server.clone())
    }

    pub(crate) async fn check_servers(
        self: Arc<Self>,
        context: Context,
    ) -> Result<Vec<(String, Result<usize, Failure>)>, Failure> {
        let registry = self.registry.clone();
        let plugins = crate::blocking(move || registry.enabled()).await?;
        let mut checks = Vec::new();
        for server in &self.servers.0 {
            let is_taken = plugins.iter().any(|plugin| plugin.name == server.prefix);
            checks.push(async move {
                let tools = match is_taken {
                    true => Err(name_is_taken(&server.prefix)),
                    false => server.connected().await.map(|(_, tools)| tools.len()),
                };
                (server.name.clone(), tools)
            });
        }
        context.until_cancelled(join_all(checks)).await
    }
}
