//! What an answer of "always" allows in one thread, until the process ends.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{PluginName, Request, ThreadId, ToolName};

/// Something that goes ahead unasked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Allowance {
    /// A tool's calls and changes.
    Tool {
        /// The tool.
        tool: ToolName,
    },
    /// Commands outside the sandbox.
    Command {
        /// The plugin that may run them.
        plugin: PluginName,
        /// The commands' first words.
        prefix: String,
    },
    /// Reads outside the working folder.
    Read {
        /// The plugin that may read.
        plugin: PluginName,
        /// The file, or the folder with all that is in it.
        path: PathBuf,
    },
}

/// Lists a thread's allowances in this process, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListAllowances(pub ThreadId);

impl Request for ListAllowances {
    type Reply = Vec<Allowance>;
    const TOPIC: &'static str = "tool.allowance_list_requested";
}

/// Takes an allowance away from a thread, if it has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RevokeAllowance(pub ThreadId, pub Allowance);

impl Request for RevokeAllowance {
    type Reply = ();
    const TOPIC: &'static str = "tool.allowance_revoke_requested";
}
