//! Questions for whoever follows a request.

use agentos_bus::Context;
use agentos_protocol::{Failure, Notification, model::ModelEvent, tool::Approvals};

/// `None` when nobody answered.
pub(crate) async fn ask(
    text: String,
    approvals: Approvals,
    context: &Context,
) -> Result<Option<bool>, Failure> {
    match approvals {
        Approvals::Approve => Ok(Some(true)),
        Approvals::Refuse => Ok(None),
        Approvals::Ask => match context.ask(ModelEvent::Question { text }).await? {
            Notification::Model(ModelEvent::Answered { yes }) => Ok(yes),
            _ => Ok(None),
        },
    }
}
