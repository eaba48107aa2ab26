//! Tools that are functions of the program which embeds the runtime.

mod call;
mod files;

use std::{collections::BTreeMap, sync::Arc};

use agentos_protocol::{
    Code, Failure, ToolName,
    manifest::Effect,
    tool::{Caller, ToolInfo, ToolOutput},
};
pub(crate) use call::HostCall;
pub use files::Files;
use jsonschema::Validator;
use serde_json::Value;

/// The longest name that every provider takes.
const MAX_NAME_BYTES: usize = 64;

type Function<T> = Box<dyn Fn(Value, &mut Files) -> Result<T, Failure> + Send + Sync>;

/// A tool that runs in this process.
pub struct HostTool {
    /// The tool as callers see it. Its effect and its schema for arguments are enforced.
    pub info: ToolInfo,
    /// The arguments that are paths. If there are any, a call can touch only those.
    pub paths: Vec<String>,
    /// Only agents are told of the tool.
    pub is_for_agents: bool,
    /// What a call does.
    pub body: HostToolBody,
}

/// The function behind a [`HostTool`]. It may block.
pub enum HostToolBody {
    /// Does the work.
    Run(Function<ToolOutput>),
    /// Only reads, and returns what it would do. A person must approve that, every time.
    Propose(Function<HostProposal>),
}

/// An action, and the question whose answer it waits for.
pub struct HostProposal {
    /// What the action would do, as a phrase that follows the tool's name.
    pub summary: String,
    /// Runs once, and only after a yes.
    pub action: Box<dyn FnOnce() -> Result<ToolOutput, Failure> + Send>,
}

pub(crate) struct RegisteredTool {
    tool: HostTool,
    validator: Validator,
}

impl RegisteredTool {
    /// Grants cannot bind what acts outside, so an agent that has them must list such a tool.
    fn admits(&self, caller: &Caller) -> bool {
        self.tool.info.effect != Effect::External
            || caller.limits.iter().all(|limit| limit.grants.is_none() || limit.tools.is_some())
    }
}

/// A program's own tools, by name.
#[derive(Clone, Default)]
pub struct HostTools(BTreeMap<ToolName, Arc<RegisteredTool>>);

impl HostTools {
    /// Fails if the tool could never be called, or its name is taken.
    pub fn add(&mut self, tool: HostTool) -> Result<(), Failure> {
        let ToolInfo { name, parameters, .. } = &tool.info;
        let invalid = |problem: &str| {
            Failure::new(Code::INVALID_ARGUMENTS, format!("cannot add the tool {name}: {problem}"))
        };
        let is_plain = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '-');
        let text = name.as_str();
        if text.is_empty() || text.len() > MAX_NAME_BYTES || !text.chars().all(is_plain) {
            return Err(invalid("models would refuse its name")
                .hint("Use up to 64 letters, digits, '_' and '-', as in notes_add."));
        }
        if self.0.contains_key(name) {
            return Err(invalid("another has that name").hint("Rename one of them."));
        }
        if parameters["type"] != "object" {
            return Err(invalid("its arguments are not an object")
                .hint("Take a struct with named fields, or () for no arguments."));
        }
        if let Some(path) = tool.paths.iter().find(|it| parameters["properties"].get(it).is_none())
        {
            return Err(invalid(&format!("it has no argument `{path}` to be a path")));
        }
        let validator = jsonschema::validator_for(parameters)
            .map_err(|error| invalid(&format!("its schema is wrong: {error}")))?;
        self.0.insert(name.clone(), Arc::new(RegisteredTool { tool, validator }));
        Ok(())
    }

    pub(crate) fn get(&self, name: &ToolName) -> Option<&Arc<RegisteredTool>> {
        self.0.get(name)
    }

    pub(crate) fn offered_to(&self, caller: &Caller) -> impl Iterator<Item = &ToolInfo> {
        let offered = self.0.values().filter(|it| !it.tool.is_for_agents || caller.agent.is_some());
        offered.filter(|it| it.admits(caller)).map(|it| &it.tool.info)
    }
}
