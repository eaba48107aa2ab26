//! The JSON that clients see. It is public, so only what docs/reference/api.md names gets out.

use agentos_protocol::{
    Code, Failure, Notification, SystemEvent, agent::AgentEvent, goal::GoalEvent,
    model::ModelEvent, tool::ToolEvent, workspace::WorkspaceEvent,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) fn invalid(problem: impl std::fmt::Display) -> Failure {
    Failure::new(Code::INVALID_ARGUMENTS, problem)
}

pub(crate) fn not_json(error: &serde_json::Error) -> Failure {
    invalid(format!("the body is not JSON: {}", agentos_text::json::describe_error(error)))
}

/// Parses a request's JSON object. Null stands for `{}`.
pub(crate) fn parse<T: DeserializeOwned>(request: Value) -> Result<T, Failure> {
    let request = match request {
        Value::Null => json!({}),
        Value::Object(_) => request,
        _ => return Err(invalid("the request must be a JSON object")),
    };
    serde_path_to_error::deserialize(request).map_err(|error| {
        // The parser names Rust's types.
        let whole = "expected a whole number";
        let problem =
            error.to_string().replace("expected u64", whole).replace("expected usize", whole);
        invalid(format!("wrong request: {problem}"))
    })
}

/// Returns a notification's `topic` and `payload`, unless it only passes between services.
pub fn notification(notification: &Notification) -> Option<Value> {
    let is_public = match notification {
        Notification::Agent(event) => !matches!(
            event,
            AgentEvent::EntriesStored { .. } | AgentEvent::ResponseGenerated { .. }
        ),
        Notification::Goal(event) => !matches!(event, GoalEvent::Started { .. }),
        Notification::Model(event) => {
            !matches!(event, ModelEvent::Answered { .. } | ModelEvent::Completed { .. })
        }
        Notification::System(event) => matches!(event, SystemEvent::Notice { .. }),
        Notification::Tool(event) => matches!(
            event,
            ToolEvent::Started { .. }
                | ToolEvent::Progress { .. }
                | ToolEvent::Output { .. }
                | ToolEvent::Finished { .. }
                | ToolEvent::Failed { .. }
                | ToolEvent::ApprovalRequested(_)
        ),
        Notification::Workspace(event) => matches!(event, WorkspaceEvent::MessageReceived { .. }),
        Notification::Plugin(_) | Notification::Queue(_) | Notification::Voice(_) => false,
    };
    let mut json = is_public.then(|| json!(notification))?;
    if json["payload"].is_null() {
        json["payload"] = json!({});
    }
    Some(json)
}
