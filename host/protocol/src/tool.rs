//! Tool calls, and the orchestrator's requests and notifications.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    AgentName, CallId, Failure, Id, PluginName, Request, ThreadId, ToolName, WorkspaceName,
    history::FileChange,
    limit::Limit,
    manifest::{Category, Effect},
    voice::Speaker,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: CallId,
    pub tool: ToolName,
    pub arguments: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Content {
    Text { text: String },
    Data { data: Value },
    Media { mime_type: String, base64: String },
}

/// A result as text: data as JSON, and media by its type.
pub fn text_of(content: &[Content]) -> String {
    let pieces = content.iter().map(|piece| match piece {
        Content::Text { text } => text.clone(),
        Content::Data { data } => data.to_string(),
        Content::Media { mime_type, .. } => format!("[{mime_type}]"),
    });
    pieces.collect::<Vec<_>>().join("\n")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub id: CallId,
    pub tool: ToolName,
    pub outcome: Result<Vec<Content>, Failure>,
    /// What the call committed, or in a dry run staged.
    pub changes: Vec<FileChange>,
    pub elapsed: Duration,
}

/// A tool as a model or a person sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolInfo {
    pub name: ToolName,
    pub description: String,
    pub parameters: Value,
    pub effect: Effect,
    pub category: Category,
    pub confirm: bool,
    /// It is external, or its plugin asks for the network or a model.
    pub reaches_out: bool,
}

/// How a front end wants its calls run. The services between pass it on unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallOptions {
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
    pub approvals: Approvals,
    /// Ask about every change to files, and show its diff.
    pub interactive: bool,
    /// Calls that share this id run against one overlay, which is never committed.
    pub dry_run: Option<Id>,
    /// Nobody is waiting for it, so it gives way to other calls and plain `undo` skips it.
    pub background: bool,
    /// For an agent that was started on another's behalf. As in [`Caller::limits`].
    pub limits: Vec<Limit>,
    /// Who spoke the message, unless it was typed.
    pub speaker: Option<Speaker>,
}

impl CallOptions {
    /// Real calls in the foreground, with nobody to ask.
    pub fn in_folder(folder: PathBuf) -> Self {
        Self {
            folder,
            approvals: Approvals::Refuse,
            interactive: false,
            dry_run: None,
            background: false,
            limits: Vec::new(),
            speaker: None,
        }
    }
}

/// What happens to a call that needs approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Approvals {
    /// The front end answers [`ToolEvent::ApprovalRequested`].
    Ask,
    Approve,
    Refuse,
}

/// Who makes the calls. The default is the person at the command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    pub workspace: Option<WorkspaceName>,
    pub thread: Option<ThreadId>,
    pub agent: Option<AgentName>,
    /// Of those on whose behalf the agent acts, and last its own.
    pub limits: Vec<Limit>,
    /// The turn's. Plugins get this one, so that text goes only where the person was told.
    pub model: Option<String>,
    /// As in [`CallOptions::speaker`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Speaker>,
}

impl Caller {
    pub fn may_use(&self, tool: &ToolName) -> bool {
        self.limits.iter().all(|limit| limit.allows(tool))
    }
}

/// The text of a working folder's AGENTS.md, unless it has none or that is out of tools' reach.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadGuidance {
    pub folder: PathBuf,
}

impl Request for ReadGuidance {
    type Reply = Option<String>;
    const TOPIC: &'static str = "tool.guidance_requested";
}

/// What the plugins that offer context have to say about a message to an agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GatherContext {
    pub message: String,
    pub caller: Caller,
    pub options: CallOptions,
}

impl Request for GatherContext {
    type Reply = Vec<(ToolName, String)>;
    const TOPIC: &'static str = "tool.context_requested";
    const DEADLINE: Option<Duration> = None;
}

/// The tools that the caller may use now, by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListTools {
    pub caller: Caller,
}

impl Request for ListTools {
    type Reply = Vec<ToolInfo>;
    const TOPIC: &'static str = "tool.list_requested";
    // A new plugin is compiled first, which has no useful bound.
    const DEADLINE: Option<Duration> = None;
}

/// Runs calls, with the result of running them in order. All the changes in one scope are undone
/// together. A cancelled batch still replies, with a result for every call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunBatch {
    pub calls: Vec<ToolCall>,
    pub caller: Caller,
    pub options: CallOptions,
}

impl Request for RunBatch {
    /// One result for each call, in the calls' order.
    type Reply = Vec<ToolResult>;
    const TOPIC: &'static str = "tool.batch_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Runs one call after those sent before it that it conflicts with, as if they were one batch.
///
/// It does not wait for an external call, or for one that is waiting for a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QueueCall {
    pub call: ToolCall,
    pub caller: Caller,
    pub options: CallOptions,
}

impl Request for QueueCall {
    type Reply = ToolResult;
    const TOPIC: &'static str = "tool.call_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Starts every MCP server, and waits until each is up or has failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckServers;

impl Request for CheckServers {
    /// Each one's name in the config, and how many tools it has.
    type Reply = Vec<(String, Result<usize, Failure>)>;
    const TOPIC: &'static str = "tool.server_check_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Why one call of a batch waits for an earlier one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    /// Both are positions in the batch, from 0.
    pub call: usize,
    pub on: usize,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub call: ToolCall,
    /// Why it asks, as a phrase that follows the tool's name.
    pub reason: String,
    /// What the call would commit. Empty when it asks before running.
    pub changes: Vec<FileChange>,
    /// What [`Decision::Always`] would mean, when it is on offer.
    pub always: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Once,
    Always,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum ToolEvent {
    /// Calls `first..first + count` were planned together. They start after every earlier phase.
    #[serde(rename = "tool.phase")]
    Phase { first: usize, count: usize, reason: Option<String>, waits: Vec<Wait> },
    #[serde(rename = "tool.started")]
    Started { call: ToolCall },
    #[serde(rename = "tool.progress")]
    Progress { id: CallId, done: u64, total: Option<u64>, message: String },
    /// Whole lines from a native command, as they come.
    #[serde(rename = "tool.output")]
    Output { id: CallId, text: String },
    /// This scope's changes to files are in the history under this id.
    #[serde(rename = "tool.committed")]
    Committed { entry: u64 },
    /// A plugin or an MCP server came, went or has other code.
    #[serde(rename = "tool.list_changed")]
    ListChanged { source: PluginName },
    /// The workspace service takes it up.
    #[serde(rename = "tool.agent_requested")]
    AgentRequested(crate::plugin::AgentRequest),
    #[serde(rename = "tool.log")]
    Log { id: CallId, tool: ToolName, level: String, message: String },
    /// Every call ends with one `Finished` or one `Failed`, even if it never started.
    #[serde(rename = "tool.finished")]
    Finished { call: ToolCall, result: ToolResult },
    #[serde(rename = "tool.failed")]
    Failed { call: ToolCall, result: ToolResult },
    /// The front end answers with `ApprovalAnswered`.
    #[serde(rename = "tool.approval_requested")]
    ApprovalRequested(Approval),
    #[serde(rename = "tool.approval_answered")]
    ApprovalAnswered { decision: Decision },
}
