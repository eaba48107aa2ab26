//! The two ways in which a skill is loaded: a model's call, and a person's `/NAME`.

use agentos_protocol::{
    Failure, ToolName,
    manifest::Effect,
    message::{Message, calls_in},
    tool::{ContextOffer, ToolCall, ToolInfo},
};
use serde::Deserialize;
use serde_json::json;

use super::{AgentLoop, BuiltinTool, builtin_tools::arguments, tool_info};
use crate::skills::{LOAD_TOOL, SEARCH_TOOL, TurnSkills};

#[derive(Deserialize)]
struct LoadArguments {
    name: String,
    file: Option<String>,
}

/// Returns the tools that these skills need, which with no skills is none.
pub(super) fn tools(skills: &TurnSkills) -> Vec<(BuiltinTool, ToolInfo)> {
    let read_only = |tool| ToolInfo { effect: Effect::Read, ..tool };
    let mut tools = Vec::new();
    if !skills.is_empty() {
        let about = "Load a skill's instructions, or with `file` one of its text files.";
        let mut tool = tool_info(LOAD_TOOL, about, json!({"name": {"type": "string"}}));
        tool.parameters["properties"]["file"] = json!({"type": "string"});
        tools.push((BuiltinTool::LoadSkill, read_only(tool)));
    }
    if skills.listing.as_ref().is_some_and(|listing| listing.is_abridged) {
        let properties = json!({"query": {"type": "string"}});
        let tool = tool_info(SEARCH_TOOL, "Find the skills for a task.", properties);
        tools.push((BuiltinTool::SearchSkills, read_only(tool)));
    }
    tools
}

impl AgentLoop {
    pub(super) async fn load_skill(&self, call: &ToolCall) -> Result<String, Failure> {
        let LoadArguments { name, file } = arguments(call)?;
        let skills = &self.turn.skills;
        skills.load(skills.get_for_model(&name)?, file.filter(|file| !file.is_empty())).await
    }

    /// Returns the instructions of the skill that `/NAME` starts, if there is one.
    pub(super) async fn started_skill(
        &self,
        name: &str,
        arguments: &str,
        is_persons: bool,
    ) -> Result<Option<ContextOffer>, Failure> {
        let Some(skill) = self.turn.skills.get(name).filter(|it| is_persons || !it.manual) else {
            return Ok(None);
        };
        let instructions = self.turn.skills.load(skill, None).await?;
        let instructions = instructions.replace("$ARGUMENTS", arguments);
        let text = format!("The user has started this skill. Follow it.\n{instructions}");
        Ok(Some(ContextOffer {
            tool: ToolName::new(LOAD_TOOL),
            text,
            keys: vec![skill.name.to_string()],
        }))
    }

    /// Returns the skills' paragraph for an agent that can load them. A small model takes such a
    /// list for the request.
    pub(super) fn skills_listing(&self, described: &[ToolInfo]) -> Option<&str> {
        let can_load = described.iter().any(|tool| tool.name.as_str() == LOAD_TOOL);
        let listing = self.turn.skills.listing.as_ref();
        listing.filter(|_| can_load && !self.agent.has_brief_prompt()).map(|it| it.text.as_str())
    }
}

/// Marks the skills whose instructions an earlier turn has put in the history.
pub(crate) fn recall_loaded(skills: &TurnSkills, history: &[Message]) {
    let tool = ToolName::new(LOAD_TOOL);
    let mut calls: Vec<&ToolCall> = Vec::new();
    for message in history {
        let names: Vec<&str> = match message {
            Message::User { context, .. } => {
                let keys = context.iter().filter_map(|it| it.keys.get(&tool));
                keys.flatten().map(String::as_str).collect()
            }
            Message::Assistant { parts, .. } => {
                calls =
                    calls_in(parts).map(|(call, _)| call).filter(|it| it.tool == tool).collect();
                continue;
            }
            Message::Tool { id, error, .. } => {
                let succeeded = calls.iter().filter(|call| call.id == *id && error.is_none());
                succeeded.filter_map(|call| call.arguments["name"].as_str()).collect()
            }
        };
        names.into_iter().filter_map(|name| skills.get(name)).for_each(|it| skills.mark_loaded(it));
    }
}
