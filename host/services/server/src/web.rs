//! The HTTP server behind `agentos serve`.

mod activity;
mod api;
mod catalog;
mod dashboard;
mod goals;
mod guard;
mod history;
mod home_watch;
mod inbox;
mod paging;
mod plugins;
mod sockets;
mod threads;
mod token;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use agentos_bus::{Service, Tasks};
use agentos_protocol::{Code, Failure};
use axum::{
    Router, extract::DefaultBodyLimit, middleware, routing::any_service, serve::ListenerExt,
};
use home_watch::HomeWatch;
pub(crate) use home_watch::{ChangedResources, Resource};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use socketioxide::SocketIo;
pub(crate) use token::random_key;
pub use token::token;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;

use crate::{
    ServerContext, ToolFilter,
    mcp::{self, McpServer},
    thread_sessions::ThreadSessions,
};

/// Room for hundreds of clients that connect at once.
const BACKLOG: u32 = 1024;
/// The wait for turns to stop, which is well within what service managers wait before they kill.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
/// The time for the last events of the stopped turns to reach their clients.
const FLUSH_DELAY: Duration = Duration::from_millis(100);

/// What the routes and the sockets share.
struct WebState {
    server: ServerContext,
    sessions: Arc<ThreadSessions>,
    changed: Arc<ChangedResources>,
    token: String,
}

/// The service that answers MCP, the API, Socket.IO and the dashboard on one port.
pub struct WebServer {
    address: SocketAddr,
    listener: std::net::TcpListener,
    router: Router,
    state: Arc<WebState>,
    sockets: SocketIo,
    home_watch: HomeWatch,
    mcp_sessions: CancellationToken,
}

impl WebServer {
    /// Listens on loopback only. Port 0 takes any that is free.
    pub fn bind(server: ServerContext, filter: ToolFilter, port: u16) -> Result<Self, Failure> {
        let (listener, address) = listen(port).map_err(|error| {
            Failure::new(Code::UNAVAILABLE, format!("cannot listen on port {port}: {error}"))
                .hint("If agentos serve is not running there already, choose another: --port N")
        })?;
        let token = token(&server.home)?;
        let changed = Arc::<ChangedResources>::default();
        let sessions = Arc::new(ThreadSessions::new(server.clone(), changed.clone()));
        let home_watch = HomeWatch::new(&server, changed.clone(), sessions.clone());
        let mcp = McpServer::new(server.clone(), filter);
        let state = Arc::new(WebState { server, sessions, changed, token });

        let config = StreamableHttpServerConfig::default()
            .with_max_request_body_bytes(guard::MAX_BODY_BYTES);
        let mcp_sessions = config.cancellation_token.clone();
        let manager = Arc::new(LocalSessionManager::default());
        let normalize = middleware::from_fn_with_state(mcp.clone(), mcp::http::normalize);
        let mcp = StreamableHttpService::new(move || Ok(mcp.session()), manager, config);
        let mcp = any_service(mcp).layer(normalize);
        let (socket_layer, sockets) = sockets::layer(&state);
        let router = api::routes()
            .route("/mcp", mcp.clone())
            .route("/mcp/", mcp)
            .fallback(dashboard::file)
            .with_state(state.clone())
            .layer(socket_layer)
            .layer(DefaultBodyLimit::disable())
            .layer(middleware::from_fn_with_state(state.clone(), guard::guard));
        Ok(Self { address, listener, router, state, sockets, home_watch, mcp_sessions })
    }

    /// Returns the address with the port that was taken, even if 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

fn listen(port: u16) -> io::Result<(std::net::TcpListener, SocketAddr)> {
    let socket = TcpSocket::new_v4()?;
    // Or a restart would have to wait for the last one's connections to time out.
    socket.set_reuseaddr(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    let address = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?.into_std()?, address))
}

#[async_trait::async_trait]
impl Service for WebServer {
    fn name(&self) -> &'static str {
        "server"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        let listener = self.listener.try_clone().and_then(TcpListener::from_std);
        // A streamed reply is many small writes, and each should leave at once.
        let listener = listener.map_err(Failure::failed)?.tap_io(|stream| {
            stream.set_nodelay(true).ok();
        });
        tasks.spawn(sockets::broadcast_notices(self.sockets.clone(), tasks.bus()));
        if let Err(failure) = self.home_watch.renew() {
            tasks.bus().context().notify(failure.message);
        }
        tasks.spawn(self.home_watch.broadcast(self.sockets.clone(), &self.state.server));
        tasks.spawn(async move {
            axum::serve(listener, self.router.clone()).await.map_err(Failure::failed)
        });
        Ok(())
    }

    /// Stops for good. No task can fail, so the supervisor never starts this service again.
    async fn stop(&self) {
        self.mcp_sessions.cancel();
        tokio::time::timeout(STOP_TIMEOUT, self.state.sessions.close()).await.ok();
        if !self.sockets.sockets().is_empty() {
            tokio::time::sleep(FLUSH_DELAY).await;
        }
    }

    async fn health(&self) -> Result<(), Failure> {
        self.state.sessions.evict_idle();
        // The start has reported a failure, and one from here would stop the server for good.
        self.home_watch.renew().ok();
        Ok(())
    }
}
