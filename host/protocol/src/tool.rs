//! Tool calls, and the orchestrator's requests and notifications.

mod result;

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    AgentName, CallId, Code, Failure, Id, PluginName, Request, ThreadId, ToolName, WorkspaceName,
    change::FileChange,
    manifest::{Category, Effect},
    policy::AgentPolicy,
    speaker::Speaker,
};

pub use self::result::{Content, ToolOutput, ToolResult, text_of};

/// A request to run one tool, which nothing has checked yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Its result and its events carry the same.
    pub id: CallId,
    /// There may be no such tool.
    pub tool: ToolName,
    /// An object, to be checked against the tool's schema.
    pub arguments: Value,
}

/// Bounds a call's arguments, as JSON.
pub const MAX_ARGUMENT_BYTES: usize = 64 << 20;
/// Bounds a [`RunBatch`].
pub const MAX_BATCH_CALLS: usize = 100_000;

/// The error for arguments over [`MAX_ARGUMENT_BYTES`].
pub fn arguments_too_large() -> Failure {
    let limit = MAX_ARGUMENT_BYTES >> 20;
    Failure::new(Code::LIMIT, format!("the arguments are over the limit of {limit} MiB"))
}

/// The error for a batch of more than [`MAX_BATCH_CALLS`].
pub fn batch_too_large(calls: impl std::fmt::Display) -> Failure {
    let problem = format!("the batch has {calls} calls, and the limit is {MAX_BATCH_CALLS}");
    Failure::new(Code::LIMIT, problem).hint("Split it into smaller batches.")
}

/// A tool as a model or a person sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolInfo {
    /// What to call it by.
    pub name: ToolName,
    /// Its author's words, by which a model chooses.
    pub description: String,
    /// The JSON Schema of the arguments, which are an object.
    pub parameters: Value,
    /// The JSON Schema of the result's data, if the tool declares one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// The most that a call may do. Some arguments may make it less.
    pub effect: Effect,
    /// A label, which changes no right.
    pub category: Category,
    /// Its author wants the person asked before each call.
    pub confirm: bool,
    /// It is external, or its plugin asks for the network or a model.
    pub reaches_out: bool,
}

/// How a front end wants its calls run. The services between pass it on unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallOptions {
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
    /// Whether there is anyone to ask, and what holds if not.
    pub approvals: ApprovalPolicy,
    /// Ask about every change to files, and show its diff.
    pub interactive: bool,
    /// Calls that share this id run against one overlay, which is never committed.
    pub dry_run: Option<Id>,
    /// Nobody is waiting for it, so it gives way to other calls and plain `undo` skips it.
    pub background: bool,
    /// For an agent that was started on another's behalf. As in [`Caller::limits`].
    pub limits: Vec<AgentPolicy>,
    /// Who spoke the message, unless it was typed.
    pub speaker: Option<Speaker>,
}

impl CallOptions {
    /// Real calls in the foreground, with nobody to ask.
    pub fn in_folder(folder: PathBuf) -> Self {
        Self {
            folder,
            approvals: ApprovalPolicy::Refuse,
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
pub enum ApprovalPolicy {
    /// The front end answers [`ToolEvent::ApprovalRequested`].
    Ask,
    /// It goes ahead unasked.
    Approve,
    /// It fails, since there is nobody to ask.
    Refuse,
}

/// Who makes the calls. The default is the person at the command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    /// `None` for a call from outside any conversation.
    pub workspace: Option<WorkspaceName>,
    /// The one whose turn makes the calls.
    pub thread: Option<ThreadId>,
    /// `None` when no agent makes them.
    pub agent: Option<AgentName>,
    /// Of those on whose behalf the agent acts, and last its own.
    pub limits: Vec<AgentPolicy>,
    /// The turn's. Plugins get this one, so that text goes only where the person was told.
    pub model: Option<String>,
    /// As in [`CallOptions::speaker`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Speaker>,
}

impl Caller {
    /// Only if every one of its limits allows the tool.
    pub fn may_use(&self, tool: &ToolName) -> bool {
        self.limits.iter().all(|limit| limit.allows(tool))
    }
}

/// The text of a working folder's AGENTS.md, unless it has none or that is out of tools' reach.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadAgentsMd {
    /// Absolute, with no links in it.
    pub folder: PathBuf,
}

impl Request for ReadAgentsMd {
    type Reply = Option<String>;
    const TOPIC: &'static str = "tool.guidance_requested";
}

/// What the plugins that offer context have to say about a message to an agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GatherContext {
    /// The text that each of those tools is called with.
    pub message: String,
    /// The agent that is to answer, whose limits bind those calls.
    pub caller: Caller,
    /// Those of the turn.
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
    /// The default has no limits, and so gets every tool.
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
    /// Those that do not conflict may run at once.
    pub calls: Vec<ToolCall>,
    /// Its limits bind every call.
    pub caller: Caller,
    /// The same for every call.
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
    /// Its place in the queue is that of its arrival.
    pub call: ToolCall,
    /// Its limits bind the call.
    pub caller: Caller,
    /// For this call alone.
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
pub struct CallDependency {
    /// Both are positions in the batch, from 0.
    pub call: usize,
    /// The earlier call, which must end first.
    pub on: usize,
    /// For a person: the path that both use.
    pub reason: String,
}

/// A question to the person about one call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRequest {
    /// The one that waits for the answer.
    pub call: ToolCall,
    /// Why it asks, as a phrase that follows the tool's name.
    pub reason: String,
    /// What the call would commit. Empty when it asks before running.
    pub changes: Vec<FileChange>,
    /// What [`ApprovalDecision::Always`] would mean, when it is on offer.
    pub always: Option<String>,
}

/// The person's answer to an [`ApprovalRequest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalDecision {
    /// Allow this call, and ask again next time.
    Once,
    /// Allow it, and from now on what [`ApprovalRequest::always`] says.
    Always,
    /// The call fails as denied.
    Deny,
}

/// What is told, and asked, about calls as they run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum ToolEvent {
    /// Calls `first..first + count` were planned together. They start after every earlier phase.
    #[serde(rename = "tool.phase")]
    Phase {
        /// A position in the batch, from 0.
        first: usize,
        /// How many calls the phase has.
        count: usize,
        /// Why its call has to run alone, if it does.
        reason: Option<String>,
        /// The order that its calls must keep among themselves.
        waits: Vec<CallDependency>,
    },
    /// A call has got its turn, and begins to run.
    #[serde(rename = "tool.started")]
    Started {
        /// For showing, so secrets may be masked in it.
        call: ToolCall,
    },
    /// A tool's own word on how far it has come.
    #[serde(rename = "tool.progress")]
    Progress {
        /// That of the call.
        id: CallId,
        /// In a unit of the tool's choosing.
        done: u64,
        /// In the same unit. `None` if the tool does not know.
        total: Option<u64>,
        /// What it is doing now, which may be empty.
        message: String,
    },
    /// Whole lines from a native command, as they come.
    #[serde(rename = "tool.output")]
    Output {
        /// That of the call which runs the command.
        id: CallId,
        /// Only what is new since the last one.
        text: String,
    },
    /// This scope's changes to files are in the history under this id.
    #[serde(rename = "tool.committed")]
    Committed {
        /// What `undo` takes.
        entry: u64,
    },
    /// A plugin or an MCP server came, went or has other code.
    #[serde(rename = "tool.list_changed")]
    ListChanged {
        /// The plugin, or the server by the name that starts its tools'.
        source: PluginName,
    },
    /// The workspace service takes it up.
    #[serde(rename = "tool.agent_requested")]
    AgentRequested(crate::plugin::AgentRequest),
    /// A line that a plugin logged or printed.
    #[serde(rename = "tool.log")]
    Log {
        /// That of the call.
        id: CallId,
        /// The one that was running.
        tool: ToolName,
        /// `debug`, `info`, `warn` or `error`.
        level: String,
        /// With secrets masked.
        message: String,
    },
    /// Every call ends with one `Finished` or one `Failed`, even if it never started.
    #[serde(rename = "tool.finished")]
    Finished {
        /// Repeated here, for those who did not see it start.
        call: ToolCall,
        /// Its outcome is `Ok`.
        result: ToolResult,
    },
    /// A call has ended with a failure, or was refused.
    #[serde(rename = "tool.failed")]
    Failed {
        /// Repeated here, since it may never have started.
        call: ToolCall,
        /// Its outcome is `Err`.
        result: ToolResult,
    },
    /// The front end answers with `ApprovalAnswered`.
    #[serde(rename = "tool.approval_requested")]
    ApprovalRequested(ApprovalRequest),
    /// A front end's answer, whose `cause` is the question.
    #[serde(rename = "tool.approval_answered")]
    ApprovalAnswered {
        /// What the person chose.
        decision: ApprovalDecision,
    },
}

impl ToolEvent {
    /// `Finished` or `Failed`, as the result has it.
    pub fn ended(call: ToolCall, result: ToolResult) -> Self {
        match result.outcome {
            Ok(_) => Self::Finished { call, result },
            Err(_) => Self::Failed { call, result },
        }
    }
}
