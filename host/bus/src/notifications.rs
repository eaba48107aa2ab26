//! Delivery of notifications.

use std::sync::Arc;

use agentos_protocol::{Event, Id, Notification};
use parking_lot::Mutex;
use tokio::sync::{broadcast, mpsc};

use crate::Bus;

/// Several seconds of a streamed reply, so that only a stalled observer lags.
pub(crate) const OBSERVER_BACKLOG: usize = 1024;

struct Subscriber {
    wants: Box<dyn Fn(&Event) -> bool + Send>,
    queue: mpsc::UnboundedSender<Arc<Event>>,
}

pub(crate) struct Listeners {
    subscribers: Mutex<Vec<Subscriber>>,
    observers: broadcast::Sender<Arc<Event>>,
}

impl Default for Listeners {
    fn default() -> Self {
        Self { subscribers: Mutex::default(), observers: broadcast::Sender::new(OBSERVER_BACKLOG) }
    }
}

impl Bus {
    /// Receives every later event that `wants` accepts, in order. The queue has no bound.
    pub fn subscribe(&self, wants: impl Fn(&Event) -> bool + Send + 'static) -> Subscription {
        let (queue, events) = mpsc::unbounded_channel();
        self.listeners.subscribers.lock().push(Subscriber { wants: Box::new(wants), queue });
        Subscription { events, _bus: self.clone() }
    }

    /// Receives every later event for as long as it keeps up.
    pub fn observe(&self) -> Observer {
        Observer(self.listeners.observers.subscribe())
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
        // The only error is that nobody observes.
        self.listeners.observers.send(event).ok();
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

/// A view of all events that skips the oldest when it falls behind.
pub struct Observer(broadcast::Receiver<Arc<Event>>);

/// What an [`Observer`] gets next.
#[derive(Debug, PartialEq)]
pub enum Observed {
    /// In the order that every listener sees.
    Event(Arc<Event>),
    /// This many were dropped, since the observer fell behind.
    Missed(u64),
}

impl Observer {
    /// `None` once the bus is gone.
    pub async fn next(&mut self) -> Option<Observed> {
        match self.0.recv().await {
            Ok(event) => Some(Observed::Event(event)),
            Err(broadcast::error::RecvError::Lagged(count)) => Some(Observed::Missed(count)),
            Err(broadcast::error::RecvError::Closed) => None,
        }
    }
}
