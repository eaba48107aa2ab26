//! One request in a chain of redirects.

use agentos_protocol::{host_rule::HostRule, secret::Mask};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method, StatusCode, header};
use url::Url;

/// Some servers take these for the method, which would let a GET write.
const METHOD_OVERRIDES: [&str; 3] =
    ["x-http-method-override", "x-http-method", "x-method-override"];

/// A request as the guest made it, or as a redirect changed it. It never holds a secret.
pub struct Hop {
    /// The request's method.
    pub method: Method,
    /// Where the request goes.
    pub url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Hop {
    /// Creates a request with no headers and no body.
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: Bytes::new() }
    }

    /// Whether no server should take the request for a change.
    pub fn is_read_only(&self) -> bool {
        matches!(self.method, Method::GET | Method::HEAD)
            && self.body.is_empty()
            && !METHOD_OVERRIDES.iter().any(|name| self.headers.contains_key(*name))
    }

    /// Returns the host and any port, as a grant would name them.
    pub fn authority(&self) -> String {
        HostRule::for_url(&self.url).map_or_else(|| self.url.to_string(), |rule| rule.to_string())
    }

    /// Returns the next hop, as a browser would make it.
    pub(crate) fn redirect(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
        mask: &Mask,
    ) -> Option<Hop> {
        let keeps_method = match status.as_u16() {
            301 | 302 => self.method != Method::POST,
            303 => self.method == Method::HEAD,
            307 | 308 => true,
            _ => return None,
        };
        // A server that copies the query into its redirect must not pass a secret on that way.
        let location = mask.bytes(headers.get(header::LOCATION)?.as_bytes());
        let url = self.url.join(std::str::from_utf8(&location).ok()?).ok()?;
        let mut headers = self.headers.clone();
        if url.origin() != self.url.origin() {
            let is_credential = |name: &&HeaderName| {
                ["auth", "cookie", "key", "secret", "token"]
                    .iter()
                    .any(|it| name.as_str().contains(it))
            };
            self.headers.keys().filter(is_credential).for_each(|name| drop(headers.remove(name)));
        }
        if keeps_method {
            return Some(Hop {
                method: self.method.clone(),
                url,
                headers,
                body: self.body.clone(),
            });
        }
        headers.remove(header::CONTENT_TYPE);
        Some(Hop { method: Method::GET, url, headers, body: Bytes::new() })
    }
}
