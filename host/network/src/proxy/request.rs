//! Reads one HTTP/1 request from a command, and writes it again for the server.

use std::io;

use agentos_protocol::Failure;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, copy},
    net::TcpStream,
};
use url::{Position, Url};

use crate::{Hop, invalid};

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 128;
/// These are about the connection to the proxy, or could make it one that is not HTTP.
const DROPPED_HEADERS: [&str; 6] =
    ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization", "upgrade"];

pub(super) struct ProxyRequest {
    pub(super) hop: Hop,
    /// What came after the head, in the same read.
    pub(super) read_ahead: Vec<u8>,
    /// `None` for a body in chunks.
    body_bytes: Option<u64>,
}

impl ProxyRequest {
    /// `server` is for a client that does not know that it talks to a proxy.
    pub(super) async fn read(
        client: &mut TcpStream,
        server: Option<&Url>,
    ) -> Result<Self, Failure> {
        let mut bytes = Vec::new();
        loop {
            if client.read_buf(&mut bytes).await.map_err(invalid)? == 0
                || bytes.len() > MAX_HEAD_BYTES
            {
                return Err(invalid("the request has no end to its head"));
            }
            let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
            let mut head = httparse::Request::new(&mut headers);
            if let httparse::Status::Complete(length) = head.parse(&bytes).map_err(invalid)? {
                return Self::new(&head, &bytes[length..], server)
                    .ok_or_else(|| invalid("the request is not one that a proxy takes"));
            }
        }
    }

    fn new(
        head: &httparse::Request<'_, '_>,
        read_ahead: &[u8],
        server: Option<&Url>,
    ) -> Option<Self> {
        let method: Method = head.method?.parse().ok()?;
        let url: Url = match (server, head.path?) {
            (Some(server), path) if path.starts_with('/') => {
                format!("{}{path}", &server[..Position::AfterPort]).parse().ok()?
            }
            (None, authority) if method == Method::CONNECT => {
                format!("https://{authority}").parse().ok()?
            }
            (None, url) => url.parse().ok().filter(|url: &Url| url.scheme() == "http")?,
            _ => return None,
        };
        let header = |it: &httparse::Header<'_>| {
            Some((it.name.parse::<HeaderName>().ok()?, HeaderValue::from_bytes(it.value).ok()?))
        };
        let mut headers: HeaderMap = head.headers.iter().map(header).collect::<Option<_>>()?;
        DROPPED_HEADERS.iter().for_each(|name| drop(headers.remove(*name)));
        let lengths: Vec<_> = headers.get_all(header::CONTENT_LENGTH).iter().collect();
        let body_bytes = match (headers.get(header::TRANSFER_ENCODING), &lengths[..]) {
            (None, []) => Some(0),
            (None, [length]) => Some(length.to_str().ok()?.parse().ok()?),
            (Some(coding), []) if coding == "chunked" => None,
            _ => return None,
        };
        // The checks ask only whether there is a body.
        let body = Bytes::from_static(if body_bytes == Some(0) { b"" } else { b"-" });
        Some(Self {
            hop: Hop { method, url, headers, body },
            read_ahead: read_ahead.into(),
            body_bytes,
        })
    }

    /// Returns the head for the server, or with `for_proxy` for another proxy.
    pub(super) fn head(&self, for_proxy: bool, authorization: Option<&HeaderValue>) -> Vec<u8> {
        let Hop { method, url, headers, .. } = &self.hop;
        let is_tunnel = method == Method::CONNECT;
        let port = url.port_or_known_default().unwrap_or_default();
        let host = if is_tunnel {
            format!("{}:{port}", url.host_str().unwrap_or_default())
        } else {
            url[Position::BeforeHost..Position::AfterPort].into()
        };
        let path = &url[Position::BeforePath..Position::AfterQuery];
        let mut head = match (is_tunnel, for_proxy) {
            (true, _) => format!("CONNECT {host} HTTP/1.1\r\nHost: {host}\r\n"),
            (_, true) => format!(
                "{method} http://{host}{path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n"
            ),
            _ => format!("{method} {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n"),
        }
        .into_bytes();
        let own = authorization.map(|value| (&header::PROXY_AUTHORIZATION, value));
        for (name, value) in headers.iter().filter(|_| !is_tunnel).chain(own) {
            head.extend([name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        head
    }

    pub(super) async fn send_body(
        &self,
        client: impl AsyncRead + Unpin,
        server: &mut (impl AsyncWrite + Unpin),
    ) -> io::Result<()> {
        let mut client = BufReader::new(self.read_ahead.chain(client));
        if let Some(length) = self.body_bytes {
            return copy(&mut client.take(length), server).await.map(drop);
        }
        loop {
            let mut line = Vec::new();
            (&mut client).take(MAX_HEAD_BYTES as u64).read_until(b'\n', &mut line).await?;
            let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line)
            else {
                return Err(io::ErrorKind::InvalidData.into());
            };
            server.write_all(format!("{size:x}\r\n").as_bytes()).await?;
            copy(&mut (&mut client).take(size), server).await?;
            server.write_all(b"\r\n").await?;
            if size == 0 {
                return Ok(());
            }
            client.read_u16().await?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_proxy_requests() {
        let seeds = [
            "POST http://a.test/b?c HTTP/1.1\r\nContent-Length: 1\r\n\r\nx",
            "CONNECT a.test:443 HTTP/1.1\r\n\r\n",
        ];
        crate::fuzz_driver::fuzz(&seeds, |bytes| {
            let read = |bytes: &[u8]| {
                let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS + 8];
                let mut head = httparse::Request::new(&mut headers);
                head.parse(bytes).ok().filter(httparse::Status::is_complete)?;
                ProxyRequest::new(&head, &[], None)
            };
            let Some(request) = read(bytes).filter(|it| it.hop.method != Method::CONNECT) else {
                return;
            };
            let Some(sent) = read(&request.head(true, None)) else { return };
            let target = |it: &ProxyRequest| (it.hop.url.origin(), it.body_bytes);
            assert_eq!(target(&sent), target(&request), "what is sent is what was checked");
        });
    }
}
