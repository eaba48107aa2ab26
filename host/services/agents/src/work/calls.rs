//! Gets a result for every call of one reply, whatever goes wrong.
//!
//! The result of a call that acts is stored as soon as it is known. After a crash the model then
//! learns that it was done, and has no reason to do it again.

use std::{
    collections::HashSet,
    pin::pin,
    time::{Duration, Instant},
};

use agentos_protocol::{
    Code, Failure, Notification,
    agent::{AgentEvent, WorkerReply},
    manifest::Effect,
    message::{Message, Part, calls_in},
    tool::{Content, RunBatch, ToolCall, ToolEvent, ToolOutput, ToolResult},
};
use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::{Own, Tools, Work};

/// Enough for the model to recognise what it sent.
const QUOTED_CHARACTERS: usize = 200;

impl Work {
    /// One stored result for each call, in order. Neighbouring calls to plugins run as one batch,
    /// and neighbouring calls to the agent's own tools run together.
    pub(super) async fn run_calls(
        &self,
        parts: &[Part],
        tools: &Tools,
    ) -> Result<Vec<ToolResult>, Failure> {
        let (mut results, mut runnable, mut is_handed_off) = (Vec::new(), Vec::new(), false);
        for (call, malformed) in calls_in(parts) {
            let own = tools.own(&call.tool);
            let refusal = match malformed {
                Some(sent) => not_an_object(sent),
                None if own == Some(Own::Handoff)
                    && std::mem::replace(&mut is_handed_off, true) =>
                {
                    Failure::failed("not run: only the first handoff of a step counts")
                }
                None => {
                    runnable.push((call, own));
                    continue;
                }
            };
            results.push(self.conclude(call, Err(refusal), Duration::ZERO).await?);
        }
        for group in runnable.chunk_by(|left, right| left.1.is_some() == right.1.is_some()) {
            let own: Option<Vec<_>> =
                group.iter().map(|(call, own)| Some((*call, (*own)?))).collect();
            results.extend(match own {
                Some(calls) => self.run_own(calls).await?,
                None => {
                    self.run_batch(group.iter().map(|it| it.0.clone()).collect(), tools).await?
                }
            });
        }
        results.sort_by_cached_key(|it| calls_in(parts).position(|(call, _)| call.id == it.id));
        Ok(results)
    }

    async fn run_batch(
        &self,
        calls: Vec<ToolCall>,
        tools: &Tools,
    ) -> Result<Vec<ToolResult>, Failure> {
        let (context, options) = (&self.setting.context, self.setting.options.clone());
        let acts = |call: &&ToolCall| tools.effect(&call.tool) != Some(Effect::Read);
        let urgent: HashSet<_> = calls.iter().filter(acts).map(|call| &call.id).collect();
        let (mut events, mut stored) = (context.subscribe(), HashSet::new());
        let caller = self.agent.caller(&self.setting);
        let mut batch = pin!(context.request(RunBatch { calls: calls.clone(), caller, options }));
        let outcome = loop {
            let event = tokio::select! {
                biased;
                outcome = &mut batch => break outcome,
                event = events.next() => event,
            };
            if let Notification::Tool(ToolEvent::Finished { result, .. }) = &event.body
                && urgent.contains(&result.id)
            {
                self.store([message_of(result)]).await?;
                stored.insert(result.id.clone());
            }
        };
        let mut results = Vec::new();
        match outcome {
            Ok(all) => {
                let rest: Vec<_> =
                    all.iter().filter(|it| !stored.contains(&it.id)).map(message_of).collect();
                self.store(rest).await?;
                results = all;
            }
            Err(failure) => {
                for call in &calls {
                    results.push(self.conclude(call, Err(failure.clone()), Duration::ZERO).await?);
                }
            }
        }
        Ok(results)
    }

    /// These take none of the orchestrator's slots, which a worker's own calls will need.
    async fn run_own(&self, calls: Vec<(&ToolCall, Own)>) -> Result<Vec<ToolResult>, Failure> {
        let (places, context) =
            (Semaphore::new(self.setting.home.config().max_parallel()), &self.setting.context);
        let run = async |call: &ToolCall, own: Own| {
            let (_place, started) = (places.acquire().await, Instant::now());
            context.publish(ToolEvent::Started { call: call.clone() });
            let mut worker = None;
            let outcome = self.use_own(own, call, &mut worker).await;
            let result = self.conclude(call, outcome.clone(), started.elapsed()).await?;
            if let Some(agent) = worker {
                context.publish(AgentEvent::WorkerFinished {
                    call: call.id.clone(),
                    agent,
                    outcome: outcome.map(|output| WorkerReply { text: output.text() }),
                });
            }
            Ok(result)
        };
        let mut running = Vec::new();
        for (call, own) in calls {
            running.push(run(call, own));
        }
        join_all(running).await.into_iter().collect()
    }

    /// The orchestrator announces the calls that it handles. This stores and announces another.
    async fn conclude(
        &self,
        call: &ToolCall,
        outcome: Result<ToolOutput, Failure>,
        elapsed: Duration,
    ) -> Result<ToolResult, Failure> {
        let call = call.clone();
        let (id, tool) = (call.id.clone(), call.tool.clone());
        let result = ToolResult { id, tool, outcome, changes: Vec::new(), elapsed };
        self.store([message_of(&result)]).await?;
        self.setting.context.publish(ToolEvent::ended(call, result.clone()));
        Ok(result)
    }
}

fn not_an_object(sent: &str) -> Failure {
    let start: String = sent.chars().take(QUOTED_CHARACTERS).collect();
    Failure::new(Code::INVALID_ARGUMENTS, "not run: the arguments are not a complete JSON object")
        .hint(format!("They began: {start}"))
        .hint("Send the call again with valid JSON. If it was cut off, do less in one call.")
}

pub(super) fn message_of(ToolResult { id, tool, outcome, .. }: &ToolResult) -> Message {
    let (content, error) = match outcome.clone() {
        Ok(output) => (output.content, None),
        Err(failure) => (Vec::new(), Some(failure)),
    };
    Message::Tool { id: id.clone(), tool: tool.clone(), content, error }
}

/// It goes with the last result, which the model reads just before it replies.
pub(super) fn warn(history: &mut [Message], warning: &str) {
    match history.last_mut() {
        Some(Message::Tool { error: Some(failure), .. }) => {
            *failure = failure.clone().hint(warning)
        }
        Some(Message::Tool { content, .. }) => content.push(Content::Text { text: warning.into() }),
        _ => {}
    }
}
