//! Logs in: finds the authorization server, registers with it, and turns its code into tokens.

use agentos_bus::blocking;
use agentos_home::config::OAuthGrant;
use agentos_protocol::{Code, Failure, secret::Mask};
use rmcp::transport::auth::{
    AuthorizationCallback, AuthorizationManager, AuthorizationMetadata, OAuthClientConfig,
};
use url::Url;

use super::{
    Account,
    callback::{CallbackServer, parameter},
    store::{self, Login, LoginRecord},
    tokens::issuer,
};
use crate::http::HttpClient;

const CLIENT_NAME: &str = "AgentOS";
/// The scope with which OpenID servers give a refresh token.
const OFFLINE_SCOPE: &str = "offline_access";
const MAX_REFUSAL_BYTES: usize = 300;

/// How far a login has come by itself.
pub enum LoginStep {
    /// The tokens are stored, since the entry's grant needs no person.
    Done,
    /// A person must agree in a browser.
    Pending(Box<PendingLogin>),
}

/// A login that waits for the browser.
pub struct PendingLogin {
    account: Account,
    manager: AuthorizationManager,
    login: Login,
    page: Url,
    callback: CallbackServer,
}

impl Account {
    /// Starts a login that asks for `more_scopes`, besides those that the last one had.
    pub async fn log_in(&self, more_scopes: &[String]) -> Result<LoginStep, Failure> {
        let challenge = HttpClient::new(None)?.challenge(&self.url, &self.headers).await?;
        let (mut manager, discovery) = self.discover(challenge.as_deref()).await?;
        if challenge.is_none() && !discovery.source.is_discovered() {
            return Err(Failure::failed("it asks for no login, and names no authorization server")
                .hint("To see whether it works as it is: agentos doctor"));
        }
        let metadata = discovery.metadata;
        let record = LoginRecord {
            url: self.url.to_string(),
            issuer: issuer(&metadata),
            client_id: String::new(),
            scopes: self.scopes(&manager, &metadata, more_scopes).await?,
            challenge,
            renew_at: None,
        };
        let mut login =
            Login { record, access_token: None, refresh_token: None, client_secret: None };
        if self.settings.grant == OAuthGrant::ClientCredentials {
            return self.log_in_as_client(manager, login).await.map(|()| LoginStep::Done);
        }

        let mut callback = CallbackServer::bind(self.settings.callback_port).await?;
        let scopes: Vec<&str> = login.record.scopes.iter().map(String::as_str).collect();
        let client = self.client(&mut manager, &metadata, &callback.address(), &scopes).await?;
        let page = async {
            manager.configure_client(client.clone())?;
            Ok(Url::parse(&manager.get_authorization_url(&scopes).await?)?)
        };
        let page = page
            .await
            .map_err(|it| self.failure("the login cannot start", &it, &Mask::default()))?;
        callback.serve(parameter(&page, "state").unwrap_or_default());
        login.record.client_id = client.client_id;
        login.client_secret = client.client_secret;
        let pending = PendingLogin { account: self.clone(), manager, login, page, callback };
        Ok(LoginStep::Pending(pending.into()))
    }

    async fn scopes(
        &self,
        manager: &AuthorizationManager,
        metadata: &AuthorizationMetadata,
        more: &[String],
    ) -> Result<Vec<String>, Failure> {
        let mut scopes = match self.settings.scopes.as_slice() {
            [] => manager.select_initial_scopes(&[]).await,
            configured => configured.to_vec(),
        };
        let this = self.clone();
        let earlier = blocking(move || this.load()).await?.map(|login| login.record);
        let earlier = earlier.filter(|record| record.issuer == issuer(metadata));
        // Scopes that the user has taken out of the entry do not come back unasked.
        let earlier = earlier.filter(|_| self.settings.scopes.is_empty() || !more.is_empty());
        for scope in earlier.iter().flat_map(|record| &record.scopes).chain(more) {
            if !scopes.contains(scope) {
                scopes.push(scope.clone());
            }
        }
        if self.settings.grant == OAuthGrant::ClientCredentials {
            scopes.retain(|scope| scope != OFFLINE_SCOPE);
        }
        Ok(scopes)
    }

    /// Chooses in the specification's order: the entry's client, its metadata document, a new one.
    async fn client(
        &self,
        manager: &mut AuthorizationManager,
        metadata: &AuthorizationMetadata,
        redirect: &str,
        scopes: &[&str],
    ) -> Result<OAuthClientConfig, Failure> {
        let takes_documents = metadata
            .additional_fields
            .get("client_id_metadata_document_supported")
            .is_some_and(|it| it == true);
        match (&self.settings.client_id, &self.settings.client_metadata_url) {
            (Some(id), _) => {
                let mut client = OAuthClientConfig::new(id, redirect);
                client.client_secret.clone_from(&self.settings.client_secret);
                Ok(client)
            }
            (None, Some(url)) if takes_documents => Ok(OAuthClientConfig::new(url, redirect)),
            _ => manager.register_client(CLIENT_NAME, redirect, scopes).await.map_err(|error| {
                self.failure("no client could be registered", &error, &Mask::default()).hint(
                    "Register one with the provider, for http://127.0.0.1:PORT/callback. Then set \
                     oauth.client_id and oauth.callback_port in the server's entry.",
                )
            }),
        }
    }

    async fn log_in_as_client(
        &self,
        mut manager: AuthorizationManager,
        mut login: Login,
    ) -> Result<(), Failure> {
        let (Some(id), Some(secret)) = (&self.settings.client_id, &self.settings.client_secret)
        else {
            let problem = "client_credentials needs oauth.client_id and oauth.client_secret";
            return Err(Failure::new(Code::INVALID_SETTINGS, problem));
        };
        login.record.client_id.clone_from(id);
        login.client_secret = Some(secret.clone());
        let response = self.exchange_client_credentials(&mut manager, &login).await;
        login.accept(&response.map_err(|it| self.failure("it gave no token", &it, &login.mask()))?);
        self.store(login).await
    }

    async fn store(&self, login: Login) -> Result<(), Failure> {
        let this = self.clone();
        blocking(move || {
            let _lock = store::lock(&this.home, &this.name)?;
            this.save(&login)
        })
        .await
    }
}

impl PendingLogin {
    /// Returns the page on which the person logs in. It is `https://`, or on this machine.
    pub fn page(&self) -> &str {
        self.page.as_str()
    }

    /// Waits for a browser on this machine, and returns the address that it came back to. It is safe
    /// to use in `select!`.
    pub async fn redirected(&mut self) -> Url {
        self.callback.next().await
    }

    /// Checks the address that a browser on another machine ended at.
    pub fn parse_redirect(&self, pasted: &str) -> Result<Url, Failure> {
        let state = parameter(&self.page, "state");
        let url = Url::parse(pasted.trim()).ok().filter(|url| parameter(url, "state") == state);
        url.ok_or_else(|| {
            Failure::new(Code::INVALID_ARGUMENTS, "that is not the address that this login ends at")
                .hint(format!("Paste all of it. It starts with {}?", self.callback.address()))
        })
    }

    /// Gets the tokens for the code in `redirect`, and stores them.
    pub async fn finish(self, redirect: &Url) -> Result<(), Failure> {
        let Self { account, manager, mut login, .. } = self;
        if let Some(error) = parameter(redirect, "error") {
            let mut words = parameter(redirect, "error_description").unwrap_or(error);
            agentos_text::shorten(&mut words, MAX_REFUSAL_BYTES);
            return Err(Failure::denied(format!("the login was refused: {words:?}")));
        }
        let exchange = async {
            let AuthorizationCallback { code, csrf_token, issuer, .. } =
                AuthorizationCallback::from_redirect_url(redirect.as_str())?;
            manager.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref()).await
        };
        let response = exchange.await;
        login.accept(
            &response.map_err(|it| account.failure("it gave no token", &it, &login.mask()))?,
        );
        account.store(login).await
    }
}
