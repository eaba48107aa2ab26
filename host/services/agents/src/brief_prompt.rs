//! The prompt for a small model, which follows examples far better than it follows descriptions.
//!
//! It gets fewer tools, each in one line and with only the parameters that it needs, and a worked
//! example of each. `make eval` measures what comes of it.

use std::{collections::BTreeMap, path::Path, sync::LazyLock};

use agentos_protocol::{
    AgentName, CallId, ToolName,
    message::{Message, Part},
    tool::{Content, ToolCall, ToolInfo},
};
use serde::Deserialize;
use serde_json::Value;

use crate::tool_selection::{self, source_and_name};

/// Models of 3 billion weights need the help, and those of 4 billion do better without.
pub(crate) const MAX_SMALL_PARAMETERS: u64 = 3_500_000_000;
/// An agent with no more tools than this is described all of them.
const MAX_LISTED_TOOLS: usize = 16;
const MAX_MATCHED_TOOLS: usize = 3;
/// Only an agent's own file can give it these.
const TEAM_TOOLS: [&str; 2] = ["agent_delegate", "agent_handoff"];

static BRIEF: LazyLock<BriefPrompt> = LazyLock::new(|| {
    let text = std::env::var("BRIEF").map_or(include_str!("brief_prompt.yaml").to_owned(), |it| {
        std::fs::read_to_string(it).unwrap_or_default()
    });
    agentos_home::yaml::parse(&text, Path::new("brief_prompt.yaml")).unwrap_or_default()
});

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct BriefPrompt {
    tools: BTreeMap<String, BriefTool>,
    examples: Vec<Example>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BriefTool {
    description: String,
    parameters: Vec<String>,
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
    let is_everyday = |tool: &ToolInfo| BRIEF.tools.contains_key(tool.name.as_str());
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
    chosen.map(shortened).collect()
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

fn shortened(tool: &ToolInfo) -> ToolInfo {
    let mut tool = tool.clone();
    let Some(brief) = BRIEF.tools.get(tool.name.as_str()) else { return tool };
    tool.description.clone_from(&brief.description);
    let required = tool.parameters["required"].as_array().cloned().unwrap_or_default();
    if let Some(Value::Object(properties)) = tool.parameters.get_mut("properties") {
        properties.retain(|name, _| {
            brief.parameters.contains(name) || required.iter().any(|it| it == name)
        });
    }
    tool
}

/// Returns the examples that use only these tools, or none if no example uses any.
pub(crate) fn examples(tools: &[ToolInfo], agent: &AgentName) -> Vec<Message> {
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
        for name in BRIEF.tools.keys() {
            assert!(calls.iter().any(|(tool, ..)| tool.as_str() == name), "{name}");
        }
        for (tool, arguments, _) in calls {
            let known = &BRIEF.tools[tool.as_str()].parameters;
            assert!(arguments.as_object().unwrap().keys().all(|it| known.contains(it)), "{tool}");
        }
    }
}
