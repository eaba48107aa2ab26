//! Delivery of notifications.

use std::sync::Arc;

use agentos_protocol::{Event, Id, Notification};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::Bus;

struct Subscriber {
    wants: Box<dyn Fn(&Event) -> bool + Send>,
    queue: mpsc::UnboundedSender<Arc<Event>>,
}

#[derive(Default)]
pub(crate) struct Listeners {
    subscribers: Mutex<Vec<Subscriber>>,
}

impl Bus {
    /// Receives every later event that `wants` accepts, in order. The queue has no bound.
    pub fn subscribe(&self, wants: impl Fn(&Event) -> bool + Send + 'static) -> Subscription {
        let (queue, events) = mpsc::unbounded_channel();
        self.listeners.subscribers.lock().push(Subscriber { wants: Box::new(wants), queue });
        Subscription { events, _bus: self.clone() }
    }

    /// Answers an event that was sent with [`crate::Context::ask`].
    pub fn answer(&self, question: &Event, answer: impl Into<Notification>) {
        self.deliver(Id::random(), question.scope, Some(question.id), answer.into());
    }

    pub(crate) fn deliver(&self, id: Id, scope: Id, cause: Option<Id>, body: Notification) {
        let event = Arc::new(Event { id, time: jiff::Timestamp::now(), scope, cause, body });
        // Held throughout, so that all listeners see one order.
        let mut subscribers = self.listeners.subscribers.lock();
        subscribers.retain(|subscriber| {
            if (subscriber.wants)(&event) {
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
    /// Safe to use in `select!`.
    pub async fn next(&mut self) -> Arc<Event> {
        match self.events.recv().await {
            Some(event) => event,
            None => std::future::pending().await,
        }
    }

    /// Whatever a service published before it replied is here by the time the reply is.
    pub fn try_next(&mut self) -> Option<Arc<Event>> {
        self.events.try_recv().ok()
    }
}
