//! Logs out: deletes the tokens, and revokes them where the authorization server can.

use std::time::Duration;

use agentos_bus::blocking;
use agentos_home::{Home, config::McpServer};
use agentos_protocol::Failure;
use reqwest::{header::CONTENT_TYPE, redirect::Policy};
use serde_json::Value;
use tokio::time::timeout;
use url::{Url, form_urlencoded};

use super::{
    Account, check_encrypted,
    store::{self, Login},
    tokens::issuer,
};

const REVOKE_TIMEOUT: Duration = Duration::from_secs(15);

/// How a logout ended. No token is stored after any of them.
pub enum Logout {
    /// There was no login.
    NotLoggedIn,
    /// The tokens no longer work.
    Revoked,
    /// The tokens work until they expire, for this reason.
    NotRevoked(Failure),
}

/// Ends the login under this name. `entry` is `None` for a server that has left the config.
pub async fn log_out(
    home: &Home,
    name: &str,
    entry: Option<&McpServer>,
) -> Result<Logout, Failure> {
    let account = entry.and_then(|entry| Account::new(home, name, entry).ok());
    let home = home.clone();
    let name = name.to_owned();
    let (login, was_stored) = blocking(move || {
        let _lock = store::lock(&home, &name)?;
        let login = account.as_ref().map(Account::load).transpose()?.flatten();
        Ok((account.zip(login), store::delete(&home, &name)?))
    })
    .await?;
    let outcome = match login {
        Some((account, login)) => timeout(REVOKE_TIMEOUT, account.revoke(&login)).await,
        None if was_stored => {
            Ok(Err(Failure::failed("no entry has the address that they were for")))
        }
        None => return Ok(Logout::NotLoggedIn),
    };
    Ok(match outcome {
        Ok(Ok(())) => Logout::Revoked,
        Ok(Err(failure)) => Logout::NotRevoked(failure),
        Err(_) => {
            Logout::NotRevoked(Failure::failed(format!("no answer came in {REVOKE_TIMEOUT:?}")))
        }
    })
}

impl Account {
    /// Follows RFC 7009, which the library lacks.
    async fn revoke(&self, login: &Login) -> Result<(), Failure> {
        let metadata = self.discover(login.record.challenge.as_deref()).await?.1.metadata;
        if issuer(&metadata) != login.record.issuer {
            return Err(Failure::failed("it has another authorization server now"));
        }
        let field = |key| metadata.additional_fields.get(key);
        let endpoint = field("revocation_endpoint").and_then(Value::as_str);
        let endpoint =
            endpoint.ok_or_else(|| Failure::failed("it offers no way to revoke them"))?;
        check_encrypted("its revocation endpoint", endpoint)?;
        let host =
            |address| Url::parse(address).ok().and_then(|url| url.host().map(|it| it.to_owned()));
        // This request does not pass the library's checks of addresses, as the token's did.
        if host(endpoint) != host(&metadata.token_endpoint) {
            return Err(Failure::failed(
                "its revocation endpoint is on another host than its tokens",
            ));
        }
        let methods = field("revocation_endpoint_auth_methods_supported")
            .or(field("token_endpoint_auth_methods_supported"))
            .and_then(Value::as_array);
        let takes_basic =
            methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        let client = agentos_network::client().redirect(Policy::none()).build();
        let client = client.map_err(Failure::failed)?;
        let id = &login.record.client_id;
        let encoded =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();

        let tokens =
            [("refresh_token", &login.refresh_token), ("access_token", &login.access_token)];
        for (kind, token) in tokens {
            let Some(token) = token else { continue };
            let mut request = client.post(endpoint);
            let mut body = format!("token={}&token_type_hint={kind}", encoded(token));
            match &login.client_secret {
                Some(secret) if takes_basic => {
                    request = request.basic_auth(encoded(id), Some(encoded(secret)));
                }
                Some(secret) => {
                    body +=
                        &format!("&client_id={}&client_secret={}", encoded(id), encoded(secret));
                }
                None => body += &format!("&client_id={}", encoded(id)),
            }
            let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            let response = request.body(body).send().await;
            let status =
                response.map_err(|it| Failure::failed(agentos_network::cause(it)))?.status();
            if !status.is_success() {
                return Err(Failure::failed(format!("it answered HTTP {status} for the {kind}")));
            }
        }
        Ok(())
    }
}
