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
    tool::{RunBatch, ToolCall, ToolEvent, ToolOutput, ToolResult},
};
use agentos_traces::ToolSpan;
use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::{AgentLoop, BuiltinTool, ToolSet};

/// Enough of a malformed call for the model to recognise what it sent.
const MAX_QUOTED_CHARS: usize = 200;

impl AgentLoop {
    /// Returns one stored result for each call, in order. Neighbouring calls to plugins run as one
    /// batch, and neighbouring calls to built-in tools run together.
    pub(super) async fn run_calls(
        &self,
        parts: &[Part],
        tools: &ToolSet,
    ) -> Result<Vec<ToolResult>, Failure> {
        let mut results = Vec::new();
        let mut runnable = Vec::new();
        let mut is_handed_off = false;
        for (call, malformed) in calls_in(parts) {
            let builtin = tools.builtin(&call.tool);
            let refusal = match malformed {
                Some(sent) => not_an_object(sent),
                None if builtin == Some(BuiltinTool::Handoff)
                    && std::mem::replace(&mut is_handed_off, true) =>
                {
                    Failure::failed("not run: only the first handoff of a step counts")
                }
                None => {
                    runnable.push((call, builtin));
                    continue;
                }
            };
            results.push(self.finish_call(call, Err(refusal), Duration::ZERO).await?);
        }
        for group in runnable.chunk_by(|left, right| left.1.is_some() == right.1.is_some()) {
            let builtin: Option<Vec<_>> =
                group.iter().map(|(call, builtin)| Some((*call, (*builtin)?))).collect();
            results.extend(match builtin {
                Some(calls) => self.run_builtins(calls, tools).await?,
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
        tools: &ToolSet,
    ) -> Result<Vec<ToolResult>, Failure> {
        let context = &self.turn.context;
        let mut options = self.plan_options.as_ref().unwrap_or(&self.turn.options).clone();
        options.skills = self.turn.skills.loaded();
        let is_mutating = |call: &&ToolCall| tools.effect(&call.tool) != Some(Effect::Read);
        let mutating: HashSet<_> = calls.iter().filter(is_mutating).map(|call| &call.id).collect();
        let mut events = context.subscribe();
        let mut stored = HashSet::new();
        let caller = self.agent.caller(&self.turn);
        let mut batch = pin!(context.request(RunBatch { calls: calls.clone(), caller, options }));
        let outcome = loop {
            let event = tokio::select! {
                biased;
                outcome = &mut batch => break outcome,
                event = events.next() => event,
            };
            if let Notification::Tool(ToolEvent::Finished { result, .. }) = &event.body
                && mutating.contains(&result.id)
            {
                self.store([result_message(result)]).await?;
                stored.insert(result.id.clone());
            }
        };
        let mut results = Vec::new();
        match outcome {
            Ok(all) => {
                let rest: Vec<_> =
                    all.iter().filter(|it| !stored.contains(&it.id)).map(result_message).collect();
                self.store(rest).await?;
                results = all;
            }
            Err(failure) => {
                for call in &calls {
                    results
                        .push(self.finish_call(call, Err(failure.clone()), Duration::ZERO).await?);
                }
            }
        }
        Ok(results)
    }

    /// Runs calls to built-in tools. They take none of the orchestrator's slots, which a worker's
    /// own calls will need.
    async fn run_builtins(
        &self,
        calls: Vec<(&ToolCall, BuiltinTool)>,
        tools: &ToolSet,
    ) -> Result<Vec<ToolResult>, Failure> {
        let permits = Semaphore::new(self.turn.home.config().max_parallel());
        let context = &self.turn.context;
        let run = async |call: &ToolCall, builtin: BuiltinTool| {
            let _permit = permits.acquire().await;
            let started = Instant::now();
            context.publish(ToolEvent::Started { call: call.clone() });
            let mut worker = None;
            let span = ToolSpan::start(call);
            let outcome = span.enclose(self.call_builtin(builtin, call, tools, &mut worker)).await;
            span.end(outcome.as_ref(), 0);
            let result = self.finish_call(call, outcome.clone(), started.elapsed()).await?;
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
        for (call, builtin) in calls {
            running.push(run(call, builtin));
        }
        join_all(running).await.into_iter().collect()
    }

    /// Stores and announces the result of a call that the orchestrator did not handle, and so does
    /// not announce.
    async fn finish_call(
        &self,
        call: &ToolCall,
        outcome: Result<ToolOutput, Failure>,
        elapsed: Duration,
    ) -> Result<ToolResult, Failure> {
        let call = call.clone();
        let id = call.id.clone();
        let tool = call.tool.clone();
        let result = ToolResult { id, tool, outcome, changes: Vec::new(), elapsed };
        self.store([result_message(&result)]).await?;
        self.turn.context.publish(ToolEvent::ended(call, result.clone()));
        Ok(result)
    }
}

fn not_an_object(sent: &str) -> Failure {
    let start: String = sent.chars().take(MAX_QUOTED_CHARS).collect();
    Failure::new(Code::INVALID_ARGUMENTS, "not run: the arguments are not a complete JSON object")
        .hint(format!("They began: {start}"))
        .hint("Send the call again with valid JSON. If it was cut off, do less in one call.")
}

pub(super) fn result_message(ToolResult { id, tool, outcome, .. }: &ToolResult) -> Message {
    let (content, error) = match outcome.clone() {
        Ok(output) => (output.content, None),
        Err(failure) => (Vec::new(), Some(failure)),
    };
    Message::Tool { id: id.clone(), tool: tool.clone(), content, error }
}
