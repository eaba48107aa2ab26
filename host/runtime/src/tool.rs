//! Makes a tool of a typed closure.

use std::error::Error;

use agentos_orchestrator::{Files, HostProposal, HostTool, HostToolBody};
use agentos_protocol::{
    Code, Failure, ToolName,
    manifest::{Category, Effect},
    tool::{ToolInfo, ToolOutput},
};
use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// Any error, so that `?` works in a tool. A [`Failure`] keeps its code.
pub type BoxError = Box<dyn Error + Send + Sync>;

/// A closure that callers and models see as a tool.
///
/// Its arguments are a struct, whose doc comments describe them to the model, or `()`. A string
/// that it returns is the result's text, and any other value is its data. It runs on a thread that
/// may block, and a panic fails only its own call.
///
/// The closure is your own code, and runs in no sandbox. The runtime enforces its effect on all that
/// it does through [`Files`]. If it changes anything in another way, make it [`Self::external`].
#[must_use]
pub struct Tool(pub(crate) HostTool);

/// What a [`Tool::proposing`] would do, and the question that a person answers first.
pub struct Proposal(HostProposal);

impl Tool {
    /// Creates a tool that changes nothing. It can read the working folder.
    pub fn read<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        name: &str,
        description: &str,
        run: impl Fn(A, &mut Files) -> Result<R, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::running(name, description, Effect::Read, run)
    }

    /// Creates a tool that changes the working folder, in a transaction that can be previewed and
    /// undone. If a file that it read changes before the commit, the closure runs again.
    pub fn write<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        name: &str,
        description: &str,
        run: impl Fn(A, &mut Files) -> Result<R, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::running(name, description, Effect::Write, run)
    }

    /// Creates a tool that acts where no undo reaches. It needs approval, runs alone in its batch,
    /// never runs twice, and is skipped in a dry run.
    pub fn external<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        name: &str,
        description: &str,
        run: impl Fn(A, &mut Files) -> Result<R, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self::running(name, description, Effect::External, run)
    }

    /// Creates an external tool that words its own question. `propose` must change nothing, and its
    /// action runs only if the handler approves that very call: no "always" covers it.
    pub fn proposing<A: DeserializeOwned + JsonSchema>(
        name: &str,
        description: &str,
        propose: impl Fn(A, &mut Files) -> Result<Proposal, BoxError> + Send + Sync + 'static,
    ) -> Self {
        let body = HostToolBody::Propose(Box::new(move |arguments, files| {
            Ok(propose(parse(arguments)?, files).map_err(failure)?.0)
        }));
        Self::new::<A>(name, description, Effect::External, body).confirm()
    }

    /// Says that an argument is a path, or a list of them. A call can then touch only the paths in
    /// such arguments, and overlaps with calls on other paths.
    pub fn path(mut self, argument: &str) -> Self {
        self.0.paths.push(argument.into());
        self
    }

    /// Asks for approval before each call, although it is not external.
    pub fn confirm(mut self) -> Self {
        self.0.info.confirm = true;
        self
    }

    /// Lists the tool only to agents.
    pub fn for_agents(mut self) -> Self {
        self.0.is_for_agents = true;
        self
    }

    fn running<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        name: &str,
        description: &str,
        effect: Effect,
        run: impl Fn(A, &mut Files) -> Result<R, BoxError> + Send + Sync + 'static,
    ) -> Self {
        let body = HostToolBody::Run(Box::new(move |arguments, files| {
            output(run(parse(arguments)?, files))
        }));
        let mut tool = Self::new::<A>(name, description, effect, body);
        let schema = schema_of::<R>(SchemaSettings::draft2020_12().for_serialize());
        tool.0.info.output = Some(schema).filter(|it| it["type"] == "object");
        tool
    }

    fn new<A: JsonSchema>(name: &str, about: &str, effect: Effect, body: HostToolBody) -> Self {
        let mut parameters = schema_of::<A>(SchemaSettings::draft2020_12());
        if parameters["type"] == "null" {
            parameters = json!({"type": "object", "properties": {}});
        }
        // Serde would ignore a misspelt argument.
        let is_struct = ["anyOf", "oneOf", "allOf"].iter().all(|key| parameters.get(key).is_none())
            && parameters.get("properties").is_some();
        if let Some(keywords) = parameters.as_object_mut().filter(|_| is_struct) {
            keywords.entry("additionalProperties").or_insert(false.into());
        }
        let info = ToolInfo {
            name: ToolName::new(name),
            description: about.into(),
            parameters,
            output: None,
            effect,
            category: Category::General,
            confirm: false,
            reaches_out: effect == Effect::External,
            annotations: None,
        };
        Self(HostTool { info, paths: Vec::new(), is_for_agents: false, body })
    }
}

impl Proposal {
    /// `summary` follows the tool's name in the question, as in "would refund 20 EUR to Ada".
    pub fn new<R: Serialize>(
        summary: impl Into<String>,
        action: impl FnOnce() -> Result<R, BoxError> + Send + 'static,
    ) -> Self {
        Self(HostProposal { summary: summary.into(), action: Box::new(|| output(action())) })
    }
}

/// Returns a schema with no references, which small models follow best.
fn schema_of<T: JsonSchema>(settings: SchemaSettings) -> Value {
    let generator = settings.with(|all| all.inline_subschemas = true).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("$schema");
    schema.remove("title");
    schema.into()
}

fn parse<A: DeserializeOwned>(arguments: Value) -> Result<A, Failure> {
    let is_empty = arguments.as_object().is_some_and(|all| all.is_empty());
    // `()` is read from null.
    let parsed = A::deserialize(arguments)
        .or_else(|error| A::deserialize(Value::Null).ok().filter(|_| is_empty).ok_or(error));
    parsed
        .map_err(|error| Failure::new(Code::INVALID_ARGUMENTS, format!("wrong arguments: {error}")))
}

fn output(result: Result<impl Serialize, BoxError>) -> Result<ToolOutput, Failure> {
    let data = serde_json::to_value(result.map_err(failure)?).map_err(|error| {
        Failure::new(Code::INVALID_OUTPUT, format!("the result cannot be JSON: {error}"))
    })?;
    Ok(match data {
        Value::Null => ToolOutput::from_text("Done."),
        Value::String(text) => ToolOutput::from_text(text),
        data => ToolOutput::from_data(data),
    })
}

fn failure(error: BoxError) -> Failure {
    error.downcast().map_or_else(Failure::failed, |failure| *failure)
}
