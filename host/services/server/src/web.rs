//! The HTTP server behind `agentos serve`.

mod api;
mod dashboard;
mod guard;
mod sockets;
mod timings;
mod token;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use agentos_bus::{Service, Tasks};
use agentos_protocol::{Code, Failure};
use axum::{Router, extract::DefaultBodyLimit, middleware, serve::ListenerExt};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::local::LocalSessionManager,
};
use socketioxide::SocketIo;
pub(crate) use token::random_key;
pub use token::token;
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;

use crate::{ServerContext, ToolFilter, mcp::Mcp, rooms::Rooms};

/// Room for hundreds of clients that connect at once.
const BACKLOG: u32 = 1024;
/// Well within what service managers wait before they kill.
const TIME_TO_STOP: Duration = Duration::from_secs(10);
/// For the last events of the stopped turns to reach their clients.
const TIME_TO_FLUSH: Duration = Duration::from_millis(100);

/// What the routes and the sockets share.
struct Shared {
    site: ServerContext,
    rooms: Rooms,
    token: String,
}

/// The service that answers MCP, the API, Socket.IO and the dashboard on one port.
pub struct Web {
    address: SocketAddr,
    listener: std::net::TcpListener,
    router: Router,
    shared: Arc<Shared>,
    sockets: SocketIo,
    mcp_sessions: CancellationToken,
}

impl Web {
    /// On loopback only. Port 0 takes any that is free.
    pub fn bind(site: ServerContext, offer: ToolFilter, port: u16) -> Result<Self, Failure> {
        let (listener, address) = listen(port).map_err(|error| {
            Failure::new(Code::UNAVAILABLE, format!("cannot listen on port {port}: {error}"))
                .hint("If agentos serve is not running there already, choose another: --port N")
        })?;
        let (token, rooms) = (token(&site.home)?, Rooms::new(site.clone()));
        let mcp = Mcp::new(site.clone(), offer);
        let shared = Arc::new(Shared { site, rooms, token });

        let config =
            StreamableHttpServerConfig::default().with_max_request_body_bytes(guard::LARGEST_BODY);
        let mcp_sessions = config.cancellation_token.clone();
        let sessions = Arc::new(LocalSessionManager::default());
        let mcp = StreamableHttpService::new(move || Ok(mcp.session()), sessions, config);
        let (socket_layer, sockets) = sockets::layer(&shared);
        let router = api::routes()
            .route_service("/mcp", mcp)
            .fallback(dashboard::file)
            .with_state(shared.clone())
            .layer(socket_layer)
            .layer(DefaultBodyLimit::disable())
            .layer(middleware::from_fn_with_state(shared.clone(), guard::guard));
        Ok(Self { address, listener, router, shared, sockets, mcp_sessions })
    }

    /// Has the port that was taken, even if 0 was asked for.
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
impl Service for Web {
    fn name(&self) -> &'static str {
        "server"
    }

    async fn start(self: Arc<Self>, tasks: &mut Tasks) -> Result<(), Failure> {
        let listener = self.listener.try_clone().and_then(TcpListener::from_std);
        // A streamed reply is many small writes, and each should leave at once.
        let listener = listener.map_err(Failure::failed)?.tap_io(|stream| {
            stream.set_nodelay(true).ok();
        });
        tasks.spawn(sockets::pass_on_notices(self.sockets.clone(), tasks.bus()));
        tasks.spawn(async move {
            axum::serve(listener, self.router.clone()).await.map_err(Failure::failed)
        });
        Ok(())
    }

    /// It is final. Neither task can fail, so the supervisor never starts this service again.
    async fn stop(&self) {
        self.mcp_sessions.cancel();
        tokio::time::timeout(TIME_TO_STOP, self.shared.rooms.close()).await.ok();
        if !self.sockets.sockets().is_empty() {
            tokio::time::sleep(TIME_TO_FLUSH).await;
        }
    }

    async fn health(&self) -> Result<(), Failure> {
        self.shared.rooms.forget_unused();
        Ok(())
    }
}
