//! Decides when each queue is emptied. Queues are independent, so a slow plugin delays no other.

use std::{collections::HashSet, sync::Arc};

use agentos_bus::{Bus, Context, EventLogReader, Service, Subscription, Tasks};
use agentos_event_queue::EventQueue;
use agentos_home::Home;
use agentos_overlay::Journal;
use agentos_protocol::{
    Event, Failure, Notification,
    agent::AgentEvent,
    event_queue::{CheckTimers, DrainEvents, QueueEvent, Recipient},
    workspace::WorkspaceEvent,
};
use agentos_registry::Registry;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    task::JoinSet,
};

use crate::{conversation::Conversations, deliver::Dispatcher, notices, timers::Timers};

/// The service that delivers plugins' events and timers.
pub struct Events {
    dispatcher: Arc<Dispatcher>,
    /// Taken from the bus at once and kept across restarts, so that no event is missed.
    subscription: tokio::sync::Mutex<Subscription>,
    /// The requests that wait for every queue to be empty.
    waiters: Mutex<Vec<oneshot::Sender<()>>>,
    new_waiter: Notify,
}

impl Events {
    /// Without `fires_timers`, it handles only the events that its own process sets off.
    pub fn new(
        bus: &Bus,
        home: &Home,
        registry: Arc<Registry>,
        journal: Arc<Journal>,
        queue: Arc<EventQueue>,
        fires_timers: bool,
    ) -> Self {
        let subscription = bus.subscribe(|event| {
            matches!(
                event.body,
                Notification::Queue(QueueEvent::Queued { .. })
                    | Notification::Workspace(WorkspaceEvent::MessageReceived { .. })
                    | Notification::Agent(
                        AgentEvent::ResponseGenerated { .. } | AgentEvent::SteeringTaken { .. }
                    )
            )
        });
        let dispatcher = Dispatcher {
            bus: bus.clone(),
            home: home.clone(),
            registry,
            journal,
            queue,
            fires_timers,
        };
        Self {
            dispatcher: dispatcher.into(),
            subscription: subscription.into(),
            waiters: Mutex::default(),
            new_waiter: Notify::new(),
        }
    }

    async fn drain(self: Arc<Self>, context: Context) -> Result<(), Failure> {
        let (sender, drained) = oneshot::channel();
        self.waiters.lock().push(sender);
        self.new_waiter.notify_one();
        context.until_cancelled(drained).await?.map_err(Failure::failed)
    }

    async fn run(self: Arc<Self>) -> Result<(), Failure> {
        let dispatcher = &self.dispatcher;
        let mut subscription = self.subscription.lock().await;
        let mut conversations = Conversations::new(dispatcher.clone());
        let mut timers = Timers::new();
        let mut ready = HashSet::new();
        let mut busy = HashSet::new();
        let mut running = JoinSet::new();
        loop {
            // Taken first, so that whatever was published before a request counts for it.
            let waiters = std::mem::take(&mut *self.waiters.lock());
            while let Some(event) = subscription.try_next() {
                ready.extend(recipients_of(&event, &mut conversations).await);
            }
            for recipient in ready.extract_if(|it| !busy.contains(it)).collect::<Vec<_>>() {
                busy.insert(recipient.clone());
                let work = dispatcher.clone().deliver_all(recipient.clone());
                running.spawn(async move { (recipient, work.await) });
            }
            match running.is_empty() {
                // The only error is that the requester has given up.
                true => waiters.into_iter().for_each(|waiter| waiter.send(()).unwrap_or_default()),
                false => self.waiters.lock().extend(waiters),
            }
            tokio::select! {
                () = self.new_waiter.notified() => {}
                event = subscription.next() => ready.extend(recipients_of(&event, &mut conversations).await),
                Some(ended) = running.join_next() => {
                    let (recipient, outcome) = ended.map_err(Failure::failed)?;
                    busy.remove(&recipient);
                    outcome.unwrap_or_else(|failure| dispatcher.notify(failure));
                }
                () = timers.next_poll(), if dispatcher.fires_timers => ready.extend(timers.poll(dispatcher)?),
            }
        }
    }
}

/// Returns the queues that have something new because of this event.
async fn recipients_of(event: &Event, conversations: &mut Conversations) -> Vec<Recipient> {
    match &event.body {
        Notification::Queue(QueueEvent::Queued { recipient }) => vec![recipient.clone()],
        _ => conversations.forward(event).await,
    }
}

#[async_trait::async_trait]
impl Service for Events {
    fn name(&self) -> &'static str {
        "events"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        let Dispatcher { bus, home, queue, fires_timers, .. } = &*self.dispatcher;
        if *fires_timers {
            match queue.register_timer_process() {
                Ok(registration) => tasks.spawn(async move {
                    let _held = registration;
                    std::future::pending().await
                }),
                Err(failure) => self.dispatcher.notify(failure),
            }
            // Opened here, so that nothing written after the start can come before its place.
            let log = EventLogReader::from_end(home.events())?;
            tasks.spawn(notices::show_other_processes(log, bus.clone()));
        }
        tasks.serve(queue, |queue, CheckTimers, _| async move { Ok(queue.has_timer_process()) });
        tasks.serve(&self, |this, DrainEvents, context| this.drain(context));
        tasks.spawn(self.clone().run());
        Ok(())
    }
}
