//! What a turn did, for a script: its calls, what they were refused, and what they changed.

use agentos_protocol::{
    AgentName, CallId, Code, Failure, ToolName,
    change::FileChange,
    tool::{CallRefusal, ToolCall, ToolResult},
};
use serde::Serialize;
use serde_json::Value;

#[derive(Default, Serialize)]
pub(crate) struct TurnReport {
    calls: Vec<ReportedCall>,
    refusals: Vec<CallRefusal>,
    /// Each call's changes in order, without their diffs.
    changes: Vec<FileChange>,
}

#[derive(Serialize)]
struct ReportedCall {
    id: CallId,
    tool: ToolName,
    arguments: Value,
    ok: bool,
    /// Whether the command or request succeeded, if the tool's data says.
    #[serde(skip_serializing_if = "Option::is_none")]
    success: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    skipped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    worker: Option<AgentName>,
}

impl TurnReport {
    pub(crate) const EMPTY: Self =
        Self { calls: Vec::new(), refusals: Vec::new(), changes: Vec::new() };

    pub(super) fn add_call(
        &mut self,
        call: &ToolCall,
        result: &ToolResult,
        worker: Option<&AgentName>,
    ) {
        let ToolCall { id, tool, arguments } = call.clone();
        let output = result.outcome.as_ref().ok();
        let error = result.outcome.as_ref().err().cloned();
        if let Some(Failure { message, .. }) = error.clone().filter(|it| it.code == Code::DENIED)
            && self.refusals.iter().all(|refusal| refusal.id != id)
        {
            self.refusals.push(CallRefusal {
                id: id.clone(),
                tool: tool.clone(),
                message,
                unanswered: false,
            });
        }
        self.calls.push(ReportedCall {
            id,
            tool,
            arguments,
            ok: output.is_some(),
            success: output.and_then(|it| it.data.as_ref()?["success"].as_bool()),
            skipped: output.is_some_and(|it| it.skipped),
            error,
            worker: worker.cloned(),
        });
        let bare = |it: &FileChange| FileChange { diff: String::new(), patch: None, ..it.clone() };
        self.changes.extend(result.changes.iter().map(bare));
    }

    /// `had_no_answer` says that the call's question was asked, and that input had ended.
    pub(super) fn add_refusal(&mut self, refusal: &CallRefusal, had_no_answer: bool) {
        self.refusals.push(CallRefusal {
            unanswered: refusal.unanswered || had_no_answer,
            ..refusal.clone()
        });
    }

    /// Fails if a call needed an approval that nobody could give. The answer may not say so.
    pub(crate) fn check_approvals(&self) -> Result<(), Failure> {
        let mut unanswered = self.refusals.iter().filter(|refusal| refusal.unanswered);
        let Some(first) = unanswered.next() else { return Ok(()) };
        let problem = match unanswered.count() {
            0 => "a call needed approval, and nobody could give it".to_owned(),
            more => format!(
                "{} approvals were needed, and nobody could give them. The first:",
                more + 1
            ),
        };
        Err(Failure::new(Code::APPROVAL_NEEDED, problem).hint(&first.message))
    }
}
