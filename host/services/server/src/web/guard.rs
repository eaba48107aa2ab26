//! What every request must pass, and the form of a refusal.

use std::sync::Arc;

use agentos_protocol::{Code, Failure};
use agentos_text as text;
use agentos_text::json;
use axum::{
    Json,
    body::Body,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{WebState, plugins, token};
use crate::wire;

pub(super) const MAX_BODY_BYTES: usize = 8 << 20;
/// A client that is cut off while it sends sees a broken pipe, and never the reason.
const MAX_DRAINED_BYTES: usize = 256 << 20;
const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; \
                      base-uri 'none'; form-action 'none'";

pub(super) struct ApiError(pub(super) StatusCode, pub(super) Failure);

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        let statuses = [
            (Code::INVALID_ARGUMENTS, StatusCode::BAD_REQUEST),
            (Code::DENIED, StatusCode::FORBIDDEN),
            (Code::KEY_MISSING, StatusCode::FORBIDDEN),
            (Code::KEY_REFUSED, StatusCode::FORBIDDEN),
            (Code::NOT_FOUND, StatusCode::NOT_FOUND),
            (Code::CONFLICT, StatusCode::CONFLICT),
            (Code::ALREADY_UNDONE, StatusCode::CONFLICT),
            (Code::INCOMPLETE_UNDO, StatusCode::CONFLICT),
            (Code::WITHDRAWN, StatusCode::CONFLICT),
            (Code::LIMIT, StatusCode::PAYLOAD_TOO_LARGE),
            (Code::UNAVAILABLE, StatusCode::SERVICE_UNAVAILABLE),
        ];
        let status = statuses.into_iter().find(|(code, _)| *code == failure.code);
        Self(status.map_or(StatusCode::INTERNAL_SERVER_ERROR, |(_, status)| status), failure)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

pub(super) async fn guard(
    State(state): State<Arc<WebState>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match authorize(&state, request).await {
        Ok(request) => next.run(request).await,
        Err(error) => error.into_response(),
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

/// The dashboard's files hold nothing private, and a socket shows its token as it connects.
async fn authorize(state: &WebState, request: Request) -> Result<Request, ApiError> {
    check_host_and_origin(request.headers())?;
    if !matches!(request.uri().path().split('/').nth(1), Some("api" | "mcp")) {
        return Ok(request);
    }
    token::check(&state.token, bearer(request.headers()), "`Authorization: Bearer TOKEN`.")
        .map_err(|failure| ApiError(StatusCode::UNAUTHORIZED, failure))?;
    // Its body is no JSON, and has a limit of its own.
    if request.uri().path() == plugins::UPLOAD_PATH {
        return Ok(request);
    }
    let (head, body) = request.into_parts();
    let body = read(body, MAX_BODY_BYTES).await?;
    json::check_values("the body", &body)?;
    if !body.is_empty() && !head.uri.path().starts_with("/mcp") {
        serde_json::from_slice::<IgnoredAny>(&body).map_err(|error| wire::not_json(&error))?;
    }
    Ok(Request::from_parts(head, body.into()))
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// `Host` stops a foreign name that resolves to loopback, and `Origin` a foreign page. Any port
/// will do, since a tunnel changes it.
fn check_host_and_origin(headers: &HeaderMap) -> Result<(), Failure> {
    let text = |name| headers.get(name).map(|it| String::from_utf8_lossy(it.as_bytes()));
    let host = text(header::HOST).unwrap_or_default().to_lowercase();
    let is_loopback = host.parse::<Authority>().is_ok_and(|it| LOOPBACK.contains(&it.host()));
    if !is_loopback || host.contains('@') {
        return Err(Failure::denied(format!("the Host {host:?} is not this machine"))
            .hint("Use 127.0.0.1 or localhost."));
    }
    match text(header::ORIGIN) {
        Some(origin) if !origin.eq_ignore_ascii_case(&format!("http://{host}")) => {
            Err(Failure::denied(format!("the Origin {origin:?} is not this server"))
                .hint("In a browser, only its own dashboard may use it."))
        }
        _ => Ok(()),
    }
}

pub(super) async fn read(body: Body, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut pieces = body.into_data_stream();
    let mut bytes = Vec::new();
    let mut size = 0;
    while size <= MAX_DRAINED_BYTES
        && let Some(piece) = pieces.next().await
    {
        let piece = piece.map_err(|error| wire::invalid(format!("the body broke off: {error}")))?;
        size += piece.len();
        if size <= limit {
            bytes.extend(piece);
        }
    }
    check_limit("the body", size, limit).map(|()| bytes)
}

pub(super) fn check_size(what: &str, size: usize) -> Result<(), Failure> {
    check_limit(what, size, MAX_BODY_BYTES)
}

fn check_limit(what: &str, size: usize, limit: usize) -> Result<(), Failure> {
    if size > limit {
        let limit = text::size(limit as u64);
        return Err(Failure::new(Code::LIMIT, format!("{what} is over the limit of {limit}")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_and_its_own_pages_get_in() {
        let passes = |host: &'static str, origin: Option<&'static str>| {
            let origin = origin.map(|it| (header::ORIGIN, it));
            let headers = [(header::HOST, host)].into_iter().chain(origin);
            check_host_and_origin(
                &headers.map(|it| (it.0, HeaderValue::from_static(it.1))).collect(),
            )
            .is_ok()
        };
        assert!(passes("127.0.0.1:7411", None) && passes("[::1]:9", Some("http://[::1]:9")));
        assert!(passes("LocalHost:80", Some("http://localhost:80")));
        for host in ["", "example.test", "localhost.example.test", "example.test@localhost"] {
            assert!(!passes(host, None), "{host}");
        }
        for origin in
            ["null", "http://localhost:8000", "https://localhost:1", "http://localhost:10"]
        {
            assert!(!passes("localhost:1", Some(origin)), "{origin}");
        }
    }
}
