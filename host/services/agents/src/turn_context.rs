//! What all the agents of one turn share.

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    AgentName, Failure, ThreadId, WorkspaceName,
    agent::AgentEvent,
    model::ModelInfo,
    speaker::is_restricted,
    thread::ThreadEntry,
    thread_store::{AppendEntries, BeginTurn},
    tool::CallOptions,
};
use parking_lot::Mutex;

use crate::{agent_store::AgentStore, blocking, definition::Definition};

pub(crate) struct TurnContext {
    pub(crate) home: Home,
    pub(crate) workspace: WorkspaceName,
    pub(crate) thread: ThreadId,
    /// The model that the person named, which every agent uses.
    pub(crate) model: Option<String>,
    /// The working folder's AGENTS.md.
    pub(crate) agents_md: Option<String>,
    pub(crate) options: CallOptions,
    pub(crate) context: Context,
    pub(crate) sent_notices: Mutex<Vec<String>>,
}

impl TurnContext {
    /// Returns whether a restricted speaker began the turn. Such a turn reads nothing private, and
    /// leaves nothing for another to read.
    pub(crate) fn is_unknown_speaker(&self) -> bool {
        is_restricted(self.options.speaker.as_ref())
    }

    pub(crate) async fn definition(&self, name: &AgentName) -> Result<Definition, Failure> {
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
        self.context.request(request).await
    }

    /// Appends entries to the thread, and returns once they are on disk. A cancelled turn still
    /// stores what it did.
    pub(crate) async fn store(&self, entries: Vec<ThreadEntry>) -> Result<(), Failure> {
        if entries.is_empty() {
            return Ok(());
        }
        self.context.request(self.append_request(entries.clone())).await?;
        self.context.publish(AgentEvent::EntriesStored { thread: self.thread.clone(), entries });
        Ok(())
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
