//! Runs a batch so that it gives the result of running it in order.
//!
//! Footprints hold only while folders and links stay put. So a batch is cut into phases at each
//! call that may move one, or that acts outside, and each phase is prepared after the one before.

use std::{path::Path, sync::Arc};

use agentos_bus::Context;
use agentos_overlay::Scope;
use agentos_protocol::{
    Failure,
    tool::{MAX_BATCH_CALLS, RunBatch, ToolCall, ToolEvent, ToolResult, Wait, batch_too_large},
};
use futures_util::{StreamExt, stream::FuturesUnordered};

use crate::{
    Orchestrator, blocking,
    job::Setting,
    prepare::Preparer,
    prepared::Prepared,
    schedule::{self, Plan},
};

/// A prepared call takes several kilobytes until its phase ends.
const MAX_PHASE_CALLS: usize = 4096;

impl Orchestrator {
    pub(crate) async fn run_batch(
        self: Arc<Self>,
        request: RunBatch,
        context: Context,
    ) -> Result<Vec<ToolResult>, Failure> {
        let RunBatch { calls, caller, options } = request;
        if calls.len() > MAX_BATCH_CALLS {
            return Err(batch_too_large(calls.len()));
        }
        let calls: Arc<[ToolCall]> = calls.into();
        let _turn = match options.dry_run {
            Some(id) => Some(self.dry_run(id).turn.lock_owned().await),
            None => None,
        };
        let setting = Setting::new(self, context, caller, options)?;
        let mut results = Vec::with_capacity(calls.len());
        while results.len() < calls.len() {
            let (first, shared) = (results.len(), (setting.clone(), calls.clone()));
            let (phase, plan) =
                blocking(move || Ok(next_phase(&shared.0, &shared.1[first..]))).await?;
            setting.context.publish(describe(first, &phase, &plan, &setting.options.folder));
            results.extend(run_phase(&setting, &calls[first..], phase, &plan).await);
        }
        Ok(results)
    }
}

/// One call that must run alone, or all the calls before the next such one.
fn next_phase(setting: &Setting, calls: &[ToolCall]) -> (Vec<Prepared>, Plan) {
    // Another process may have died in mid-commit. If this fails, so will the next commit.
    setting.orchestrator.journal.recover().ok();
    let mut preparer = Preparer::new(setting);
    let mut phase = Vec::new();
    for call in calls {
        let prepared = Prepared::new(&mut preparer, setting, call);
        let alone = prepared.alone().is_some();
        if !alone || phase.is_empty() {
            phase.push(prepared);
        }
        // Questions must come in the order of the calls, since a script answers them by position.
        if alone || setting.options.interactive || phase.len() == MAX_PHASE_CALLS {
            break;
        }
    }
    let nothing = Scope::default();
    let plan = schedule::plan(
        phase.iter().map(|prepared| prepared.job().map_or(&nothing, |job| &job.footprint)),
    );
    (phase, plan)
}

async fn run_phase(
    setting: &Arc<Setting>,
    calls: &[ToolCall],
    phase: Vec<Prepared>,
    plan: &Plan,
) -> Vec<ToolResult> {
    let mut blocked_by: Vec<usize> = plan.waits.iter().map(Vec::len).collect();
    let mut unfinished: Vec<usize> = plan.groups.iter().map(Vec::len).collect();
    let mut waiters = vec![Vec::new(); plan.groups.len()];
    let mut groups_of = vec![Vec::new(); phase.len()];
    for (call, waits) in plan.waits.iter().enumerate() {
        waits.iter().for_each(|(group, _)| waiters[*group].push(call));
    }
    for (group, members) in plan.groups.iter().enumerate() {
        members.iter().for_each(|call| groups_of[*call].push(group));
    }

    let phase = &phase;
    let start = |call: usize| async move { (call, phase[call].run(setting, &calls[call]).await) };
    let mut running: FuturesUnordered<_> =
        (0..phase.len()).filter(|call| blocked_by[*call] == 0).map(start).collect();
    let mut results = Vec::with_capacity(phase.len());
    while let Some((call, result)) = running.next().await {
        results.push((call, result));
        for group in &groups_of[call] {
            unfinished[*group] -= 1;
            for waiter in waiters[*group].iter().take_while(|_| unfinished[*group] == 0) {
                blocked_by[*waiter] -= 1;
                if blocked_by[*waiter] == 0 {
                    running.push(start(*waiter));
                }
            }
        }
    }
    results.sort_unstable_by_key(|(call, _)| *call);
    results.into_iter().map(|(_, result)| result).collect()
}

/// A wait for a group is shown as a wait for its last call.
fn describe(first: usize, phase: &[Prepared], plan: &Plan, folder: &Path) -> ToolEvent {
    let mut waits = Vec::new();
    for (call, (groups, job)) in plan.waits.iter().zip(phase).enumerate() {
        let Some(job) = job.job() else { continue };
        let mut own: Vec<_> = groups
            .iter()
            .rev()
            .map(|(group, path)| {
                let members = &plan.groups[*group];
                let place = match path.strip_prefix(folder) {
                    _ if path == job.data() => format!("the state of {}", job.plugin.name),
                    Ok(inside) if inside.as_os_str().is_empty() => "the working folder".into(),
                    inside => inside.unwrap_or(path).display().to_string(),
                };
                let others = match members.len() {
                    1 => String::new(),
                    count => format!(" (and likewise for {} earlier)", count - 1),
                };
                let reason = format!("both use {place}, and one of them writes{others}");
                Wait { call: first + call, on: first + members[members.len() - 1], reason }
            })
            .collect();
        own.sort_by_key(|wait| wait.on);
        own.dedup_by_key(|wait| wait.on);
        waits.append(&mut own);
    }
    let reason = phase.iter().find_map(Prepared::alone).map(String::from);
    ToolEvent::Phase { first, count: phase.len(), reason, waits }
}
