//! Commands that run in the background. A job's changes land with the call that sees it end.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_confine::SharedNetwork;
use agentos_os::process::PipeWriter;
use agentos_overlay::{CommandLayers, Mirror};
use agentos_protocol::{Code, Failure, policy::AgentGrants};
use agentos_text::quote;
use parking_lot::Mutex;
use tokio::{io::AsyncWriteExt, task::JoinHandle, time::timeout};
use tokio_util::sync::CancellationToken;

use super::{
    network_policy::NetworkPolicy,
    output::Output,
    process::{Ended, Process, pause_after},
    request::{CommandRequest, JobRequest},
};
use crate::request::RequestContext;

const MAX_JOBS: usize = 16;
/// A job that has printed nothing for this long has probably said what it had to.
const QUIET_TIME: Duration = Duration::from_millis(150);
/// Bounds the wait for that, since a job may never pause.
const MAX_SETTLING_TIME: Duration = Duration::from_secs(1);
const INPUT_TIMEOUT: Duration = Duration::from_secs(5);

/// One session's jobs.
#[derive(Default)]
pub(super) struct Jobs(Mutex<JobTable>);

#[derive(Default)]
struct JobTable {
    last_id: u32,
    running: BTreeMap<u32, Arc<Job>>,
}

pub(super) struct Job {
    pub(super) id: u32,
    pub(super) argv: Vec<String>,
    /// The limits of the agents that started it.
    pub(super) agent_grants: Vec<AgentGrants>,
    pub(super) output: Arc<Mutex<Output>>,
    input: tokio::sync::Mutex<Option<PipeWriter>>,
    stop: CancellationToken,
    has_ended: CancellationToken,
    task: Mutex<Option<JoinHandle<Result<Ended, Failure>>>>,
    view: Option<Arc<LiveView>>,
    policy: Option<Arc<NetworkPolicy>>,
    network: Option<SharedNetwork>,
}

/// A job's view, which follows the edits that are made on the disk.
struct LiveView {
    mirror: Mutex<Mirror>,
    layers: Arc<Mutex<Option<CommandLayers>>>,
}

impl LiveView {
    fn update(&self) {
        let mut mirror = self.mirror.lock();
        self.layers.lock().iter_mut().for_each(|layers| mirror.update(layers));
    }

    async fn follow(view: Option<Arc<Self>>) -> Result<Ended, Failure> {
        let Some(view) = view else { return std::future::pending().await };
        let mut took = Duration::ZERO;
        loop {
            pause_after(took).await;
            let started = Instant::now();
            let view = view.clone();
            tokio::task::spawn_blocking(move || view.update()).await.ok();
            took = started.elapsed();
        }
    }
}

fn agent_grants(request: &RequestContext) -> Vec<AgentGrants> {
    request.caller.limits.iter().filter_map(|limit| limit.grants.clone()).collect()
}

impl Jobs {
    pub(super) fn check_room(&self) -> Result<(), Failure> {
        if self.0.lock().running.len() < MAX_JOBS {
            return Ok(());
        }
        Err(Failure::new(Code::LIMIT, format!("a thread may have {MAX_JOBS} jobs at most"))
            .hint("Stop one first."))
    }

    /// Returns the network for a command to join. Whoever is on it can use the others' proxies, so
    /// only the jobs of agents with the same grants count.
    pub(super) fn network(&self, request: &RequestContext) -> Option<SharedNetwork> {
        let grants = agent_grants(request);
        self.0
            .lock()
            .running
            .values()
            .filter(|job| job.agent_grants == grants)
            .find_map(|job| job.network.clone())
    }

    pub(super) fn add(
        &self,
        mut process: Process,
        asked: &CommandRequest,
        request: &RequestContext,
        time: Option<Duration>,
    ) -> Arc<Job> {
        let confinement = process.confinement.as_ref();
        let view = confinement.zip(process.child.root.take()).and_then(|(confinement, root)| {
            let mirror = Mirror::new(confinement.layers.lock().as_ref()?, root).into();
            // In a dry run the disk lies beneath the staged files, which must stay as they are.
            request
                .dry_run
                .is_none()
                .then(|| Arc::new(LiveView { mirror, layers: confinement.layers.clone() }))
        });
        let mut table = self.0.lock();
        table.last_id += 1;
        let job = Arc::new(Job {
            id: table.last_id,
            argv: asked.argv.clone(),
            agent_grants: agent_grants(request),
            output: process.output.clone(),
            input: process.input.take().into(),
            stop: CancellationToken::new(),
            has_ended: CancellationToken::new(),
            task: Mutex::default(),
            view: view.clone(),
            network: process.child.network.take(),
            policy: confinement.map(|it| it.policy.clone()),
        });
        let waiting = process.wait(time, Some(job.stop.clone()));
        let has_ended = job.has_ended.clone().drop_guard();
        *job.task.lock() = Some(tokio::spawn(async move {
            let _has_ended = has_ended;
            tokio::select! {
                ended = waiting => ended,
                never = LiveView::follow(view) => never,
            }
        }));
        table.running.insert(job.id, job.clone());
        job
    }

    pub(super) fn get(&self, id: u32) -> Result<Arc<Job>, Failure> {
        let table = self.0.lock();
        table.running.get(&id).cloned().ok_or_else(|| {
            let known =
                table.running.values().map(|job| format!("{} ({})", job.id, job.command_line()));
            Failure::new(Code::NOT_FOUND, format!("this thread has no job {id}"))
                .hint(format!("Its jobs are: {}", crate::grant_checks::denials::listed(known)))
        })
    }

    pub(super) fn remove(&self, id: u32) {
        self.0.lock().running.remove(&id);
    }

    /// Shows every job the latest edits, before a command that may rely on that.
    pub(super) fn update_views(&self) {
        let jobs: Vec<_> = self.0.lock().running.values().cloned().collect();
        let running = jobs.iter().filter(|job| !job.has_ended.is_cancelled());
        running.filter_map(|job| job.view.as_ref()).for_each(|view| view.update());
    }

    /// Kills the jobs, discards their changes, and returns them.
    pub(super) async fn kill_all(&self) -> Vec<Arc<Job>> {
        let jobs = std::mem::take(&mut *self.0.lock()).running;
        for job in jobs.values() {
            let task = job.task.lock().take();
            if let Some(task) = task {
                task.abort();
                task.await.ok();
            }
        }
        jobs.into_values().collect()
    }
}

impl Job {
    pub(super) fn is_confined(&self) -> bool {
        self.policy.is_some()
    }

    pub(super) fn take_refusals(&self) -> Vec<String> {
        self.policy.iter().flat_map(|it| it.take_refusals()).collect()
    }

    /// Does what is asked, and waits for news. Returns how the job ended, if it has.
    pub(super) async fn act(
        &self,
        asked: &JobRequest,
        request: &Arc<RequestContext>,
    ) -> Result<Option<Result<Ended, Failure>>, Failure> {
        let _asking = self.policy.as_ref().map(|it| it.ask_through(request));
        if let Some(text) = &asked.input {
            self.send(text).await?;
        }
        if asked.stop {
            self.stop.cancel();
            self.has_ended.cancelled().await;
        }
        self.has_ended.run_until_cancelled(self.wait_for_output(asked.wait()?)).await;
        if let Some(policy) = &self.policy {
            policy.wait_for_answers().await;
        }
        let task = self.task.lock().take_if(|_| self.has_ended.is_cancelled());
        let Some(task) = task else { return Ok(None) };
        Ok(Some(task.await.map_err(Failure::failed)?))
    }

    async fn send(&self, text: &str) -> Result<(), Failure> {
        let mut input = self.input.lock().await;
        input.take_if(|_| text.is_empty());
        let sent = match input.as_mut() {
            Some(pipe) => timeout(INPUT_TIMEOUT, pipe.write_all(text.as_bytes()))
                .await
                .is_ok_and(|it| it.is_ok()),
            None => text.is_empty(),
        };
        sent.then_some(()).ok_or_else(|| {
            Failure::failed(format!("job {} did not take all of the input", self.id))
        })
    }

    /// Waits until there is output, and then until that pauses.
    async fn wait_for_output(&self, longest: Duration) {
        let arrivals = self.output.lock().arrivals.clone();
        let first = arrivals.notified();
        if self.output.lock().is_empty() && timeout(longest, first).await.is_err() {
            return;
        }
        let pause = async { while timeout(QUIET_TIME, arrivals.notified()).await.is_ok() {} };
        timeout(MAX_SETTLING_TIME, pause).await.ok();
    }

    fn command_line(&self) -> String {
        let mut line = self.argv.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
        agentos_text::shorten(&mut line, 80);
        line
    }

    /// Returns the notice for a job that ends with its session.
    pub(super) fn farewell(&self) -> String {
        let changes = if self.is_confined() { ", and none of its changes were kept" } else { "" };
        format!("the background job {} was stopped{changes}: {}", self.id, self.command_line())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.task.get_mut().iter().for_each(JoinHandle::abort);
    }
}
