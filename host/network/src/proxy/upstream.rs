//! Connects to a request's server, at a checked address or through the user's own proxy.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use agentos_protocol::Failure;
use http::Method;
use hyper_util::client::proxy::matcher::Intercept;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{ProxyPolicy, request::ProxyRequest};
use crate::route::{self, Route, unreachable, users_proxy};

const MAX_REPLY_BYTES: usize = 16 << 10;

/// Returns a connection on which a tunnel is open, or a request's head has been sent.
pub(super) async fn open(
    request: &ProxyRequest,
    policy: &dyn ProxyPolicy,
) -> Result<TcpStream, Failure> {
    let hop = &request.hop;
    let rules = policy.rules();
    let is_named =
        |it: IpAddr| rules.iter().any(|rule| rule.names_address(hop.method.as_str(), &hop.url, it));
    let refuse = |address| policy.refuse_private(hop, address);
    let Route { addresses, proxy } = route::find(hop, users_proxy(hop), is_named, refuse).await?;
    let port = hop.url.port_or_known_default().unwrap_or_default();
    let addresses: Vec<_> =
        addresses.into_iter().map(|address| SocketAddr::new(address, port)).collect();
    let opened = match &proxy {
        Some(proxy) => through(proxy, request).await,
        None => directly(&addresses, request).await,
    };
    opened.and_then(|it| it.set_nodelay(true).map(|()| it)).map_err(|error| unreachable(hop, error))
}

async fn directly(addresses: &[SocketAddr], request: &ProxyRequest) -> io::Result<TcpStream> {
    let mut server = TcpStream::connect(addresses).await?;
    if request.hop.method != Method::CONNECT {
        server.write_all(&request.head(false, None)).await?;
    }
    Ok(server)
}

async fn through(proxy: &Intercept, request: &ProxyRequest) -> io::Result<TcpStream> {
    let uri = proxy.uri();
    if uri.scheme_str() != Some("http") {
        return Err(io::Error::other(
            "commands can use only a proxy whose address starts with http://",
        ));
    }
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let mut server = TcpStream::connect((host, uri.port_u16().unwrap_or(80))).await?;
    server.write_all(&request.head(true, proxy.basic_auth())).await?;
    if request.hop.method != Method::CONNECT {
        return Ok(server);
    }
    // Byte by byte, since what follows the reply belongs to the tunnel.
    let mut reply = Vec::new();
    while !reply.ends_with(b"\r\n\r\n") && reply.len() < MAX_REPLY_BYTES {
        reply.push(server.read_u8().await?);
    }
    let mut head = httparse::Response::new(&mut []);
    // It stops at the first header, and has the status by then.
    head.parse(&reply).ok();
    match head.code.unwrap_or_default() {
        200..300 => Ok(server),
        status => Err(io::Error::other(format!("your proxy answered {status}"))),
    }
}
