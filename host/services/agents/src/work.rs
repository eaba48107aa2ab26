//! One agent at work: ask the model, run its calls, and go round until it answers without any.
//!
//! A reply is stored before its calls run, and the loop ends only after each of them has a result.

mod ask;
mod calls;
mod compaction;
mod delegate;
mod handoff;
mod own_tools;

use std::sync::Arc;

use agentos_protocol::{
    AgentName, CallId, Code, Failure,
    memory::CallSummary,
    message::{Message, Part, calls_in, text_in},
    model::Completion,
    thread::ThreadEntry,
    tool::{GatherContext, ToolInfo, ToolResult},
};
pub(crate) use ask::{Purpose, Question};
pub(crate) use own_tools::{Own, Tools, form};

use crate::{
    agent::Agent,
    conversation::Conversation,
    memory,
    repetition::{Repetition, Verdict},
    setting::Setting,
};

const LOOP_WARNING: &str =
    "[You are repeating yourself. Do something different or answer now, or you will be stopped.]";

pub(crate) struct Work {
    pub(crate) setting: Arc<Setting>,
    pub(crate) agent: Agent,
    pub(crate) conversation: Conversation,
    /// The call that started it, if it is a worker's.
    call: Option<CallId>,
    /// How many agents above it have delegated.
    depth: usize,
    /// The agents that have handed it on.
    route: Vec<AgentName>,
    /// That of the first agent, which those after it cannot raise.
    max_handoffs: u32,
    /// A summary has failed once, so the rest of the work goes on without.
    compaction_failed: bool,
    /// The calls that it has really made.
    pub(crate) calls: Vec<CallSummary>,
}

pub(crate) struct Reply {
    pub(crate) text: String,
    pub(crate) truncated: bool,
}

impl Work {
    pub(crate) fn new(setting: Arc<Setting>, agent: Agent, conversation: Conversation) -> Self {
        Self {
            max_handoffs: agent.definition.max_handoffs(),
            setting,
            agent,
            conversation,
            call: None,
            depth: 0,
            route: Vec::new(),
            compaction_failed: false,
            calls: Vec::new(),
        }
    }

    pub(crate) async fn answer(&mut self) -> Result<Reply, Failure> {
        self.gather_context().await?;
        let (mut repetition, mut has_acted) = (Repetition::default(), false);
        loop {
            // Listed at every step, so that a plugin installed in mid-turn is seen.
            let tools = self.tools().await?;
            self.compact_if_long(&tools.offered).await?;
            let Completion { parts, truncated, .. } = self.step(&tools.offered).await?;
            let model = &self.agent.model.model;
            if truncated {
                let text = format!("{model} reached its length limit, so its reply is cut short");
                self.setting.notify(text);
            }
            let calls: Vec<_> = calls_in(&parts).map(|(call, _)| call.clone()).collect();
            if calls.is_empty() {
                let text = text_in(&parts);
                // Some providers refuse a history that holds an empty reply, so none is stored.
                match text.trim() {
                    "" if !has_acted => return Err(empty_reply(model)),
                    "" => self.setting.notify(format!("{model} ended its turn without a reply")),
                    _ => self.say(parts).await?,
                }
                return Ok(Reply { text, truncated });
            }

            let results = self.act(parts, &tools).await?;
            has_acted = true;
            self.setting.check_cancelled()?;
            if self.follow_handoff(&calls, &results, &tools).await? {
                (repetition, has_acted) = (Repetition::default(), false);
                continue;
            }
            match repetition.judge(&calls, &results) {
                Verdict::Continue => {}
                Verdict::Warn => calls::warn(&mut self.conversation.messages, LOOP_WARNING),
                Verdict::Stop => return Err(repeating(&self.agent.name)),
            }
            self.reload().await;
        }
    }

    /// Stores a reply, runs its calls, and stores their results.
    pub(crate) async fn act(
        &mut self,
        parts: Vec<Part>,
        tools: &Tools,
    ) -> Result<Vec<ToolResult>, Failure> {
        self.say(parts.clone()).await?;
        let results = self.run_calls(&parts, tools).await?;
        let made = calls_in(&parts).zip(&results);
        self.calls.extend(made.map(|((call, _), result)| memory::called(call, result)));
        self.conversation.messages.extend(results.iter().map(calls::message_of));
        Ok(results)
    }

    pub(crate) async fn say(&mut self, parts: Vec<Part>) -> Result<(), Failure> {
        let (agent, model) = (self.agent.name.clone(), self.agent.model.model.clone());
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
        let (caller, options) = (self.agent.caller(&self.setting), self.setting.options.clone());
        let request = GatherContext { message: text.clone(), caller, options };
        for (tool, found) in self.setting.context.request(request).await? {
            context.push_str(&format!("\n\n<context from=\"{tool}\">\n{found}\n</context>"));
        }
        Ok(())
    }

    /// Takes on an edit to the agent's file. One that has gone finishes its turn as it was.
    pub(crate) async fn reload(&mut self) {
        if let Ok(definition) = self.setting.definition(&self.agent.name).await {
            self.agent.definition = definition;
        }
    }

    async fn step(&mut self, tools: &[ToolInfo]) -> Result<Completion, Failure> {
        let name = &self.agent.name;
        let mut instructions = self.agent.instructions(&self.setting);
        if self.conversation.has_others_than(name) {
            instructions.push_str(&format!(
                "\n\nYou are {name}. Replies that start with a name in brackets are other \
                 agents'. Do not label your own."
            ));
        }
        let (messages, tools) = (self.conversation.as_read_by(name), tools.to_vec());
        let purpose = if self.call.is_none() { Purpose::Reply } else { Purpose::QuietStep };
        self.ask(&Question { instructions, messages, tools, purpose }).await
    }

    async fn store(&self, messages: impl IntoIterator<Item = Message>) -> Result<(), Failure> {
        let entry = |message| match self.call.clone() {
            Some(call) => ThreadEntry::Worker { call, agent: self.agent.name.clone(), message },
            None => ThreadEntry::Message(message),
        };
        self.setting.store(messages.into_iter().map(entry).collect()).await
    }
}

fn empty_reply(model: &str) -> Failure {
    Failure::failed(format!("{model} gave an empty reply")).hint("Ask again, or try another model.")
}

fn repeating(agent: &AgentName) -> Failure {
    Failure::new(Code::LIMIT, format!("{agent} was stopped: it kept repeating the same calls"))
        .hint("Its work so far is kept. Tell it what to do instead, or try another model.")
}
