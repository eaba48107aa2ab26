//! Sending: from what a call asked for to files in its commit.

use std::{collections::BTreeMap, path::Path, time::Duration};

use agentos_overlay::{Attachment, Transaction};
use agentos_protocol::{Code, Failure, Id, PluginName, event_queue::Recipient, tool::Caller};
use agentos_storage::files::{self, PathContext};
use jiff::Timestamp;
use serde_json::Value;

use crate::{EventQueue, PendingEvent, QueuedEvent, event::ChainBudget, recipient_name};

/// A timer starts a new chain of events, so one that a handler sets waits at least this long.
const MIN_HANDLER_TIMER_DELAY: Duration = Duration::from_secs(1);
/// A chat reads a whole queue whenever it changes.
const MAX_TIMERS: usize = 10_000;

/// What a running call has asked to send.
#[derive(Default)]
pub struct Outbox {
    /// Topics and payloads.
    pub events: Vec<(String, Value)>,
    /// When each timer is due. `None` cancels one.
    pub timers: BTreeMap<String, Option<Timestamp>>,
}

impl Outbox {
    /// Whether the call has sent nothing.
    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.timers.is_empty()
    }
}

/// The call that an [`Outbox`] belongs to.
pub struct Sender<'a> {
    /// The plugin that ran.
    pub plugin: &'a PluginName,
    /// The working folder, which the handlers get too.
    pub folder: &'a Path,
    /// Who made the call. The same policies bind the handlers.
    pub caller: &'a Caller,
    /// The call's turn or batch.
    pub scope: Id,
    /// The event that the call handles, if it is a handler.
    pub handled: Option<&'a PendingEvent>,
    /// Returns the plugins that receive a topic.
    pub subscribers: &'a dyn Fn(&str) -> Vec<PluginName>,
}

/// What to tell once the commit has landed.
#[derive(Default)]
pub struct StagedEvents {
    /// The owner of each queue that has a new event.
    pub recipients: Vec<Recipient>,
    /// Says that a chain of events was cut off here.
    pub notice: Option<String>,
}

impl EventQueue {
    /// Adds a call's events and timers to its transaction, along with whatever `attachment` has
    /// staged already: the removal of the event that the call handled.
    pub fn stage(
        &self,
        sender: &Sender<'_>,
        outbox: Outbox,
        mut attachment: Attachment,
        transaction: &mut Transaction,
    ) -> Result<StagedEvents, Failure> {
        let mut put = |path: &Path, event: Option<&QueuedEvent>| {
            attachment
                .put(path, event.map(QueuedEvent::to_bytes).transpose()?.as_deref())
                .path_context("write", path)
        };
        let mut staged = StagedEvents::default();
        for (recipient, event) in fan_out(sender, outbox.events, &mut staged) {
            put(&self.folder(&recipient)?.join(event.file_name()), Some(&event))?;
            staged.recipients.push(recipient);
        }
        // Undo takes timers back, but never brings back one that has fired.
        let mut undoable = Vec::new();
        if !outbox.timers.is_empty() {
            let folder = self.folder(&Recipient::Plugin(sender.plugin.clone()))?;
            check_room(sender.plugin, &folder, &outbox.timers)?;
            let earliest = sender.handled.map(|_| Timestamp::now() + MIN_HANDLER_TIMER_DELAY);
            for (id, due) in outbox.timers {
                let path = folder.join(QueuedEvent::timer_file_name(&id));
                let is_firing = sender.handled.is_some_and(|handled| handled.path == path);
                if !is_firing && due.is_some() && due == QueuedEvent::time_at(&path) {
                    continue;
                }
                let timer = due.map(|due| QueuedEvent {
                    retry: earliest
                        .filter(|earliest| *earliest > due)
                        .map(|earliest| (0, earliest)),
                    ..QueuedEvent::timer(&id, due, sender.folder)
                });
                put(&path, timer.as_ref())?;
                undoable.extend((!is_firing).then_some(path));
            }
        }
        transaction
            .attach(attachment, |path| undoable.iter().any(|timer| timer == path))
            .path_context("write", &self.root)?;
        Ok(staged)
    }
}

/// Returns a copy of each event for the bus, and one for each subscriber.
fn fan_out(
    sender: &Sender<'_>,
    events: Vec<(String, Value)>,
    staged: &mut StagedEvents,
) -> Vec<(Recipient, QueuedEvent)> {
    let source = sender.plugin;
    let mut for_bus = Vec::new();
    let mut for_plugins = Vec::new();
    for (topic, payload) in events {
        let event = QueuedEvent {
            caller: Some(sender.caller.clone()),
            scope: Some(sender.scope),
            ..QueuedEvent::new(&topic, source.as_str(), payload, sender.folder)
        };
        let subscribers = (sender.subscribers)(&topic).into_iter();
        for_plugins.extend(subscribers.map(|plugin| (Recipient::Plugin(plugin), event.clone())));
        for_bus.push((Recipient::Bus, event));
    }
    match sender
        .handled
        .map_or(Some(ChainBudget::NEW), |handled| handled.event.chain.split(for_plugins.len()))
    {
        Some(chain) => for_plugins.iter_mut().for_each(|(_, event)| event.chain = chain),
        None => {
            staged.notice = for_plugins.first().map(|(recipient, QueuedEvent { topic, .. })| {
                format!("a chain of events grew too long, and was stopped at {topic} from {source} to {}", recipient_name(recipient))
            });
            for_plugins.clear();
        }
    }
    for_bus.append(&mut for_plugins);
    for_bus
}

fn check_room(
    plugin: &PluginName,
    folder: &Path,
    timers: &BTreeMap<String, Option<Timestamp>>,
) -> Result<(), Failure> {
    let is_new = |(id, due): &(&String, &Option<_>)| {
        due.is_some() && !folder.join(QueuedEvent::timer_file_name(id)).exists()
    };
    let new = timers.iter().filter(is_new).count();
    if new > 0 && files::entries(folder)?.len() + new > MAX_TIMERS {
        let message = format!("{plugin} would have more than {MAX_TIMERS} timers");
        return Err(Failure::new(Code::LIMIT, message));
    }
    Ok(())
}
