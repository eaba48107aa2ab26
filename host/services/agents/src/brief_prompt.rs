//! The prompt for a small model, which follows examples far better than it follows descriptions.
//!
//! It gets fewer tools, each in one line and with only the parameters that it needs, and a worked
//! example of each. `make eval` measures what comes of it.

use std::{path::Path, sync::LazyLock};

use agentos_protocol::{
    AgentName, CallId, ToolName,
    message::{Message, Part},
    tool::{Content, ToolCall, ToolInfo},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    agent_loop::Prompt,
    tool_selection::{self, source_and_name},
};

/// The limit takes in the models of 3 billion weights, and leaves the default one of 4 billion the
/// full prompt. Only a model of 1.7 billion has been measured.
pub(crate) const MAX_SMALL_PARAMETERS: u64 = 3_500_000_000;
/// An agent with no more tools than this is described all of them.
const MAX_LISTED_TOOLS: usize = 16;
const MAX_MATCHED_TOOLS: usize = 3;
/// A request is repeated after each result, up to this length.
const MAX_REMINDER_BYTES: usize = 300;
/// Only an agent's own file can give it these.
const TEAM_TOOLS: [&str; 2] = ["agent_delegate", "agent_handoff"];

static BRIEF: LazyLock<BriefPrompt> = LazyLock::new(|| {
    let text = include_str!("brief_prompt.yaml");
    agentos_home::yaml::parse(text, Path::new("brief_prompt.yaml")).unwrap_or_default()
});

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct BriefPrompt {
    tools: Vec<BriefTool>,
    examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BriefTool {
    /// The name that the model knows the tool by.
    name: ToolName,
    tool: ToolName,
    description: String,
    parameters: Vec<String>,
    #[serde(default)]
    optional: Vec<String>,
    /// Arguments that every call gets, and that the model never sees.
    #[serde(default)]
    fixed: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Example {
    ask: String,
    /// Each has a tool, its arguments and its result.
    #[serde(default)]
    calls: Vec<(ToolName, Value, String)>,
    answer: String,
}

/// Returns the everyday tools, and the few others that the thread's messages are about.
pub(crate) fn tools(available: &[ToolInfo], history: &[Message]) -> Vec<ToolInfo> {
    let is_everyday = |tool: &ToolInfo| BRIEF.tools.iter().any(|it| it.tool == tool.name);
    let mut matched = Vec::new();
    for message in history.iter().rev().take_while(|_| available.len() > MAX_LISTED_TOOLS) {
        if let Message::User { text, .. } = message {
            matched = matches(available, text, &is_everyday);
        }
        // A follow-up may not name its subject again.
        if !matched.is_empty() {
            break;
        }
    }
    let chosen = available.iter().filter(|tool| {
        available.len() <= MAX_LISTED_TOOLS
            || is_everyday(tool)
            || TEAM_TOOLS.contains(&tool.name.as_str())
            || matched.contains(tool)
    });
    chosen.cloned().collect()
}

/// Returns the best matches for a message, unless an everyday tool's plugin has a better one.
fn matches<'a>(
    available: &'a [ToolInfo],
    message: &str,
    is_everyday: &dyn Fn(&ToolInfo) -> bool,
) -> Vec<&'a ToolInfo> {
    let everyday: Vec<_> =
        available.iter().filter(|it| is_everyday(it)).map(|it| source_and_name(it).0).collect();
    let words = message.to_lowercase();
    let words: Vec<_> = words.split(|c: char| !c.is_alphanumeric()).collect();
    let is_named = |tool: &ToolInfo| {
        let source = source_and_name(tool).0;
        source.split('-').any(|part| words.contains(&part))
            || source == "web" && words.iter().any(|word| word.starts_with("http"))
    };
    let ranked = tool_selection::rank(available, message);
    let best = ranked.first().copied().filter(|tool| !tool_selection::is_bundled(tool));
    let named = ranked.into_iter().chain(available).filter(|tool| is_named(tool));
    let mut matches = Vec::new();
    for tool in best.into_iter().chain(named) {
        if !everyday.contains(&source_and_name(tool).0) && !matches.contains(&tool) {
            matches.push(tool);
        }
    }
    matches.truncate(MAX_MATCHED_TOOLS);
    matches
}

/// The everyday tools that one prompt has under other names.
pub(crate) struct Aliases(Vec<&'static BriefTool>);

/// Rewrites a prompt for a small model.
pub(crate) fn apply(prompt: &mut Prompt, agent: &AgentName) -> Aliases {
    let has = |name: &ToolName| prompt.tools.iter().any(|tool| tool.name == *name);
    let aliases: Vec<_> = BRIEF.tools.iter().filter(|it| has(&it.tool) && !has(&it.name)).collect();
    let place = |name: &ToolName| aliases.iter().position(|it| it.tool == *name);
    prompt.tools.sort_by_key(|tool| place(&tool.name).unwrap_or(usize::MAX));
    prompt.tools.iter_mut().zip(&aliases).for_each(|(tool, brief)| brief.shorten(tool));
    prompt.examples = examples(&prompt.tools, agent);
    for messages in [&mut prompt.examples, &mut prompt.messages] {
        remind_of_requests(messages);
    }
    let alias = |name: &ToolName| place(name).map(|place| aliases[place]);
    for message in &mut prompt.messages {
        match message {
            Message::Assistant { parts, .. } => {
                for call in calls_mut(parts) {
                    alias(&call.tool).into_iter().for_each(|brief| brief.disguise(call));
                }
            }
            Message::Tool { tool, .. } => {
                alias(tool).into_iter().for_each(|brief| *tool = brief.name.clone());
            }
            Message::User { .. } => {}
        }
    }
    Aliases(aliases)
}

impl Aliases {
    /// Gives a reply's calls the tools' own names, and their fixed arguments.
    pub(crate) fn restore(&self, parts: &mut [Part]) {
        for call in calls_mut(parts) {
            if let Some(brief) = self.0.iter().find(|it| it.name == call.tool) {
                call.tool = brief.tool.clone();
                call.arguments
                    .as_object_mut()
                    .into_iter()
                    .for_each(|it| it.extend(brief.fixed.clone()));
            }
        }
    }
}

impl BriefTool {
    fn disguise(&self, call: &mut ToolCall) {
        call.tool = self.name.clone();
        if let Some(arguments) = call.arguments.as_object_mut() {
            arguments.retain(|name, _| !self.fixed.contains_key(name));
        }
    }

    fn shorten(&self, tool: &mut ToolInfo) {
        let kept = self.parameters.iter().chain(&self.optional);
        let properties: Value =
            kept.map(|it| (it, tool.parameters["properties"][it].clone())).collect();
        tool.parameters =
            json!({"type": "object", "properties": properties, "required": self.parameters});
        tool.name = self.name.clone();
        tool.description.clone_from(&self.description);
    }
}

fn calls_mut(parts: &mut [Part]) -> impl Iterator<Item = &mut ToolCall> {
    parts.iter_mut().filter_map(|part| match part {
        Part::Call { call, .. } => Some(call),
        _ => None,
    })
}

/// Repeats the user's request after each result. Otherwise the model has lost sight of it by then,
/// and says only that it made a call.
fn remind_of_requests(messages: &mut [Message]) {
    let mut request = String::new();
    for message in messages {
        match message {
            Message::User { text, .. } => {
                request = text.split("\n\n").next().unwrap_or_default().to_owned();
                agentos_text::shorten(&mut request, MAX_REMINDER_BYTES);
            }
            _ => message.add_warning(&format!("\n[The request was: {request}]")),
        }
    }
}

/// Returns the examples that use only these tools, or none if no example uses any.
fn examples(tools: &[ToolInfo], agent: &AgentName) -> Vec<Message> {
    let is_usable = |example: &&Example| {
        example.calls.iter().all(|(name, ..)| tools.iter().any(|tool| tool.name == *name))
    };
    let usable: Vec<_> = BRIEF.examples.iter().filter(is_usable).collect();
    let reply =
        |part| Message::Assistant { agent: agent.clone(), model: String::new(), parts: vec![part] };
    let mut messages = Vec::new();
    for example in usable.iter().filter(|_| usable.iter().any(|it| !it.calls.is_empty())) {
        messages.push(Message::user(example.ask.clone()));
        for (tool, arguments, result) in example.calls.iter().cloned() {
            let id = CallId::of_example(messages.len());
            let call = ToolCall { id: id.clone(), tool: tool.clone(), arguments };
            messages.push(reply(Part::Call { call, malformed: None, signature: None }));
            let content = vec![Content::Text { text: result }];
            messages.push(Message::Tool { id, tool, content, error: None });
        }
        messages.push(reply(Part::Text { text: example.answer.clone() }));
    }
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_everyday_tool_has_an_example_that_uses_only_its_parameters() {
        let calls: Vec<_> = BRIEF.examples.iter().flat_map(|example| &example.calls).collect();
        assert!(BRIEF.tools.len() > 10);
        for brief in &BRIEF.tools {
            let mut own = calls.iter().filter(|(name, ..)| *name == brief.name).peekable();
            assert!(own.peek().is_some(), "{}", brief.name);
            let is_known = |key| brief.parameters.contains(key) || brief.optional.contains(key);
            assert!(own.all(|call| call.1.as_object().unwrap().keys().all(is_known)));
        }
    }
}
