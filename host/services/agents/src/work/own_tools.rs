//! The tools that only agents have. They run here, and never in the orchestrator.

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    AgentName, Code, Failure, ToolName,
    manifest::{Category, Effect},
    speaker::is_restricted,
    tool::{Caller, ListTools, ToolCall, ToolInfo, ToolOutput},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::Work;
use crate::{blocking, definition::Definition, memory, roster::Roster};

/// A coordinator, its leads and their workers. Each level multiplies what can run at once.
const DEEPEST: usize = 3;
const RUNS_RECALLED: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Own {
    Delegate,
    Handoff,
    Draft,
    Memory,
}

pub(crate) struct Tools {
    pub(crate) offered: Vec<ToolInfo>,
    own: Vec<(ToolName, Own)>,
}

impl Tools {
    /// `depth` is how many agents above this one have delegated.
    pub(crate) async fn of(
        definition: &Definition,
        caller: Caller,
        depth: usize,
        (home, context): (&Home, &Context),
    ) -> Result<Self, Failure> {
        if is_restricted(caller.speaker.as_ref()) {
            return Ok(Self { offered: Vec::new(), own: Vec::new() });
        }
        let Definition { workers, handoffs, .. } = definition;
        let mut own = vec![(Own::Draft, draft()), (Own::Memory, recall())];
        own.retain(|(_, tool)| caller.may_use(&tool.name));
        if !workers.is_empty() && depth < DEEPEST {
            own.push((Own::Delegate, delegate(choices(home, workers).await?)));
        }
        // A worker answers its parent, and has no conversation to hand on.
        if !handoffs.is_empty() && depth == 0 {
            own.push((Own::Handoff, hand_off(choices(home, handoffs).await?)));
        }
        let mut offered = context.request(ListTools { caller }).await?;
        offered.retain(|tool| own.iter().all(|(_, own)| own.name != tool.name));
        offered.extend(own.iter().map(|(_, tool)| tool.clone()));
        Ok(Self { offered, own: own.into_iter().map(|(own, tool)| (tool.name, own)).collect() })
    }

    pub(crate) fn own(&self, tool: &ToolName) -> Option<Own> {
        self.own.iter().find(|(name, _)| name == tool).map(|(_, own)| *own)
    }

    pub(crate) fn effect(&self, tool: &ToolName) -> Option<Effect> {
        self.offered.iter().find(|it| it.name == *tool).map(|it| it.effect)
    }
}

#[derive(Serialize, Deserialize)]
struct Draft {
    #[serde(skip_serializing)]
    name: AgentName,
    description: String,
    instructions: String,
    /// Left out, it is none. In a file that would mean all.
    #[serde(default)]
    tools: Vec<String>,
}

#[derive(Deserialize)]
struct Query {
    query: String,
}

impl Work {
    pub(crate) async fn tools(&self) -> Result<Tools, Failure> {
        let (agent, setting) = (&self.agent, &self.setting);
        let place = (&setting.home, &setting.context);
        let tools = Tools::of(&agent.definition, agent.caller(setting), self.depth, place).await?;
        let lists_some = agent.definition.tools.as_ref().is_some_and(|list| !list.is_empty());
        if tools.offered.is_empty() && lists_some && agent.inherited.is_empty() {
            let name = &agent.name;
            setting.notify(format!("`tools` in {name}.yaml matches no tool: see `agentos tools`"));
        }
        Ok(tools)
    }

    /// `worker` is set to the one that the call starts.
    pub(super) async fn use_own(
        &self,
        own: Own,
        call: &ToolCall,
        worker: &mut Option<AgentName>,
    ) -> Result<ToolOutput, Failure> {
        self.setting.check_cancelled()?;
        match own {
            Own::Delegate => self.delegate(call, worker).await.map(ToolOutput::from_text),
            Own::Handoff => self.check_handoff(call).await.map(ToolOutput::from_text),
            Own::Draft => self.draft(arguments(call)?).await.map(ToolOutput::from_text),
            Own::Memory => self.recall(call).await,
        }
    }

    async fn draft(&self, draft: Draft) -> Result<String, Failure> {
        if self.setting.options.dry_run.is_some() {
            return Ok("No draft was written, since this is a dry run.".to_owned());
        }
        let (roster, thread) = (Roster::new(&self.setting.home), self.setting.thread.clone());
        let name = draft.name.clone();
        blocking(move || roster.draft(&draft.name, &draft, &thread)).await?;
        self.setting.notify(format!(
            "{} drafted an agent, {name}\n  To read it: agentos agent status {name}\n  \
             To accept it: agentos agent load {name}",
            self.agent.name
        ));
        Ok(format!("Drafted. It does nothing until the user runs: agentos agent load {name}"))
    }

    pub(crate) async fn recall(&self, call: &ToolCall) -> Result<ToolOutput, Failure> {
        let Query { query } = arguments(call)?;
        let runs = memory::search(self, query).await?;
        let described = runs.iter().take(RUNS_RECALLED).map(|run| {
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

/// `key` is where the agent's file lists those that it may pass work to.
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

/// The schema of an argument that is one of these agents.
async fn choices(home: &Home, names: &[AgentName]) -> Result<Value, Failure> {
    let (roster, names) = (Roster::new(home), names.to_vec());
    blocking(move || {
        // One that cannot be loaded says why when it is called.
        let about = |name| roster.find(name).ok()?.definition.description;
        let lines = names.iter().map(|it| format!("{it}: {}", about(it).unwrap_or_default()));
        let description = lines.collect::<Vec<_>>().join("\n");
        Ok(json!({"type": "string", "enum": names, "description": description}))
    })
    .await
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

/// A tool that no plugin has, all of whose arguments are required.
pub(crate) fn form(name: &str, description: &str, properties: Value) -> ToolInfo {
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
    }
}

fn delegate(agent: Value) -> ToolInfo {
    let task = text("What to do, with all that it needs. It sees nothing else.");
    let about = "Give a task to a worker and get its result. Calls in one step run in parallel.";
    form("agent_delegate", about, json!({"agent": agent, "task": task}))
}

fn hand_off(agent: Value) -> ToolInfo {
    let context = text("What it should know, and what is left to do.");
    let about = "Hand this conversation to another agent, who answers from here on.";
    form("agent_handoff", about, json!({"agent": agent, "context": context}))
}

fn draft() -> ToolInfo {
    let properties = json!({
        "name": text("One word."),
        "description": text("One line."),
        "instructions": text("Its system prompt."),
        "tools": {"type": "array", "items": {"type": "string"}, "description": "The fewest it needs."},
    });
    form("agent_draft", "Draft a new agent, for the user to load.", properties)
}

fn recall() -> ToolInfo {
    let about = "Search past runs: their goals, results and lessons.";
    let tool = form("memory_query", about, json!({"query": text("Words to look for.")}));
    ToolInfo { effect: Effect::Read, ..tool }
}
