//! An MCP server's question, as a form in an editor that shows those.

use std::sync::Arc;

use agentos_protocol::{
    Event, Notification,
    tool::{ApprovalDecision, ToolEvent},
};
use serde_json::json;

use super::{markdown, session::Session};

/// Returns the work of getting an answer and passing it on, if the event is such a question.
pub(super) fn ask(
    session: &Arc<Session>,
    event: &Arc<Event>,
) -> Option<impl Future<Output = ()> + use<>> {
    let Notification::Tool(ToolEvent::ApprovalRequested(approval)) = &event.body else {
        return None;
    };
    let form = approval.form.as_ref().filter(|it| session.shows_forms && !it.fields.is_empty())?;
    let request = json!({
        "sessionId": session.id(),
        "mode": "form",
        "message": markdown::printable(&form.describe()),
        "requestedSchema": form.schema,
    });
    let session = session.clone();
    let event = event.clone();
    Some(async move {
        let response = session.connection.request("elicitation/create", request).await;
        let answer = match response["action"] == "accept" {
            true => ToolEvent::filled_in(response["content"].as_object().cloned()),
            false => ToolEvent::answered(ApprovalDecision::Deny),
        };
        session.server.bus.answer(&event, answer);
    })
}
