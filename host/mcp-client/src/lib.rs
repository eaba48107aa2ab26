//! The MCP client: other people's servers, whose tools are external.
//!
//! A server starts when its tools are first wanted. A task of its own then keeps it up, so nothing
//! that it does can hold up a call to anything else.

mod call;
mod config;
mod confinement;
mod connection;
mod errors;
mod form;
#[cfg(test)]
#[path = "../../../tests/fuzz/driver.rs"]
mod fuzz_driver;
mod http;
mod keys;
mod listener;
mod listing;
mod message;
mod oauth;
mod pages;
mod process;
mod prompts;
mod repair;
mod request;
mod resources;
mod restart;
mod result;
mod roots;
mod server;
mod stdio;
mod subscription;

use std::{sync::Arc, time::Duration};

use agentos_bus::Bus;
use agentos_home::{Home, project::Project};
use agentos_protocol::{
    Failure, PluginName,
    tool::{Caller, ToolInfo},
};
pub use config::check_entry;
pub use confinement::Confiner;
pub use form::FormAnswer;
use futures_util::future::join_all;
pub use listener::Requester;
pub use oauth::{Account, LoginStep, Logout, PendingLogin, log_out};
pub use resources::is_resource_tool;
pub use server::Server;

/// How long a list waits for a server's first start. A slower one joins a later list.
const LIST_TIMEOUT: Duration = Duration::from_secs(5);
/// The same for an agent in a command that ends with its answer, and so has no later list.
const ONLY_LIST_TIMEOUT: Duration = Duration::from_secs(20);
/// Holds the home of the process that started a server.
const STARTED_BY: &str = "AGENTOS_MCP_CLIENT";

/// The MCP servers in a home's config. A plugin of the same name hides a server.
pub struct McpClient {
    servers: Vec<Arc<Server>>,
    keys: Vec<String>,
}

impl McpClient {
    /// Reads the config, and starts no server yet.
    pub fn new(bus: &Bus, confiner: &Confiner) -> Self {
        let home = &confiner.home;
        // A config that lists `agentos mcp` itself would otherwise start it without end.
        let is_own_child = std::env::var_os(STARTED_BY).is_some_and(|it| it == home.root());
        let wanted =
            home.config().mcp_servers.iter().filter(|it| it.1.is_enabled() && !is_own_child);
        let wanted = wanted.filter(|it| project_of(home, it.0).is_none_or(|it| it.check().is_ok()));
        let mut servers: Vec<Arc<Server>> = Vec::new();
        for (name, config) in wanted {
            let mut prefix = PluginName::made_from(name);
            while servers.iter().any(|server| server.prefix == prefix) {
                prefix = PluginName::made_from(&format!("{prefix:.50}-{}", servers.len() + 1));
            }
            servers.push(Server::new(name, prefix, config, bus, confiner).into());
        }
        let entries = home.config().mcp_servers.values();
        let keys = entries.flat_map(|it| keys::keys(it, |name| std::env::var(name).ok())).collect();
        Self { servers, keys }
    }

    /// Returns the keys in the servers' entries, which are to be masked like stored secrets.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    /// Returns the server whose tools' names start with this.
    pub fn server(&self, prefix: &PluginName) -> Option<&Arc<Server>> {
        self.servers.iter().find(|server| server.prefix == *prefix)
    }

    /// Starts the servers that admit this caller, and returns each with the tools that it has after a
    /// short wait. `plugins` are the enabled ones.
    pub async fn start(
        &self,
        caller: &Caller,
        plugins: &[PluginName],
        is_only_list: bool,
    ) -> Vec<(Arc<Server>, Vec<ToolInfo>)> {
        let max_wait = if is_only_list { ONLY_LIST_TIMEOUT } else { LIST_TIMEOUT };
        let mut lists = Vec::new();
        for server in self.servers.iter().filter(|server| server.admits(caller)) {
            match plugins.contains(&server.prefix) {
                true => server.report_health(Some(name_is_taken(&server.prefix)), ""),
                false => {
                    lists.push(async move { (server.clone(), server.tools_within(max_wait).await) })
                }
            }
        }
        join_all(lists).await
    }

    /// Starts every server, and returns each one's name in the config and number of tools.
    pub async fn check_servers(
        &self,
        plugins: &[PluginName],
    ) -> Vec<(String, Result<usize, Failure>)> {
        let mut checks = Vec::new();
        for server in &self.servers {
            checks.push(async move {
                let tools = match plugins.contains(&server.prefix) {
                    true => Err(name_is_taken(&server.prefix)),
                    false => server.connected().await.map(|(_, tools)| tools.len()),
                };
                (server.name.clone(), tools)
            });
        }
        join_all(checks).await
    }

    /// Ends every server's process or session.
    pub async fn stop(&self) {
        join_all(self.servers.iter().map(|server| server.stop())).await;
    }
}

/// Returns the project, if it brings this server.
fn project_of<'a>(home: &'a Home, server: &str) -> Option<&'a Project> {
    home.project().filter(|project| project.accepted.mcp_servers.contains_key(server))
}

fn name_is_taken(name: &PluginName) -> Failure {
    Failure::failed(format!("a plugin is called {name} too, so the server is not used"))
        .hint(format!("Rename it in config.yaml, or: agentos plugins disable {name}"))
}
