//! HTTP to a provider, with a limit on every wait.

use std::time::Duration;

use agentos_network::cause;
use reqwest::{
    Client, RequestBuilder, Response, StatusCode, Upgraded,
    header::{
        CONNECTION, CONTENT_TYPE, RETRY_AFTER, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE,
    },
    redirect::Policy,
};
use serde_json::Value;
use tokio::{sync::OnceCell, task::spawn_blocking, time::timeout};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;

use crate::{
    anthropic,
    fault::{self, Fault},
    provider::{Api, Provider},
    stream::LARGEST_REPLY,
};

/// Far shorter than the idle limit, so that a host that is off is reported soon.
const CONNECT_TIME: Duration = Duration::from_secs(10);
/// A look-up loads no model, and has to end well within its request's deadline.
const LOOK_UP_TIME: Duration = Duration::from_secs(20);

/// Each client is built on first use, since loading the system's certificates is slow.
#[derive(Default)]
pub(crate) struct Transport {
    loopback: OnceCell<Client>,
    loopback_tls: OnceCell<Client>,
    remote: OnceCell<Client>,
}

pub(crate) struct Body {
    response: Response,
    idle: Duration,
}

impl Transport {
    /// A POST when there is a body, and otherwise a GET.
    pub(crate) async fn send(
        &self,
        provider: &Provider,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Body, Fault> {
        let client = self.client(provider).await?;
        let request = match body {
            Some(body) => client.post(provider.endpoint(path)).json(body),
            None => client.get(provider.endpoint(path)),
        };
        Self::exchange(provider, request).await
    }

    /// A POST of something other than JSON.
    pub(crate) async fn upload(
        &self,
        provider: &Provider,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Body, Fault> {
        let request = self.client(provider).await?.post(provider.endpoint(path));
        Self::exchange(provider, request.header(CONTENT_TYPE, content_type).body(body)).await
    }

    /// The connection for a WebSocket, with the same proxy and certificates as any request.
    pub(crate) async fn upgrade(&self, provider: &Provider, path: &str) -> Result<Upgraded, Fault> {
        let request = self.client(provider).await?.get(provider.endpoint(path));
        let request = request
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, generate_key());
        let body = Self::exchange(provider, request).await?;
        if body.response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(Fault::Garbled(body.text().await?));
        }
        body.response.upgrade().await.map_err(|_| Fault::CutShort)
    }

    async fn exchange(provider: &Provider, mut request: RequestBuilder) -> Result<Body, Fault> {
        if let Some(key) = &provider.key {
            request = request.bearer_auth(&key.value);
        }
        if provider.api == Api::Anthropic {
            request = request.header("anthropic-version", anthropic::VERSION);
            // Gateways that follow its earlier SDKs look for the key only here.
            if let Some(key) = &provider.key {
                request = request.header("x-api-key", &key.value);
            }
        }
        let idle = provider.idle;
        let response = timeout(idle, request.send()).await.map_err(|_| Fault::Silent(idle))?;
        let response = response.map_err(|error| match error.is_connect() {
            true => Fault::Unreachable(cause(error)),
            false => Fault::CutShort,
        })?;

        let status = response.status();
        let retry_after = response.headers().get(RETRY_AFTER).and_then(|value| {
            fault::parse_retry_after(value.to_str().ok()?, jiff::Timestamp::now())
        });
        let body = Body { response, idle };
        if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
            return Ok(body);
        }
        // The status is the news, even if its explanation never arrives.
        let text = body.text().await.unwrap_or_default();
        Err(Fault::refused(status.as_u16(), &text, retry_after))
    }

    pub(crate) async fn look_up(
        &self,
        provider: &Provider,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Value, Fault> {
        let text = async { self.send(provider, path, body).await?.text().await };
        let text = timeout(LOOK_UP_TIME, text).await.map_err(|_| {
            Fault::Unreachable(format!("no answer in {} s", LOOK_UP_TIME.as_secs()))
        })??;
        serde_json::from_str(&text).map_err(|_| Fault::Garbled(text))
    }

    async fn client(&self, provider: &Provider) -> Result<&Client, Fault> {
        // A redirect would take the conversation to an address that the person did not choose.
        let builder =
            agentos_network::client().connect_timeout(CONNECT_TIME).redirect(Policy::none());
        let (client, builder) = match (provider.is_loopback(), provider.url.scheme()) {
            (true, "http") => (&self.loopback, builder.no_proxy().tls_certs_only([])),
            (true, _) => (&self.loopback_tls, builder.no_proxy()),
            (false, _) => (&self.remote, builder),
        };
        let build = || async {
            let built = spawn_blocking(|| builder.build().map_err(cause)).await;
            built.unwrap_or_else(|panic| Err(panic.to_string())).map_err(Fault::Unreachable)
        };
        client.get_or_try_init(build).await
    }
}

impl Body {
    pub(crate) async fn next(&mut self) -> Result<Option<impl AsRef<[u8]> + use<>>, Fault> {
        let chunk = timeout(self.idle, self.response.chunk()).await;
        chunk.map_err(|_| Fault::Silent(self.idle))?.map_err(|_| Fault::CutShort)
    }

    pub(crate) async fn text(mut self) -> Result<String, Fault> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.next().await? {
            bytes.extend_from_slice(chunk.as_ref());
            if bytes.len() > LARGEST_REPLY {
                return Err(Fault::TooLarge);
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
