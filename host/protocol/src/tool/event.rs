//! The orchestrator's notifications about calls, and its questions to the person.

use serde::{Deserialize, Serialize};

use super::{ToolCall, ToolResult};
use crate::{
    AgentName, CallId, PluginName, ToolName,
    change::FileChange,
    form::{Form, FormContent},
};

/// Why one call of a batch waits for an earlier one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallDependency {
    /// The position in the batch, from 0, of the call that waits.
    pub call: usize,
    /// The position of the earlier call, which must end first.
    pub on: usize,
    /// The reason, for a person: the path that both calls use.
    pub reason: String,
}

/// A question to the person about one call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRequest {
    /// The call that waits for the answer.
    pub call: ToolCall,
    /// Why approval is needed, as a phrase that follows the tool's name.
    pub reason: String,
    /// What the call would commit. Empty when approval is asked before it runs.
    pub changes: Vec<FileChange>,
    /// What [`ApprovalDecision::Always`] would mean, when it is on offer.
    pub always: Option<String>,
    /// What [`ApprovalDecision::Thread`] would mean, when it is on offer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<String>,
    /// What an MCP server asks in the middle of the call. A yes that carries no `content` sends the
    /// form's defaults.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<Box<Form>>,
}

/// The person's answer to an [`ApprovalRequest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ApprovalDecision {
    /// Allow this call, and ask again next time.
    Once,
    /// Allow this call, and from now on what [`ApprovalRequest::always`] says.
    Always,
    /// Allow this call, and in this thread what [`ApprovalRequest::thread`] says.
    Thread,
    /// The call fails as denied.
    Deny,
}

/// Notifications and questions about calls as they run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum ToolEvent {
    /// Calls `first..first + count` were planned together. They start after every earlier phase.
    #[serde(rename = "tool.phase")]
    Phase {
        /// The position in the batch, from 0, of the phase's first call.
        first: usize,
        /// How many calls the phase has.
        count: usize,
        /// Why the phase's call has to run alone, if it does.
        reason: Option<String>,
        /// The order that the phase's calls must keep among themselves.
        waits: Vec<CallDependency>,
    },
    /// A call has got its turn, and begins to run.
    #[serde(rename = "tool.started")]
    Started {
        /// The call as it is to be shown, so secrets may be masked in it.
        call: ToolCall,
    },
    /// A tool's own report of how far it has come.
    #[serde(rename = "tool.progress")]
    Progress {
        /// The call's id.
        id: CallId,
        /// The amount done, in a unit of the tool's choosing.
        done: u64,
        /// The whole amount, in the same unit. `None` if the tool does not know.
        total: Option<u64>,
        /// What the tool is doing now, which may be empty.
        message: String,
    },
    /// Whole lines from a native command, as they come.
    #[serde(rename = "tool.output")]
    Output {
        /// The id of the call that runs the command.
        id: CallId,
        /// The lines that are new since the last such event.
        text: String,
    },
    /// The person has pressed Ctrl-C at a command's terminal, or has typed something since.
    #[serde(rename = "tool.command_interrupted")]
    CommandInterrupted {
        /// Ctrl-C is the last thing that was typed.
        is_latest_input: bool,
    },
    /// This scope's changes to files are in the history under this id.
    #[serde(rename = "tool.committed")]
    Committed {
        /// The history entry's id, which `undo` takes.
        entry: u64,
    },
    /// A plugin or an MCP server came, went or has other code.
    #[serde(rename = "tool.list_changed")]
    ListChanged {
        /// The plugin, or the server by the name that starts its tools'.
        source: PluginName,
    },
    /// A plugin has asked for an agent, which the workspace service runs as a background turn.
    #[serde(rename = "tool.agent_requested")]
    AgentRequested(crate::plugin::AgentRequest),
    /// A line that a plugin logged or printed.
    #[serde(rename = "tool.log")]
    Log {
        /// The call's id.
        id: CallId,
        /// The tool that was running.
        tool: ToolName,
        /// The agent that made the call, if one did.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        agent: Option<AgentName>,
        /// The log level: `debug`, `info`, `warn` or `error`.
        level: String,
        /// The line, with secrets masked.
        message: String,
    },
    /// A call has succeeded. Every call ends with one `Finished` or one `Failed`, even if it never
    /// started.
    #[serde(rename = "tool.finished")]
    Finished {
        /// The call, repeated for subscribers that did not see it start.
        call: ToolCall,
        /// The call's result, whose outcome is `Ok`.
        result: ToolResult,
    },
    /// A call has ended with a failure, or was refused.
    #[serde(rename = "tool.failed")]
    Failed {
        /// The call, repeated since it may never have started.
        call: ToolCall,
        /// The call's result, whose outcome is `Err`.
        result: ToolResult,
    },
    /// A call needs approval. The front end answers with [`Self::ApprovalAnswered`].
    #[serde(rename = "tool.approval_requested")]
    ApprovalRequested(ApprovalRequest),
    /// A front end's answer, whose `cause` is the question.
    #[serde(rename = "tool.approval_answered")]
    ApprovalAnswered {
        /// What the person chose.
        decision: ApprovalDecision,
        /// Why the person refused, for the model.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        /// What the person filled in, if the question had a form.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        content: Option<FormContent>,
    },
    /// A call was refused something that the person could have allowed. The call may yet succeed, as
    /// when a command goes on without a host.
    #[serde(rename = "tool.refused")]
    Refused(CallRefusal),
}

/// Something that a call was not allowed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallRefusal {
    /// The call's id.
    pub id: CallId,
    /// The tool that was called.
    pub tool: ToolName,
    /// What was refused, and how to allow it.
    pub message: String,
    /// It needed approval, and there was nobody to give or refuse that.
    pub unanswered: bool,
}

impl ToolEvent {
    /// Returns an answer that gives no reason.
    pub fn answered(decision: ApprovalDecision) -> Self {
        Self::ApprovalAnswered { decision, reason: None, content: None }
    }

    /// Returns a yes to a form, with what was filled in.
    pub fn filled_in(content: Option<FormContent>) -> Self {
        Self::ApprovalAnswered { decision: ApprovalDecision::Once, reason: None, content }
    }

    /// Returns `Finished` or `Failed`, as the result has it.
    pub fn ended(call: ToolCall, result: ToolResult) -> Self {
        match result.outcome {
            Ok(_) => Self::Finished { call, result },
            Err(_) => Self::Failed { call, result },
        }
    }
}
