//! OAuth for hosted servers. The library speaks the protocol, and this keeps its tokens among the
//! home's secrets, for every process.

mod callback;
mod login;
mod logout;
mod store;
mod tokens;

use std::collections::BTreeMap;

use agentos_home::{
    Home,
    config::{McpOAuth, McpServer},
};
use agentos_protocol::{Code, Failure, secret::Mask};
use agentos_text as text;
pub use login::{LoginStep, PendingLogin};
pub use logout::{Logout, log_out};
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadataResolution as Discovery,
};
pub(crate) use tokens::Tokens;
use url::{Host, Url};

use crate::{
    config::{self, Target},
    errors,
};

/// An authorization server's refusal may carry a whole web page.
const MAX_CAUSE_BYTES: usize = 400;

/// The user's standing with one hosted server, whether or not they have logged in.
#[derive(Clone)]
pub struct Account {
    home: Home,
    /// The server's key in the config.
    name: String,
    url: Url,
    headers: BTreeMap<String, String>,
    settings: McpOAuth,
}

impl Account {
    /// Fails for an entry that no login could apply to, and says why.
    pub fn new(home: &Home, name: &str, entry: &McpServer) -> Result<Self, Failure> {
        let target = config::target(entry, |name| std::env::var(name).ok())?;
        let Target::Http { url, headers, oauth } = target else {
            return Err(Failure::failed(
                "it is a command, and only a server with a `url` has a login",
            )
            .hint("Give it its keys in `env`."));
        };
        if headers.keys().any(|header| header.eq_ignore_ascii_case("authorization")) {
            return Err(Failure::failed("its entry has an Authorization header")
                .hint("To use a login in its place, take that out of config.yaml."));
        }
        check_encrypted("its url", url.as_str())?;
        Ok(Self { home: home.clone(), name: name.into(), url, headers, settings: *oauth })
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    /// Returns whether there is a token, which the server may yet refuse.
    pub fn is_logged_in(&self) -> Result<bool, Failure> {
        Ok(self.load()?.is_some_and(|login| login.access_token.is_some()))
    }

    /// Finds the authorization server. `challenge` is the `WWW-Authenticate` of the server's refusal.
    async fn discover(
        &self,
        challenge: Option<&str>,
    ) -> Result<(AuthorizationManager, Discovery), Failure> {
        // It chooses the TLS provider, which the library's own client needs.
        drop(agentos_network::client());
        let discovering = async {
            // A server may name any address, so only the user can point it into their network.
            let mut manager = match &self.settings.issuer {
                Some(issuer) => {
                    let url = self.url.clone();
                    let mut manager =
                        AuthorizationManager::new_allowing_private_addresses(url).await?;
                    manager.set_expected_issuer(issuer)?;
                    manager
                }
                None => AuthorizationManager::new(self.url.clone()).await?,
            };
            let discovery = manager.resolve_metadata_from_challenge(challenge).await?;
            manager.set_metadata(discovery.metadata.clone());
            Ok((manager, discovery))
        };
        let (manager, discovery) = discovering.await.map_err(|error| {
            self.failure("its authorization server was not found", &error, &Mask::default())
                .hint("If that is on a private network, name it in the entry's oauth.issuer.")
        })?;
        let metadata = &discovery.metadata;
        check_encrypted("its login page", &metadata.authorization_endpoint)?;
        check_encrypted("its token endpoint", &metadata.token_endpoint)?;
        if let Some(endpoint) = &metadata.registration_endpoint {
            check_encrypted("its registration endpoint", endpoint)?;
        }
        Ok((manager, discovery))
    }

    /// Returns the library's error without secrets, or a key that the server's address has.
    fn failure(&self, what: &str, error: &AuthError, mask: &Mask) -> Failure {
        let mut cause = match error {
            AuthError::DiscoveryRequestFailed { source, .. } => errors::describe(&**source),
            error => error.to_string(),
        };
        let mut mask = mask.clone();
        self.url.query().iter().for_each(|query| mask.add(query));
        self.settings.client_secret.iter().for_each(|secret| mask.add(secret));
        mask.text(&mut cause);
        text::shorten(&mut cause, MAX_CAUSE_BYTES);
        Failure::failed(format!("{what}: {}", cause.replace(char::is_control, " ")))
    }

    /// Returns the failure that only a person can mend. `scope` is what the server found lacking.
    pub(crate) fn login_needed(&self, problem: &str, scope: Option<&str>) -> Failure {
        let scopes = scope.into_iter().flat_map(str::split_whitespace);
        let mut flags: String = scopes.map(|it| format!(" --scope={}", text::quote(it))).collect();
        if flags.len() > MAX_CAUSE_BYTES {
            flags.clear();
        }
        Failure::new(Code::KEY_MISSING, problem)
            .hint(format!("To log in: agentos mcp login {}{flags}", text::quote(&self.name)))
    }
}

/// Tokens and codes cross a network only under TLS.
fn check_encrypted(what: &str, address: &str) -> Result<(), Failure> {
    let is_loopback = |url: &Url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    match Url::parse(address) {
        Ok(url) if url.scheme() == "https" || (url.scheme() == "http" && is_loopback(&url)) => {
            Ok(())
        }
        _ => Err(Failure::denied(format!("{what} is not https://, which a login needs"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_https_and_loopback_carry_a_login() {
        for allowed in
            ["https://a.example/x", "http://127.0.0.1:1/", "http://localhost", "http://[::1]"]
        {
            assert_eq!(check_encrypted("it", allowed), Ok(()));
        }
        for refused in ["http://a.example", "http://localhost.a.example", "file:///x", "-flag"] {
            assert_eq!(check_encrypted("it", refused).unwrap_err().code, Code::DENIED);
        }
    }
}
