//! The routes for goals, and going on with one.

use std::sync::Arc;

use agentos_protocol::{
    Code, Failure, GoalId, ThreadId,
    goal::{CancelGoal, ListGoals, ReadGoal},
};
use axum::{
    Router,
    extract::{Path, State},
    routing::{get, post},
};

use super::{
    WebState,
    api::{Reply, StateExtractor, reply},
    paging::{Paging, time_cursor},
    threads::WithActivity,
};
use crate::thread_sessions::MessageRequest;

pub(super) fn routes() -> Router<Arc<WebState>> {
    Router::new().route("/api/goals", get(list)).route("/api/goals/{id}/cancel", post(cancel))
}

async fn list(State(state): StateExtractor, paging: Paging) -> Reply {
    let workspace = state.server.location.workspace.clone();
    let goals = state.server.request(ListGoals { workspace }).await?.into_iter();
    let goals = goals
        .map(|item| WithActivity { activity: state.sessions.activity(&item.spec.thread), item });
    paging.slice(goals.collect(), |it| time_cursor(it.item.updated, &it.item.id))
}

async fn cancel(State(state): StateExtractor, Path(id): Path<String>) -> Reply {
    reply(state.server.request(CancelGoal(id.parse().map_err(Failure::from)?)).await?)
}

impl WebState {
    /// Queues the turn that goes on with a goal, and returns its thread. The turn may have to ask
    /// before it begins, so this waits for none of it.
    pub(super) async fn resume_goal(&self, id: GoalId) -> Result<ThreadId, Failure> {
        let goal = self.server.request(ReadGoal(id.clone())).await?;
        goal.check_resumable()?;
        let location = &self.server.location;
        if goal.spec.folder != location.folder || goal.spec.workspace != location.workspace {
            let folder = goal.spec.folder.display();
            let problem =
                format!("goal {id} belongs to {folder} in workspace {}", goal.spec.workspace);
            return Err(Failure::new(Code::CONFLICT, problem).hint(format!(
                "This server works elsewhere. To go on: agentos goals resume {id}"
            )));
        }
        let session = self.sessions.get(&goal.spec.thread);
        session.start().await?;
        session.send(MessageRequest::resuming(&goal), true)?;
        Ok(goal.spec.thread)
    }
}
