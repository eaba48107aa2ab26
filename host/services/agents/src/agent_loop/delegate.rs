//! Workers. Each has its parent's limits as well as its own, draws on its parent's budget, and is
//! cancelled with it.

use agentos_protocol::{AgentName, Failure, agent::AgentEvent, message::Message, tool::ToolCall};
use agentos_traces::AgentSpan;
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{
    AgentLoop, FinalReply,
    builtin_tools::{arguments, check_listed},
};
use crate::{agent::Agent, conversation::Conversation};

#[derive(Deserialize)]
struct DelegateArguments {
    agent: AgentName,
    task: String,
}

impl AgentLoop {
    pub(super) async fn delegate(
        &self,
        call: &ToolCall,
        started: &mut Option<AgentName>,
    ) -> Result<String, Failure> {
        let DelegateArguments { agent: name, task } = arguments(call)?;
        let Self { turn, agent: parent, .. } = self;
        check_listed(&parent.name, &name, "workers", &parent.definition.workers)?;
        let definition = turn.definition(&name).await?;
        let agent = Agent {
            inherited_limits: parent.limits(),
            extra_instructions: format!(
                "You are a worker, and {} gave you this task. Other workers may be changing the \
                 same files. Nobody can answer questions. Your last reply is your result.",
                parent.name
            ),
            ..Agent::new(turn, name.clone(), definition, Some(parent)).await?
        };
        let model = agent.model.clone();
        let message = Message::user(task.clone());
        let conversation = Conversation { messages: vec![message.clone()], ..Default::default() };
        let mut worker = Self::new(turn.clone(), agent, conversation);
        worker.parent_call = Some(call.id.clone());
        worker.depth = self.depth + 1;
        worker.store([message]).await?;
        *started = Some(name.clone());
        let call = call.id.clone();
        let span = AgentSpan::start(&name, &turn.thread, turn.options.dry_run.is_some(), &task);
        turn.context.publish(AgentEvent::WorkerStarted { call, agent: name, model, task });

        let outcome = span.enclose(worker.run_boxed()).await;
        span.end(outcome.as_ref().map(|reply| reply.text.as_str()), worker.agent.budget.usage());
        match outcome {
            Ok(FinalReply { text, truncated: false }) => Ok(text),
            Ok(FinalReply { text, .. }) => Ok(format!("{text}\n\n[This result was cut short.]")),
            // Its parent must know what is already done.
            Err(failure) => {
                Err(worker.calls.iter().filter(|it| it.ok).fold(failure, |failure, it| {
                    failure.hint(format!("The worker had called {}", it.call))
                }))
            }
        }
    }

    /// A loop that runs a worker's loop needs a box, and the compiler needs to be told its type.
    fn run_boxed(&mut self) -> BoxFuture<'_, Result<FinalReply, Failure>> {
        Box::pin(self.run())
    }
}
