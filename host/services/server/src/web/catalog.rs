//! The lists of tools and agents.

use agentos_protocol::{
    agent_files::{AgentStatus, ListAgents},
    tool::ListTools,
};
use axum::extract::State;

use super::{
    api::{Reply, StateExtractor},
    paging::Paging,
};

pub(super) async fn tools(State(state): StateExtractor, paging: Paging) -> Reply {
    let tools = state.server.request(ListTools::default()).await?;
    Ok(paging.slice_by_name(tools, |tool| tool.name.to_string()))
}

pub(super) async fn agents(State(state): StateExtractor, paging: Paging) -> Reply {
    let agents = state.server.request(ListAgents(None)).await?;
    // Drafts come last, and one may have the name of an agent.
    Ok(paging.slice_by_name(agents, |agent| {
        let group = if matches!(agent.status, AgentStatus::Draft) { "draft" } else { "agent" };
        format!("{group}.{}", agent.name)
    }))
}
