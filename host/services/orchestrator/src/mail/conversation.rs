//! Turns a conversation's events into letters.

use std::{path::PathBuf, sync::Arc};

use agentos_protocol::{
    Event, Id, Notification, agent::AgentEvent, limit::Limit, tool::Caller, voice::is_restricted,
    workspace::WorkspaceEvent,
};
use agentos_registry::{Mask, SUBSCRIBABLE};
use serde_json::json;

use super::letter::{FROM_HOST, Letter};
use crate::{Orchestrator, blocking};

/// A turn that fails sends no last event, so the oldest are dropped.
const MOST_TURNS: usize = 16;

/// One that is in progress. A dry run is not among them, and neither is a turn that a plugin
/// or a stranger started, so those set nothing off.
pub(super) struct Turn {
    scope: Id,
    folder: PathBuf,
    caller: Caller,
    message: String,
}

impl Orchestrator {
    pub(super) async fn forward(self: &Arc<Self>, event: &Event, turns: &mut Vec<Turn>) {
        let [message_received, response_generated] = SUBSCRIBABLE;
        let letter = |topic, payload, Turn { folder, caller, .. }: &Turn| Letter {
            caller: Some(caller.clone()),
            ..Letter::new(topic, FROM_HOST, payload, folder)
        };
        let mut letter = match &event.body {
            Notification::Workspace(WorkspaceEvent::MessageReceived {
                workspace,
                thread,
                text,
                folder,
                model,
                dry_run: false,
                background: false,
                speaker,
            }) if !is_restricted(speaker.as_ref()) => {
                let payload = json!({"workspace": workspace, "thread": thread, "text": text});
                let caller = Caller {
                    workspace: Some(workspace.clone()),
                    thread: Some(thread.clone()),
                    model: Some(model.clone()),
                    // No agent has been given this message yet, so it has no tools to pass on.
                    limits: vec![Limit::no_tools()],
                    speaker: speaker.clone(),
                    ..Caller::default()
                };
                let (scope, folder, message) = (event.scope, folder.into(), text.clone());
                turns.insert(0, Turn { scope, folder, caller, message });
                turns.truncate(MOST_TURNS);
                letter(message_received, payload, &turns[0])
            }
            Notification::Agent(AgentEvent::ResponseGenerated { agent, text, caller }) => {
                let Some(index) = turns.iter().position(|it| it.scope == event.scope) else {
                    return;
                };
                let turn = Turn { caller: caller.clone(), ..turns.remove(index) };
                let payload = json!({"agent": agent, "text": text, "message": turn.message});
                letter(response_generated, payload, &turn)
            }
            _ => return,
        };
        let this = self.clone();
        let posted = blocking(move || {
            Mask::new(&this.registry.secrets()?).json(&mut letter.payload);
            this.post_from_host(&letter)
        });
        posted.await.unwrap_or_else(|failure| self.announce(failure));
    }
}
