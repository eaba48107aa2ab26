//! The proxy that is a confined command's only way out. It judges each connection as a plugin's
//! request is judged, and goes on through the user's own proxy if there is one.

mod request;
mod upstream;

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
};

use agentos_protocol::{Code, Failure, host_rule::HostRule};
use http::Method;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy, copy_bidirectional},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use url::{Host, Url};

use self::request::ProxyRequest;
use crate::{Hop, is_private};

/// More than any package manager opens at once, and far below the host's limit on open files.
const MAX_CONNECTIONS: usize = 256;

/// Decides where one command's connections may go.
#[async_trait::async_trait]
pub trait ProxyPolicy: Send + Sync {
    /// Returns the rules that hold so far.
    fn rules(&self) -> Vec<HostRule>;

    /// Fails unless this request may be sent. A tunnel's method is `CONNECT`. It may ask a person.
    async fn check(&self, hop: &Hop) -> Result<(), Failure>;

    /// Returns the refusal for a name that leads to a loopback or private address that is not granted.
    fn refuse_private(&self, hop: &Hop, address: IpAddr) -> Failure;
}

/// What the connections to a listening socket are.
#[derive(Clone)]
pub enum Route {
    /// Requests to a proxy.
    Proxy,
    /// Any bytes, for this address on the machine's loopback. They have been allowed already.
    Tunnel(SocketAddr),
    /// HTTP requests for this server on the machine's loopback, each of which is to be checked.
    Http(Url),
}

/// Returns whether one of `rules` covers a request. A private address must be named outright.
pub fn is_covered(rules: &[HostRule], hop: &Hop) -> bool {
    let method = hop.method.as_str();
    let address = match hop.url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        _ => IpAddr::from(Ipv4Addr::LOCALHOST),
    };
    rules.iter().any(|rule| match is_private(&hop.url) {
        true => rule.names_address(method, &hop.url, address),
        false => rule.allows(method, &hop.url),
    })
}

/// Decides about a command's connection to a server on the machine's loopback, which no client
/// sends to a proxy. Returns `None` if it is refused.
pub async fn route_to_loopback(address: SocketAddr, policy: &dyn ProxyPolicy) -> Option<Route> {
    // A URL leaves its scheme's own port out, and the rule for it would then cover every port.
    let scheme = if address.port() == 80 { "https" } else { "http" };
    let literal: Url = format!("{scheme}://{address}").parse().ok()?;
    let by_name = format!("{scheme}://localhost:{}", address.port()).parse().ok()?;
    let rules = policy.rules();
    let covering = |method: Method| {
        [&literal, &by_name]
            .into_iter()
            .find(|url| is_covered(&rules, &Hop::new(method.clone(), (*url).clone())))
    };
    let tunnel = covering(Method::CONNECT);
    if let (None, Some(url)) =
        (tunnel, [Method::GET, Method::POST, Method::PUT].into_iter().find_map(covering))
    {
        return format!("http://{}:{}", url.host_str()?, address.port())
            .parse()
            .ok()
            .map(Route::Http);
    }
    let hop = Hop::new(Method::CONNECT, tunnel.unwrap_or(&literal).clone());
    policy.check(&hop).await.ok().map(|()| Route::Tunnel(address))
}

/// Serves connections until it is dropped, which also ends those that are open.
pub async fn serve(listener: std::net::TcpListener, route: Route, policy: Arc<dyn ProxyPolicy>) {
    let Ok(listener) =
        listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener))
    else {
        return;
    };
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => {
                if let Ok((client, _)) = accepted {
                    connections.spawn(handle(client, route.clone(), policy.clone()));
                }
            }
        }
    }
}

async fn handle(
    mut client: TcpStream,
    route: Route,
    policy: Arc<dyn ProxyPolicy>,
) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    let server = match route {
        Route::Tunnel(address) => {
            let mut server = TcpStream::connect(address).await?;
            return server
                .set_nodelay(true)
                .and(copy_bidirectional(&mut client, &mut server).await.map(drop));
        }
        Route::Proxy => None,
        Route::Http(url) => Some(url),
    };
    let opened = async {
        let request = ProxyRequest::read(&mut client, server.as_ref()).await?;
        policy.check(&request.hop).await?;
        Ok((upstream::open(&request, &*policy).await?, request))
    };
    let (mut server, request) = match opened.await {
        Ok(opened) => opened,
        Err(failure) => return refuse(client, &failure).await,
    };
    if request.hop.method == Method::CONNECT {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        server.write_all(&request.read_ahead).await?;
        return copy_bidirectional(&mut client, &mut server).await.map(drop);
    }
    // Nothing past the body is sent on, since it would be a request that nobody has checked.
    let (from_client, mut to_client) = client.split();
    let (mut from_server, mut to_server) = server.split();
    let send = async {
        request.send_body(from_client, &mut to_server).await?;
        std::future::pending().await
    };
    tokio::select! {
        sent = send => sent,
        received = copy(&mut from_server, &mut to_client) => received.map(drop),
    }
}

async fn refuse(mut client: TcpStream, failure: &Failure) -> std::io::Result<()> {
    let status = if failure.code == Code::DENIED { "403 Forbidden" } else { "502 Bad Gateway" };
    let body = format!("{failure}\n");
    let head = format!("HTTP/1.1 {status}\r\ncontent-type: text/plain\r\nconnection: close");
    client
        .write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .await?;
    client.shutdown().await?;
    // Closing with a body unread would reset the connection before the client had read this.
    copy(&mut client.take(1 << 20), &mut tokio::io::sink()).await.map(drop)
}
