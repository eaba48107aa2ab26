//! The Agent Client Protocol on standard input and output, for editors.
//!
//! A session is a thread. Requests are served in the order that they come, except that a prompt
//! goes on in a task of its own.

mod changes;
mod commands;
mod connection;
mod content;
mod form;
mod markdown;
mod mcp_servers;
mod modes;
mod permission;
mod plan;
mod prompt;
mod session;
mod threads;
mod tool_calls;
mod undo;
mod updates;

use std::{collections::HashMap, pin::pin, sync::Arc, time::Duration};

use agent_client_protocol_schema::{ProtocolVersion, v1 as acp};
use agentos_protocol::{Code, Failure, agent::AgentChoice};
use futures_util::{StreamExt, future::join_all};
use rmcp::transport::io::stdio_pipes;
use serde_json::{Value, json};
use tokio::{task::JoinSet, time::timeout};

use self::{
    connection::{Connection, Incoming},
    session::Session,
};
use crate::{ServerContext, wire};

/// How long the end waits for turns to stop, and then for the editor to read their last messages.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// Serves one editor until it closes either stream or `stop` returns, and then stops its turns.
/// `choice` says who answers in new sessions.
pub async fn serve_acp(
    server: ServerContext,
    choice: AgentChoice,
    stop: impl Future<Output = Result<(), Failure>>,
) -> Result<(), Failure> {
    let (input, output) = stdio_pipes();
    let (connection, writer) = Connection::new(output);
    let mut incoming = pin!(connection.incoming(input));
    let mut agent = Agent {
        server,
        choice,
        connection: connection.clone(),
        shows_forms: false,
        sessions: HashMap::new(),
        tasks: JoinSet::new(),
    };
    let serving = async {
        while let Some(message) = incoming.next().await {
            agent.receive(message).await;
        }
    };
    let outcome = tokio::select! {
        () = serving => Ok(()),
        () = connection.broken() => Ok(()),
        stopped = stop => stopped,
    };
    // Past the timeout, the process still finishes a commit that has begun before it exits.
    timeout(STOP_TIMEOUT, agent.close_sessions()).await.ok();
    timeout(STOP_TIMEOUT, writer.finish()).await.ok();
    outcome
}

/// Our side of the protocol.
struct Agent {
    server: ServerContext,
    choice: AgentChoice,
    connection: Connection,
    /// The editor takes `elicitation/create`.
    shows_forms: bool,
    sessions: HashMap<acp::SessionId, Arc<Session>>,
    /// The prompts that are running.
    tasks: JoinSet<()>,
}

impl Agent {
    async fn receive(&mut self, Incoming { id, method, params }: Incoming) {
        while self.tasks.try_join_next().is_some() {}
        match id {
            Some(id) => {
                if let Err(failure) = self.serve(&id, &method, params).await {
                    self.connection.fail(&id, &failure);
                }
            }
            None if method == "session/cancel" => {
                let cancel = wire::parse::<acp::CancelNotification>(params).ok();
                if let Some(session) = cancel.and_then(|it| self.sessions.get(&it.session_id)) {
                    session.cancel();
                }
            }
            None => {}
        }
    }

    /// Responds to a request, or starts a task that will. It leaves a failure to its caller.
    async fn serve(&mut self, id: &Value, method: &str, params: Value) -> Result<(), Failure> {
        let connection = self.connection.clone();
        match method {
            "initialize" => {
                self.shows_forms = params["clientCapabilities"]["elicitation"]["form"].is_object();
                connection.respond(id, capabilities());
            }
            "session/new" | "session/load" | "session/resume" => {
                let request = wire::parse(params)?;
                let session = match method {
                    "session/new" => self.create_session(request).await?,
                    _ => self.load_session(request, method == "session/load").await?,
                };
                let mut response = json!({"modes": session.modes().await?});
                if method == "session/new" {
                    response["sessionId"] = json!(session.id());
                }
                connection.respond(id, response);
                // Only now, since an editor drops updates for a session that it does not know.
                self.sessions.insert(session.id(), session.clone());
                if let Err(failure) = session.announce_commands(&[]).await {
                    self.server.bus.context().notify(failure.message);
                }
                tokio::spawn(session.announce_prompts());
            }
            "session/list" => {
                connection.respond(id, threads::list(&self.server, wire::parse(params)?).await?);
            }
            "session/set_mode" => {
                let request: acp::SetSessionModeRequest = wire::parse(params)?;
                self.session(&request.session_id)?.set_mode(&request.mode_id).await?;
                connection.respond(id, json!({}));
            }
            "session/prompt" => {
                let blocks = params["prompt"].as_array().map_or(0, Vec::len);
                let request: acp::PromptRequest = wire::parse(params)?;
                if request.prompt.len() != blocks {
                    return Err(wire::invalid("the prompt has a block that cannot be read"));
                }
                let prompt = prompt::Prompt::begin(self.session(&request.session_id)?)?;
                self.tasks.spawn(prompt.run(id.clone(), request.prompt));
            }
            "session/close" => {
                let request: acp::CloseSessionRequest = wire::parse(params)?;
                self.session(&request.session_id)?.close().await?;
                self.sessions.remove(&request.session_id);
                connection.respond(id, json!({}));
            }
            _ => {
                let error = acp::Error::method_not_found().data(json!({"method": method}));
                connection.reject(id, error);
            }
        }
        Ok(())
    }

    fn session(&self, id: &acp::SessionId) -> Result<Arc<Session>, Failure> {
        self.sessions.get(id).cloned().ok_or_else(|| {
            Failure::new(Code::NOT_FOUND, format!("session {id} is not open"))
                .hint("Load it first, or start a new one.")
        })
    }

    async fn close_sessions(&mut self) {
        let closed = join_all(self.sessions.values().map(|session| session.close())).await;
        for failure in closed.into_iter().filter_map(Result::err) {
            self.server.bus.context().notify(failure.message);
        }
        while self.tasks.join_next().await.is_some() {}
    }
}

fn capabilities() -> acp::InitializeResponse {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .close(acp::SessionCloseCapabilities::new());
    let capabilities = acp::AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(acp::McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    acp::InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(acp::Implementation::new("agentos", env!("CARGO_PKG_VERSION")).title("AgentOS"))
}
