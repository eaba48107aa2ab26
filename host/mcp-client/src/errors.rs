//! Why a server could not be reached, in words that hold no type's name and no URL, which may
//! have a key in it.

use std::error::Error;

use agentos_protocol::Failure;
use agentos_text as text;
use rmcp::{
    service::ClientInitializeError,
    transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError},
};

use crate::http::HttpError;

/// A refusal may carry a whole web page.
const MAX_CAUSE_BYTES: usize = 200;

pub(crate) fn describe_start(error: &ClientInitializeError, has_process: bool) -> Failure {
    use ClientInitializeError::{ConnectionClosed, TransportError};
    if let Some(failure) = login_failure(error) {
        return failure;
    }
    match error {
        // Which of the two it is depends on timing, and its last words say more.
        ConnectionClosed(_) | TransportError { .. } if has_process => {
            Failure::failed("it did not start")
        }
        error if has_process => Failure::failed(format!("it did not start: {}", describe(error))),
        error => Failure::failed(format!("it did not connect: {}", describe(error)))
            .hint("Check its `url` and `headers` in config.yaml."),
    }
}

/// Returns the failure for a request that the server did not act on, for want of a login.
pub(crate) fn login_failure(error: &(dyn Error + 'static)) -> Option<Failure> {
    let mut causes = std::iter::successors(Some(error), |it| inner(*it));
    causes.find_map(|cause| match cause.downcast_ref()? {
        HttpError::Io(error) => error.get_ref()?.downcast_ref().cloned(),
        _ => None,
    })
}

/// Returns whether a server that failed `initialize` like this may only lack that request.
pub(crate) fn is_refusal(error: &ClientInitializeError) -> bool {
    let mut causes = std::iter::successors(Some(error as &dyn Error), |it| inner(*it));
    matches!(error, ClientInitializeError::JsonRpcError(_))
        || causes
            .any(|it| matches!(it.downcast_ref(), Some(HttpError::UnexpectedServerResponse(_))))
}

pub(crate) fn describe(error: &(dyn Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |it| inner(*it)).last().unwrap_or(error);
    if root.is::<AuthRequiredError>() || root.is::<InsufficientScopeError>() {
        return "it wants a key that it was not given".into();
    }
    let mut said = match (root.downcast_ref::<HttpError>(), root.downcast_ref::<reqwest::Error>()) {
        (Some(HttpError::UnexpectedServerResponse(response)), _) => response.to_string(),
        (Some(HttpError::UnexpectedContentType(_)), _) => "its answer is not MCP".into(),
        (_, Some(request)) => {
            request.status().map_or("the request failed".into(), |it| format!("HTTP {it}"))
        }
        _ => root.to_string(),
    };
    said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    text::shorten(&mut said, MAX_CAUSE_BYTES);
    said.trim_end_matches(':').into()
}

/// Two of the library's errors hold a cause without giving it as their source.
fn inner<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match (error.downcast_ref(), error.downcast_ref::<HttpError>()) {
        (Some(ClientInitializeError::TransportError { error, .. }), _) => Some(error),
        (_, Some(HttpError::Client(error))) => Some(error),
        _ => error.source(),
    }
}
