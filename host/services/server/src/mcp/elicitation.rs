//! An approval as a form for the client to show.

use agentos_protocol::{
    Failure,
    tool::{ApprovalDecision, ApprovalRequest, ToolEvent},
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
    let ApprovalRequest { call, reason, changes, always, form, .. } = approval;
    let details: String = match changes.as_slice() {
        [] => format!("{:#}\n", call.arguments),
        _ => agentos_protocol::change::describe(changes),
    };
    let question = match form {
        Some(form) => form.describe(),
        None => format!("{} {reason}.\n\n{details}\nAllow it?", call.tool),
    };
    let mut message = String::new();
    // The client may be a terminal, and these texts are a plugin's or a model's.
    for character in question.chars() {
        match character {
            '\n' | '\t' => message.push(character),
            _ if is_unsafe(character) => message.extend(character.escape_default()),
            _ => message.push(character),
        }
    }
    let properties = always.as_ref().map_or(json!({}), |meaning| {
        json!({"always": {"type": "boolean", "title": "Always", "description": meaning, "default": false}})
    });
    let own = || json!({"type": "object", "properties": properties});
    let schema = form.as_ref().map_or_else(own, |form| form.schema.clone());
    serde_json::from_value(json!({"mode": "form", "message": message, "requestedSchema": schema}))
        .map_err(Failure::failed)
}

/// Reads the client's answer. No answer is a refusal.
pub(super) fn answer(approval: &ApprovalRequest, result: Option<ElicitResult>) -> ToolEvent {
    let Some(accepted) = result.filter(|result| result.action == ElicitationAction::Accept) else {
        return ToolEvent::answered(ApprovalDecision::Deny);
    };
    match accepted.content.unwrap_or_default() {
        content if approval.form.is_some() => ToolEvent::filled_in(content.as_object().cloned()),
        content if content["always"] == true && approval.always.is_some() => {
            ToolEvent::answered(ApprovalDecision::Always)
        }
        _ => ToolEvent::answered(ApprovalDecision::Once),
    }
}
