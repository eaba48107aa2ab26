//! Queues a conversation's messages and answers for the plugins that subscribe to them.

use std::{path::PathBuf, sync::Arc};

use agentos_bus::blocking;
use agentos_event_queue::{FROM_HOST, QueuedEvent};
use agentos_protocol::{
    Event, Id, Notification, agent::AgentEvent, event_queue::Recipient,
    plugin::CONVERSATION_TOPICS, policy::AgentPolicy, speaker::is_restricted, tool::Caller,
    workspace::WorkspaceEvent,
};
use serde_json::json;

use crate::deliver::Dispatcher;

/// A turn that fails sends no last event, so the oldest are dropped.
const MAX_OPEN_TURNS: usize = 16;

pub(crate) struct Conversations {
    dispatcher: Arc<Dispatcher>,
    /// Newest first. A dry run is not among them, and neither is a turn that a plugin or an unknown
    /// speaker started, so those set nothing off.
    turns: Vec<OpenTurn>,
}

struct OpenTurn {
    scope: Id,
    folder: PathBuf,
    caller: Caller,
    message: String,
}

impl Conversations {
    pub(crate) fn new(dispatcher: Arc<Dispatcher>) -> Self {
        Self { dispatcher, turns: Vec::new() }
    }

    /// Returns the plugins for which the event was queued.
    pub(crate) async fn forward(&mut self, event: &Event) -> Vec<Recipient> {
        let Some(mut queued) = self.translate(event) else { return Vec::new() };
        let dispatcher = self.dispatcher.clone();
        let pushed = blocking(move || {
            let Dispatcher { registry, queue, .. } = &*dispatcher;
            registry.mask()?.json(&mut queued.payload);
            let subscribers =
                registry.enabled()?.into_iter().filter(|it| it.receives(&queued.topic));
            let recipients = subscribers.map(|plugin| Recipient::Plugin(plugin.name.clone()));
            recipients
                .map(|recipient| queue.push(&recipient, &queued).map(|()| recipient))
                .collect()
        });
        pushed.await.inspect_err(|failure| self.dispatcher.notify(failure)).unwrap_or_default()
    }

    fn translate(&mut self, event: &Event) -> Option<QueuedEvent> {
        let [message_received, response_generated] = CONVERSATION_TOPICS;
        let turns = &mut self.turns;
        let queued = |topic, payload, OpenTurn { folder, caller, .. }: &OpenTurn| {
            let mut queued = QueuedEvent::new(topic, FROM_HOST, payload, folder);
            queued.caller = Some(caller.clone());
            Some(queued)
        };
        match &event.body {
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
                    limits: vec![AgentPolicy::no_tools()],
                    speaker: speaker.clone(),
                    ..Caller::default()
                };
                turns.insert(
                    0,
                    OpenTurn {
                        scope: event.scope,
                        folder: folder.into(),
                        caller,
                        message: text.clone(),
                    },
                );
                turns.truncate(MAX_OPEN_TURNS);
                queued(message_received, payload, &turns[0])
            }
            Notification::Agent(AgentEvent::SteeringTaken { text }) => {
                let turn = turns.iter_mut().find(|it| it.scope == event.scope)?;
                turn.message.extend(["\n\n", text]);
                None
            }
            Notification::Agent(AgentEvent::ResponseGenerated {
                agent,
                text,
                small_model,
                caller,
            }) => {
                let index = turns.iter().position(|it| it.scope == event.scope)?;
                let turn = OpenTurn { caller: caller.clone(), ..turns.remove(index) };
                let mut payload = json!({"agent": agent, "text": text, "message": turn.message});
                if *small_model {
                    payload["small_model"] = true.into();
                }
                queued(response_generated, payload, &turn)
            }
            _ => None,
        }
    }
}
