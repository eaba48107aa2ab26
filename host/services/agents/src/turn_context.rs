//! What all the agents of one turn share.

use std::sync::Arc;

use agentos_bus::{Context, Subscription};
use agentos_home::{Home, yaml};
use agentos_protocol::{
    AgentName, Failure, Notification, ThreadId, WorkspaceName,
    agent::AgentEvent,
    model::ModelInfo,
    speaker::is_restricted,
    thread::{ThreadEntry, UsageRecord},
    thread_actions::ThreadRef,
    thread_store::{AppendEntries, BeginTurn},
    tool::CallOptions,
    turn_settings::TurnSettings,
};
use parking_lot::Mutex;

use crate::{
    agent_store::AgentStore, blocking, budget::Budget, definition::Definition, skills::TurnSkills,
};

pub(crate) struct TurnContext {
    pub(crate) home: Home,
    pub(crate) workspace: WorkspaceName,
    pub(crate) thread: ThreadId,
    /// The model that the person named, which every agent uses.
    pub(crate) model: Option<String>,
    /// What the AGENTS.md files say, as paragraphs of the system prompt.
    pub(crate) agents_md: Vec<String>,
    pub(crate) skills: TurnSkills,
    pub(crate) settings: TurnSettings,
    /// The budget of the whole turn, which every agent draws on.
    pub(crate) budget: Arc<Budget>,
    /// What the person has typed since the turn began.
    steering: Mutex<Subscription>,
    pub(crate) options: CallOptions,
    pub(crate) context: Context,
    sent_notices: Mutex<Vec<String>>,
}

impl TurnContext {
    pub(crate) fn new(
        home: Home,
        ThreadRef { workspace, thread }: ThreadRef,
        model: Option<String>,
        options: CallOptions,
        settings: TurnSettings,
        budget: Arc<Budget>,
        context: Context,
    ) -> Self {
        let scope = context.scope();
        let steering = context.bus().subscribe(move |event| {
            event.scope == scope
                && matches!(event.body, Notification::Agent(AgentEvent::SteeringSent { .. }))
        });
        Self {
            home,
            workspace,
            thread,
            model,
            agents_md: Vec::new(),
            skills: TurnSkills::default(),
            budget,
            settings,
            steering: Mutex::new(steering),
            options,
            context,
            sent_notices: Mutex::default(),
        }
    }

    /// Takes the oldest message that the person has typed during the turn.
    pub(crate) fn next_steering(&self) -> Option<String> {
        match &self.steering.lock().try_next()?.body {
            Notification::Agent(AgentEvent::SteeringSent { text }) => Some(text.clone()),
            _ => None,
        }
    }

    /// Returns whether a restricted speaker began the turn. Such a turn reads nothing private, and
    /// leaves nothing for another to read.
    pub(crate) fn is_unknown_speaker(&self) -> bool {
        is_restricted(self.options.speaker.as_ref())
    }

    pub(crate) async fn definition(&self, name: &AgentName) -> Result<Definition, Failure> {
        if let Some(file) = self.settings.agent_file.as_ref().filter(|file| file.name == *name) {
            return yaml::parse(&file.text, &file.path);
        }
        let store = AgentStore::new(&self.home);
        let wanted = name.clone();
        let found = blocking(move || store.find(&wanted)).await?;
        found.warning(name).into_iter().for_each(|warning| self.notify(warning));
        Ok(found.definition)
    }

    /// Stores the entries that open the turn, now that it has an agent and a model.
    pub(crate) async fn begin(
        &self,
        entries: Vec<ThreadEntry>,
        text: &str,
        agent: AgentName,
        model: ModelInfo,
    ) -> Result<(), Failure> {
        let request = BeginTurn {
            opening: self.append_request(entries),
            text: text.to_owned(),
            model: model.model.clone(),
            options: self.options.clone(),
        };
        self.context.publish(AgentEvent::TurnStarted { thread: self.thread.clone(), agent, model });
        if self.settings.is_ephemeral { Ok(()) } else { self.context.request(request).await }
    }

    /// Appends entries to the thread, and returns once they are on disk. A cancelled turn still
    /// stores what it did.
    pub(crate) async fn store(&self, entries: Vec<ThreadEntry>) -> Result<(), Failure> {
        if entries.is_empty() {
            return Ok(());
        }
        if !self.settings.is_ephemeral {
            self.context.request(self.append_request(entries.clone())).await?;
        }
        self.context.publish(AgentEvent::EntriesStored { thread: self.thread.clone(), entries });
        Ok(())
    }

    /// Stores the tokens that the turn has taken, and the size of its conversation.
    pub(crate) async fn store_usage(&self, context_tokens: Option<u64>) -> Result<(), Failure> {
        let record = UsageRecord { usage: self.budget.usage(), context_tokens, plugin: None };
        self.store(vec![ThreadEntry::Usage(record)]).await
    }

    fn append_request(&self, entries: Vec<ThreadEntry>) -> AppendEntries {
        AppendEntries { workspace: self.workspace.clone(), thread: self.thread.clone(), entries }
    }

    /// Shows each notice only once a turn, though it may hold at every step.
    pub(crate) fn notify(&self, text: String) {
        let mut sent_notices = self.sent_notices.lock();
        if !sent_notices.contains(&text) {
            self.context.notify(text.clone());
            sent_notices.push(text);
        }
    }

    pub(crate) fn check_cancelled(&self) -> Result<(), Failure> {
        if self.context.cancellation().is_cancelled() { Err(Failure::cancelled()) } else { Ok(()) }
    }
}
