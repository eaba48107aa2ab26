//! Passes published events to the bus, and acts on the two topics that the host knows.
//!
//! An item enters the inbox before its event's file is removed, and under that event's id. So a
//! crash loses no reminder, and neither rings one nor starts an agent twice.

use std::sync::Arc;

use agentos_bus::blocking;
use agentos_event_queue::{CallOrigin, PendingEvent, QueuedEvent};
use agentos_home::{
    Home,
    inbox::{self, InboxItem},
};
use agentos_protocol::{
    AgentName, Failure, PluginName, SystemEvent,
    history::FindHistoryEntry,
    plugin::{AGENT_TOPIC, AgentRequest, NOTICE_TOPIC, PluginEvent},
    tool::ToolEvent,
};
use agentos_storage::files;
use agentos_text::shorten;
use serde::Deserialize;

use crate::{deliver::Dispatcher, notices};

const MAX_TITLE_BYTES: usize = 100;

/// The payload of [`AGENT_TOPIC`].
#[derive(Deserialize)]
struct AgentPayload {
    agent: String,
    text: String,
    title: Option<String>,
    origin: Option<String>,
}

pub(crate) async fn publish_all(
    dispatcher: &Arc<Dispatcher>,
    mut due: Vec<PendingEvent>,
) -> Result<(), Failure> {
    for PendingEvent { event, .. } in due.iter_mut().filter(|it| it.event.topic == NOTICE_TOPIC) {
        // Only the host knows the id, so whatever the plugin put there is replaced.
        if let Some(undo) = event.payload.get_mut("undo") {
            *undo = match event.scope.filter(|_| *undo == true) {
                Some(scope) => dispatcher.bus.context().request(FindHistoryEntry { scope }).await?,
                None => None,
            }
            .into();
        }
    }
    let dispatcher = dispatcher.clone();
    blocking(move || {
        due.into_iter().filter(|it| it.path.exists()).try_for_each(|it| publish(&dispatcher, it))
    })
    .await
}

fn publish(
    dispatcher: &Dispatcher,
    PendingEvent { event, path, .. }: PendingEvent,
) -> Result<(), Failure> {
    let source: PluginName = event.source.parse()?;
    let alert = match (event.topic.as_str(), event.payload["text"].as_str()) {
        (AGENT_TOPIC, _) => request_agent(dispatcher, &event, &source)?,
        (NOTICE_TOPIC, Some(text)) if event.payload["keep"] == true => {
            let item = InboxItem::new(event.id, source.clone(), text.into());
            inbox::add(&dispatcher.home, &item)?.then_some(item)
        }
        _ => None,
    };
    let published = PluginEvent { topic: event.topic, source, payload: event.payload };
    notices::render(&published)
        .into_iter()
        .for_each(|notice| dispatcher.bus.context().publish(notice));
    dispatcher.bus.context().publish(published);
    files::remove(&path)?;
    if let Some(Err(failure)) = alert.map(|item| inbox::alert(&dispatcher.home, &item)) {
        dispatcher.notify(failure);
    }
    Ok(())
}

/// Returns the inbox's new item if the request could not be met.
fn request_agent(
    dispatcher: &Dispatcher,
    event: &QueuedEvent,
    source: &PluginName,
) -> Result<Option<InboxItem>, Failure> {
    let request = resolve_request(&dispatcher.home, event, source);
    let text = match &request {
        Ok(AgentRequest { agent, title, .. }) => format!("{agent} has not finished \"{title}\""),
        Err(failure) => format!("no agent was started: {failure}"),
    };
    let item = InboxItem::new(event.id, source.clone(), text);
    if !inbox::add(&dispatcher.home, &item)? {
        return Ok(None);
    }
    match request {
        Ok(request) => dispatcher.bus.context().publish(ToolEvent::AgentRequested(request)),
        Err(_) => {
            let text = format!("{source}: {}", item.text);
            dispatcher.bus.context().publish(SystemEvent::Notice { text, in_inbox: true });
            return Ok(Some(item));
        }
    }
    Ok(None)
}

fn resolve_request(
    home: &Home,
    event: &QueuedEvent,
    source: &PluginName,
) -> Result<AgentRequest, Failure> {
    let AgentPayload { agent, text, title, origin } = AgentPayload::deserialize(&event.payload)
        .map_err(|error| Failure::failed(format!("the request is invalid: {error}")))?;
    let agent: AgentName = agent.parse()?;
    let current = CallOrigin::new(&event.folder, &event.caller.clone().unwrap_or_default());
    let CallOrigin { folder, workspace, limits } = match origin {
        Some(id) => {
            let earlier = CallOrigin::load(&home.call_origins(source), &id)?;
            CallOrigin { limits: [earlier.limits, current.limits].concat(), ..earlier }
        }
        None => current,
    };
    let mut title = title.as_ref().unwrap_or(&text).lines().next().unwrap_or_default().to_owned();
    shorten(&mut title, MAX_TITLE_BYTES);
    Ok(AgentRequest {
        id: event.id,
        source: source.clone(),
        agent,
        title,
        text,
        workspace,
        folder,
        limits,
    })
}
