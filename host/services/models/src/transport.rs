//! HTTP to a provider, with a timeout on every wait.

use std::time::Duration;

use agentos_network::cause;
use reqwest::{
    Client, Request, RequestBuilder, Response, StatusCode, Upgraded,
    header::{
        CONNECTION, CONTENT_TYPE, HeaderValue, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
    },
    redirect::Policy,
};
use serde_json::Value;
use tokio::{sync::OnceCell, task::spawn_blocking, time::timeout};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;

use crate::{
    anthropic,
    error::ProviderError,
    openai::Flavor,
    provider::{Api, Provider},
    retry::RetryAdvice,
    stream::MAX_RESPONSE_BYTES,
};

/// This is far shorter than the idle timeout, so that a host that is off is reported soon.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A look-up loads no model, and has to end well within its request's deadline.
const METADATA_TIMEOUT: Duration = Duration::from_secs(20);

/// Each client is built on first use, since loading the system's certificates is slow.
#[derive(Default)]
pub(crate) struct Transport {
    loopback: OnceCell<Client>,
    loopback_tls: OnceCell<Client>,
    remote: OnceCell<Client>,
}

pub(crate) struct ResponseBody {
    response: Response,
    idle_timeout: Duration,
}

impl Transport {
    /// Sends a POST when there is a body, and otherwise a GET.
    pub(crate) async fn send(
        &self,
        provider: &Provider,
        path: &str,
        body: Option<&Value>,
    ) -> Result<ResponseBody, ProviderError> {
        let client = self.client(provider).await?;
        let request = match body {
            Some(body) => client.post(provider.endpoint(path)).json(body),
            None => client.get(provider.endpoint(path)),
        };
        Self::exchange(provider, request).await
    }

    /// Posts a body other than JSON.
    pub(crate) async fn upload(
        &self,
        provider: &Provider,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<ResponseBody, ProviderError> {
        let request = self.client(provider).await?.post(provider.endpoint(path));
        Self::exchange(provider, request.header(CONTENT_TYPE, content_type).body(body)).await
    }

    /// Opens the connection for a WebSocket, with the same proxy and certificates as any request.
    pub(crate) async fn upgrade(
        &self,
        provider: &Provider,
        path: &str,
    ) -> Result<Upgraded, ProviderError> {
        let request = self.client(provider).await?.get(provider.endpoint(path));
        let request = request
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, generate_key());
        let body = Self::exchange(provider, request).await?;
        if body.response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(ProviderError::Malformed(body.text().await?));
        }
        body.response.upgrade().await.map_err(|_| ProviderError::Incomplete)
    }

    async fn exchange(
        provider: &Provider,
        request: RequestBuilder,
    ) -> Result<ResponseBody, ProviderError> {
        let (client, request) = request.build_split();
        let mut request = request.map_err(|error| ProviderError::Unreachable(cause(error)))?;
        add_headers(provider, &mut request);
        let idle_timeout = provider.idle_timeout;
        let response = timeout(idle_timeout, client.execute(request))
            .await
            .map_err(|_| ProviderError::IdleTimeout(idle_timeout))?;
        let response = response.map_err(|error| match error.is_connect() {
            true => ProviderError::Unreachable(cause(error)),
            false => ProviderError::Incomplete,
        })?;

        let status = response.status();
        let advice = RetryAdvice::from_headers(response.headers(), jiff::Timestamp::now());
        let body = ResponseBody { response, idle_timeout };
        if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(body);
        }
        // The status is the news, even if its explanation never arrives.
        let text = body.text().await.unwrap_or_default();
        Err(ProviderError::from_response(status.as_u16(), &text, advice))
    }

    pub(crate) async fn fetch_metadata(
        &self,
        provider: &Provider,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, ProviderError> {
        let text = async { self.send(provider, path, body).await?.text().await };
        let text = timeout(METADATA_TIMEOUT, text).await.map_err(|_| {
            ProviderError::Unreachable(format!("no answer in {} s", METADATA_TIMEOUT.as_secs()))
        })??;
        serde_json::from_str(&text).map_err(|_| ProviderError::Malformed(text))
    }

    async fn client(&self, provider: &Provider) -> Result<&Client, ProviderError> {
        // A redirect would take the conversation to an address that the user did not choose.
        let builder =
            agentos_network::client().connect_timeout(CONNECT_TIMEOUT).redirect(Policy::none());
        let (client, builder) = match (provider.is_loopback(), provider.url.scheme()) {
            (true, "http") => (&self.loopback, builder.no_proxy().tls_certs_only([])),
            (true, _) => (&self.loopback_tls, builder.no_proxy()),
            (false, _) => (&self.remote, builder),
        };
        let build = || async {
            let built = spawn_blocking(|| builder.build().map_err(cause)).await;
            built.unwrap_or_else(|panic| Err(panic.to_string())).map_err(ProviderError::Unreachable)
        };
        client.get_or_try_init(build).await
    }
}

fn add_headers(provider: &Provider, request: &mut Request) {
    let key = provider.key.as_ref().map(|key| key.value.clone());
    let bearer = ("authorization", key.as_ref().map(|key| format!("Bearer {key}")));
    let is_compatible = request.url().path().starts_with(provider.url.path());
    let own = match provider.api {
        // Gateways that follow its earlier SDKs look for the key only in `x-api-key`.
        Api::Anthropic => {
            vec![bearer, ("x-api-key", key), ("anthropic-version", Some(anthropic::VERSION.into()))]
        }
        Api::OpenAi(Flavor::Gemini) if !is_compatible => vec![("x-goog-api-key", key)],
        _ => vec![bearer],
    };
    for (name, value) in own {
        if let Some(Ok(mut value)) = value.map(HeaderValue::try_from) {
            value.set_sensitive(true);
            request.headers_mut().insert(name, value);
        }
    }
    provider.headers.apply(request.headers_mut());
}

impl ResponseBody {
    pub(crate) async fn next(&mut self) -> Result<Option<impl AsRef<[u8]> + use<>>, ProviderError> {
        let chunk = timeout(self.idle_timeout, self.response.chunk()).await;
        chunk
            .map_err(|_| ProviderError::IdleTimeout(self.idle_timeout))?
            .map_err(|_| ProviderError::Incomplete)
    }

    pub(crate) async fn text(mut self) -> Result<String, ProviderError> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.next().await? {
            bytes.extend_from_slice(chunk.as_ref());
            if bytes.len() > MAX_RESPONSE_BYTES {
                return Err(ProviderError::TooLarge);
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
