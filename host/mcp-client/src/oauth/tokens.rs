//! The access token for each request to a server, and its renewal.
//!
//! The secrets file is read each time, so a login, a refresh or a logout in any process holds at once.

use std::{collections::VecDeque, sync::Arc};

use agentos_bus::blocking;
use agentos_home::config::OAuthGrant;
use agentos_protocol::{Failure, secret::Mask};
use parking_lot::Mutex;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, ClientCredentialsConfig,
    CredentialStore, InMemoryCredentialStore, OAuthClientConfig, OAuthTokenResponse,
    StoredCredentials,
};
use serde_json::json;

use super::{
    Account,
    store::{self, Login},
};

/// The secrets of the last few renewals, since an answer may still quote an earlier token.
const MAX_MASKED_SECRETS: usize = 12;

pub(crate) struct Tokens {
    pub(crate) account: Account,
    /// Held during a renewal, which a process that stops must wait for.
    renewing: Arc<tokio::sync::Mutex<()>>,
    seen: Mutex<VecDeque<String>>,
}

impl Tokens {
    pub(crate) fn new(account: Account, renewing: Arc<tokio::sync::Mutex<()>>) -> Self {
        Self { account, renewing, seen: Mutex::default() }
    }

    /// Returns a mask for what the server sends. A call's own mask is older than a token that was
    /// renewed for it.
    pub(crate) fn mask(&self) -> Mask {
        let mut mask = Mask::default();
        self.seen.lock().iter().for_each(|secret| mask.add(secret));
        mask
    }

    /// Returns the token to send, if there is one.
    pub(crate) async fn current(&self) -> Result<Option<String>, Failure> {
        let account = self.account.clone();
        let login = blocking(move || account.load()).await?;
        let is_due = login.as_ref().is_some_and(Login::is_due);
        Ok(match self.access_token(login) {
            // It may last a little longer. If not, the server refuses it and the failure comes again.
            Some(token) if is_due => self.renew(&token).await.ok().flatten().or(Some(token)),
            token => token,
        })
    }

    /// Returns a token in place of `stale`, or `None` if only a new login can give one.
    pub(crate) async fn renew(&self, stale: &str) -> Result<Option<String>, Failure> {
        let guard = self.renewing.clone().lock_owned().await;
        let account = self.account.clone();
        let stale = stale.to_owned();
        // In a task, since a cancelled call must not lose the only refresh token that still works.
        let renewal = tokio::spawn(async move {
            let _guard = guard;
            account.renew(&stale).await
        });
        Ok(self.access_token(renewal.await.map_err(Failure::failed)??))
    }

    fn access_token(&self, login: Option<Login>) -> Option<String> {
        let login = login?;
        let mut seen = self.seen.lock();
        for (_, secret) in login.secrets() {
            seen.retain(|old| old != secret);
            seen.push_front(secret.clone());
        }
        seen.truncate(MAX_MASKED_SECRETS);
        login.access_token
    }
}

impl Account {
    async fn renew(&self, stale: &str) -> Result<Option<Login>, Failure> {
        let this = self.clone();
        let (_lock, login) =
            blocking(move || Ok((store::lock(&this.home, &this.name)?, this.load()?))).await?;
        let mut login = match login {
            Some(login) if login.access_token.as_deref() == Some(stale) => login,
            // Another call or process was first.
            other => return Ok(other),
        };
        let needs_no_person = self.settings.grant == OAuthGrant::ClientCredentials;
        if login.refresh_token.is_none() && !needs_no_person {
            return Ok(None);
        }
        let (mut manager, discovery) = self.discover(login.record.challenge.as_deref()).await?;
        if issuer(&discovery.metadata) != login.record.issuer {
            return Ok(None);
        }
        if self.settings.client_id.as_ref() == Some(&login.record.client_id) {
            login.client_secret.clone_from(&self.settings.client_secret);
        }
        let response = match needs_no_person {
            true => self.exchange_client_credentials(&mut manager, &login).await,
            false => self.refresh(&mut manager, &login).await,
        };
        match response {
            Ok(response) => login.accept(&response),
            Err(AuthError::TokenRefreshRejected(_)) => {
                login.access_token = None;
                login.refresh_token = None;
            }
            Err(error) => {
                let failure = self.failure("its login was not renewed", &error, &login.mask());
                return Err(self.login_needed(&failure.message, None));
            }
        }
        let this = self.clone();
        blocking(move || this.save(&login).map(|()| Some(login))).await
    }

    async fn refresh(
        &self,
        manager: &mut AuthorizationManager,
        login: &Login,
    ) -> Result<OAuthTokenResponse, AuthError> {
        let Login { record, access_token, refresh_token, client_secret } = login;
        let tokens = json!({
            "token_type": "bearer",
            "access_token": access_token,
            "refresh_token": refresh_token,
        });
        let tokens = serde_json::from_value(tokens).ok();
        let credentials =
            StoredCredentials::new(record.client_id.clone(), tokens, Vec::new(), None);
        let store = InMemoryCredentialStore::new();
        store.save(credentials.with_issuer(Some(record.issuer.clone()))).await?;
        manager.set_credential_store(store);
        // A refresh sends no redirect address.
        let mut client = OAuthClientConfig::new(&record.client_id, self.url.as_str());
        client.client_secret.clone_from(client_secret);
        manager.configure_client(client)?;
        manager.refresh_token().await
    }

    pub(super) async fn exchange_client_credentials(
        &self,
        manager: &mut AuthorizationManager,
        login: &Login,
    ) -> Result<OAuthTokenResponse, AuthError> {
        let mut resource = self.url.clone();
        resource.set_query(None);
        let client = ClientCredentialsConfig::ClientSecret {
            client_id: login.record.client_id.clone(),
            client_secret: login.client_secret.clone().unwrap_or_default(),
            scopes: login.record.scopes.clone(),
            resource: Some(resource.into()),
        };
        manager.validate_client_credentials_metadata(&client)?;
        manager.configure_client_credentials(&client)?;
        manager.exchange_client_credentials(&client).await
    }
}

/// Returns what an authorization server is known by. One with no metadata has only its endpoint.
pub(super) fn issuer(metadata: &AuthorizationMetadata) -> String {
    metadata.issuer.as_ref().unwrap_or(&metadata.token_endpoint).clone()
}
