//! Keeps a server up: connects, notices that it has gone or stuck, and restarts it with back-off.

use std::{sync::Arc, time::Duration};

use agentos_protocol::{Code, Failure};
use rmcp::{
    Peer, RoleClient, ServiceError,
    model::{ClientRequest, PingRequest},
};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    config,
    connection::{self, EXIT_TIMEOUT, FAILED_START_TIMEOUT},
    errors,
    process::Process,
    server::{START_TIMEOUT, Server, State},
    subscription,
};

const PING_TIMEOUT: Duration = Duration::from_secs(3);
const INITIAL_BACKOFF: Duration = Duration::from_millis(250);
/// Also how long a server must stay up for its back-off to start over.
const MAX_BACKOFF: Duration = Duration::from_secs(60);

impl Server {
    fn set(&self, new: State) {
        self.state.send_modify(|state| {
            if !matches!(state, State::Stopping) {
                *state = new;
            }
        });
    }

    async fn until(&self, reached: fn(&State) -> bool) {
        self.state.subscribe().wait_for(reached).await.ok();
    }

    pub(crate) async fn supervise(self: Arc<Self>) {
        let mut delay = INITIAL_BACKOFF;
        loop {
            let since = Instant::now();
            let mut process = None;
            let failure = tokio::select! {
                biased;
                () = self.until(|state| matches!(state, State::Stopping)) => None,
                Err(failure) = self.run_connection(&mut process) => Some(failure),
            };
            let was_up = matches!(*self.state.borrow(), State::Up(_));
            self.set(State::Starting);
            let time =
                if failure.is_some() && !was_up { FAILED_START_TIMEOUT } else { EXIT_TIMEOUT };
            let stderr = match process {
                Some(process) => process.end(time).await,
                None => String::new(),
            };
            let Some(failure) = failure else { return };
            self.report_health(Some(failure.clone()), &stderr);
            let failure = Failure::new(Code::UNAVAILABLE, failure).hint(stderr);
            if since.elapsed() > MAX_BACKOFF {
                delay = INITIAL_BACKOFF;
            }
            if was_up {
                // Calls wait for the restart, since nothing says yet that it will fail.
                let stopping = self.until(|state| matches!(state, State::Stopping));
                timeout(delay, stopping).await.ok();
            } else {
                self.set(State::Down(failure));
                timeout(delay, self.until(|state| !matches!(state, State::Down(_)))).await.ok();
                self.set(State::Starting);
            }
            delay = MAX_BACKOFF.min(delay * 2);
        }
    }

    /// Connects, and stays until the connection fails.
    async fn run_connection(&self, process: &mut Option<Process>) -> Result<(), Failure> {
        // An agent may have rewritten a project's script since the last start.
        crate::project_of(&self.confiner.home, &self.name).map_or(Ok(()), |it| it.check_files())?;
        let target = config::target(&self.config, |name| std::env::var(name).ok())?;
        let opening = connection::open(target, self, process);
        let session =
            timeout(START_TIMEOUT, opening).await.map_err(|_| timed_out(START_TIMEOUT))??;
        let peer = session.peer().clone();
        let watching = async {
            self.list(&peer).await?;
            self.set(State::Up(peer.clone()));
            self.report_health(None, "");
            loop {
                tokio::select! {
                    () = self.listener.list_changed.notified() => self.list(&peer).await?,
                    () = self.needs_ping.notified() => ping(&peer).await?,
                }
            }
        };
        // Dropping the session closes the server's input, which is how it is told to end.
        tokio::select! {
            failed = watching => failed,
            never = subscription::follow(&peer, &self.listener) => match never {},
            _ = session.waiting() => Err(Failure::failed("it stopped, and is being restarted")),
        }
    }
}

pub(crate) fn timed_out(time: Duration) -> Failure {
    Failure::failed(format!("it gave no answer in {time:?}, and is being restarted"))
}

/// Even a refusal shows that it is there.
async fn ping(peer: &Peer<RoleClient>) -> Result<(), Failure> {
    let answer = peer.send_request(ClientRequest::PingRequest(PingRequest::default()));
    tokio::select! {
        answer = answer => match answer {
            Ok(_) | Err(ServiceError::McpError(_)) => Ok(()),
            Err(error) => Err(errors::login_failure(&error).unwrap_or_else(|| {
                Failure::failed(format!("it is gone: {}", errors::describe(&error)))
            })),
        },
        () = sleep(PING_TIMEOUT) => Err(timed_out(PING_TIMEOUT)),
    }
}
