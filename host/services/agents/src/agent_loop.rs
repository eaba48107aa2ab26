//! The agent loop: ask the model, run its calls, and go round until it answers without any.
//!
//! A reply is stored before its calls run, and the loop ends only after each of them has a result.

mod builtin_tools;
mod compaction;
mod delegate;
mod handoff;
mod model_request;
mod tool_calls;

use std::sync::Arc;

use agentos_protocol::{
    AgentName, CallId, Code, Failure,
    memory::CallSummary,
    message::{Message, Part, calls_in, text_in},
    model::Completion,
    thread::ThreadEntry,
    tool::{GatherContext, ToolInfo, ToolResult},
};
pub(crate) use builtin_tools::{BuiltinTool, ToolSet, tool_info};
pub(crate) use model_request::{Prompt, RequestKind};

use crate::{
    agent::Agent,
    conversation::Conversation,
    loop_detection::{LoopAction, LoopDetector},
    memory,
    turn_context::TurnContext,
};

const LOOP_WARNING: &str =
    "[You are repeating yourself. Do something different or answer now, or you will be stopped.]";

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
    /// The calls that have really been made.
    pub(crate) calls: Vec<CallSummary>,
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
            calls: Vec::new(),
        }
    }

    pub(crate) async fn run(&mut self) -> Result<FinalReply, Failure> {
        self.gather_context().await?;
        let mut detector = LoopDetector::default();
        let mut has_acted = false;
        loop {
            // Listed at every step, so that a plugin installed in mid-turn is seen.
            let tools = self.tools().await?;
            self.compact_if_long(&tools.available).await?;
            let Completion { parts, truncated, .. } = self.step(&tools.available).await?;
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
                    "" if !has_acted => return Err(empty_reply(model)),
                    "" => self.turn.notify(format!("{model} ended its turn without a reply")),
                    _ => self.store_reply(parts).await?,
                }
                return Ok(FinalReply { text, truncated });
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
                LoopAction::Warn => {
                    tool_calls::append_warning(&mut self.conversation.messages, LOOP_WARNING)
                }
                LoopAction::Stop => return Err(repeating(&self.agent.name)),
            }
            self.reload().await;
        }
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

    pub(crate) async fn gather_context(&mut self) -> Result<(), Failure> {
        let Conversation { messages, context, .. } = &mut self.conversation;
        context.clear();
        let Some(Message::User { text, .. }) =
            messages.iter().rfind(|message| matches!(message, Message::User { .. }))
        else {
            return Ok(());
        };
        let caller = self.agent.caller(&self.turn);
        let options = self.turn.options.clone();
        let request = GatherContext { message: text.clone(), caller, options };
        for (tool, found) in self.turn.context.request(request).await? {
            context.push_str(&format!("\n\n<context from=\"{tool}\">\n{found}\n</context>"));
        }
        Ok(())
    }

    /// Picks up an edit to the agent's file. An agent whose file has gone finishes its turn as it
    /// was.
    pub(crate) async fn reload(&mut self) {
        if let Ok(definition) = self.turn.definition(&self.agent.name).await {
            self.agent.definition = definition;
        }
    }

    async fn step(&mut self, tools: &[ToolInfo]) -> Result<Completion, Failure> {
        let name = &self.agent.name;
        let mut instructions = self.agent.instructions(&self.turn);
        if self.conversation.has_other_agents(name) {
            instructions.push_str(&format!(
                "\n\nYou are {name}. Replies that start with a name in brackets are other \
                 agents'. Do not label your own."
            ));
        }
        let messages = self.conversation.messages_for(name);
        let tools = tools.to_vec();
        let kind = if self.parent_call.is_none() {
            RequestKind::StreamedStep
        } else {
            RequestKind::SilentStep
        };
        self.complete(&Prompt { instructions, messages, tools, kind }).await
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
