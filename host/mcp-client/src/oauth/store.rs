//! A login as entries of the secrets file. Each token is one, so that every mask hides it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use agentos_home::{Home, secrets};
use agentos_protocol::{
    Code, Failure,
    secret::{Mask, StoredSecret},
};
use agentos_storage::Lock;
use rmcp::transport::auth::OAuthTokenResponse;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Account;

const RECORD: &str = "login";
const ACCESS_TOKEN: &str = "access_token";
const REFRESH_TOKEN: &str = "refresh_token";
const CLIENT_SECRET: &str = "client_secret";
/// A token is renewed this long before it expires, or half way if it lasts less than twice this.
const EXPIRY_MARGIN_SECONDS: u64 = 30;
/// Longer than another process's refresh can take.
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

/// It has no `Debug`, so that it cannot be logged by mistake.
#[derive(Clone)]
pub(super) struct Login {
    pub(super) record: LoginRecord,
    /// `None` once the authorization server has ended the login.
    pub(super) access_token: Option<String>,
    pub(super) refresh_token: Option<String>,
    pub(super) client_secret: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LoginRecord {
    /// The only address that the access token is sent to.
    pub(super) url: String,
    /// The only authorization server that the rest is sent to.
    pub(super) issuer: String,
    pub(super) client_id: String,
    pub(super) scopes: Vec<String>,
    /// The refusal that led to the authorization server.
    pub(super) challenge: Option<String>,
    /// In seconds since 1970.
    pub(super) renew_at: Option<u64>,
}

impl Login {
    /// Takes the tokens of an answer. One that has no refresh token leaves the old one.
    pub(super) fn accept(&mut self, response: &OAuthTokenResponse) {
        // Its getters are a trait of a crate that the library does not export.
        let response = json!(response);
        let text = |key| response[key].as_str().filter(|it| !it.is_empty()).map(String::from);
        self.access_token = text(ACCESS_TOKEN);
        self.refresh_token = text(REFRESH_TOKEN).or(self.refresh_token.take());
        self.record.renew_at = response["expires_in"]
            .as_u64()
            .map(|seconds| now().saturating_add(seconds - EXPIRY_MARGIN_SECONDS.min(seconds / 2)));
    }

    pub(super) fn is_due(&self) -> bool {
        self.record.renew_at.is_some_and(|time| now() >= time)
    }

    pub(super) fn secrets(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let parts = [
            (ACCESS_TOKEN, &self.access_token),
            (REFRESH_TOKEN, &self.refresh_token),
            (CLIENT_SECRET, &self.client_secret),
        ];
        parts.into_iter().filter_map(|(part, value)| Some((part, value.as_ref()?)))
    }

    pub(super) fn mask(&self) -> Mask {
        let mut mask = Mask::default();
        self.secrets().for_each(|(_, value)| mask.add(value));
        mask
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

impl Account {
    fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    /// A project may have another server of the same name.
    fn owns(&self, secret: &StoredSecret) -> bool {
        secret.mcp_server() == Some(&self.name) && secret.origin == Some(self.origin())
    }

    /// Returns the login, unless it was made for another address than the entry has now.
    pub(super) fn load(&self) -> Result<Option<Login>, Failure> {
        let stored = secrets::read(&self.home)?;
        let part = |part| {
            let name = StoredSecret::login_name(&self.name, part);
            stored.iter().find(|it| it.name == name && self.owns(it)).map(|it| it.value.clone())
        };
        let record = part(RECORD).and_then(|json| serde_json::from_str::<LoginRecord>(&json).ok());
        Ok(record.filter(|record| record.url == self.url.as_str()).map(|record| Login {
            record,
            access_token: part(ACCESS_TOKEN),
            refresh_token: part(REFRESH_TOKEN),
            client_secret: part(CLIENT_SECRET),
        }))
    }

    /// Replaces the whole login in one write. The caller holds [`lock`].
    pub(super) fn save(&self, login: &Login) -> Result<(), Failure> {
        let record = json!(login.record).to_string();
        let parts = login.secrets().chain([(RECORD, &record)]).map(|(part, value)| StoredSecret {
            plugin: None,
            name: StoredSecret::login_name(&self.name, part),
            origin: Some(self.origin()),
            value: value.clone(),
        });
        secrets::edit(&self.home, |stored| {
            stored.retain(|secret| !self.owns(secret));
            stored.extend(parts);
            Ok(())
        })
    }
}

/// Keeps other processes from this server's login. A refresh token may work only once, and a second
/// use can end the login.
pub(super) fn lock(home: &Home, server: &str) -> Result<Lock, Failure> {
    let name = agentos_protocol::PluginName::made_from(server);
    let path = home.secrets().with_extension(format!("{name}.lock"));
    Lock::acquire_while(&path, |waited| waited < LOCK_TIMEOUT)?.ok_or_else(|| {
        Failure::new(Code::TIMEOUT, "another process is renewing its login, and has not finished")
    })
}

/// Deletes every login under this name, and returns whether there was one.
pub(super) fn delete(home: &Home, server: &str) -> Result<bool, Failure> {
    let is_part = |secret: &StoredSecret| secret.mcp_server() == Some(server);
    if !secrets::read(home)?.iter().any(is_part) {
        return Ok(false);
    }
    secrets::edit(home, |stored| {
        stored.retain(|secret| !is_part(secret));
        Ok(true)
    })
}
