//! A thread that the editor has open.

use std::path::PathBuf;

use agent_client_protocol_schema::v1 as acp;
use agentos_bus::Context;
use agentos_protocol::{
    Failure, Id,
    agent::AgentChoice,
    history::EndDryRun,
    thread_actions::{DeleteThread, OutlineThread, ThreadRef},
    thread_servers::SetThreadServers,
    tool::CallOptions,
    workspace::MessageTarget,
};
use parking_lot::Mutex;

use super::{connection::Connection, mcp_servers::EditorServers};
use crate::ServerContext;

pub(super) struct Session {
    /// Its location is this session's own.
    pub(super) server: ServerContext,
    pub(super) thread: ThreadRef,
    /// The working folder as the editor names it, which may be through a link.
    pub(super) cwd: PathBuf,
    pub(super) connection: Connection,
    /// The editor takes `elicitation/create`.
    pub(super) shows_forms: bool,
    pub(super) state: Mutex<SessionState>,
    /// Held by the prompt that is running.
    pub(super) running: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(super) struct SessionState {
    /// Who answers the first message. The thread keeps that from then on.
    pub(super) choice: AgentChoice,
    /// The session made its thread, and no turn of its own has begun there.
    pub(super) is_unused: bool,
    pub(super) dry_run: Option<Id>,
    /// The editor's MCP servers, until a message needs them.
    pub(super) servers: Option<EditorServers>,
    /// The scope of the latest prompt, until that ends.
    pub(super) prompt: Option<Context>,
}

impl Session {
    pub(super) fn id(&self) -> acp::SessionId {
        acp::SessionId::new(self.thread.thread.as_str())
    }

    pub(super) fn update(&self, update: acp::SessionUpdate) {
        self.connection.notify("session/update", acp::SessionNotification::new(self.id(), update));
    }

    pub(super) fn options(&self) -> CallOptions {
        let dry_run = self.state.lock().dry_run;
        CallOptions { dry_run, keeps_texts: true, ..self.server.options(false, true) }
    }

    pub(super) fn target(&self) -> MessageTarget {
        let ThreadRef { workspace, thread } = self.thread.clone();
        MessageTarget { workspace, thread: Some(thread), choice: self.state.lock().choice.clone() }
    }

    pub(super) fn cancel(&self) {
        self.state.lock().prompt.iter().for_each(Context::cancel);
    }

    /// Stops the turn, and frees the session's servers and staged files.
    pub(super) async fn release(&self) -> Result<(), Failure> {
        self.cancel();
        let _idle = self.running.lock().await;
        self.end_dry_run().await?;
        let none = SetThreadServers { thread: self.thread.clone(), servers: Default::default() };
        self.server.request(none).await.map(drop)
    }

    /// Also deletes a thread that never got a message. Editors start a session whenever their panel
    /// opens, and `--continue` would take that for the last conversation.
    pub(super) async fn close(&self) -> Result<(), Failure> {
        self.release().await?;
        let is_unused = self.state.lock().is_unused;
        if is_unused
            && let Ok(outline) = self.server.request(OutlineThread(self.thread.clone())).await
            && outline.turns.is_empty()
            && outline.thread.title.is_empty()
        {
            self.server.request(DeleteThread(self.thread.clone())).await?;
        }
        Ok(())
    }

    pub(super) async fn end_dry_run(&self) -> Result<(), Failure> {
        let Some(id) = self.state.lock().dry_run.take() else { return Ok(()) };
        self.server.request(EndDryRun(id)).await
    }
}
