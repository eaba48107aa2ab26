//! Offers AgentOS to other programs: MCP, a JSON API, Socket.IO and the dashboard.
//!
//! These are front ends, as the command line is. They send requests over the bus, pass on the
//! events and questions that come back, and decide nothing about a call.

mod mcp;
mod rooms;
mod web;
mod wire;

use agentos_bus::Bus;
use agentos_home::Home;
use agentos_protocol::{
    Failure, Request,
    tool::{ApprovalPolicy, CallOptions},
    workspace::Location,
};
pub use mcp::{ToolFilter, serve_stdio};
pub use web::{Web, token};

/// Where every client's work is done.
#[derive(Clone)]
pub struct ServerContext {
    /// The services that do the work must be running on it.
    pub bus: Bus,
    /// Has the token and the event log.
    pub home: Home,
    /// The one workspace and working folder that all clients share.
    pub place: Location,
    /// Approve whatever would be asked.
    pub yes: bool,
}

impl ServerContext {
    async fn request<R: Request>(&self, request: R) -> Result<R::Reply, Failure> {
        self.bus.context().request(request).await
    }

    fn options(&self, yes: bool, can_ask: bool) -> CallOptions {
        let approvals = match can_ask {
            _ if yes || self.yes => ApprovalPolicy::Approve,
            true => ApprovalPolicy::Ask,
            false => ApprovalPolicy::Refuse,
        };
        CallOptions { approvals, ..CallOptions::in_folder(self.place.folder.clone()) }
    }
}
