//! The requests and notifications of a turn.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    AgentName, CallId, Failure, GoalId, Request, ThreadId, WorkspaceName,
    goal::Step,
    message::Message,
    model::{ModelInfo, Usage},
    thread::ThreadEntry,
    tool::{ApprovalPolicy, CallOptions, Caller, ToolInfo},
};

/// Who should answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentChoice {
    /// `None` is the starter assistant.
    pub agent: Option<AgentName>,
    /// `PROVIDER/NAME`, in place of the agent's own model.
    pub model: Option<String>,
}

/// Settles who would answer, and runs nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResolveAgent(pub AgentChoice, pub ApprovalPolicy);

/// Who would answer, with every default settled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentInfo {
    /// The one that was chosen, or else the starter assistant.
    pub name: AgentName,
    /// The one that was chosen, or else the agent's own, or else the default.
    pub model: ModelInfo,
}

impl Request for ResolveAgent {
    type Reply = AgentInfo;
    const TOPIC: &'static str = "agent.resolve_requested";
    const DEADLINE: Option<Duration> = None;
}

/// The tools that an agent is offered: those of plugins, and those that only agents have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListAgentTools(pub AgentName);

impl Request for ListAgentTools {
    type Reply = Vec<ToolInfo>;
    const TOPIC: &'static str = "agent.tool_list_requested";
    const DEADLINE: Option<Duration> = None;
}

/// How a message is to be met.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TurnMode {
    /// A step at a time, as the model sees fit.
    #[default]
    Converse,
    /// Plan the steps, simulate them, run them and judge the result.
    Plan,
    /// Stop once there is a plan. The goal can be resumed later.
    PlanOnly,
    /// Go on with a goal that was only planned, or that stopped short.
    Resume(GoalId),
}

/// Answers a message, with as many steps of tool calls as that takes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunTurn {
    /// Holds the thread, and the memory that the turn draws on.
    pub workspace: WorkspaceName,
    /// The thread that the turn is stored in, which the sender holds until the reply.
    pub thread: ThreadId,
    /// The entries that open the turn. They are stored once the agent and its model are found.
    pub opening: Vec<ThreadEntry>,
    /// Each answers in turn.
    pub agents: Vec<AgentName>,
    /// `PROVIDER/NAME`, in place of every agent's own model.
    pub model: Option<String>,
    /// As it was sent.
    pub text: String,
    /// Of all that came before the history.
    pub summary: Option<String>,
    /// Ends with the message to answer. Every call in it has its result.
    pub history: Vec<Message>,
    /// With any but [`TurnMode::Converse`], only the first agent answers.
    pub approach: TurnMode,
    /// For every call of the turn, its workers' too.
    pub options: CallOptions,
}

/// How a turn ended, when it ended well.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The one that spoke last, which after a handoff is not the one that was asked.
    pub agent: AgentName,
    /// `PROVIDER/NAME`.
    pub model: String,
    /// The text of the last step.
    pub text: String,
    /// The model ran into its length limit.
    pub truncated: bool,
    /// Summed over all steps, and all agents.
    pub usage: Usage,
    /// What other agents answered to the same message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<AgentReply>,
    /// The last one, if the goal was planned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<Vec<Step>>,
}

/// One agent's answer to a message that went to several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentReply {
    /// Who gave it.
    pub agent: AgentName,
    /// The text of its last step.
    pub text: String,
}

impl Request for RunTurn {
    type Reply = Answer;
    const TOPIC: &'static str = "agent.turn_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Turns a request in plain words into a command for a shell, and does not run it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SuggestCommand {
    /// In plain words, or a command to be mended.
    pub prompt: String,
    /// The name of the shell whose syntax is wanted.
    pub shell: String,
    /// Already resolved. It gets no tools.
    pub model: ModelInfo,
}

impl Request for SuggestCommand {
    type Reply = String;
    const TOPIC: &'static str = "agent.command_requested";
    const DEADLINE: Option<Duration> = None;
}

/// What a worker hands back to the agent that gave it its task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerReply {
    /// The text of the worker's last step.
    pub text: String,
}

/// What the agents service tells of a turn as it goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum AgentEvent {
    /// The agent and its model were found, so the turn is worth storing.
    #[serde(rename = "agent.turn_started")]
    TurnStarted {
        /// Where the turn is to be stored.
        thread: ThreadId,
        /// The first to answer.
        agent: AgentName,
        /// The one that this agent starts with.
        model: ModelInfo,
    },
    /// The turn goes on with the fallback model, so any text that the last step streamed is void.
    #[serde(rename = "agent.model_changed")]
    ModelChanged {
        /// Whose model could not be reached.
        agent: AgentName,
        /// The fallback.
        model: ModelInfo,
    },
    /// The turn goes on with its next recipient, or with the one that it was handed to.
    #[serde(rename = "agent.speaker_changed")]
    SpeakerChanged {
        /// Who speaks from here on.
        agent: AgentName,
        /// The one that this agent uses.
        model: ModelInfo,
    },
    /// Entries have been stored: a reply, before any of its calls runs, or the results of those.
    #[serde(rename = "agent.entries_stored")]
    EntriesStored {
        /// The thread that has them.
        thread: ThreadId,
        /// The entries, in order.
        entries: Vec<ThreadEntry>,
    },
    /// One agent has handed the turn to another. By now that is in the thread.
    #[serde(rename = "agent.handoff_requested")]
    HandoffRequested {
        /// The one that gives it up.
        from: AgentName,
        /// The one that carries on.
        to: AgentName,
        /// What `from` wants `to` to know. It may be empty.
        context: String,
    },
    /// An agent has given a task to another, and waits for the result.
    #[serde(rename = "agent.worker_started")]
    WorkerStarted {
        /// The call that delegated the task.
        call: CallId,
        /// The worker.
        agent: AgentName,
        /// The one that the worker uses.
        model: ModelInfo,
        /// All that the worker is told of the conversation.
        task: String,
    },
    /// By now its result is in the thread.
    #[serde(rename = "agent.worker_finished")]
    WorkerFinished {
        /// As in [`Self::WorkerStarted`].
        call: CallId,
        /// The worker.
        agent: AgentName,
        /// The worker's last reply, or why it has none.
        #[serde(flatten, with = "crate::outcome")]
        outcome: Result<WorkerReply, Failure>,
    },
    /// An agent has given its answer. Plugins may subscribe to this.
    #[serde(rename = "agent.response_generated")]
    ResponseGenerated {
        /// The one that spoke last.
        agent: AgentName,
        /// The text of its last step.
        text: String,
        /// Its place and its limits, which plugins are not shown.
        caller: Caller,
    },
}
