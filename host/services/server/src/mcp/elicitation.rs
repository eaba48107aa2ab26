//! An approval as a form for the client to show.

use agentos_protocol::{
    Failure,
    tool::{ApprovalDecision, ApprovalRequest},
};
use agentos_text::is_unsafe;
use rmcp::{
    RoleServer,
    model::{ElicitRequestParams, ElicitResult, ElicitationAction},
    service::RequestContext,
};
use serde_json::json;

pub(super) fn is_supported(request: &RequestContext<RoleServer>) -> bool {
    request.client_capabilities().and_then(|it| it.elicitation).is_some_and(|it| it.supports_form())
}

/// Returns the form whose acceptance approves the call. It shows all that would be approved,
/// however long.
pub(super) fn form(approval: &ApprovalRequest) -> Result<ElicitRequestParams, Failure> {
    let ApprovalRequest { call, reason, changes, always, .. } = approval;
    let details: String = match changes.as_slice() {
        [] => format!("{:#}\n", call.arguments),
        _ => agentos_protocol::change::describe(changes),
    };
    let mut message = String::new();
    // The client may be a terminal, and these texts are a plugin's or a model's.
    for character in format!("{} {reason}.\n\n{details}\nAllow it?", call.tool).chars() {
        match character {
            '\n' | '\t' => message.push(character),
            _ if is_unsafe(character) => message.extend(character.escape_default()),
            _ => message.push(character),
        }
    }
    let properties = always.as_ref().map_or(json!({}), |meaning| {
        json!({"always": {"type": "boolean", "title": "Always", "description": meaning, "default": false}})
    });
    let schema = json!({"type": "object", "properties": properties});
    serde_json::from_value(json!({"mode": "form", "message": message, "requestedSchema": schema}))
        .map_err(Failure::failed)
}

/// Reads the client's answer. No answer is a refusal.
pub(super) fn decision(
    approval: &ApprovalRequest,
    answer: Option<ElicitResult>,
) -> ApprovalDecision {
    match answer.filter(|answer| answer.action == ElicitationAction::Accept) {
        None => ApprovalDecision::Deny,
        Some(answer) => match answer.content.is_some_and(|it| it["always"] == true) {
            true if approval.always.is_some() => ApprovalDecision::Always,
            _ => ApprovalDecision::Once,
        },
    }
}
