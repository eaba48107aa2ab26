//! Asks the user who follows a request for confirmation.

use agentos_bus::Context;
use agentos_protocol::{Failure, Notification, model::ModelEvent, tool::ApprovalPolicy};

/// Asks a yes-or-no question. Returns `None` when nobody answered.
pub(crate) async fn ask(
    text: String,
    approvals: ApprovalPolicy,
    context: &Context,
) -> Result<Option<bool>, Failure> {
    match approvals {
        ApprovalPolicy::Approve => Ok(Some(true)),
        ApprovalPolicy::Refuse => Ok(None),
        ApprovalPolicy::Ask => match context.ask(ModelEvent::Question { text }).await? {
            Notification::Model(ModelEvent::Answered { yes }) => Ok(yes),
            _ => Ok(None),
        },
    }
}
