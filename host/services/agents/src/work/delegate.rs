//! Workers. Each has its parent's limits as well as its own, draws on its parent's budget, and is
//! cancelled with it.

use agentos_protocol::{AgentName, Failure, agent::AgentEvent, message::Message, tool::ToolCall};
use futures_util::future::BoxFuture;
use serde::Deserialize;

use super::{
    Reply, Work,
    own_tools::{arguments, check_listed},
};
use crate::{agent::Agent, conversation::Conversation};

#[derive(Deserialize)]
struct Job {
    agent: AgentName,
    task: String,
}

impl Work {
    pub(super) async fn delegate(
        &self,
        call: &ToolCall,
        started: &mut Option<AgentName>,
    ) -> Result<String, Failure> {
        let (Job { agent: name, task }, Self { setting, agent: parent, .. }) =
            (arguments(call)?, self);
        check_listed(&parent.name, &name, "workers", &parent.definition.workers)?;
        let definition = setting.definition(&name).await?;
        let agent = Agent {
            inherited: parent.limits(),
            briefing: format!(
                "You are a worker, and {} gave you this task. Other workers may be changing the \
                 same files. Nobody can answer questions. Your last reply is your result.",
                parent.name
            ),
            ..Agent::new(setting, name.clone(), definition, Some(parent)).await?
        };
        let model = agent.model.clone();
        let message = Message::user(task.clone());
        let conversation = Conversation { messages: vec![message.clone()], ..Default::default() };
        let mut work = Self::new(setting.clone(), agent, conversation);
        (work.call, work.depth) = (Some(call.id.clone()), self.depth + 1);
        work.store([message]).await?;
        *started = Some(name.clone());
        let call = call.id.clone();
        setting.context.publish(AgentEvent::WorkerStarted { call, agent: name, model, task });

        match work.boxed_answer().await {
            Ok(Reply { text, truncated: false }) => Ok(text),
            Ok(Reply { text, .. }) => Ok(format!("{text}\n\n[This result was cut short.]")),
            // Its parent must know what is already done.
            Err(failure) => {
                Err(work.calls.iter().filter(|it| it.ok).fold(failure, |failure, it| {
                    failure.hint(format!("The worker had called {}", it.call))
                }))
            }
        }
    }

    /// Work that holds work needs a box, and the compiler needs to be told its type.
    fn boxed_answer(&mut self) -> BoxFuture<'_, Result<Reply, Failure>> {
        Box::pin(self.answer())
    }
}
