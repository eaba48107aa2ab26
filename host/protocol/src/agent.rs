//! The requests and notifications of a turn.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    AgentName, CallId, Failure, GoalId, Request, ThreadId, WorkspaceName,
    goal::Step,
    message::Message,
    model::{ModelInfo, Usage},
    thread::ThreadEntry,
    thread_actions::ThreadRef,
    tool::{ApprovalPolicy, CallOptions, Caller, ToolInfo},
    turn_settings::TurnSettings,
};

/// The agent and the model that should answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentChoice {
    /// The agent, or `None` for the starter assistant.
    pub agent: Option<AgentName>,
    /// The model to use in place of the agent's own, as `PROVIDER/NAME`.
    pub model: Option<String>,
}

/// Resolves the agent and the model that would answer, and runs nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResolveAgent(pub AgentChoice, pub ApprovalPolicy);

/// The agent and the model that would answer, with every default resolved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentInfo {
    /// The chosen agent, or else the starter assistant.
    pub name: AgentName,
    /// The chosen model, or else the agent's own, or else the default.
    pub model: ModelInfo,
}

impl Request for ResolveAgent {
    type Reply = AgentInfo;
    const TOPIC: &'static str = "agent.resolve_requested";
    const DEADLINE: Option<Duration> = None;
}

/// Lists the tools that an agent is offered: plugins' tools, and the agents' built-in ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListAgentTools(pub AgentName);

impl Request for ListAgentTools {
    type Reply = Vec<ToolInfo>;
    const TOPIC: &'static str = "agent.tool_list_requested";
    const DEADLINE: Option<Duration> = None;
}

/// How a turn handles its message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TurnMode {
    /// Go a step at a time, as the model sees fit.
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
    /// The workspace that holds the thread, and the memory that the turn draws on.
    pub workspace: WorkspaceName,
    /// The thread that the turn is stored in, which the sender holds until the reply.
    pub thread: ThreadId,
    /// The entries that open the turn. They go to the thread store, in a
    /// [`crate::thread_store::BeginTurn`], once the agent and its model are found.
    pub opening: Vec<ThreadEntry>,
    /// The agents that answer, one after another.
    pub agents: Vec<AgentName>,
    /// The model to use in place of every agent's own, as `PROVIDER/NAME`.
    pub model: Option<String>,
    /// The message's text, as it was sent.
    pub text: String,
    /// The summary of all that came before `history`.
    pub summary: Option<String>,
    /// The messages so far, ending with the one to answer. Every call in them has its result.
    pub history: Vec<Message>,
    /// The turn's mode. In any but [`TurnMode::Converse`], only the first agent answers.
    pub mode: TurnMode,
    /// The options for every call of the turn, its workers' too.
    pub options: CallOptions,
    /// What holds for this turn alone.
    pub settings: TurnSettings,
}

/// Summarises a whole history, and stores that as a compaction.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompactHistory {
    /// The thread, which the sender holds until the reply.
    pub thread: ThreadRef,
    /// The agent and the model that write the summary.
    pub choice: AgentChoice,
    /// The summary of all that came before `history`.
    pub summary: Option<String>,
    /// The messages so far.
    pub history: Vec<Message>,
    /// What the summary is to keep above all. It may be empty.
    pub focus: String,
    /// The options of the conversation.
    pub options: CallOptions,
}

impl Request for CompactHistory {
    /// The new summary.
    type Reply = String;
    const TOPIC: &'static str = "agent.compaction_requested";
    const DEADLINE: Option<Duration> = None;
}

/// The result of a turn that succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The agent that spoke last, which after a handoff is not the one that was asked.
    pub agent: AgentName,
    /// The answering agent's model, as `PROVIDER/NAME`.
    pub model: String,
    /// The text of the last step.
    pub text: String,
    /// The model ran into its length limit.
    pub truncated: bool,
    /// The tokens used, summed over all steps and all agents.
    pub usage: Usage,
    /// Other agents' answers to the same message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<AgentReply>,
    /// The last plan, if the goal was planned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<Vec<Step>>,
    /// The answer as JSON, if it had to match a schema.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

/// One agent's answer to a message that went to several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentReply {
    /// The agent that answered.
    pub agent: AgentName,
    /// The text of that agent's last step.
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
    /// The request in plain words, or a command to be mended.
    pub prompt: String,
    /// The name of the shell whose syntax is wanted.
    pub shell: String,
    /// The resolved model to ask, which gets no tools.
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

/// The agents service's notifications about a running turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum AgentEvent {
    /// The agent and its model were found, so the turn is worth storing.
    #[serde(rename = "agent.turn_started")]
    TurnStarted {
        /// The thread that the turn is to be stored in.
        thread: ThreadId,
        /// The first agent to answer.
        agent: AgentName,
        /// The model that this agent starts with.
        model: ModelInfo,
    },
    /// The turn goes on with the fallback model, so any text that the last step streamed is void.
    #[serde(rename = "agent.model_changed")]
    ModelChanged {
        /// The agent whose model could not be reached.
        agent: AgentName,
        /// The fallback model.
        model: ModelInfo,
    },
    /// The turn goes on with its next recipient, or with the one that it was handed to.
    #[serde(rename = "agent.speaker_changed")]
    SpeakerChanged {
        /// The agent that speaks from here on.
        agent: AgentName,
        /// The model that this agent uses.
        model: ModelInfo,
    },
    /// The thread store has appended entries: a reply, before any of its calls runs, or the results
    /// of those calls.
    #[serde(rename = "agent.entries_stored")]
    EntriesStored {
        /// The thread that has them.
        thread: ThreadId,
        /// The entries, in order.
        entries: Vec<ThreadEntry>,
    },
    /// The person has more to say. A front end publishes this in the turn's scope, once the turn has
    /// started, and the agent reads it before its next step.
    #[serde(rename = "agent.steering_sent")]
    SteeringSent {
        /// What the person typed.
        text: String,
    },
    /// The oldest [`Self::SteeringSent`] that was waiting is now in the thread. One that no step
    /// follows is never taken.
    #[serde(rename = "agent.steering_taken")]
    SteeringTaken {
        /// What the person typed.
        text: String,
    },
    /// One agent has handed the turn to another. By now that is in the thread.
    #[serde(rename = "agent.handoff_requested")]
    HandoffRequested {
        /// The agent that gives up the turn.
        from: AgentName,
        /// The agent that carries on.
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
        /// The model that the worker uses.
        model: ModelInfo,
        /// All that the worker is told of the conversation.
        task: String,
    },
    /// A worker has ended, and its result is in the thread.
    #[serde(rename = "agent.worker_finished")]
    WorkerFinished {
        /// The call that delegated the task.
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
        /// The agent that spoke last.
        agent: AgentName,
        /// The text of that agent's last step.
        text: String,
        /// The agent has the brief prompt, and so its model is too small for plugins' long ones.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        small_model: bool,
        /// The agent's workspace, thread and limits, which plugins are not shown.
        caller: Caller,
    },
}
