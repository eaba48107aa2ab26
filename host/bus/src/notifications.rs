//! Delivery of notifications.

use std::sync::Arc;

use agentos_protocol::{Event, Id, Notification};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::Bus;

struct Subscriber {
    filter: Box<dyn Fn(&Event) -> bool + Send>,
    queue: mpsc::UnboundedSender<Arc<Event>>,
}

#[derive(Default)]
pub(crate) struct Subscribers(Mutex<Vec<Subscriber>>);

impl Bus {
    /// Receives every later event that `filter` accepts, in order. The queue has no bound.
    pub fn subscribe(&self, filter: impl Fn(&Event) -> bool + Send + 'static) -> Subscription {
        let (queue, events) = mpsc::unbounded_channel();
        self.subscribers.0.lock().push(Subscriber { filter: Box::new(filter), queue });
        Subscription { events, _bus: self.clone() }
    }

    /// Answers an event that was sent with [`crate::Context::ask`].
    pub fn answer(&self, question: &Event, answer: impl Into<Notification>) {
        self.deliver(Id::random(), question.scope, Some(question.id), answer.into());
    }

    pub(crate) fn deliver(&self, id: Id, scope: Id, cause: Option<Id>, body: Notification) {
        let event = Arc::new(Event { id, time: jiff::Timestamp::now(), scope, cause, body });
        // Held throughout, so that all subscribers see one order.
        let mut subscribers = self.subscribers.0.lock();
        subscribers.retain(|subscriber| {
            if (subscriber.filter)(&event) {
                subscriber.queue.send(event.clone()).is_ok()
            } else {
                !subscriber.queue.is_closed()
            }
        });
    }
}

/// A queue of events that loses none. Dropping it unsubscribes.
pub struct Subscription {
    events: mpsc::UnboundedReceiver<Arc<Event>>,
    /// Keeps the sending side alive, so that `next` cannot fail.
    _bus: Bus,
}

impl Subscription {
    /// Waits for the next event, and is safe to use in `select!`.
    pub async fn next(&mut self) -> Arc<Event> {
        match self.events.recv().await {
            Some(event) => event,
            None => std::future::pending().await,
        }
    }

    /// Returns the next event if one is waiting. Whatever a service published before it replied is
    /// here by the time the reply is.
    pub fn try_next(&mut self) -> Option<Arc<Event>> {
        self.events.try_recv().ok()
    }
}
