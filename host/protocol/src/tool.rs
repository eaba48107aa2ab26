//! Tool calls, and the orchestrator's requests.

mod event;
mod result;

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    AgentName, CallId, Code, Failure, Id, Request, ThreadId, ToolName, WorkspaceName,
    change::FileChange,
    host_rule::HostRule,
    manifest::{Category, Effect},
    mcp::ToolAnnotations,
    policy::AgentPolicy,
    speaker::Speaker,
};

pub use self::{
    event::{ApprovalDecision, ApprovalRequest, CallDependency, CallRefusal, ToolEvent},
    result::{Content, MAX_IMAGE_BYTES, ToolOutput, ToolResult, is_image_type, text_of},
};

/// A request to run one tool, which nothing has checked yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The call's id, which its result and its events carry too.
    pub id: CallId,
    /// The tool to run. There may be no such tool.
    pub tool: ToolName,
    /// The arguments: an object, to be checked against the tool's schema.
    pub arguments: Value,
}

impl ToolCall {
    /// Creates a call with a new id.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { id: CallId::random(), tool: ToolName::new(tool), arguments }
    }
}

/// The limit on a call's arguments, as JSON.
pub const MAX_ARGUMENT_BYTES: usize = 64 << 20;
/// The limit on the calls in a [`RunBatch`].
pub const MAX_BATCH_CALLS: usize = 100_000;

/// Returns the error for arguments over [`MAX_ARGUMENT_BYTES`].
pub fn arguments_too_large() -> Failure {
    let limit = MAX_ARGUMENT_BYTES >> 20;
    Failure::new(Code::LIMIT, format!("the arguments are over the limit of {limit} MiB"))
}

/// Returns the error for a batch of more than [`MAX_BATCH_CALLS`].
pub fn batch_too_large(calls: impl std::fmt::Display) -> Failure {
    let problem = format!("the batch has {calls} calls, and the limit is {MAX_BATCH_CALLS}");
    Failure::new(Code::LIMIT, problem).hint("Split it into smaller batches.")
}

/// A tool as a model or a person sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolInfo {
    /// The name to call the tool by.
    pub name: ToolName,
    /// The author's description, by which a model chooses.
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
    /// The tool's author wants the person asked before each call.
    pub confirm: bool,
    /// The tool is external, or its plugin asks for the network or a model.
    pub reaches_out: bool,
    /// What an MCP server says of its own tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotations: Option<ToolAnnotations>,
}

/// How a front end wants its calls run. The services between pass it on unchanged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallOptions {
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
    /// The policy for calls that need approval: whether there is anyone to ask, and what holds if
    /// not.
    pub approvals: ApprovalPolicy,
    /// Ask about every change to files, and show its diff.
    pub interactive: bool,
    /// A person follows at a terminal, and so may be offered what the work can do without. A
    /// program would not expect such a question, and would leave it waiting.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub accepts_offers: bool,
    /// Calls that share this id run against one overlay, which is never committed.
    pub dry_run: Option<Id>,
    /// Nobody is waiting for the calls, so they give way to others and plain `undo` skips them.
    pub background: bool,
    /// The policies of those on whose behalf an agent was started, which begin [`Caller::limits`].
    pub limits: Vec<AgentPolicy>,
    /// Who spoke the message, unless it was typed.
    pub speaker: Option<Speaker>,
    /// Commands get this process's own streams, and run confined and with no timeout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached: Option<AttachedStreams>,
    /// Commands run confined, even those that a grant lets out.
    #[serde(default)]
    pub always_confined: bool,
    /// What the person has allowed in advance.
    #[serde(default)]
    pub allowed: Allowances,
    /// What the person was shown that the calls would change. Removing anything else needs approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previewed: Option<Vec<FileChange>>,
    /// No call of a batch takes effect unless all those before it have succeeded. They still overlap.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stops_at_failure: bool,
    /// The skills whose files the shell's commands may read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<crate::skill::LoadedSkill>,
    /// Results keep [`FileChange::texts`], for a front end that draws its own diffs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_texts: bool,
}

/// What the person allows for one run, on top of the plugins' grants. A plugin gains only what it
/// could have asked for, and an agent's limits still hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allowances {
    /// Hosts, which confined commands may reach even in a dry run.
    pub hosts: Vec<HostRule>,
    /// The first words of commands that may run outside the sandbox.
    pub commands: Vec<String>,
    /// Names or patterns of the external and confirmed tools that need no approval.
    pub tools: Vec<String>,
    /// Paths that may be read. A relative one follows the working folder.
    pub read: Vec<PathBuf>,
}

/// The streams of a command that a person runs by hand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttachedStreams {
    /// A pseudo-terminal that stands in for the person's own, and that the front end relays.
    pub terminal: Option<PathBuf>,
}

impl CallOptions {
    /// Returns the options for real calls in the foreground, with nobody to ask.
    pub fn in_folder(folder: PathBuf) -> Self {
        Self {
            folder,
            approvals: ApprovalPolicy::Refuse,
            interactive: false,
            accepts_offers: false,
            dry_run: None,
            background: false,
            limits: Vec::new(),
            speaker: None,
            attached: None,
            always_confined: false,
            allowed: Allowances::default(),
            previewed: None,
            stops_at_failure: false,
            skills: Vec::new(),
            keeps_texts: false,
        }
    }
}

/// What happens to a call that needs approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalPolicy {
    /// The front end answers [`ToolEvent::ApprovalRequested`].
    Ask,
    /// The call goes ahead unasked.
    Approve,
    /// The call fails, since there is nobody to ask.
    Refuse,
}

/// Who makes the calls. The default is the person at the command line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    /// The conversation's workspace, or `None` for a call from outside any conversation.
    pub workspace: Option<WorkspaceName>,
    /// The thread whose turn makes the calls.
    pub thread: Option<ThreadId>,
    /// The agent that makes the calls, if one does.
    pub agent: Option<AgentName>,
    /// The policies of those on whose behalf the agent acts, and last its own.
    pub limits: Vec<AgentPolicy>,
    /// The turn's model. Plugins get this one, so that text goes only where the person was told.
    pub model: Option<String>,
    /// Who spoke the turn's message, unless it was typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Speaker>,
}

impl Caller {
    /// Returns whether every one of the caller's limits allows the tool.
    pub fn may_use(&self, tool: &ToolName) -> bool {
        self.limits.iter().all(|limit| limit.allows(tool))
    }
}

/// Reads each AGENTS.md from a working folder's repository root down to that folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReadAgentsMd {
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
}

/// One AGENTS.md.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentsMd {
    /// The file's path from the working folder, such as `../AGENTS.md`.
    pub path: String,
    /// The file's text, or why it cannot be used.
    pub text: Result<String, Failure>,
}

impl Request for ReadAgentsMd {
    /// The files, outermost first.
    type Reply = Vec<AgentsMd>;
    const TOPIC: &'static str = "tool.guidance_requested";
}

/// Calls the plugins' context tools with a message to an agent, and replies with their texts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GatherContext {
    /// The text that each context tool is called with.
    pub message: String,
    /// What the tools gave with earlier messages that the model still sees.
    pub known: crate::message::ContextKeys,
    /// The agent has the brief prompt.
    pub small_model: bool,
    /// The agent that is to answer, whose limits bind those calls.
    pub caller: Caller,
    /// The turn's options.
    pub options: CallOptions,
}

/// What one context tool gave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContextOffer {
    /// The tool.
    pub tool: ToolName,
    /// The text for the model.
    pub text: String,
    /// The `keys` of the tool's data, which name what the text holds.
    pub keys: Vec<String>,
}

impl Request for GatherContext {
    type Reply = Vec<ContextOffer>;
    const TOPIC: &'static str = "tool.context_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Lists the tools that the caller may use now, by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListTools {
    /// The caller. The default has no limits, and so gets every tool.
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
    /// The calls, of which those that do not conflict may run at once.
    pub calls: Vec<ToolCall>,
    /// The caller, whose limits bind every call.
    pub caller: Caller,
    /// The options for every call.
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
    /// The call, which is queued in the order of its arrival.
    pub call: ToolCall,
    /// The caller, whose limits bind the call.
    pub caller: Caller,
    /// The options for this call alone.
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
    /// Each server's name in the config, and how many tools it has.
    type Reply = Vec<(String, Result<usize, Failure>)>;
    const TOPIC: &'static str = "tool.server_check_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Tries to confine a command in a working folder. The failure says how to make that possible.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckConfinement {
    /// The working folder, absolute and with no links in it.
    pub folder: PathBuf,
}

impl Request for CheckConfinement {
    type Reply = ();
    const TOPIC: &'static str = "tool.confinement_check_requested";
    const DEADLINE: Option<Duration> = None;
}
