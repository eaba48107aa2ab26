//! The requests of Streamable HTTP. The library's own client drops the answers that it cannot parse.

use std::{collections::HashMap, io, sync::Arc};

use agentos_text as text;
use futures_util::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use reqwest::{
    Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION},
};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::streamable_http_client::{
        AuthRequiredError, SseError, StreamableHttpClient, StreamableHttpError,
        StreamableHttpPostResponse,
    },
};
use sse_stream::{Sse, SseStream};

use crate::message::{self, Incoming, MAX_MESSAGE_BYTES};

pub(crate) type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = BoxStream<'static, Result<Sse, SseError>>;

const SESSION_HEADER: &str = "mcp-session-id";
const MAX_REDIRECTS: usize = 5;

/// The client must follow no redirect by itself.
#[derive(Clone)]
pub(crate) struct HttpClient {
    client: reqwest::Client,
    /// The address that the server's redirects have led to.
    moved_to: Arc<parking_lot::Mutex<Option<Arc<str>>>>,
}

impl HttpClient {
    pub(crate) fn new(client: reqwest::Client) -> Self {
        Self { client, moved_to: Arc::default() }
    }

    fn address(&self, configured: Arc<str>) -> Arc<str> {
        self.moved_to.lock().clone().unwrap_or(configured)
    }

    /// Follows redirects within the origin. Any other would take the keys in the headers along.
    async fn post(
        &self,
        uri: Arc<str>,
        message: &ClientJsonRpcMessage,
        headers: HeaderMap,
    ) -> Result<Response, HttpError> {
        for _ in 0..=MAX_REDIRECTS {
            let request = self.client.post(&*self.address(uri.clone())).headers(headers.clone());
            let response = request.json(message).send().await?;
            let location = response.headers().get(LOCATION).and_then(|it| it.to_str().ok());
            let next = location.and_then(|location| response.url().join(location).ok());
            let Some(next) =
                next.filter(|_| matches!(response.status().as_u16(), 301 | 302 | 307 | 308))
            else {
                return Ok(response);
            };
            if next.origin() != response.url().origin() {
                let place = format!("{}{}", next.origin().ascii_serialization(), next.path());
                return Err(unexpected(format!("it redirects to another server, {place}")));
            }
            *self.moved_to.lock() = Some(next.as_str().into());
        }
        Err(unexpected(format!("it redirects more than {MAX_REDIRECTS} times")))
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let mut headers: HeaderMap = headers.into_iter().collect();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(session) = session.as_ref().and_then(|it| it.parse().ok()) {
            headers.insert(SESSION_HEADER, session);
        }
        let response = self.post(uri, &message, headers).await?;
        let status = response.status();
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let new_session = header(SESSION_HEADER);
        let is_stream = header(CONTENT_TYPE.as_str()).is_some_and(|it| it.contains("event-stream"));
        let id = match (status, message) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _)
                if let Some(challenge) = header("www-authenticate") =>
            {
                return Err(HttpError::AuthRequired(AuthRequiredError::new(challenge)));
            }
            (StatusCode::NOT_FOUND, _) if session.is_some() => {
                return Err(HttpError::SessionExpired);
            }
            (StatusCode::ACCEPTED, _) => return Ok(StreamableHttpPostResponse::Accepted),
            (_, JsonRpcMessage::Request(request)) => request.id,
            _ if status.is_success() => return Ok(StreamableHttpPostResponse::Accepted),
            _ => return Err(unexpected(format!("HTTP {status}"))),
        };
        if is_stream && status.is_success() {
            let events = SseStream::from_bytes_stream(bounded(response)).boxed();
            return Ok(StreamableHttpPostResponse::Sse(repair(events, Some(id)), new_session));
        }
        let body = bounded(response).try_collect::<Vec<_>>().await?.concat();
        let answer = message::read(&body)
            .into_iter()
            .map(|it| resolve(it, Some(&id)))
            .find(|it| answers(it, Some(&id)));
        match answer {
            Some(answer) if !matches!(status.as_u16(), 401 | 403 | 429) => {
                Ok(StreamableHttpPostResponse::Json(answer, new_session))
            }
            _ if status.is_success() => Err(HttpError::UnexpectedContentType(None)),
            _ => Err(unexpected(format!("HTTP {status}: {}", String::from_utf8_lossy(&body)))),
        }
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        key: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.client.delete_session(self.address(uri), session, key, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        key: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let events = self.client.get_stream(self.address(uri), session, last_event, key, headers);
        Ok(repair(events.await?, None))
    }
}

fn unexpected(problem: String) -> HttpError {
    HttpError::UnexpectedServerResponse(problem.into())
}

fn bounded(response: Response) -> BoxStream<'static, io::Result<bytes::Bytes>> {
    let mut received = 0;
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(|error| io::Error::other(agentos_network::cause(error)))?;
        received += chunk.len();
        match received > MAX_MESSAGE_BYTES {
            true => {
                let limit = text::size(MAX_MESSAGE_BYTES as u64);
                Err(io::Error::other(format!("its answer is over the limit of {limit}")))
            }
            false => Ok(chunk),
        }
    });
    chunks.boxed()
}

fn answers(message: &ServerJsonRpcMessage, request: Option<&RequestId>) -> bool {
    match message {
        JsonRpcMessage::Response(response) => Some(&response.id) == request,
        JsonRpcMessage::Error(error) => error.id.as_ref() == request,
        _ => false,
    }
}

/// A failure that names no request is for the one on whose response it came.
fn resolve(incoming: Incoming, request: Option<&RequestId>) -> ServerJsonRpcMessage {
    match incoming {
        Incoming::Message(message) => *message,
        Incoming::Failed { id, error } => JsonRpcMessage::error(error, id.or(request.cloned())),
    }
}

/// Rewrites each event in a form that the library can parse. A stream that ends with no answer to
/// `request`, and cannot be resumed, gets a failure as its last event.
fn repair(events: Events, request: Option<RequestId>) -> Events {
    let event = |message: &ServerJsonRpcMessage| {
        Ok(Sse { data: serde_json::to_string(message).ok(), ..Sse::default() })
    };
    let mut may_end = request.is_none();
    let with_end = events.map(Some).chain(stream::iter([None]));
    let repaired = with_end.flat_map(move |next| {
        let mut repaired = Vec::new();
        let mut fail = |cause: String| {
            repaired.push(event(&resolve(Incoming::unreadable(None, cause), request.as_ref())));
        };
        match next {
            None if may_end => {}
            None => fail("it ended early".into()),
            Some(Err(error)) if !may_end => fail(crate::errors::describe(&error)),
            Some(Ok(mut sse))
                if sse.event.as_deref().is_none_or(|it| ["", "message"].contains(&it)) =>
            {
                for incoming in message::read(sse.data.take().unwrap_or_default().as_bytes()) {
                    let message = resolve(incoming, request.as_ref());
                    may_end |= answers(&message, request.as_ref());
                    repaired.push(event(&message));
                }
                // What is left of the event says where to resume.
                may_end |= sse.id.is_some();
                repaired.push(Ok(sse));
            }
            Some(other) => repaired.push(other),
        }
        stream::iter(repaired)
    });
    repaired.boxed()
}
