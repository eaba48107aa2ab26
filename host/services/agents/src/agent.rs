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

use crate::{budget::Budget, definition::Definition, fallback::Fallback, setting::Setting};

const TO_A_STRANGER: &str = "You do not know this voice, so you have no tools and no notes. If they \
    are needed, say so: the person can say it again at more length, or type it.";

pub(crate) struct Agent {
    pub(crate) name: AgentName,
    pub(crate) definition: Definition,
    pub(crate) model: ModelInfo,
    pub(crate) fallback: Fallback,
    /// In bytes. It is lowered when the model finds a prompt too long.
    pub(crate) room: usize,
    pub(crate) budget: Arc<Budget>,
    /// Of those on whose behalf it acts.
    pub(crate) inherited: Vec<AgentPolicy>,
    /// How it came to be working, for its instructions.
    pub(crate) briefing: String,
}

impl Agent {
    /// `caller` is the agent that passed the work on. Its budget goes on counting, and its model
    /// stands in for the default, so that text goes nowhere new unless a file says so.
    pub(crate) async fn new(
        setting: &Setting,
        name: AgentName,
        definition: Definition,
        caller: Option<&Self>,
    ) -> Result<Self, Failure> {
        let Setting { home, options, context, .. } = setting;
        let wanted = setting.model.clone().or(definition.model.clone());
        let wanted = wanted.or(caller.map(|caller| caller.model.model.clone()));
        let (model, fallback) = resolve_model(home, wanted, options.approvals, context).await?;
        Ok(Self {
            budget: Budget::new(&name, &definition, caller.map(|caller| &caller.budget)),
            name,
            definition,
            model,
            fallback,
            room: usize::MAX,
            inherited: options.limits.clone(),
            briefing: String::new(),
        })
    }

    pub(crate) fn limits(&self) -> Vec<AgentPolicy> {
        self.inherited.iter().cloned().chain([own_limit(&self.name, &self.definition)]).collect()
    }

    pub(crate) fn caller(&self, setting: &Setting) -> Caller {
        Caller {
            workspace: Some(setting.workspace.clone()),
            thread: Some(setting.thread.clone()),
            agent: Some(self.name.clone()),
            limits: self.limits(),
            model: Some(self.model.model.clone()),
            speaker: setting.options.speaker.clone(),
        }
    }

    pub(crate) fn instructions(&self, setting: &Setting) -> String {
        let mut paragraphs = vec![self.definition.instructions.trim_end().to_owned()];
        paragraphs.extend(setting.guidance.iter().map(|text| {
            format!("The working folder's AGENTS.md says:\n<AGENTS.md>\n{text}\n</AGENTS.md>")
        }));
        paragraphs.push(format!(
            "The working folder is {}. Today is {}.",
            setting.options.folder.display(),
            jiff::ZonedDateTime::now().strftime("%A %Y-%m-%d"),
        ));
        let grants = self.limits().into_iter().filter_map(|limit| limit.grants);
        paragraphs.extend(grants.map(|grants| {
            format!("Your tools can reach no more than this: {}", serde_json::json!(grants))
        }));
        paragraphs.extend(setting.is_unknown_speaker().then(|| TO_A_STRANGER.to_owned()));
        paragraphs.extend(Some(self.briefing.clone()).filter(|text| !text.is_empty()));
        paragraphs.join("\n\n")
    }
}

pub(crate) fn own_limit(name: &AgentName, definition: &Definition) -> AgentPolicy {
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
