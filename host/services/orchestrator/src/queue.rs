//! Schedules calls that come one at a time, as a batch would whose end is not yet known.

use std::sync::Arc;

use agentos_bus::{Context, begin_blocking, blocking};
use agentos_overlay::PathSet;
use agentos_protocol::{
    Failure,
    manifest::Effect,
    tool::{QueueCall, ToolResult},
};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{
    Orchestrator, catalog, handler::Footprint, pipeline, plugin_tool::Preparer,
    request::RequestContext, schedule,
};

#[derive(Default)]
pub(crate) struct CallQueue {
    /// Cancelled once the call that came last has its place.
    last_placed: Mutex<Option<CancellationToken>>,
    /// The calls that later ones may have to wait for, each until its token is cancelled.
    ahead: Mutex<Vec<(Footprint, CancellationToken)>>,
}

impl CallQueue {
    /// Waits for the calls that have come so far and may commit.
    pub(crate) async fn wait_for_commits(&self) {
        let last = self.last_placed.lock().clone();
        wait_for(last.into_iter().collect()).await;
        wait_for(self.blockers(|earlier| earlier.effect == Effect::Write)).await;
    }

    fn blockers(&self, blocks: impl Fn(&Footprint) -> bool) -> Vec<CancellationToken> {
        let mut ahead = self.ahead.lock();
        ahead.retain(|(_, released)| !released.is_cancelled());
        ahead
            .iter()
            .filter(|(earlier, _)| blocks(earlier))
            .map(|(_, released)| released.clone())
            .collect()
    }
}

fn conflict(earlier: &Footprint, later: &Footprint) -> bool {
    let footprints = [&earlier.paths, &later.paths];
    footprints.iter().any(|it| !it.write.is_empty())
        && schedule::plan(footprints).waits.iter().any(|waits| !waits.is_empty())
}

async fn wait_for(tokens: Vec<CancellationToken>) {
    for token in tokens {
        token.cancelled().await;
    }
}

/// Joins the queue before it returns, since the futures may start in any order.
pub(crate) fn run(
    orchestrator: Arc<Orchestrator>,
    QueueCall { call, caller, options }: QueueCall,
    context: Context,
) -> impl Future<Output = Result<ToolResult, Failure>> {
    let placed = CancellationToken::new();
    let before = orchestrator.queue.last_placed.lock().replace(placed.clone());
    let placed = placed.drop_guard();
    begin_blocking(async move {
        let queue = &orchestrator.queue;
        wait_for(before.into_iter().collect()).await;
        // Paths mean something only once no folder or link is about to move.
        wait_for(queue.blockers(|earlier| earlier.exclusive.is_some())).await;
        let orchestrator = orchestrator.clone();
        let (request, prepared) = blocking(move || {
            // If this fails, so will the next commit.
            orchestrator.committer.journal.recover().ok();
            let request = RequestContext::new(orchestrator, context, caller, options)?;
            let prepared = catalog::resolve(&request, &mut Preparer::new(&request), call);
            Ok((request, prepared))
        })
        .await?;

        let _ended = request.queue_released.clone().drop_guard();
        let footprint = prepared.footprint();
        let earlier = queue.blockers(|earlier| {
            // Later calls will wait for this one, so it must not wait for a slow fetch.
            let touches_files = earlier.paths != PathSet::default();
            (footprint.exclusive.is_some() && touches_files) || conflict(earlier, footprint)
        });
        if footprint.effect != Effect::External {
            queue.ahead.lock().push((footprint.clone(), request.queue_released.clone()));
        }
        drop(placed);
        // A call that is cancelled here goes on only to say so.
        request.context.cancellation().run_until_cancelled(wait_for(earlier)).await;
        Ok(pipeline::run(&request, &prepared, None).await)
    })
}
