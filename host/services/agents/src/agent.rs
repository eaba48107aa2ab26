//! An agent that is ready to work: its model, its rights and its budget.

use std::sync::Arc;

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    AgentName, Failure,
    model::{ModelInfo, ResolveModel},
    policy::AgentPolicy,
    tool::{ApprovalPolicy, Caller},
};

use crate::{
    brief_prompt::MAX_SMALL_PARAMETERS,
    budget::Budget,
    definition::{Definition, PromptStyle},
    fallback::Fallback,
    turn_context::TurnContext,
};

const UNKNOWN_SPEAKER_PROMPT: &str = "You do not know this voice, so you have no tools and no notes. If they \
    are needed, say so: the person can say it again at more length, or type it.";

pub(crate) struct Agent {
    pub(crate) name: AgentName,
    pub(crate) definition: Definition,
    pub(crate) model: ModelInfo,
    pub(crate) fallback: Fallback,
    /// A cap on the history in a request, which is lowered when the model finds a prompt too long.
    pub(crate) max_history_bytes: usize,
    pub(crate) budget: Arc<Budget>,
    /// The policies of those on whose behalf the agent acts.
    pub(crate) inherited_limits: Vec<AgentPolicy>,
    /// A paragraph for the system prompt on how the agent came to be working.
    pub(crate) extra_instructions: String,
}

impl Agent {
    /// Resolves the agent's model. `caller` is the agent that passed the work on. Its budget goes
    /// on counting, and its model stands in for the default, so that text goes nowhere new unless a
    /// file says so.
    pub(crate) async fn new(
        turn: &TurnContext,
        name: AgentName,
        definition: Definition,
        caller: Option<&Self>,
    ) -> Result<Self, Failure> {
        let TurnContext { home, options, context, .. } = turn;
        let wanted = turn.model.clone().or(definition.model.clone());
        let wanted = wanted.or(caller.map(|caller| caller.model.model.clone()));
        let (model, fallback) = resolve_model(home, wanted, options.approvals, context).await?;
        Ok(Self {
            budget: Budget::new(
                &name,
                &definition,
                caller.map_or(&turn.budget, |caller| &caller.budget),
            ),
            name,
            definition,
            model,
            fallback,
            max_history_bytes: usize::MAX,
            inherited_limits: options.limits.clone(),
            extra_instructions: String::new(),
        })
    }

    pub(crate) fn limits(&self) -> Vec<AgentPolicy> {
        self.inherited_limits
            .iter()
            .cloned()
            .chain([agent_policy(&self.name, &self.definition)])
            .collect()
    }

    pub(crate) fn caller(&self, turn: &TurnContext) -> Caller {
        Caller {
            workspace: Some(turn.workspace.clone()),
            thread: Some(turn.thread.clone()),
            agent: Some(self.name.clone()),
            limits: self.limits(),
            model: Some(self.model.model.clone()),
            speaker: turn.options.speaker.clone(),
        }
    }

    pub(crate) fn has_brief_prompt(&self) -> bool {
        let is_small = self.model.parameters.is_some_and(|count| count <= MAX_SMALL_PARAMETERS);
        self.definition.prompt.map_or(is_small, |style| style == PromptStyle::Brief)
    }

    /// Returns the part of the system prompt that is the same from run to run.
    pub(crate) fn instructions(&self, turn: &TurnContext) -> String {
        let mut paragraphs = vec![self.definition.instructions.trim_end().to_owned()];
        paragraphs.extend(turn.agents_md.iter().chain(&turn.settings.instructions).cloned());
        let grants = self.limits().into_iter().filter_map(|limit| limit.grants);
        paragraphs.extend(grants.map(|grants| {
            format!("Your tools can reach no more than this: {}", serde_json::json!(grants))
        }));
        paragraphs.extend(turn.is_unknown_speaker().then(|| UNKNOWN_SPEAKER_PROMPT.to_owned()));
        paragraphs.extend(Some(self.extra_instructions.clone()).filter(|text| !text.is_empty()));
        paragraphs.join("\n\n")
    }

    /// Returns the rest of the system prompt.
    pub(crate) fn setting(&self, turn: &TurnContext) -> String {
        // A small model takes these for the request, or copies them into its calls.
        if self.has_brief_prompt() {
            return String::new();
        }
        let today = jiff::ZonedDateTime::now().strftime("%A %Y-%m-%d");
        format!("The working folder is {}. Today is {today}.", turn.options.folder.display())
    }
}

pub(crate) fn agent_policy(name: &AgentName, definition: &Definition) -> AgentPolicy {
    AgentPolicy {
        agent: Some(name.clone()),
        tools: definition.tools.clone(),
        grants: definition.grants(),
        ..AgentPolicy::default()
    }
}

pub(crate) async fn resolve_model(
    home: &Home,
    wanted: Option<String>,
    approvals: ApprovalPolicy,
    context: &Context,
) -> Result<(ModelInfo, Fallback), Failure> {
    let mut fallback = Fallback { model: home.config().fallback_model.clone(), approvals };
    let model = match context.request(ResolveModel { model: wanted.clone(), approvals }).await {
        Ok(model) => model,
        Err(failure) => fallback.after(failure, wanted.as_deref(), context).await?,
    };
    Ok((model, fallback))
}
