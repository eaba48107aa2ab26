//! Chooses the tools that a request describes. The model finds the rest with `tools_search`.
//!
//! Whether a tool is described changes no right: a call to any tool that the agent may use is run.
//! The choice depends only on the tools and the history, so each step repeats the one before it,
//! and the provider's cache holds until a search loads more.

mod index;
mod ranking;
#[cfg(test)]
mod tests;

use agentos_protocol::{
    Code, ToolName,
    manifest::Effect,
    message::{Message, calls_in},
    model::ModelInfo,
    tool::{Content, ToolInfo, ToolOutput},
};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(crate) use ranking::rank;

use crate::{agent_loop::tool_info, context_window};

pub(crate) const SEARCH_TOOL: &str = "tools_search";
/// These are always described. With the starter's instructions they must stay under 8 KB.
const CORE_TOOLS: [&str; 19] = [
    "agent_delegate",
    "agent_handoff",
    "calculator_eval",
    "files_delete",
    "files_edit",
    "files_glob",
    "files_grep",
    "files_list",
    "files_move",
    "files_read",
    "files_write",
    "knowledge_remember",
    "knowledge_search",
    "shell_run",
    "skills_load",
    "skills_search",
    "tasks_create",
    "web_fetch",
    "web_search",
];
/// The sources of the tools that come with AgentOS. Their other tools are seldom needed.
const BUNDLED_SOURCES: [&str; 12] = [
    "agent",
    "calculator",
    "files",
    "git",
    "knowledge",
    "llm",
    "memory",
    "plugins",
    "shell",
    "skills",
    "tasks",
    "web",
];
/// The tools that the user has added are described if all of them fit in this, and what searches
/// load is kept to the same size. So a request is at most about twice the default one.
const MAX_EXTRA_BYTES: usize = 6000;
/// A plan cannot search, so its prompt has room for all that is bundled and a few more.
const MAX_PLANNING_BYTES: usize = 20_000;
const MAX_FOUND_TOOLS: usize = 5;
const MAX_PLANNING_MATCHES: usize = 10;
/// OpenAI takes 128 tools, and this is for each of the two groups beyond the core.
const MAX_EXTRA_TOOLS: usize = 50;

/// The result of a search. A later step reads it from the history.
#[derive(Serialize, Deserialize)]
struct SearchResult {
    loaded: Vec<ToolName>,
}

/// Returns the tools to describe. `is_listed` says that the agent's file chose them.
pub(crate) fn describe(
    available: &[ToolInfo],
    is_listed: bool,
    model: &ModelInfo,
    history: &[Message],
) -> Vec<ToolInfo> {
    let max_bytes = max_extra_bytes(model);
    let (core, others): (Vec<_>, Vec<_>) = available.iter().partition(|tool| is_core(tool));
    let wanted = others.iter().copied().filter(|tool| is_listed || !is_bundled(tool));
    let wanted: Vec<_> = wanted.collect();
    // An agent with few of the core tools has their room for others.
    let unused = (2 * max_bytes).saturating_sub(size(&core));
    let added = if fits(&wanted, max_bytes.max(unused)) { wanted } else { Vec::new() };
    let deferred: Vec<_> = others.into_iter().filter(|tool| !added.contains(tool)).collect();

    let mut described: Vec<_> =
        available.iter().filter(|tool| is_core(tool) || added.contains(tool)).cloned().collect();
    if !deferred.is_empty() {
        described.push(search_tool(&deferred));
        described.extend(loaded(&deferred, history, max_bytes).into_iter().cloned());
    }
    described
}

/// Returns the tools that a plan for `goal` may use.
pub(crate) fn for_plan(mut available: Vec<ToolInfo>, goal: &str) -> Vec<ToolInfo> {
    if context_window::overhead("", &available) > MAX_PLANNING_BYTES {
        let matches = rank(&available, goal).into_iter().take(MAX_PLANNING_MATCHES);
        let matches: Vec<_> = matches.map(|tool| tool.name.clone()).collect();
        available.retain(|tool| is_bundled(tool) || matches.contains(&tool.name));
    }
    available
}

/// Finds the best matches, as many as there is room to load.
pub(crate) fn search(available: &[ToolInfo], query: &str, model: &ModelInfo) -> ToolOutput {
    let mut found = rank(available, query);
    found.truncate(MAX_FOUND_TOOLS);
    while found.len() > 1 && !fits(&found, max_extra_bytes(model)) {
        found.pop();
    }
    match found.iter().map(|tool| tool.name.clone()).collect::<Vec<_>>() {
        loaded if loaded.is_empty() => ToolOutput::from_text("No tool matches. Try other words."),
        loaded => ToolOutput::from_data(json!(SearchResult { loaded })),
    }
}

fn max_extra_bytes(model: &ModelInfo) -> usize {
    MAX_EXTRA_BYTES.min(context_window::history_limit(model, 0) / 4)
}

fn is_core(tool: &ToolInfo) -> bool {
    CORE_TOOLS.contains(&tool.name.as_str())
}

pub(crate) fn is_bundled(tool: &ToolInfo) -> bool {
    BUNDLED_SOURCES.contains(&source_and_name(tool).0)
}

/// Splits a tool's name into that of its plugin or server, and its own.
pub(crate) fn source_and_name(tool: &ToolInfo) -> (&str, &str) {
    tool.name.as_str().split_once('_').unwrap_or((tool.name.as_str(), ""))
}

fn size(tools: &[&ToolInfo]) -> usize {
    tools.iter().map(|tool| context_window::overhead("", std::slice::from_ref(*tool))).sum()
}

fn fits(tools: &[&ToolInfo], max_bytes: usize) -> bool {
    tools.len() <= MAX_EXTRA_TOOLS && size(tools) <= max_bytes
}

fn search_tool(deferred: &[&ToolInfo]) -> ToolInfo {
    let about = format!("Find and load more tools. There are {}", index::outline(deferred));
    let query = json!({"type": "string", "description": "What it does, or its name."});
    ToolInfo { effect: Effect::Read, ..tool_info(SEARCH_TOOL, &about, json!({"query": query})) }
}

/// Replays the history's searches. When one loads more than there is room for, the tools that were
/// used longest ago go, but none that the same step has loaded.
fn loaded<'a>(
    deferred: &[&'a ToolInfo],
    history: &[Message],
    max_bytes: usize,
) -> Vec<&'a ToolInfo> {
    let find = |name: &ToolName| deferred.iter().copied().find(|tool| tool.name == *name);
    let mut loaded: Vec<&ToolInfo> = Vec::new();
    let mut least_recent_first: Vec<&ToolName> = Vec::new();
    let mut this_step = Vec::new();
    for message in history {
        if matches!(message, Message::Assistant { .. }) {
            this_step.clear();
        }
        let (names, is_loading) = match message {
            Message::Assistant { parts, .. } => {
                (calls_in(parts).map(|(call, _)| call.tool.clone()).collect(), false)
            }
            Message::Tool { tool, content, .. } if tool.as_str() == SEARCH_TOOL => {
                (found_in(content), true)
            }
            // The model knew only this tool's name, and needs its schema.
            Message::Tool { tool, error: Some(error), .. }
                if error.code == Code::INVALID_ARGUMENTS =>
            {
                (vec![tool.clone()], true)
            }
            _ => continue,
        };
        let tools: Vec<_> = names.iter().filter_map(find).collect();
        let new: Vec<_> = tools.iter().filter(|it| is_loading && !loaded.contains(it)).collect();
        loaded.extend(new);
        for tool in tools.iter().rev().filter(|tool| loaded.contains(tool)) {
            least_recent_first.retain(|name| **name != tool.name);
            least_recent_first.push(&tool.name);
        }
        this_step.extend(tools.iter().filter(|_| is_loading).map(|tool| &tool.name));
        let is_old = |name: &&ToolName| !this_step.contains(name);
        while is_loading
            && !fits(&loaded, max_bytes)
            && (loaded.len() > MAX_EXTRA_TOOLS || least_recent_first.first().is_some_and(is_old))
        {
            let oldest = least_recent_first.remove(0);
            loaded.retain(|tool| tool.name != *oldest);
        }
    }
    loaded
}

fn found_in(content: &[Content]) -> Vec<ToolName> {
    let [Content::Data { data }, ..] = content else { return Vec::new() };
    SearchResult::deserialize(data).map_or(Vec::new(), |result| result.loaded)
}
