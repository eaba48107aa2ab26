//! The planner's steps as the editor's checklist.

use agent_client_protocol_schema::v1::{self as acp, PlanEntryStatus};
use agentos_protocol::{
    CallId,
    goal::{GoalEvent, Step},
    tool::ToolEvent,
};

use super::markdown;

#[derive(Default)]
pub(super) struct PlanProgress {
    steps: Vec<TrackedStep>,
    is_executing: bool,
}

struct TrackedStep {
    step: Step,
    /// The call that runs the step, once it has started.
    call: Option<CallId>,
    status: PlanEntryStatus,
}

impl PlanProgress {
    /// Returns the whole plan, if it is new.
    pub(super) fn follow_goal(&mut self, event: &GoalEvent) -> Option<acp::Plan> {
        self.is_executing = matches!(event, GoalEvent::Executing { .. });
        let GoalEvent::Planned { steps } = event else { return None };
        let track = |step| TrackedStep { step, call: None, status: PlanEntryStatus::Pending };
        self.steps = steps.iter().cloned().map(track).collect();
        Some(self.plan())
    }

    /// Returns the whole plan, if the event starts or ends a step. Events do not name their step,
    /// so a call is taken for the first one with its tool that has not started.
    pub(super) fn follow_call(&mut self, event: &ToolEvent) -> Option<acp::Plan> {
        let (call, status) = match event {
            _ if !self.is_executing => return None,
            ToolEvent::Started { call } => (call, PlanEntryStatus::InProgress),
            ToolEvent::Finished { call, .. } => (call, PlanEntryStatus::Completed),
            // The protocol has no status for a step that failed.
            ToolEvent::Failed { call, .. } => (call, PlanEntryStatus::Pending),
            _ => return None,
        };
        let known = self.steps.iter().position(|it| it.call.as_ref() == Some(&call.id));
        let next =
            || self.steps.iter().position(|it| it.call.is_none() && it.step.tool == call.tool);
        let index = known.or_else(next)?;
        self.steps[index].call = Some(call.id.clone());
        self.steps[index].status = status;
        Some(self.plan())
    }

    fn plan(&self) -> acp::Plan {
        let entry = |TrackedStep { step, status, .. }: &TrackedStep| {
            let text = format!("{} {}", markdown::span(step.tool.as_str()), step.why);
            let text = markdown::printable(text.trim_end());
            acp::PlanEntry::new(text, acp::PlanEntryPriority::Medium, status.clone())
        };
        acp::Plan::new(self.steps.iter().map(entry).collect())
    }
}
