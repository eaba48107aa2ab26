//! What all the agents of one turn share.

use agentos_bus::Context;
use agentos_home::Home;
use agentos_protocol::{
    AgentName, Failure, Notification, ThreadId, WorkspaceName, agent::AgentEvent,
    thread::ThreadEntry, tool::CallOptions, voice::is_restricted, workspace::WorkspaceEvent,
};
use parking_lot::Mutex;

use crate::{blocking, definition::Definition, roster::Roster};

pub(crate) struct Setting {
    pub(crate) home: Home,
    pub(crate) workspace: WorkspaceName,
    pub(crate) thread: ThreadId,
    /// One that the person named, which every agent uses.
    pub(crate) model: Option<String>,
    /// The working folder's AGENTS.md.
    pub(crate) guidance: Option<String>,
    pub(crate) options: CallOptions,
    pub(crate) context: Context,
    pub(crate) notices: Mutex<Vec<String>>,
}

impl Setting {
    /// Such a turn reads nothing private, and leaves nothing for another to read.
    pub(crate) fn is_strangers(&self) -> bool {
        is_restricted(self.options.speaker.as_ref())
    }

    pub(crate) async fn definition(&self, name: &AgentName) -> Result<Definition, Failure> {
        let (roster, wanted) = (Roster::new(&self.home), name.clone());
        let found = blocking(move || roster.find(&wanted)).await?;
        found.warning(name).into_iter().for_each(|warning| self.notify(warning));
        Ok(found.definition)
    }

    /// Returns once they are on disk.
    pub(crate) async fn store(&self, entries: Vec<ThreadEntry>) -> Result<(), Failure> {
        if entries.is_empty() {
            return Ok(());
        }
        self.have_stored(AgentEvent::EntriesProduced { thread: self.thread.clone(), entries }).await
    }

    /// Detached, because a cancelled turn must still store what it did.
    pub(crate) async fn have_stored(&self, event: AgentEvent) -> Result<(), Failure> {
        match self.context.detached().ask(event).await? {
            Notification::Workspace(WorkspaceEvent::Stored { failure }) => {
                failure.map_or(Ok(()), Err)
            }
            _ => Err(Failure::failed(format!("thread {} was not stored", self.thread))),
        }
    }

    /// Says each thing once a turn, though it may hold at every step.
    pub(crate) fn notify(&self, text: String) {
        let mut notices = self.notices.lock();
        if !notices.contains(&text) {
            self.context.notify(text.clone());
            notices.push(text);
        }
    }

    pub(crate) fn check_cancelled(&self) -> Result<(), Failure> {
        if self.context.cancellation().is_cancelled() { Err(Failure::cancelled()) } else { Ok(()) }
    }
}
