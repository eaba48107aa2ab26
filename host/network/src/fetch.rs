//! A plugin's HTTP requests. Every hop is checked, and so is every address that is dialled.

use std::{
    net::IpAddr,
    sync::atomic::{AtomicU64, Ordering},
};

use agentos_protocol::{Code, Failure, secret::Mask};
use agentos_text as text;
use bytes::Bytes;
use http::{HeaderValue, Method, header};
use hyper_util::client::proxy::matcher::Intercept;

use crate::{
    Hop, PinnedClients, Secrets, cause,
    cookies::RedirectCookies,
    invalid, is_public,
    route::{self, Route, unreachable, users_proxy},
};

/// The guest sees no redirect, and needs to know where a page's relative links start.
const FINAL_URL: &str = "x-agentos-url";
const MAX_REDIRECTS: usize = 10;

/// Decides where one call's requests may go.
pub trait Permissions: Sync {
    /// Fails unless this request may be sent. It comes before the name is looked up.
    fn check(&self, hop: &Hop) -> Result<(), Failure>;

    /// Whether this loopback or private address is granted outright.
    fn allows_private(&self, hop: &Hop, address: IpAddr) -> bool;

    /// Returns the refusal for a name that leads only to such addresses, none of them granted.
    fn refuse_private(&self, hop: &Hop, address: IpAddr) -> Failure;
}

/// Makes the requests of one call.
pub struct Fetcher<'a> {
    /// The process's clients.
    pub clients: &'a PinnedClients,
    /// The call's permissions.
    pub permissions: &'a dyn Permissions,
    /// The secrets of the call's plugin.
    pub secrets: Secrets<'a>,
    /// Hides every secret in a response.
    pub mask: &'a Mask,
    /// Counts the bytes of all the call's responses.
    pub received_bytes: &'a AtomicU64,
    /// Bounds `received_bytes`.
    pub max_received_bytes: u64,
}

impl Fetcher<'_> {
    /// Sends a request, follows its redirects, and returns the last response whole.
    pub async fn fetch(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, Failure> {
        let (head, body) = request.into_parts();
        let url = head
            .uri
            .to_string()
            .parse()
            .map_err(|error| invalid(format!("{} is not a URL: {error}", head.uri)))?;
        let mut hop = Hop { method: head.method, url, headers: head.headers, body };
        // The client sets it from the body that is really sent.
        hop.headers.remove(header::CONTENT_LENGTH);
        let mut mask = self.mask.clone();
        // Whoever took a refused redirect for a refused POST would send that again.
        let mut done = String::new();
        let mut cookies = RedirectCookies::default();
        for _ in 0..=MAX_REDIRECTS {
            let mut response = self
                .send(&hop, &cookies, &mut mask)
                .await
                .map_err(|failure| failure.hint(&done))?;
            let status = response.status();
            if !hop.method.is_safe() {
                done = format!(
                    "The {} to {} was sent, and it answered {status}.",
                    hop.method,
                    hop.authority()
                );
            }
            match hop.redirect(status, response.headers(), &mask) {
                Some(next) => {
                    cookies.keep(response.headers(), &hop.url, &mask);
                    hop = next;
                }
                None => {
                    cookies.report_in(response.headers_mut(), &hop.url);
                    return self.receive(&hop, response, &mask).await;
                }
            }
        }
        Err(Failure::failed(format!("{} redirected more than {MAX_REDIRECTS} times", head.uri)))
    }

    async fn send(
        &self,
        hop: &Hop,
        cookies: &RedirectCookies,
        mask: &mut Mask,
    ) -> Result<reqwest::Response, Failure> {
        self.permissions.check(hop)?;
        let mut url = hop.url.clone();
        let mut headers = hop.headers.clone();
        cookies.add_to(&mut headers, &url);
        self.secrets.add_to(&mut url, &mut headers, mask)?;
        let route = self.route(hop).await?;
        let by_way = if route.proxy.is_some() { " (through your proxy)" } else { "" };
        let client = self.clients.along(route);
        let failed = |error: reqwest::Error| unreachable(hop, cause(error) + by_way);
        let mut request = client.map_err(failed)?.request(hop.method.clone(), url).headers(headers);
        if !hop.body.is_empty() || !hop.method.is_safe() {
            request = request.header(header::CONTENT_LENGTH, hop.body.len()).body(hop.body.clone());
        }
        request.send().await.map_err(failed)
    }

    async fn route(&self, hop: &Hop) -> Result<Route, Failure> {
        let speaks_http =
            |proxy: &Intercept| matches!(proxy.uri().scheme_str(), Some("http" | "https"));
        let is_granted = |address| self.permissions.allows_private(hop, address);
        let refuse = |address| self.permissions.refuse_private(hop, address);
        let mut route =
            route::find(hop, users_proxy(hop).filter(speaks_http), is_granted, refuse).await?;
        // A proxy leads out of the local network, and not into it.
        if route.addresses.iter().any(|address| !is_public(*address)) {
            route.proxy = None;
        }
        Ok(route)
    }

    async fn receive(
        &self,
        hop: &Hop,
        mut response: reqwest::Response,
        mask: &Mask,
    ) -> Result<http::Response<Bytes>, Failure> {
        let limit = self.max_received_bytes;
        let mut body = Vec::new();
        let broken = |error| {
            let problem =
                format!("{} sent a reply that cannot be read: {}", hop.authority(), cause(error));
            Failure::new(Code::UNAVAILABLE, problem)
        };
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            let length = chunk.len() as u64;
            if self.received_bytes.fetch_add(length, Ordering::Relaxed) + length > limit {
                let message = format!(
                    "{} sent more than the {} that one call may receive",
                    hop.authority(),
                    text::size(limit)
                );
                return Err(Failure::new(Code::LIMIT, message)
                    .hint("To allow more, raise limits.http_mib in config.yaml."));
            }
            body.extend_from_slice(&chunk);
        }
        let mut reply = http::Response::new(Bytes::from(mask.bytes(&body).into_owned()));
        *reply.status_mut() = response.status();
        for (name, value) in response.headers() {
            let value = match *name {
                header::CONTENT_LENGTH if hop.method != Method::HEAD => reply.body().len().into(),
                _ => HeaderValue::from_bytes(&mask.bytes(value.as_bytes())).map_err(invalid)?,
            };
            reply.headers_mut().append(name, value);
        }
        reply
            .headers_mut()
            .insert(FINAL_URL, HeaderValue::try_from(hop.url.as_str()).map_err(invalid)?);
        Ok(reply)
    }
}
