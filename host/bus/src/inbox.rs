//! One queue for each type of request. The bus owns it, so it outlives the service that reads it.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::Arc,
};

use agentos_protocol::{Failure, Request};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use crate::Context;

pub(crate) struct Envelope<R: Request> {
    pub(crate) request: R,
    pub(crate) context: Context,
    /// The requester's, so that spans nest across services.
    pub(crate) span: tracing::Span,
    /// The same for the spans that are exported.
    pub(crate) trace: opentelemetry::Context,
    pub(crate) reply: oneshot::Sender<Result<R::Reply, Failure>>,
}

pub(crate) struct Inbox<R: Request> {
    pub(crate) sender: mpsc::UnboundedSender<Envelope<R>>,
    pub(crate) receiver: tokio::sync::Mutex<mpsc::UnboundedReceiver<Envelope<R>>>,
}

#[derive(Default)]
pub(crate) struct Inboxes(Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>);

impl Inboxes {
    pub(crate) fn find<R: Request>(&self) -> Option<Arc<Inbox<R>>> {
        self.0.lock().get(&TypeId::of::<R>())?.clone().downcast().ok()
    }

    pub(crate) fn open<R: Request>(&self) -> Arc<Inbox<R>> {
        self.find().unwrap_or_else(|| {
            let (sender, receiver) = mpsc::unbounded_channel();
            let inbox = Arc::new(Inbox { sender, receiver: receiver.into() });
            self.0.lock().insert(TypeId::of::<R>(), inbox.clone());
            inbox
        })
    }
}
