//! What goes with the user's message: the time, and what plugins offer, such as notes.
//!
//! It is added for good. In the instructions, or for one turn only, it would void the provider's
//! cache of the thread.

use agentos_protocol::{
    AgentName, Failure, ToolName,
    message::{AgentContext, ContextKeys, Message},
    thread::ThreadEntry,
    tool::{ContextOffer, GatherContext, ToolInfo},
};
use jiff::ZonedDateTime;

use super::{AgentLoop, mcp::PROMPT_SOURCE};
use crate::skills::LOAD_TOOL;

const MEMORY_TOOL: &str = "knowledge_remember";
const MEMORY_PROMPT: &str =
    " You have a memory that outlasts this conversation: saved notes come with messages.";

impl AgentLoop {
    /// Adds the time and the plugins' offers to the user's last message, unless it has them.
    pub(crate) async fn gather_context(&mut self) -> Result<(), Failure> {
        self.has_gathered_context = true;
        if self.has_context() {
            return Ok(());
        }
        // A small model takes the time for the request.
        let time = (!self.agent.has_brief_prompt()).then(|| time_tag(&ZonedDateTime::now()));
        let offers = self.offers(0, false).await?;
        self.add_context(time.unwrap_or_default(), offers).await
    }

    /// Adds again what only the messages before `first_seen`, or those now summarised, had.
    pub(super) async fn restore_context(&mut self, first_seen: usize) -> Result<(), Failure> {
        if !self.has_gathered_context {
            return Ok(());
        }
        let mut offers = self.offers(first_seen, true).await?;
        // A tool that gives no keys would only repeat itself.
        offers.retain(|offer| !offer.keys.is_empty());
        self.add_context(String::new(), offers).await
    }

    /// Returns the sentence that tells a model of its memory, if the agent has one.
    pub(super) fn memory_prompt(&self, tools: &[ToolInfo]) -> &'static str {
        let has_memory = tools.iter().any(|tool| tool.name.as_str() == MEMORY_TOOL);
        if has_memory && !self.agent.has_brief_prompt() { MEMORY_PROMPT } else { "" }
    }

    pub(super) fn last_user_index(&self) -> Option<usize> {
        self.conversation.messages.iter().rposition(|it| matches!(it, Message::User { .. }))
    }

    fn has_context(&self) -> bool {
        let last = self.last_user_index().map(|index| &self.conversation.messages[index]);
        last.is_some_and(|message| contexts(message, &self.agent.name).next().is_some())
    }

    /// With `is_restoring`, a skill or a prompt that the model still sees is not given again.
    async fn offers(
        &self,
        first_seen: usize,
        is_restoring: bool,
    ) -> Result<Vec<ContextOffer>, Failure> {
        let messages = &self.conversation.messages;
        let Some(Message::User { text, .. }) = self.last_user_index().map(|it| &messages[it])
        else {
            return Ok(Vec::new());
        };
        let mut known = ContextKeys::new();
        let seen = messages.iter().skip(first_seen).flat_map(|it| contexts(it, &self.agent.name));
        for (tool, keys) in seen.flat_map(|context| &context.keys) {
            known.entry(tool.clone()).or_default().extend_from_slice(keys);
        }
        let is_known = |name: &str| {
            let keys = [LOAD_TOOL, PROMPT_SOURCE].map(|source| known.get(&ToolName::new(source)));
            keys.into_iter().flatten().flatten().any(|key| key == name)
        };
        // A worker's message, and a timer's, may be a model's words.
        let is_persons = self.parent_call.is_none() && !self.turn.options.background;
        let started = match slash_command(text).filter(|it| !(is_restoring && is_known(it.0))) {
            Some((name, rest))
                if is_persons && !self.turn.is_unknown_speaker() && name.contains(':') =>
            {
                self.started_prompt(name, rest).await?
            }
            Some((name, rest)) => self.started_skill(name, rest, is_persons).await?,
            None => None,
        };
        let request = GatherContext {
            message: text.clone(),
            known,
            small_model: self.agent.has_brief_prompt(),
            caller: self.agent.caller(&self.turn),
            options: self.turn.options.clone(),
        };
        Ok(started.into_iter().chain(self.turn.context.request(request).await?).collect())
    }

    async fn add_context(
        &mut self,
        time: String,
        offers: Vec<ContextOffer>,
    ) -> Result<(), Failure> {
        let agent = self.agent.name.clone();
        let mut gathered = AgentContext { agent, text: time, keys: ContextKeys::new() };
        for ContextOffer { tool, text, keys } in offers {
            gathered.text += &format!("\n\n<context from=\"{tool}\">\n{text}\n</context>");
            gathered.keys.extend((!keys.is_empty()).then_some((tool, keys)));
        }
        let index = self.last_user_index().filter(|_| !gathered.text.is_empty());
        let Some(Message::User { context, .. }) =
            index.map(|index| &mut self.conversation.messages[index])
        else {
            return Ok(());
        };
        context.push(gathered.clone());
        self.store_addition(ThreadEntry::Context(gathered)).await
    }
}

/// Returns the name and the rest of its line, if a message starts with `/NAME` after any `@AGENT`.
/// Later lines may be piped input, which is for the model and for no server.
fn slash_command(mut message: &str) -> Option<(&str, &str)> {
    loop {
        let (word, rest) = message.split_once(char::is_whitespace).unwrap_or((message, ""));
        if !word.starts_with('@') {
            let arguments = message[word.len()..].lines().next().unwrap_or_default();
            return Some((word.strip_prefix('/')?, arguments.trim()));
        }
        message = rest;
    }
}

fn contexts<'a>(message: &'a Message, agent: &AgentName) -> impl Iterator<Item = &'a AgentContext> {
    let all = if let Message::User { context, .. } = message { &context[..] } else { &[] };
    all.iter().filter(move |context| context.agent == *agent)
}

/// `%Q` is the zone's name, or its offset if it has none.
fn time_tag(now: &ZonedDateTime) -> String {
    format!("\n\n<time>{}</time>", now.strftime("%a %Y-%m-%d %H:%M %:z %Q"))
}
