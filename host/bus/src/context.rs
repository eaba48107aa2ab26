//! A piece of work's context on the bus: its scope, its cause and its cancellation.

use std::time::Duration;

use agentos_protocol::{Code, Failure, Id, Notification, Request, SystemEvent};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::{Bus, Subscription, inbox::Envelope};

/// The handle through which work publishes events and makes requests. Clones share one scope and
/// one cancellation.
#[derive(Clone)]
pub struct Context {
    bus: Bus,
    scope: Id,
    cause: Option<Id>,
    cancellation: CancellationToken,
}

impl Bus {
    /// Opens a scope, such as one turn or one command.
    pub fn context(&self) -> Context {
        Context {
            bus: self.clone(),
            scope: Id::random(),
            cause: None,
            cancellation: CancellationToken::new(),
        }
    }
}

impl Context {
    /// Returns the bus, for what reaches beyond this scope, such as answering an event.
    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    /// Returns the id that is on every event which this work publishes or sets off.
    pub fn scope(&self) -> Id {
        self.scope
    }

    /// Cancels this work and every request made from it.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    /// Fires when this work is cancelled, or the work that asked for it is.
    pub fn cancellation(&self) -> &CancellationToken {
        &self.cancellation
    }

    /// Returns a context with the same scope, out of reach of this one's cancellation, for clearing
    /// up.
    pub fn detached(&self) -> Self {
        Self { cancellation: CancellationToken::new(), ..self.clone() }
    }

    /// Returns a context that is cancelled with this one, in a new scope that no front end follows.
    pub fn in_new_scope(&self) -> Self {
        Self { scope: Id::random(), ..self.clone() }
    }

    /// Receives every later event of this scope.
    pub fn subscribe(&self) -> Subscription {
        let scope = self.scope;
        self.bus.subscribe(move |event| event.scope == scope)
    }

    /// Tells whoever is listening, and waits for nobody.
    pub fn publish(&self, notification: impl Into<Notification>) {
        self.bus.deliver(Id::random(), self.scope, self.cause, notification.into());
    }

    /// Tells the person something that is no result and no failure.
    pub fn notify(&self, text: impl Into<String>) {
        self.publish(SystemEvent::Notice { text: text.into(), in_inbox: false });
    }

    /// Drops `work` where it stands, and fails, if this is cancelled first.
    pub async fn until_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        self.cancellation.run_until_cancelled(work).await.ok_or_else(Failure::cancelled)
    }

    /// Publishes a notification and waits for someone's [`Bus::answer`], or for cancellation.
    pub async fn ask(&self, question: impl Into<Notification>) -> Result<Notification, Failure> {
        let id = Id::random();
        let mut answers = self.bus.subscribe(move |event| event.cause == Some(id));
        self.bus.deliver(id, self.scope, self.cause, question.into());
        tokio::select! {
            biased;
            answer = answers.next() => Ok(answer.body.clone()),
            () = self.cancellation.cancelled() => Err(Failure::cancelled()),
        }
    }

    /// Sends a request and waits for its reply.
    ///
    /// Cancelling does not end the wait: the service sees it and replies with what it got done.
    /// The deadline, or dropping the future, cancels the request and abandons its reply.
    pub async fn request<R: Request>(&self, request: R) -> Result<R::Reply, Failure> {
        let unavailable = |why| Failure::new(Code::UNAVAILABLE, format!("{}: {why}", R::TOPIC));
        let inbox = self.bus.inboxes.find::<R>().ok_or_else(|| unavailable("no service runs"))?;
        let cancellation = self.cancellation.child_token();
        let abandon = cancellation.clone().drop_guard();
        let context = Self { cause: Some(Id::random()), cancellation, ..self.clone() };
        let (reply, replied) = oneshot::channel();
        let span = tracing::Span::current();
        let trace = opentelemetry::Context::current();
        let envelope = Envelope { request, context, span, trace, reply };
        inbox.sender.send(envelope).map_err(|_| unavailable("the inbox is closed"))?;

        let deadline = R::DEADLINE.unwrap_or(Duration::MAX);
        let Ok(reply) = tokio::time::timeout(deadline, replied).await else {
            let message = format!("{} got no reply in {deadline:?}", R::TOPIC);
            return Err(Failure::new(Code::TIMEOUT, message));
        };
        abandon.disarm();
        reply.map_err(|_| unavailable("the service stopped before it replied"))?
    }
}
