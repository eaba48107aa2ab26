//! Sends a login's token with each request, and renews it when the server refuses it.

use std::{collections::BTreeMap, io};

use agentos_protocol::{Failure, secret::Mask};
use rmcp::{model::ProtocolVersion, transport::auth::WWWAuthenticateParams};
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use super::{Headers, HttpClient, HttpError, parse_headers};
use crate::{errors, server::START_TIMEOUT};

/// Some servers let anyone `initialize`, and that would leave a session behind.
const PROBE_METHOD: &str = "tools/list";

impl HttpClient {
    pub(super) fn mask(&self) -> Mask {
        self.tokens.as_ref().map(|tokens| tokens.mask()).unwrap_or_default()
    }

    /// A request that got 401 was not acted on, so it is safe to send once more.
    pub(super) async fn authorized<T, F: Future<Output = Result<T, HttpError>>>(
        &self,
        send: impl Fn(Option<String>) -> F,
    ) -> Result<T, HttpError> {
        let Some(tokens) = &self.tokens else { return send(None).await };
        let token = tokens.current().await.map_err(carry)?;
        let mut outcome = send(token.clone()).await;
        if matches!(outcome, Err(HttpError::AuthRequired(_)))
            && let Some(refused) = &token
            && let Some(renewed) = tokens.renew(refused).await.map_err(carry)?
        {
            outcome = send(Some(renewed)).await;
        }
        let account = &tokens.account;
        outcome.map_err(|error| {
            let (problem, mut challenge) = match error {
                HttpError::AuthRequired(_) if token.is_some() => {
                    return carry(account.login_needed("its login has ended", None));
                }
                HttpError::AuthRequired(_) => {
                    let failure = account.login_needed("it needs a login", None);
                    return carry(
                        failure.hint("If it takes a key instead, put that in its `headers`."),
                    );
                }
                HttpError::InsufficientScope(it) => {
                    ("it needs a login that allows more", it.www_authenticate_header)
                }
                error => return error,
            };
            tokens.mask().text(&mut challenge);
            let scope = WWWAuthenticateParams::parse(&challenge, account.url()).scope;
            carry(account.login_needed(problem, scope.as_deref()))
        })
    }

    /// Returns the `WWW-Authenticate` with which the server refuses a stranger, if it does.
    pub(crate) async fn challenge(
        &self,
        url: &Url,
        headers: &BTreeMap<String, String>,
    ) -> Result<Option<String>, Failure> {
        let headers = parse_headers(headers)?;
        if let Some(challenge) = self.probe(url, headers.clone(), json!({})).await? {
            return Ok(Some(challenge));
        }
        // A server of only the later protocol may refuse the form of a request before its sender.
        let version = ProtocolVersion::V_2026_07_28;
        let named = [("mcp-protocol-version", version.as_str()), ("mcp-method", PROBE_METHOD)];
        let named = named.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let headers = headers.into_iter().chain(parse_headers(&named.into())?).collect();
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        self.probe(url, headers, json!({"_meta": meta})).await
    }

    async fn probe(
        &self,
        url: &Url,
        headers: Headers,
        params: Value,
    ) -> Result<Option<String>, Failure> {
        let request = json!({"jsonrpc": "2.0", "id": 0, "method": PROBE_METHOD, "params": params});
        let request = serde_json::from_value(request).map_err(Failure::failed)?;
        let probe = self.exchange(url.as_str().into(), &request, None, None, headers);
        let unreachable = |cause| {
            Failure::failed(format!("it did not connect: {cause}"))
                .hint("Check its `url` in config.yaml.")
        };
        match timeout(START_TIMEOUT, probe).await {
            Ok(Err(HttpError::AuthRequired(it))) => Ok(Some(it.www_authenticate_header)),
            Ok(Err(HttpError::InsufficientScope(it))) => Ok(Some(it.www_authenticate_header)),
            Ok(Err(error @ HttpError::Client(_))) => Err(unreachable(errors::describe(&error))),
            Ok(_) => Ok(None),
            Err(_) => Err(unreachable(format!("no answer came in {START_TIMEOUT:?}"))),
        }
    }
}

/// Takes a failure through the library, to [`errors::login_failure`].
fn carry(failure: Failure) -> HttpError {
    HttpError::Io(io::Error::other(failure))
}
