//! Hands what is due in one queue to its recipient, in order.

use std::sync::Arc;

use agentos_bus::{Bus, blocking};
use agentos_event_queue::{EventQueue, PendingEvent};
use agentos_home::Home;
use agentos_overlay::{Attachment, CommitInfo, Journal, Quota, Transaction};
use agentos_protocol::{
    Failure, PluginName,
    event_queue::{DeliverEvent, Delivery, QueueEvent, Recipient},
};
use agentos_registry::Registry;
use agentos_storage::{Lock, files::PathContext};
use jiff::Timestamp;

use crate::{publish, timers};

pub(crate) struct Dispatcher {
    pub(crate) bus: Bus,
    pub(crate) home: Home,
    pub(crate) registry: Arc<Registry>,
    pub(crate) journal: Arc<Journal>,
    pub(crate) queue: Arc<EventQueue>,
    pub(crate) fires_timers: bool,
}

impl Dispatcher {
    /// Tells the person something that belongs to no one request.
    pub(crate) fn notify(&self, text: impl ToString) {
        self.bus.context().notify(text.to_string());
    }

    pub(crate) async fn deliver_all(self: Arc<Self>, recipient: Recipient) -> Result<(), Failure> {
        let this = self.clone();
        let owner = recipient.clone();
        let (_lock, due) = blocking(move || this.collect_due(&owner)).await?;
        match recipient {
            Recipient::Bus => publish::publish_all(&self, due).await,
            Recipient::Plugin(plugin) => self.run_handlers(plugin, due).await,
        }
    }

    fn collect_due(&self, recipient: &Recipient) -> Result<(Lock, Vec<PendingEvent>), Failure> {
        let lock = self.queue.lock(recipient)?;
        let mut pending =
            PendingEvent::all_in(&self.queue.folder(recipient)?, |failure| self.notify(failure))?;
        // An event that a crashed commit had placed is taken back by this, before anyone acts on it.
        self.journal.recover()?;
        let now = Timestamp::now();
        pending.retain(|it| it.event.due() <= now && (self.fires_timers || !it.event.is_timer()));
        Ok((lock, pending))
    }

    /// Events wait while their plugin is disabled, broken or backing off.
    async fn run_handlers(
        self: Arc<Self>,
        name: PluginName,
        due: Vec<PendingEvent>,
    ) -> Result<(), Failure> {
        for pending in due {
            // Looked up for each, since a grant can be revoked while a long queue is handled.
            let registry = self.registry.clone();
            let wanted = name.clone();
            let Some(plugin) = blocking(move || Ok(registry.get(&wanted).ok())).await? else {
                break;
            };
            let topic = &pending.event.topic;
            if plugin.receives(topic) {
                let request = DeliverEvent {
                    plugin: name.clone(),
                    file: pending.path.clone(),
                    contents: pending.bytes.clone(),
                };
                match self.bus.context().request(request).await? {
                    Delivery::Handled => continue,
                    Delivery::Postponed => break,
                    Delivery::Failed(failure) => {
                        let error = Failure::new(
                            failure.code.clone(),
                            format!("{name} could not handle {topic}"),
                        )
                        .hint(failure);
                        self.notify(&error);
                        self.bus
                            .context()
                            .publish(QueueEvent::HandlerFailed { plugin: name.clone(), error });
                    }
                }
            } else if !plugin.config.enabled || pending.event.is_timer() {
                continue;
            }
            let this = self.clone();
            blocking(move || this.retry_or_drop(&pending)).await?;
        }
        Ok(())
    }

    /// Puts a timer off, or drops an event.
    fn retry_or_drop(&self, pending: &PendingEvent) -> Result<(), Failure> {
        let PendingEvent { event, path, .. } = pending;
        let lock = self.journal.lock()?;
        // It stages one small file at most.
        let mut attachment = Attachment::new(Quota::new(u64::MAX, self.home.cache().into()));
        if !pending.claim(&mut attachment)? {
            return Ok(());
        }
        if event.is_timer() {
            attachment
                .put(path, Some(&timers::with_backoff(event).to_bytes()?))
                .path_context("write", path)?;
        }
        let mut transaction = Transaction::default();
        transaction.attach(attachment, |_| false).path_context("write", path)?;
        lock.commit(&transaction, &CommitInfo::default()).map(drop)
    }
}
