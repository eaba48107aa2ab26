//! Runs a batch so that it gives the result of running it in order.
//!
//! Footprints hold only while folders and links stay put. So a batch is cut into phases at each
//! call that may move one, or that acts outside, and each phase is prepared after the one before.

use std::{path::Path, sync::Arc, time::Duration};

use agentos_bus::{Context, blocking};
use agentos_protocol::{
    Failure,
    tool::{
        CallDependency, MAX_BATCH_CALLS, RunBatch, ToolCall, ToolEvent, ToolResult, batch_too_large,
    },
};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};

use crate::{
    Orchestrator, catalog,
    handler::PreparedCall,
    pipeline,
    plugin_tool::Preparer,
    request::RequestContext,
    schedule::{self, Plan},
    sequence::{Position, Sequence},
};

/// A prepared call takes several kilobytes until its phase ends.
const MAX_PHASE_CALLS: usize = 4096;

pub(crate) async fn run(
    orchestrator: Arc<Orchestrator>,
    RunBatch { calls, caller, options }: RunBatch,
    context: Context,
) -> Result<Vec<ToolResult>, Failure> {
    if calls.len() > MAX_BATCH_CALLS {
        return Err(batch_too_large(calls.len()));
    }
    let _dry_run_lock = match options.dry_run {
        Some(id) => Some(orchestrator.dry_runs.get(id).lock.lock_owned().await),
        None => None,
    };
    run_calls(&RequestContext::new(orchestrator, context, caller, options)?, calls.into()).await
}

pub(crate) async fn run_calls(
    request: &Arc<RequestContext>,
    calls: Arc<[ToolCall]>,
) -> Result<Vec<ToolResult>, Failure> {
    let sequence = request.options.stops_at_failure.then(Sequence::default);
    let mut results = Vec::with_capacity(calls.len());
    while results.len() < calls.len() {
        let first = results.len();
        let preparing = request.clone();
        let calls = calls.clone();
        let (phase, plan) = blocking(move || Ok(next_phase(&preparing, &calls[first..]))).await?;
        request.context.publish(describe(first, &phase, &plan, &request.options.folder));
        let position = |call| sequence.as_ref().map(|sequence| sequence.at(first + call));
        let run = |call: usize| run_call(request, &phase[call], position(call));
        results.extend(run_phase(&plan, run).await);
    }
    Ok(results)
}

async fn run_call(
    request: &Arc<RequestContext>,
    prepared: &PreparedCall,
    position: Option<Position<'_>>,
) -> ToolResult {
    if let Some(Err(failure)) = position.map(Position::check) {
        let ToolCall { id, tool, .. } = prepared.call.clone();
        let elapsed = Duration::ZERO;
        return ToolResult { id, tool, outcome: Err(failure), changes: Vec::new(), elapsed };
    }
    let result = pipeline::run(request, prepared, position).await;
    position.into_iter().for_each(|position| position.end(&result));
    result
}

/// Prepares one call that must run alone, or all the calls before the next such one.
fn next_phase(request: &RequestContext, calls: &[ToolCall]) -> (Vec<PreparedCall>, Plan) {
    // Another process may have died in mid-commit. If this fails, so will the next commit.
    request.orchestrator.committer.journal.recover().ok();
    let mut preparer = Preparer::new(request);
    let mut phase = Vec::new();
    let reviews_changes = request.reviews_changes();
    for call in calls {
        let prepared = catalog::resolve(request, &mut preparer, call.clone());
        let is_exclusive = prepared.footprint().exclusive.is_some();
        if !is_exclusive || phase.is_empty() {
            phase.push(prepared);
        }
        // Questions must come in the order of the calls, since a script answers them by position.
        if is_exclusive || reviews_changes || phase.len() == MAX_PHASE_CALLS {
            break;
        }
    }
    let plan = schedule::plan(phase.iter().map(|prepared| &prepared.footprint().paths));
    (phase, plan)
}

async fn run_phase<Running: Future<Output = ToolResult>>(
    plan: &Plan,
    run: impl Fn(usize) -> Running,
) -> Vec<ToolResult> {
    let count = plan.waits.len();
    let mut blocked_by: Vec<usize> = plan.waits.iter().map(Vec::len).collect();
    let mut unfinished: Vec<usize> = plan.groups.iter().map(Vec::len).collect();
    let mut waiters = vec![Vec::new(); plan.groups.len()];
    let mut groups_of = vec![Vec::new(); count];
    for (call, waits) in plan.waits.iter().enumerate() {
        waits.iter().for_each(|(group, _)| waiters[*group].push(call));
    }
    for (group, members) in plan.groups.iter().enumerate() {
        members.iter().for_each(|call| groups_of[*call].push(group));
    }

    let start = |call: usize| run(call).map(move |result| (call, result));
    let mut running: FuturesUnordered<_> =
        (0..count).filter(|call| blocked_by[*call] == 0).map(start).collect();
    let mut results = Vec::with_capacity(count);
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
fn describe(first: usize, phase: &[PreparedCall], plan: &Plan, folder: &Path) -> ToolEvent {
    let mut waits = Vec::new();
    for (call, (groups, prepared)) in plan.waits.iter().zip(phase).enumerate() {
        let mut own: Vec<_> = groups
            .iter()
            .rev()
            .map(|(group, path)| {
                let members = &plan.groups[*group];
                let place = match path.strip_prefix(folder) {
                    _ if prepared.footprint().plugin_state.as_ref() == Some(path)
                        && let Some((plugin, _)) = prepared.call.tool.split() =>
                    {
                        format!("the state of {plugin}")
                    }
                    Ok(inside) if inside.as_os_str().is_empty() => "the working folder".into(),
                    inside => inside.unwrap_or(path).display().to_string(),
                };
                let others = match members.len() {
                    1 => String::new(),
                    count => format!(" (and likewise for {} earlier)", count - 1),
                };
                let reason = format!("both use {place}, and one of them writes{others}");
                CallDependency {
                    call: first + call,
                    on: first + members[members.len() - 1],
                    reason,
                }
            })
            .collect();
        own.sort_by_key(|wait| wait.on);
        own.dedup_by_key(|wait| wait.on);
        waits.append(&mut own);
    }
    let reason = phase.iter().find_map(|prepared| prepared.footprint().exclusive).map(String::from);
    ToolEvent::Phase { first, count: phase.len(), reason, waits }
}
