//! Takes one job to its result: approval, then attempts until one commits.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use agentos_protocol::{
    Code, Failure,
    manifest::Effect,
    tool::{Content, ToolCall, ToolEvent, ToolResult},
};
use tokio::sync::OwnedMutexGuard;

use crate::{
    approval::{self, Reason},
    attempt::{self, Attempt, Landed, Step},
    audit::{self, Check, Verdict},
    blocking,
    job::{Job, Setting},
    prepare::Refused,
    slots::Slot,
};

/// After this many conflicts a call holds the commit lock while it runs, so no other call can win.
const CONFLICTS_BEFORE_LOCKING: u32 = 3;
/// Other programs do not take that lock.
const MOST_CONFLICTS: u32 = 6;

pub(crate) fn refuse(setting: &Setting, call: &ToolCall, refused: &Refused) -> ToolResult {
    audit::note(setting, call, Verdict::Refused(refused.check, &refused.failure));
    report(setting, call, Err(refused.failure.clone()), Duration::ZERO)
}

/// Runs a tool call, and publishes its start and its end.
pub(crate) async fn run(setting: &Arc<Setting>, job: &Arc<Job>) -> ToolResult {
    let mut run = Run::new(setting, job, true);
    let outcome = run.until_done().await;
    report(setting, &job.call, outcome, run.elapsed)
}

/// Runs a job that nobody follows. For an event, it does nothing if another process has run it.
pub(crate) async fn handle(setting: &Arc<Setting>, job: &Arc<Job>) -> Result<Landed, Failure> {
    let outcome = Run::new(setting, job, false).until_done().await;
    outcome.map_err(|failure| masked(setting, failure))
}

/// For an external call in a dry run.
pub(crate) fn skip(setting: &Setting, call: &ToolCall) -> Landed {
    audit::note(setting, call, Verdict::Skipped);
    let text =
        format!("{} was skipped: it acts outside the sandbox, and this is a dry run.", call.tool);
    Landed { output: agentos_protocol::tool::ToolOutput::from_text(text), changes: Vec::new() }
}

pub(crate) fn note_outcome(setting: &Setting, call: &ToolCall, outcome: &Result<Landed, Failure>) {
    let verdict = match outcome {
        Ok(landed) => Verdict::Finished(&landed.changes),
        Err(failure) if failure.code == Code::DENIED => Verdict::Refused(Check::Running, failure),
        Err(failure) => Verdict::Failed(failure),
    };
    audit::note(setting, call, verdict);
}

fn masked(setting: &Setting, mut failure: Failure) -> Failure {
    setting.mask.text(&mut failure.message);
    failure
}

pub(crate) fn shown(setting: &Setting, call: &ToolCall) -> ToolCall {
    let mut call = call.clone();
    setting.mask.json(&mut call.arguments);
    call
}

pub(crate) fn report(
    setting: &Setting,
    call: &ToolCall,
    outcome: Result<Landed, Failure>,
    elapsed: Duration,
) -> ToolResult {
    let (outcome, changes) = match outcome {
        Ok(Landed { mut output, changes }) => {
            output.data.iter_mut().for_each(|it| setting.mask.json(it));
            output.content.iter_mut().for_each(|piece| match piece {
                Content::Text { text } => setting.mask.text(text),
                Content::Data { data } => setting.mask.json(data),
                Content::Media { .. } => {}
            });
            (Ok(output), changes)
        }
        Err(failure) => (Err(masked(setting, failure)), Vec::new()),
    };
    let result =
        ToolResult { id: call.id.clone(), tool: call.tool.clone(), outcome, changes, elapsed };
    let call = shown(setting, call);
    setting.context.publish(ToolEvent::ended(call, result.clone()));
    result
}

struct Run<'a> {
    setting: &'a Arc<Setting>,
    job: &'a Arc<Job>,
    /// Its start is still to be published.
    announce: bool,
    /// Time spent working, not waiting for a slot or a person.
    elapsed: Duration,
    /// Kept until its end is published, so that events never show more calls than there are slots.
    admission: Option<(Option<OwnedMutexGuard<()>>, Slot)>,
}

impl<'a> Run<'a> {
    fn new(setting: &'a Arc<Setting>, job: &'a Arc<Job>, announce: bool) -> Self {
        Self { setting, job, announce, elapsed: Duration::ZERO, admission: None }
    }

    async fn until_done(&mut self) -> Result<Landed, Failure> {
        let Self { setting, job, .. } = *self;
        if job.effect == Effect::External && setting.dry_run.is_some() {
            return Ok(skip(setting, &job.call));
        }
        if let Some(reason) = approval::before_running(setting, job) {
            approval::obtain(setting, job, reason, Vec::new()).await?;
        }
        // A call that may act is on record before it does. A read needs only its outcome.
        if job.effect != Effect::Read {
            audit::write(setting, &job.call, Verdict::Allowed)?;
        }
        let outcome = self.attempts().await;
        note_outcome(setting, &job.call, &outcome);
        outcome
    }

    async fn attempts(&mut self) -> Result<Landed, Failure> {
        let mut approved = None;
        let mut conflicts = 0;
        loop {
            let attempt = Attempt {
                hold_lock: conflicts >= CONFLICTS_BEFORE_LOCKING,
                approved: approved.clone(),
            };
            let step = match self.work(move |setting, job| attempt.run(setting, job)).await? {
                Step::Ask(reason, fingerprint, staged) => {
                    self.admission = None;
                    approval::obtain(self.setting, self.job, reason, staged.landed.changes.clone())
                        .await?;
                    approved = Some(fingerprint);
                    self.work(move |setting, job| attempt::land(setting, job, *staged, None))
                        .await?
                }
                Step::Wished(wish) => {
                    self.admission = None;
                    let reason = Reason::Wishes(wish.clone());
                    approval::obtain(self.setting, self.job, reason, Vec::new()).await?;
                    self.job.allowed.lock().push(wish);
                    continue;
                }
                other => other,
            };
            conflicts += 1;
            match step {
                Step::Done(landed) => return Ok(landed),
                Step::Conflict(failure) if self.job.effect == Effect::External => {
                    return Err(failure.hint("Its file changes were dropped. It has acted outside, so it was not run again."));
                }
                Step::Conflict(failure) if conflicts == MOST_CONFLICTS => {
                    return Err(failure.hint(format!(
                        "That happened {conflicts} times. Try again once it is quiet."
                    )));
                }
                Step::Conflict(_) | Step::Ask(..) | Step::Wished(_) => {}
            }
        }
    }

    /// Does blocking work in a slot, and for a service in its turn.
    async fn work(
        &mut self,
        work: impl FnOnce(&Arc<Setting>, &Arc<Job>) -> Result<Step, Failure> + Send + 'static,
    ) -> Result<Step, Failure> {
        let (setting, job) = (self.setting.clone(), self.job.clone());
        let orchestrator = &self.setting.orchestrator;
        self.admission = None;
        let admitted = self.setting.context.until_cancelled(async {
            let turn = orchestrator.instances.turn(&job.plugin, setting.options.dry_run).await?;
            Ok::<_, Failure>((turn, orchestrator.slots.acquire(setting.options.background).await))
        });
        let admission = admitted.await??;
        if std::mem::take(&mut self.announce) {
            setting.context.publish(ToolEvent::Started { call: shown(&setting, &job.call) });
        }
        let (step, elapsed, admission) = blocking(move || {
            let started = Instant::now();
            Ok((work(&setting, &job), started.elapsed(), admission))
        })
        .await?;
        (self.elapsed, self.admission) = (self.elapsed + elapsed, Some(admission));
        step
    }
}
