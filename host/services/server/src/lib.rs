//! Offers AgentOS to other programs: MCP, ACP, a JSON API, Socket.IO and the dashboard.
//!
//! These are front ends, as the command line is. They send requests over the bus, pass on the
//! events and questions that come back, and decide nothing about a call.

mod acp;
mod mcp;
mod replay;
mod skills;
mod thread_sessions;
mod web;
mod wire;

pub use acp::serve_acp;
use agentos_bus::Bus;
use agentos_home::Home;
use agentos_protocol::{
    Failure, Request, ThreadId,
    thread_actions::ThreadRef,
    tool::{ApprovalPolicy, CallOptions},
    workspace::Location,
};
pub use mcp::{ToolFilter, serve_stdio};
pub use web::{WebServer, token};

/// The limit on a message's images. Each is scaled, and then sent with every later request.
const MAX_IMAGES: usize = 20;

/// The bus, the home and the location in which every client's work is done.
#[derive(Clone)]
pub struct ServerContext {
    /// The bus, on which the services that do the work must be running.
    pub bus: Bus,
    /// The home, which has the token and the event log.
    pub home: Home,
    /// The workspace and the working folder that all clients share.
    pub location: Location,
    /// Approve whatever would be asked.
    pub yes: bool,
}

impl ServerContext {
    async fn request<R: Request>(&self, request: R) -> Result<R::Reply, Failure> {
        self.bus.context().request(request).await
    }

    fn thread(&self, thread: ThreadId) -> ThreadRef {
        ThreadRef { workspace: self.location.workspace.clone(), thread }
    }

    fn options(&self, yes: bool, can_ask: bool) -> CallOptions {
        let approvals = match can_ask {
            _ if yes || self.yes => ApprovalPolicy::Approve,
            true => ApprovalPolicy::Ask,
            false => ApprovalPolicy::Refuse,
        };
        CallOptions { approvals, ..CallOptions::in_folder(self.location.folder.clone()) }
    }
}
