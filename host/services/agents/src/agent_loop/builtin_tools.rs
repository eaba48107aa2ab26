//! The built-in tools, which only agents have. They run here, and never in the orchestrator.

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    AgentName, Code, Failure, ToolName,
    manifest::{Category, Effect},
    policy::AgentPolicy,
    speaker::is_restricted,
    tool::{Caller, ListTools, ToolCall, ToolInfo, ToolOutput},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::AgentLoop;
use crate::{
    agent_store::AgentStore,
    blocking,
    definition::Definition,
    memory,
    skills::TurnSkills,
    tool_selection::{self, SEARCH_TOOL},
};

/// A coordinator, its leads and their workers. Each level multiplies what can run at once.
const MAX_DELEGATION_DEPTH: usize = 3;
const MAX_RUNS_RETURNED: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BuiltinTool {
    Delegate,
    Handoff,
    Draft,
    Memory,
    Search,
    LoadSkill,
    SearchSkills,
}

pub(crate) struct ToolSet {
    pub(crate) available: Vec<ToolInfo>,
    builtin: Vec<(ToolName, BuiltinTool)>,
}

impl ToolSet {
    /// Lists an agent's tools. `depth` is how many agents above this one have delegated.
    pub(crate) async fn list(
        definition: &Definition,
        caller: Caller,
        depth: usize,
        skills: &TurnSkills,
        home: &Home,
        context: &Context,
    ) -> Result<Self, Failure> {
        if is_restricted(caller.speaker.as_ref()) {
            return Ok(Self { available: Vec::new(), builtin: Vec::new() });
        }
        let Definition { workers, handoffs, .. } = definition;
        let mut builtin =
            vec![(BuiltinTool::Draft, draft_tool()), (BuiltinTool::Memory, memory_tool())];
        builtin.extend(super::skills::tools(skills));
        builtin.retain(|(_, tool)| caller.may_use(&tool.name));
        if !workers.is_empty() && depth < MAX_DELEGATION_DEPTH {
            builtin.push((
                BuiltinTool::Delegate,
                delegate_tool(agent_name_schema(home, workers).await?),
            ));
        }
        // A worker answers its parent, and has no conversation to hand on.
        if !handoffs.is_empty() && depth == 0 {
            builtin.push((
                BuiltinTool::Handoff,
                handoff_tool(agent_name_schema(home, handoffs).await?),
            ));
        }
        let mut available = context.request(ListTools { caller }).await?;
        let mut names: Vec<_> = builtin.iter().map(|(it, tool)| (tool.name.clone(), *it)).collect();
        // It only finds what the agent may use, so no list of tools has to name it.
        names.push((ToolName::new(SEARCH_TOOL), BuiltinTool::Search));
        available.retain(|tool| names.iter().all(|(name, _)| *name != tool.name));
        available.extend(builtin.into_iter().map(|(_, tool)| tool));
        Ok(Self { available, builtin: names })
    }

    pub(crate) fn builtin(&self, tool: &ToolName) -> Option<BuiltinTool> {
        self.builtin.iter().find(|(name, _)| name == tool).map(|(_, builtin)| *builtin)
    }

    pub(crate) fn effect(&self, tool: &ToolName) -> Option<Effect> {
        self.available.iter().find(|it| it.name == *tool).map(|it| it.effect)
    }
}

#[derive(Serialize, Deserialize)]
struct DraftArguments {
    #[serde(skip_serializing)]
    name: AgentName,
    description: String,
    instructions: String,
    /// The agent's tools, which are none if left out. In a file that would mean all.
    #[serde(default)]
    tools: Vec<String>,
}

#[derive(Deserialize)]
struct QueryArguments {
    query: String,
}

impl AgentLoop {
    pub(crate) async fn tools(&self) -> Result<ToolSet, Failure> {
        let agent = &self.agent;
        let turn = &self.turn;
        let caller = agent.caller(turn);
        let tools = ToolSet::list(
            &agent.definition,
            caller,
            self.depth,
            &turn.skills,
            &turn.home,
            &turn.context,
        )
        .await?;
        let lists_some = agent.definition.tools.as_ref().is_some_and(|list| !list.is_empty());
        if tools.available.is_empty() && lists_some && agent.inherited_limits.is_empty() {
            let name = &agent.name;
            turn.notify(format!("`tools` in {name}.yaml matches no tool: see `agentos tools`"));
        }
        for entry in turn.settings.tools.iter().flatten().filter(|_| self.depth == 0) {
            let only = AgentPolicy { tools: Some(vec![entry.clone()]), ..AgentPolicy::default() };
            if !tools.available.iter().any(|tool| only.allows(&tool.name)) {
                turn.notify(format!("--tools {entry} matches none of {}'s tools", agent.name));
            }
        }
        Ok(tools)
    }

    /// Calls a built-in tool, and sets `worker` to any worker that the call starts.
    pub(super) async fn call_builtin(
        &self,
        builtin: BuiltinTool,
        call: &ToolCall,
        tools: &ToolSet,
        worker: &mut Option<AgentName>,
    ) -> Result<ToolOutput, Failure> {
        self.turn.check_cancelled()?;
        match builtin {
            BuiltinTool::Delegate => self.delegate(call, worker).await.map(ToolOutput::from_text),
            BuiltinTool::Handoff => self.check_handoff(call).await.map(ToolOutput::from_text),
            BuiltinTool::Draft => {
                self.write_draft(arguments(call)?).await.map(ToolOutput::from_text)
            }
            BuiltinTool::Memory => self.query_memory(call).await,
            BuiltinTool::LoadSkill => self.load_skill(call).await.map(ToolOutput::from_text),
            BuiltinTool::SearchSkills => {
                let QueryArguments { query } = arguments(call)?;
                Ok(ToolOutput::from_text(self.turn.skills.search(&query)))
            }
            BuiltinTool::Search => {
                let QueryArguments { query } = arguments(call)?;
                Ok(tool_selection::search(&tools.available, &query, &self.agent.model))
            }
        }
    }

    async fn write_draft(&self, draft: DraftArguments) -> Result<String, Failure> {
        if self.turn.options.dry_run.is_some() {
            return Ok("No draft was written, since this is a dry run.".to_owned());
        }
        let store = AgentStore::new(&self.turn.home);
        let thread = self.turn.thread.clone();
        let name = draft.name.clone();
        blocking(move || store.draft(&draft.name, &draft, &thread)).await?;
        self.turn.notify(format!(
            "{} drafted an agent, {name}\n  To read it: agentos agent status {name}\n  \
             To accept it: agentos agent load {name}",
            self.agent.name
        ));
        Ok(format!("Drafted. It does nothing until the user runs: agentos agent load {name}"))
    }

    pub(crate) async fn query_memory(&self, call: &ToolCall) -> Result<ToolOutput, Failure> {
        let QueryArguments { query } = arguments(call)?;
        let runs = memory::search(self, query).await?;
        let described = runs.iter().take(MAX_RUNS_RETURNED).map(|run| {
            format!("{}, {} in {}\n{run}", run.time.strftime("%Y-%m-%d"), run.agent, run.folder)
        });
        let text = described.collect::<Vec<_>>().join("\n");
        Ok(ToolOutput::from_text(if text.is_empty() { "No past run matches." } else { &text }))
    }
}

pub(super) fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, Failure> {
    T::deserialize(&call.arguments).map_err(|error| {
        Failure::new(Code::INVALID_ARGUMENTS, format!("wrong arguments for {}: {error}", call.tool))
    })
}

/// Fails unless `other` is among the agents that `agent`'s file lists under `key`.
pub(super) fn check_listed(
    agent: &AgentName,
    other: &AgentName,
    key: &str,
    listed: &[AgentName],
) -> Result<(), Failure> {
    let names: Vec<_> = listed.iter().map(AgentName::as_str).collect();
    listed.contains(other).then_some(()).ok_or_else(|| {
        Failure::denied(format!("{agent} may not pass work to {other}"))
            .hint(format!("It may to: {}", names.join(", ")))
            .hint(format!("To allow it, add it to `{key}` in {agent}.yaml."))
    })
}

/// Returns the schema of an argument that is one of these agents.
async fn agent_name_schema(home: &Home, names: &[AgentName]) -> Result<Value, Failure> {
    let store = AgentStore::new(home);
    let names = names.to_vec();
    blocking(move || {
        // One that cannot be loaded says why when it is called.
        let about = |name| store.find(name).ok()?.definition.description;
        let lines = names.iter().map(|it| format!("{it}: {}", about(it).unwrap_or_default()));
        let description = lines.collect::<Vec<_>>().join("\n");
        Ok(json!({"type": "string", "enum": names, "description": description}))
    })
    .await
}

fn string_schema(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

/// Describes a tool that no plugin has, all of whose arguments are required.
pub(crate) fn tool_info(name: &str, description: &str, properties: Value) -> ToolInfo {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|it| it.keys()).collect();
    ToolInfo {
        name: ToolName::new(name),
        description: description.to_owned(),
        parameters: json!({"type": "object", "properties": properties, "required": required}),
        output: None,
        effect: Effect::Write,
        category: Category::General,
        confirm: false,
        reaches_out: false,
        annotations: None,
    }
}

fn delegate_tool(agent: Value) -> ToolInfo {
    let task = string_schema("What to do, with all that it needs. It sees nothing else.");
    let about = "Give a task to a worker and get its result. Calls in one step run in parallel.";
    tool_info("agent_delegate", about, json!({"agent": agent, "task": task}))
}

fn handoff_tool(agent: Value) -> ToolInfo {
    let context = string_schema("What it should know, and what is left to do.");
    let about = "Hand this conversation to another agent, who answers from here on.";
    tool_info("agent_handoff", about, json!({"agent": agent, "context": context}))
}

fn draft_tool() -> ToolInfo {
    let properties = json!({
        "name": string_schema("One word."),
        "description": string_schema("One line."),
        "instructions": string_schema("Its system prompt."),
        "tools": {"type": "array", "items": {"type": "string"}, "description": "The fewest it needs."},
    });
    tool_info("agent_draft", "Draft a new agent, for the user to load.", properties)
}

fn memory_tool() -> ToolInfo {
    let about = "Search past runs: their goals, results and lessons.";
    let tool =
        tool_info("memory_query", about, json!({"query": string_schema("Words to look for.")}));
    ToolInfo { effect: Effect::Read, ..tool }
}
