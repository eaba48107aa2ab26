//! Starts services, restarts the ones that fail, and stops them in reverse order.

use std::{sync::Arc, time::Duration};

use agentos_protocol::{Failure, Request, SystemEvent};
use opentelemetry::context::FutureExt;
use tokio::{
    task::{JoinHandle, JoinSet},
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{Bus, Context, inbox::Envelope};

const MIN_RESTART_DELAY: Duration = Duration::from_millis(100);
/// The cap on the back-off, and also how long a service must stay up for its back-off to start
/// over.
const MAX_RESTART_DELAY: Duration = Duration::from_secs(30);
/// Rare enough that an idle host stays idle.
const HEALTH_INTERVAL: Duration = Duration::from_secs(30);

/// A part of the host that a [`Supervisor`] keeps running.
#[async_trait::async_trait]
pub trait Service: Send + Sync + 'static {
    /// Returns the service's name in events and notices.
    fn name(&self) -> &'static str;

    /// Sets up the service's tasks. It runs again at each restart.
    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure>;

    /// Runs once the tasks have ended.
    async fn stop(&self) {}

    /// Checks the service's health. A failure restarts the service.
    async fn health(&self) -> Result<(), Failure> {
        Ok(())
    }
}

/// The loops of one run of a service. If one fails or panics, the service restarts.
pub struct Tasks {
    bus: Bus,
    running: JoinSet<Result<(), Failure>>,
}

impl Tasks {
    /// Returns the bus that the service runs on, for subscribing and publishing.
    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    /// Runs a task until the service stops or restarts. It may end sooner with `Ok`.
    pub fn spawn(&mut self, task: impl Future<Output = Result<(), Failure>> + Send + 'static) {
        self.running.spawn(task);
    }

    /// Answers requests of one type. Each gets a task of its own, so the receive loop never waits
    /// for a reply, and a request in progress outlives a restart.
    pub fn serve<S, R, F>(
        &mut self,
        service: &Arc<S>,
        handler: impl Fn(Arc<S>, R, Context) -> F + Send + 'static,
    ) where
        S: Send + Sync + 'static,
        R: Request,
        F: Future<Output = Result<R::Reply, Failure>> + Send + 'static,
    {
        let inbox = self.bus.inboxes.open::<R>();
        let service = service.clone();
        self.spawn(async move {
            let mut receiver = inbox.receiver.lock().await;
            while let Some(Envelope { request, context, span, trace, reply }) =
                receiver.recv().await
            {
                let work =
                    handler(service.clone(), request, context).instrument(span).with_context(trace);
                // Sending fails only when the requester has given up.
                tokio::spawn(async move { reply.send(work.await).ok() });
            }
            Ok(())
        });
    }

    async fn next_failure(&mut self, service: &dyn Service) -> Failure {
        loop {
            let outcome = tokio::select! {
                Some(ended) = self.running.join_next() => {
                    ended.unwrap_or_else(|panic| Err(Failure::failed(panic)))
                }
                () = sleep(HEALTH_INTERVAL) => service.health().await,
            };
            if let Err(failure) = outcome {
                return failure;
            }
        }
    }
}

/// Keeps services running, and waits longer before each restart of one that keeps failing.
pub struct Supervisor {
    bus: Bus,
    services: Vec<(&'static str, CancellationToken, JoinHandle<()>)>,
}

impl Supervisor {
    /// Creates a supervisor with no services. [`Self::start`] adds them.
    pub fn new(bus: &Bus) -> Self {
        Self { bus: bus.clone(), services: Vec::new() }
    }

    /// Returns once the service takes requests. A failure of this first start is not retried.
    pub async fn start(&mut self, service: impl Service) -> Result<(), Failure> {
        let name = service.name();
        let service = Arc::new(service);
        let mut tasks = Tasks { bus: self.bus.clone(), running: JoinSet::new() };
        service.clone().start(&mut tasks).await?;
        let stop = CancellationToken::new();
        let stopped = stop.clone();
        let watcher = tokio::spawn(async move {
            stopped.run_until_cancelled(keep_running(service.clone(), &mut tasks)).await;
            tasks.running.shutdown().await;
            service.stop().await;
        });
        self.services.push((name, stop, watcher));
        Ok(())
    }

    /// Returns the services' names, in the order that they were started.
    pub fn names(&self) -> Vec<String> {
        self.services.iter().map(|(name, ..)| (*name).to_owned()).collect()
    }

    /// Stops the last to start first, and waits for each.
    pub async fn stop(self) {
        for (_, stop, watcher) in self.services.into_iter().rev() {
            stop.cancel();
            if let Err(panic) = watcher.await {
                let text = format!("a service did not stop cleanly: {panic}");
                self.bus.context().notify(text);
            }
        }
    }
}

async fn keep_running(service: Arc<dyn Service>, tasks: &mut Tasks) {
    let mut delay = MIN_RESTART_DELAY;
    let mut started = Ok(());
    loop {
        let since = Instant::now();
        let failure = match started {
            Ok(()) => tasks.next_failure(&*service).await,
            Err(failure) => failure,
        };
        tasks.running.shutdown().await;
        service.stop().await;
        if since.elapsed() > MAX_RESTART_DELAY {
            delay = MIN_RESTART_DELAY;
        }
        tasks.bus.context().publish(SystemEvent::ServiceRestarting {
            service: service.name().to_owned(),
            reason: failure.message,
            delay_millis: delay.as_millis() as u64,
        });
        sleep(delay).await;
        delay = MAX_RESTART_DELAY.min(delay * 2);
        started = service.clone().start(tasks).await;
        if started.is_ok() {
            let service = service.name().to_owned();
            tasks.bus.context().publish(SystemEvent::Health { service, problem: None });
        }
    }
}
