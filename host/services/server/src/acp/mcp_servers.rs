//! The MCP servers that an editor names for a session.

use std::{collections::BTreeMap, path::Path};

use agent_client_protocol_schema::v1 as acp;
use agentos_protocol::{Failure, thread_servers::ServerTransport};
use serde_json::Value;

#[derive(Clone, Default)]
pub(super) struct EditorServers {
    pub(super) usable: BTreeMap<String, ServerTransport>,
    /// The name of each of the others, with what is wrong.
    pub(super) refused: Vec<(String, Failure)>,
}

impl EditorServers {
    /// Reads the entries one by one, since the library would drop a malformed one without a word.
    pub(super) fn read(entries: Vec<Value>, folder: &Path) -> Self {
        let mut servers = Self::default();
        for entry in entries {
            let name = entry["name"].as_str().unwrap_or("with no name").to_owned();
            match transport(entry, folder) {
                Ok(_) if servers.usable.contains_key(&name) => {
                    servers.refused.push((name, Failure::failed("an earlier one has that name")));
                }
                Ok(transport) => _ = servers.usable.insert(name, transport),
                Err(failure) => servers.refused.push((name, failure)),
            }
        }
        servers
    }
}

fn transport(entry: Value, folder: &Path) -> Result<ServerTransport, Failure> {
    match serde_json::from_value(entry) {
        Ok(acp::McpServer::Stdio(server)) => Ok(ServerTransport::Stdio {
            command: server.command.to_string_lossy().into_owned(),
            args: server.args,
            env: server.env.into_iter().map(|it| (it.name, it.value)).collect(),
            folder: folder.to_owned(),
        }),
        Ok(acp::McpServer::Http(server)) => Ok(ServerTransport::Http {
            url: server.url,
            headers: server.headers.into_iter().map(|it| (it.name, it.value)).collect(),
        }),
        Ok(_) => Err(Failure::failed("its transport is not supported")
            .hint("Give the editor its command, or its Streamable HTTP address.")),
        // The parser's own message could quote a key.
        Err(_) => Err(Failure::failed("its entry cannot be read").hint(
            "It needs `name`, `command`, `args` and `env`, or `name`, `type`, `url` and `headers`.",
        )),
    }
}
