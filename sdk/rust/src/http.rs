//! A blocking HTTP client. The host checks each request, adds secrets and follows redirects.
//!
//! ```
//! # use agentos_sdk::{Result, Value, http};
//! fn forecast(city: &str) -> Result<Value> {
//!     http::get("https://api.example.com/forecast").query("city", city).send()?.success()?.json()
//! }
//! ```

mod target;

use std::{fmt::Display, time::Duration};

use serde::{Serialize, de::DeserializeOwned};

use self::target::Target;
use crate::{Error, Result, host};

/// Enough of a failed response for the server's own explanation.
const MAX_QUOTED_BODY_BYTES: usize = 500;

/// Starts a GET.
pub fn get(url: impl AsRef<str>) -> Request {
    Request::new("GET", url)
}

/// Starts a POST, which only an `external` tool may send.
pub fn post(url: impl AsRef<str>) -> Request {
    Request::new("POST", url)
}

/// A request being built. A mistake in it is reported by [`send`](Self::send).
#[derive(Clone, Debug)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request(Result<RequestParts>);

#[derive(Clone, Debug)]
pub(crate) struct RequestParts {
    pub(crate) method: String,
    pub(crate) target: Target,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
    pub(crate) timeout: Option<Duration>,
}

impl Request {
    /// Starts a request with any method.
    pub fn new(method: &str, url: impl AsRef<str>) -> Self {
        Self(Target::parse(url.as_ref()).map(|target| RequestParts {
            method: method.to_ascii_uppercase(),
            target,
            headers: Vec::new(),
            body: Vec::new(),
            timeout: None,
        }))
    }

    /// Adds a query parameter, escaped as need be.
    pub fn query(self, name: &str, value: impl Display) -> Self {
        self.change(|request| request.target.add_query(name, &value.to_string()))
    }

    /// Sets a header, in place of any of the same name.
    pub fn header(self, name: &str, value: impl Display) -> Self {
        self.change(|request| {
            request.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
            request.headers.push((name.to_owned(), value.to_string()));
        })
    }

    /// Sets the body.
    pub fn body(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.change(|request| request.body = bytes.into())
    }

    /// Sets the body to JSON, and `Content-Type` to match.
    pub fn json(self, value: impl Serialize) -> Self {
        match host::to_json("the body", &value) {
            Ok(json) => self.header("content-type", "application/json").body(json),
            Err(error) => Self(Err(error)),
        }
    }

    /// Gives up as `timeout` after this long. The call's own time limit applies too.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.change(|request| request.timeout = Some(timeout))
    }

    /// Waits for the whole response. A status such as 404 is not an error.
    pub fn send(self) -> Result<Response> {
        host::fetch(&self.0?)
    }

    fn change(mut self, change: impl FnOnce(&mut RequestParts)) -> Self {
        if let Ok(request) = &mut self.0 {
            change(request);
        }
        self
    }
}

/// A whole response.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// The status code, such as 200.
    pub status: u16,
    /// The headers, with their names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body as it was sent, but for any secret in it.
    pub body: Vec<u8>,
}

impl Response {
    /// Fails unless the status is 2xx, quoting the start of the body.
    pub fn success(self) -> Result<Self> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let start =
            String::from_utf8_lossy(&self.body[..self.body.len().min(MAX_QUOTED_BODY_BYTES)]);
        Err(Error::new(format!("the server answered with status {}", self.status)).hint(start))
    }

    /// Returns the first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Returns the body as UTF-8, with `�` for whatever is not.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// Parses the body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        host::from_json("the response", &self.body)
    }
}
