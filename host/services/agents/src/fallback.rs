//! The model that stands in for one that cannot be reached.

use agentos_bus::Context;
use agentos_protocol::{
    Code, Failure,
    model::{ModelInfo, ResolveModel},
    tool::ApprovalPolicy,
};

pub(crate) struct Fallback {
    /// The fallback model, which is taken on use so that a turn falls back at most once.
    pub(crate) model: Option<String>,
    pub(crate) approvals: ApprovalPolicy,
}

impl Fallback {
    /// Resolves the fallback model after an outage. A refused key or a wrong name stays a failure:
    /// it needs mending, and would be hidden.
    pub(crate) async fn after(
        &mut self,
        failure: Failure,
        failed: Option<&str>,
        context: &Context,
    ) -> Result<ModelInfo, Failure> {
        let is_outage = [Code::UNAVAILABLE, Code::TIMEOUT].contains(&failure.code);
        let Some(name) = self.model.take().filter(|name| is_outage && Some(&**name) != failed)
        else {
            return Err(failure);
        };
        let reason = failure.message.lines().next().unwrap_or_default();
        context.notify(format!("falling back to {name}: {reason}"));
        context.request(ResolveModel { model: Some(name), approvals: self.approvals }).await
    }
}
