//! MCP servers that a front end brings for one thread. They are never stored.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Failure, Request, thread_actions::ThreadRef};

/// How to reach a server. Every text is literal. It has no `Debug`, since it may hold keys.
#[derive(Clone, Serialize, Deserialize)]
pub enum ServerTransport {
    /// A program that speaks on its standard input and output.
    Stdio {
        /// The program.
        command: String,
        /// The program's arguments.
        args: Vec<String>,
        /// Environment variables to add to the few that it inherits.
        env: BTreeMap<String, String>,
        /// The folder that it runs in.
        folder: PathBuf,
    },
    /// A server on Streamable HTTP.
    Http {
        /// The server's address.
        url: String,
        /// Headers to send with each request.
        headers: BTreeMap<String, String>,
    },
}

/// Starts servers whose tools only this thread's agents get, and stops those that it had before.
#[derive(Clone, Serialize, Deserialize)]
pub struct SetThreadServers {
    /// The thread.
    pub thread: ThreadRef,
    /// The servers, by name.
    pub servers: BTreeMap<String, ServerTransport>,
}

impl Request for SetThreadServers {
    /// The name of each server that cannot be used, with the reason.
    type Reply = Vec<(String, Failure)>;
    const TOPIC: &'static str = "tool.thread_servers_requested";
    const DEADLINE: Option<Duration> = None;
}
