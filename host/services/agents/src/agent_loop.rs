//! The agent loop: ask the model, run its calls, and go round until it answers without any.
//!
//! A reply is stored before its calls run, and the loop ends only after each of them has a result.

mod answer_schema;
mod builtin_tools;
mod compaction;
mod context;
mod delegate;
mod handoff;
mod mcp;
mod model_request;
mod skills;
mod step;
mod tool_calls;

use std::sync::Arc;

use agentos_protocol::{
    AgentName, CallId, Code, Failure,
    agent::AgentEvent,
    memory::CallSummary,
    message::{Message, Part, calls_in, text_in},
    model::{Completion, ModelEvent},
    thread::ThreadEntry,
    tool::{CallOptions, ToolResult},
};
pub(crate) use answer_schema::AnswerSchema;
pub(crate) use builtin_tools::{BuiltinTool, ToolSet, tool_info};
pub(crate) use model_request::{Prompt, RequestKind};
pub(crate) use skills::recall_loaded;

use crate::{
    agent::Agent,
    conversation::Conversation,
    loop_detection::{LoopAction, LoopDetector},
    memory,
    turn_context::TurnContext,
};

const LOOP_WARNING: &str =
    "[You are repeating yourself. Do something different or answer now, or you will be stopped.]";
const ANSWER_NOW: &str =
    "[Make no more calls. Answer now with what you have, and say what is not done.]";

pub(crate) struct AgentLoop {
    pub(crate) turn: Arc<TurnContext>,
    pub(crate) agent: Agent,
    pub(crate) conversation: Conversation,
    /// The call that delegated the task, if this is a worker.
    parent_call: Option<CallId>,
    /// How many agents above this one have delegated.
    depth: usize,
    /// The agents that have handed the conversation on.
    handoff_chain: Vec<AgentName>,
    /// The first agent's limit on handoffs, which the agents after it cannot raise.
    max_handoffs: u32,
    /// A summary has failed once, so the rest of the work goes on without.
    compaction_failed: bool,
    /// Context tools may run, which they may not for a plan that is only shown.
    has_gathered_context: bool,
    /// The calls that have really been made.
    pub(crate) calls: Vec<CallSummary>,
    /// While a plan's steps run, their options in place of the turn's.
    pub(crate) plan_options: Option<CallOptions>,
    /// The size of the conversation after the last step.
    pub(crate) context_tokens: Option<u64>,
}

pub(crate) struct FinalReply {
    pub(crate) text: String,
    pub(crate) truncated: bool,
}

impl AgentLoop {
    pub(crate) fn new(turn: Arc<TurnContext>, agent: Agent, conversation: Conversation) -> Self {
        Self {
            max_handoffs: agent.definition.max_handoffs(),
            turn,
            agent,
            conversation,
            parent_call: None,
            depth: 0,
            handoff_chain: Vec::new(),
            compaction_failed: false,
            has_gathered_context: false,
            calls: Vec::new(),
            plan_options: None,
            context_tokens: None,
        }
    }

    pub(crate) async fn run(&mut self) -> Result<FinalReply, Failure> {
        self.gather_context().await?;
        let mut detector = LoopDetector::default();
        let mut has_acted = false;
        let mut is_stuck = false;
        let mut answer_only = false;
        loop {
            // Listed at every step, so that a plugin installed in mid-turn is seen.
            let tools = self.tools().await?;
            if self.take_steering().await? {
                detector = LoopDetector::default();
                is_stuck = false;
                answer_only = false;
            }
            self.compact_if_long(&self.described_tools(&tools)).await?;
            let Completion { parts, truncated, .. } = self.step(&tools, answer_only).await?;
            let model = &self.agent.model.model;
            if truncated {
                let text = format!("{model} reached its length limit, so its reply is cut short");
                self.turn.notify(text);
            }
            let calls: Vec<_> = calls_in(&parts).map(|(call, _)| call.clone()).collect();
            if calls.is_empty() {
                let text = text_in(&parts);
                // Some providers refuse a history that holds an empty reply, so none is stored.
                match text.trim() {
                    "" if is_stuck => return Err(repeating(&self.agent.name)),
                    "" if !has_acted => return Err(empty_reply(model)),
                    "" => self.turn.notify(format!("{model} ended its turn without a reply")),
                    _ => self.store_reply(parts).await?,
                }
                return Ok(FinalReply { text, truncated });
            }

            if answer_only {
                return Err(repeating(&self.agent.name));
            }
            if self.agent.has_brief_prompt() && detector.repeats(&calls) {
                if self.parent_call.is_none() {
                    self.turn.context.publish(ModelEvent::TextWithdrawn);
                }
                answer_only = true;
                continue;
            }

            let results = self.run_tool_step(parts, &tools).await?;
            has_acted = true;
            self.turn.check_cancelled()?;
            if self.follow_handoff(&calls, &results, &tools).await? {
                detector = LoopDetector::default();
                has_acted = false;
                continue;
            }
            match detector.observe(&calls, &results) {
                LoopAction::Continue => {}
                LoopAction::Warn => self.warn(LOOP_WARNING).await?,
                LoopAction::Stop => {
                    self.warn(ANSWER_NOW).await?;
                    let name = &self.agent.name;
                    self.turn.notify(format!(
                        "{name} kept repeating the same calls, and must answer now"
                    ));
                    is_stuck = true;
                    answer_only = true;
                }
            }
            self.reload().await;
        }
    }

    /// Adds what the person has typed since the last step, and returns whether there was any. It is
    /// meant for the agent that they talk to, and not for its workers.
    async fn take_steering(&mut self) -> Result<bool, Failure> {
        let mut has_any = false;
        while self.parent_call.is_none()
            && self.turn.check_cancelled().is_ok()
            && let Some(text) = self.turn.next_steering()
        {
            self.conversation.messages.push(Message::user(text.clone()));
            self.store([Message::user(text.clone())]).await?;
            self.turn.context.publish(AgentEvent::SteeringTaken { text });
            has_any = true;
        }
        Ok(has_any)
    }

    /// Stores a reply, runs its calls, and stores their results.
    pub(crate) async fn run_tool_step(
        &mut self,
        parts: Vec<Part>,
        tools: &ToolSet,
    ) -> Result<Vec<ToolResult>, Failure> {
        self.store_reply(parts.clone()).await?;
        let results = self.run_calls(&parts, tools).await?;
        let made = calls_in(&parts).zip(&results);
        self.calls.extend(made.map(|((call, _), result)| memory::summarize_call(call, result)));
        self.conversation.messages.extend(results.iter().map(tool_calls::result_message));
        Ok(results)
    }

    pub(crate) async fn store_reply(&mut self, parts: Vec<Part>) -> Result<(), Failure> {
        let agent = self.agent.name.clone();
        let model = self.agent.model.model.clone();
        let reply = Message::Assistant { agent, model, parts };
        self.conversation.messages.push(reply.clone());
        self.store([reply]).await
    }

    async fn warn(&mut self, warning: &str) -> Result<(), Failure> {
        self.conversation.messages.last_mut().into_iter().for_each(|it| it.add_warning(warning));
        self.store_addition(ThreadEntry::Warning { text: warning.to_owned() }).await
    }

    /// Stores an addition to a message. A worker's messages are never sent again, and need none.
    async fn store_addition(&self, entry: ThreadEntry) -> Result<(), Failure> {
        self.turn.store(self.parent_call.is_none().then_some(entry).into_iter().collect()).await
    }

    /// Picks up an edit to the agent's file. An agent whose file has gone finishes its turn as it
    /// was.
    pub(crate) async fn reload(&mut self) {
        if let Ok(definition) = self.turn.definition(&self.agent.name).await {
            self.agent.definition = definition;
        }
    }

    async fn store(&self, messages: impl IntoIterator<Item = Message>) -> Result<(), Failure> {
        let entry = |message| match self.parent_call.clone() {
            Some(call) => ThreadEntry::Worker { call, agent: self.agent.name.clone(), message },
            None => ThreadEntry::Message(message),
        };
        self.turn.store(messages.into_iter().map(entry).collect()).await
    }
}

fn empty_reply(model: &str) -> Failure {
    Failure::failed(format!("{model} gave an empty reply")).hint("Ask again, or try another model.")
}

fn repeating(agent: &AgentName) -> Failure {
    Failure::new(Code::LIMIT, format!("{agent} was stopped: it kept repeating the same calls"))
        .hint("Its work so far is kept. Tell it what to do instead, or try another model.")
}
