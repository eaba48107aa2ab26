//! Passing a conversation to another agent, which has its own rights but no new budget.

use agentos_protocol::{
    AgentName, Code, Failure,
    agent::AgentEvent,
    thread::ThreadEntry,
    tool::{ToolCall, ToolResult},
};
use serde::Deserialize;

use super::{
    AgentLoop, BuiltinTool, ToolSet,
    builtin_tools::{arguments, check_listed},
};
use crate::agent::Agent;

#[derive(Deserialize)]
struct HandoffArguments {
    agent: AgentName,
    context: Option<String>,
}

impl AgentLoop {
    /// Checks a handoff, and returns its call's result. The handoff itself waits for the rest of
    /// the step.
    pub(super) async fn check_handoff(&self, call: &ToolCall) -> Result<String, Failure> {
        let HandoffArguments { agent: to, .. } = arguments(call)?;
        let from = &self.agent.name;
        check_listed(from, &to, "handoffs", &self.agent.definition.handoffs)?;
        self.turn.definition(&to).await?;
        if self.handoff_chain.len() < self.max_handoffs as usize {
            return Ok(format!("Handed to {to}."));
        }
        let handoff_chain: Vec<_> =
            self.handoff_chain.iter().chain([from, &to]).map(AgentName::as_str).collect();
        let limit = self.max_handoffs;
        let first = handoff_chain[0];
        let problem =
            format!("the limit of {limit} handoffs was reached: {}", handoff_chain.join(" → "));
        Err(Failure::new(Code::LIMIT, problem).hint(format!(
            "The work so far is kept. Say who should answer with @name, or raise max_handoffs in \
             {first}.yaml."
        )))
    }

    /// Carries out the step's handoff, and returns whether another agent has taken over.
    pub(super) async fn follow_handoff(
        &mut self,
        calls: &[ToolCall],
        results: &[ToolResult],
        tools: &ToolSet,
    ) -> Result<bool, Failure> {
        let is_handoff =
            |(call, _): &(&ToolCall, _)| tools.builtin(&call.tool) == Some(BuiltinTool::Handoff);
        for (call, result) in calls.iter().zip(results).filter(is_handoff) {
            match &result.outcome {
                Ok(_) => return self.hand_off(arguments(call)?).await.map(|()| true),
                Err(failure) if failure.code == Code::LIMIT => return Err(failure.clone()),
                Err(_) => {}
            }
        }
        Ok(false)
    }

    async fn hand_off(
        &mut self,
        HandoffArguments { agent: to, context }: HandoffArguments,
    ) -> Result<(), Failure> {
        let turn = self.turn.clone();
        let from = self.agent.name.clone();
        let definition = turn.definition(&to).await?;
        let context = context.unwrap_or_default();
        self.agent = Agent {
            // What it said is in its call. Here it would have the weight of an instruction.
            extra_instructions: format!(
                "{from} has just handed this conversation to you. Carry on from there."
            ),
            ..Agent::new(&turn, to.clone(), definition, Some(&self.agent)).await?
        };
        self.handoff_chain.push(from.clone());
        let entry =
            ThreadEntry::Handoff { from: from.clone(), to: to.clone(), context: context.clone() };
        turn.store(vec![entry]).await?;
        turn.context.publish(AgentEvent::HandoffRequested { from, to: to.clone(), context });
        let model = self.agent.model.clone();
        turn.context.publish(AgentEvent::SpeakerChanged { agent: to, model });
        self.gather_context().await
    }
}
