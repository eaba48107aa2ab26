//! Passing a conversation to another agent, which has its own rights but no new budget.

use agentos_protocol::{
    AgentName, Code, Failure,
    agent::AgentEvent,
    thread::ThreadEntry,
    tool::{ToolCall, ToolResult},
};
use serde::Deserialize;

use super::{
    Own, Tools, Work,
    own_tools::{arguments, check_listed},
};
use crate::agent::Agent;

#[derive(Deserialize)]
struct Handoff {
    agent: AgentName,
    context: Option<String>,
}

impl Work {
    /// The call's result. The handoff itself waits for the rest of the step.
    pub(super) async fn check_handoff(&self, call: &ToolCall) -> Result<String, Failure> {
        let (Handoff { agent: to, .. }, from) = (arguments(call)?, &self.agent.name);
        check_listed(from, &to, "handoffs", &self.agent.definition.handoffs)?;
        self.setting.definition(&to).await?;
        if self.route.len() < self.max_handoffs as usize {
            return Ok(format!("Handed to {to}."));
        }
        let route: Vec<_> = self.route.iter().chain([from, &to]).map(AgentName::as_str).collect();
        let (limit, first) = (self.max_handoffs, route[0]);
        let problem = format!("the limit of {limit} handoffs was reached: {}", route.join(" → "));
        Err(Failure::new(Code::LIMIT, problem).hint(format!(
            "The work so far is kept. Say who should answer with @name, or raise max_handoffs in \
             {first}.yaml."
        )))
    }

    /// Whether another agent has taken over.
    pub(super) async fn follow_handoff(
        &mut self,
        calls: &[ToolCall],
        results: &[ToolResult],
        tools: &Tools,
    ) -> Result<bool, Failure> {
        let is_handoff = |(call, _): &(&ToolCall, _)| tools.own(&call.tool) == Some(Own::Handoff);
        for (call, result) in calls.iter().zip(results).filter(is_handoff) {
            match &result.outcome {
                Ok(_) => return self.hand_off(arguments(call)?).await.map(|()| true),
                Err(failure) if failure.code == Code::LIMIT => return Err(failure.clone()),
                Err(_) => {}
            }
        }
        Ok(false)
    }

    async fn hand_off(&mut self, Handoff { agent: to, context }: Handoff) -> Result<(), Failure> {
        let (setting, from) = (self.setting.clone(), self.agent.name.clone());
        let (definition, context) = (setting.definition(&to).await?, context.unwrap_or_default());
        self.agent = Agent {
            // What it said is in its call. Here it would have the weight of an instruction.
            briefing: format!(
                "{from} has just handed this conversation to you. Carry on from there."
            ),
            ..Agent::new(&setting, to.clone(), definition, Some(&self.agent)).await?
        };
        self.route.push(from.clone());
        let entry =
            ThreadEntry::Handoff { from: from.clone(), to: to.clone(), context: context.clone() };
        setting.store(vec![entry]).await?;
        setting.context.publish(AgentEvent::HandoffRequested { from, to: to.clone(), context });
        let model = self.agent.model.clone();
        setting.context.publish(AgentEvent::SpeakerChanged { agent: to, model });
        self.gather_context().await
    }
}
