//! How an agent narrows what plugins may do for it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{AgentName, PluginName, ToolName};

/// One agent's bounds. A call must pass those of its agent, and of each on whose behalf that acts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentPolicy {
    /// The agent whose bounds these are. `None` for bounds that no agent set, such as a server's.
    pub agent: Option<AgentName>,
    /// Tool names, plugin names or patterns with `*`. `None` allows every tool.
    pub tools: Option<Vec<String>>,
    /// Plugins that are left out, whatever `tools` says.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
    /// The limit on plugins' grants. `None` leaves each plugin all that it was granted.
    pub grants: Option<AgentGrants>,
}

/// An agent's limit on plugins' grants. It uses the same terms as those, and can never add to them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentGrants {
    /// The paths that may be read. A relative path follows the working folder.
    pub read: Vec<PathBuf>,
    /// The paths that may be written, which may be read too.
    pub write: Vec<PathBuf>,
    /// Hosts, as `[METHOD,... ]HOST[:PORT]`.
    pub net: Vec<String>,
    /// The first words of native commands.
    pub commands: Vec<String>,
}

impl AgentPolicy {
    /// Returns bounds that no call can pass.
    pub fn no_tools() -> Self {
        Self { tools: Some(Vec::new()), ..Self::default() }
    }

    /// Returns whether `tools` and `except` allow the tool. The grants are not looked at.
    pub fn allows(&self, tool: &ToolName) -> bool {
        let covers = |entry: &String| names_tool(entry, tool.as_str());
        self.tools.as_ref().is_none_or(|entries| entries.iter().any(covers))
            && !self.except.iter().any(covers)
    }

    /// Returns whether the policy may allow some tool of this MCP server. Grants cannot bind a
    /// server, so an agent that has them gets only the servers that its `tools` let in.
    pub fn admits_server(&self, server: &PluginName) -> bool {
        let prefix = format!("{server}_");
        let admits = |entry: &String| match entry.split_once('*') {
            Some((start, _)) => prefix.starts_with(start) || start.starts_with(&prefix),
            None => entry == server.as_str() || entry.starts_with(&prefix),
        };
        self.tools.as_ref().map_or(self.grants.is_none(), |entries| entries.iter().any(admits))
    }
}

/// Returns whether `entry` is the tool's name, its plugin's, or a pattern that matches it.
pub fn names_tool(entry: &str, tool: &str) -> bool {
    tool.split('_').next() == Some(entry) || wildcard_matches(entry, tool)
}

/// Returns whether `text` matches a pattern in which `*` stands for any text, and all else for
/// itself.
pub fn wildcard_matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(mut rest) = text.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}
