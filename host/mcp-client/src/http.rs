//! The requests of Streamable HTTP. The library's own client drops the answers that it cannot parse.

mod authorization;
mod events;

use std::{
    collections::{BTreeMap, HashMap},
    io,
    sync::Arc,
};

use agentos_protocol::Failure;
use agentos_text as text;
use events::{Events, answers, repair, resolve};
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use reqwest::{
    Response, StatusCode,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION},
    redirect::Policy,
};
use rmcp::{
    model::{ClientJsonRpcMessage, JsonRpcMessage},
    transport::streamable_http_client::{
        AuthRequiredError, InsufficientScopeError, StreamableHttpClient, StreamableHttpError,
        StreamableHttpPostResponse,
    },
};
use sse_stream::SseStream;

use crate::{
    message::{self, Incoming, MAX_MESSAGE_BYTES},
    oauth::Tokens,
};

pub(crate) type HttpError = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

const SESSION_HEADER: &str = "mcp-session-id";
const MAX_REDIRECTS: usize = 5;

#[derive(Clone)]
pub(crate) struct HttpClient {
    client: reqwest::Client,
    /// The server's login, if it can have one.
    tokens: Option<Arc<Tokens>>,
    /// The address that the server's redirects have led to.
    moved_to: Arc<parking_lot::Mutex<Option<Arc<str>>>>,
}

impl HttpClient {
    pub(crate) fn new(tokens: Option<Tokens>) -> Result<Self, Failure> {
        let client = agentos_network::client().redirect(Policy::none()).build();
        let client = client.map_err(Failure::failed)?;
        Ok(Self { client, tokens: tokens.map(Arc::new), moved_to: Arc::default() })
    }

    /// Returns the messages in a body or an event, with no token left in them.
    fn read(&self, bytes: &[u8]) -> Vec<Incoming> {
        message::read(&self.mask().bytes(bytes))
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
        token: Option<String>,
    ) -> Result<Response, HttpError> {
        for _ in 0..=MAX_REDIRECTS {
            let mut request =
                self.client.post(&*self.address(uri.clone())).headers(headers.clone());
            if let Some(token) = &token {
                request = request.bearer_auth(token);
            }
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

    async fn exchange(
        &self,
        uri: Arc<str>,
        message: &ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let mut headers: HeaderMap = headers.into_iter().collect();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        if let Some(session) = session.as_ref().and_then(|it| it.parse().ok()) {
            headers.insert(SESSION_HEADER, session);
        }
        let response = self.post(uri, message, headers, token).await?;
        let status = response.status();
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let new_session = header(SESSION_HEADER);
        let is_stream = header(CONTENT_TYPE.as_str()).is_some_and(|it| it.contains("event-stream"));
        let id = match (status, message) {
            (StatusCode::UNAUTHORIZED, _) => {
                let challenge = header("www-authenticate").unwrap_or_default();
                return Err(HttpError::AuthRequired(AuthRequiredError::new(challenge)));
            }
            (StatusCode::FORBIDDEN, _) if let Some(challenge) = header("www-authenticate") => {
                let refusal = InsufficientScopeError::new(challenge, None);
                return Err(HttpError::InsufficientScope(refusal));
            }
            (StatusCode::NOT_FOUND, _) if session.is_some() => {
                return Err(HttpError::SessionExpired);
            }
            (StatusCode::ACCEPTED, _) => return Ok(StreamableHttpPostResponse::Accepted),
            (_, JsonRpcMessage::Request(request)) => request.id.clone(),
            _ if status.is_success() => return Ok(StreamableHttpPostResponse::Accepted),
            _ => return Err(unexpected(format!("HTTP {status}"))),
        };
        if is_stream && status.is_success() {
            let events = SseStream::from_bytes_stream(bounded(response)).boxed();
            let events = repair(self.clone(), events, Some(id));
            return Ok(StreamableHttpPostResponse::Sse(events, new_session));
        }
        let body = bounded(response).try_collect::<Vec<_>>().await?.concat();
        let body = self.mask().bytes(&body);
        let answer = message::read(&body)
            .into_iter()
            .map(|it| resolve(it, Some(&id)))
            .find(|it| answers(it, Some(&id)));
        match answer {
            Some(answer) if !matches!(status.as_u16(), 403 | 429) => {
                Ok(StreamableHttpPostResponse::Json(answer, new_session))
            }
            _ if status.is_success() => Err(HttpError::UnexpectedContentType(None)),
            _ => Err(unexpected(format!("HTTP {status}: {}", String::from_utf8_lossy(&body)))),
        }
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
        let send =
            |token| self.exchange(uri.clone(), &message, session.clone(), token, headers.clone());
        self.authorized(send).await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let uri = self.address(uri);
        let send = |token| {
            self.client.delete_session(uri.clone(), session.clone(), token, headers.clone())
        };
        self.authorized(send).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events, HttpError> {
        let uri = self.address(uri);
        let send = |token| {
            let last_event = last_event.clone();
            self.client.get_stream(uri.clone(), session.clone(), last_event, token, headers.clone())
        };
        Ok(repair(self.clone(), self.authorized(send).await?, None))
    }
}

pub(crate) fn parse_headers(headers: &BTreeMap<String, String>) -> Result<Headers, Failure> {
    let header = |(name, value): (&String, &String)| {
        let header = name.parse().ok().zip(value.parse().ok());
        header.ok_or_else(|| Failure::failed(format!("its header {name:?} is not valid in HTTP")))
    };
    headers.iter().map(header).collect()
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
