//! Requests to one registry: logging in, redirects, and replies of bounded size.

use std::time::Duration;

use agentos_network::{cause, is_secure};
use agentos_protocol::{Code, Failure};
use agentos_text as text;
use data_encoding::BASE64;
use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE},
    redirect::Policy,
};
use serde::Deserialize;
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::{
    Reference,
    challenge::Challenge,
    docker_login::{self, Login},
};

const MAX_REDIRECTS: usize = 10;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// A read timeout runs while a body is being sent, so an upload has a total one instead.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// Far more than a token or an error takes.
const MAX_REPLY_BYTES: u64 = 1 << 20;
const MAX_EXCERPT_BYTES: usize = 300;

pub(crate) struct Client {
    http: reqwest::Client,
    uploads: reqwest::Client,
    pub(crate) base: Url,
    host: String,
    authorization: Option<HeaderValue>,
    has_login: bool,
}

/// Returns another program's text on one short line.
pub(crate) fn excerpt(said: &str) -> String {
    let mut line = said.split_whitespace().collect::<Vec<_>>().join(" ");
    text::shorten(&mut line, MAX_EXCERPT_BYTES);
    line
}

/// Plain HTTP is only for a registry that is itself on loopback.
fn may_follow(from_https: bool, to: &Url) -> bool {
    to.scheme() == "https" || (!from_https && is_secure(to))
}

/// Reads a body of at most `limit` bytes. `what` names it in a failure.
pub(crate) async fn read_body(
    mut response: Response,
    limit: u64,
    what: &str,
) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    loop {
        match response.chunk().await {
            Ok(None) => return Ok(bytes),
            Ok(Some(chunk)) if (bytes.len() + chunk.len()) as u64 > limit => {
                let problem = format!("{what} is larger than {}", text::size(limit));
                return Err(Failure::new(Code::LIMIT, problem));
            }
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
            Err(error) => return Err(cut_short(what, bytes.len(), &cause(error))),
        }
    }
}

pub(crate) fn cut_short(what: &str, received: usize, cause: &str) -> Failure {
    let received = text::size(received as u64);
    Failure::failed(format!("the download of {what} was cut short after {received}: {cause}"))
        .hint("Try again.")
}

impl Client {
    pub(crate) fn new(reference: &Reference) -> Result<Self, Failure> {
        let base = reference.base_url()?;
        let is_https = base.scheme() == "https";
        let builder = || {
            let redirects = Policy::custom(move |attempt| match attempt.previous().len() {
                MAX_REDIRECTS.. => attempt.error("it redirects too often"),
                _ if may_follow(is_https, attempt.url()) => attempt.follow(),
                _ => attempt.error("it redirects away from HTTPS"),
            });
            let builder =
                agentos_network::client().redirect(redirects).connect_timeout(IDLE_TIMEOUT);
            if is_https { builder } else { builder.no_proxy() }
        };
        let failed = |error| Failure::failed(cause(error));
        Ok(Self {
            http: builder().read_timeout(IDLE_TIMEOUT).build().map_err(failed)?,
            uploads: builder().timeout(UPLOAD_TIMEOUT).build().map_err(failed)?,
            base,
            host: reference.host.clone(),
            authorization: None,
            has_login: false,
        })
    }

    /// Resolves a route of the repository, or an address that the registry gave.
    pub(crate) fn url(&self, relative: &str) -> Result<Url, Failure> {
        let url = self.base.join(relative).ok();
        url.filter(|url| may_follow(self.base.scheme() == "https", url)).ok_or_else(|| {
            let host = &self.host;
            Failure::failed(format!("{host} points to {:?}, which is not HTTPS", excerpt(relative)))
        })
    }

    /// Sends a request, and once more with a login if the registry asks for one. No other host is
    /// given the login, unless the registry names it as its token service.
    pub(crate) async fn send(
        &mut self,
        method: Method,
        url: &Url,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Failure> {
        let response = self.send_once(method.clone(), url, &fill).await?;
        let is_challenge = response.status() == StatusCode::UNAUTHORIZED
            && response.url().origin() == self.base.origin();
        let mut headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let challenge = headers.find_map(|header| Challenge::parse(header.to_str().ok()?));
        match challenge.filter(|_| is_challenge) {
            Some(challenge) => {
                self.log_in(challenge).await?;
                self.send_once(method, url, &fill).await
            }
            None => Ok(response),
        }
    }

    async fn send_once(
        &self,
        method: Method,
        url: &Url,
        fill: &impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Failure> {
        let http = if method == Method::PUT { &self.uploads } else { &self.http };
        let mut request = fill(http.request(method, url.clone()));
        if let Some(value) = &self.authorization
            && url.origin() == self.base.origin()
        {
            request = request.header(AUTHORIZATION, value);
        }
        request.send().await.map_err(|error| self.unreachable(error))
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        Failure::new(Code::UNAVAILABLE, format!("cannot reach {}: {}", self.host, cause(error)))
    }

    async fn log_in(&mut self, challenge: Challenge) -> Result<(), Failure> {
        let login = docker_login::find(&self.host).await?;
        self.has_login = login.is_some();
        let value = match (challenge, login) {
            (Challenge::Basic, Some(Login::Password { user, password })) => {
                format!("Basic {}", BASE64.encode(format!("{user}:{password}").as_bytes()))
            }
            (Challenge::Basic, _) => return Ok(()),
            (Challenge::Bearer { realm, service, scope }, login) => {
                let scopes = scope.iter().flat_map(|it| it.split(' ')).map(|it| ("scope", it));
                let fields: Vec<_> =
                    service.iter().map(|it| ("service", it.as_str())).chain(scopes).collect();
                format!("Bearer {}", self.fetch_token(self.url(&realm)?, &fields, login).await?)
            }
        };
        let mut value = HeaderValue::try_from(value).map_err(|_| self.no_token())?;
        value.set_sensitive(true);
        self.authorization = Some(value);
        Ok(())
    }

    async fn fetch_token(
        &self,
        mut realm: Url,
        fields: &[(&str, &str)],
        login: Option<Login>,
    ) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct TokenReply {
            token: Option<String>,
            access_token: Option<String>,
        }

        let request = if let Some(Login::IdentityToken(token)) = &login {
            let grant = [
                ("grant_type", "refresh_token"),
                ("refresh_token", token),
                ("client_id", "agentos"),
            ];
            let form = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(fields.iter().chain(&grant))
                .finish();
            self.http
                .post(realm)
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(form)
        } else {
            realm.query_pairs_mut().extend_pairs(fields);
            match login {
                Some(Login::Password { user, password }) => {
                    self.http.get(realm).basic_auth(user, Some(password))
                }
                _ => self.http.get(realm),
            }
        };
        let response = request.send().await.map_err(|error| self.unreachable(error))?;
        let body = read_body(self.check(response).await?, MAX_REPLY_BYTES, "the token").await?;
        let reply = serde_json::from_slice::<TokenReply>(&body).ok();
        let token = reply.and_then(|it| it.token.filter(|it| !it.is_empty()).or(it.access_token));
        token.ok_or_else(|| self.no_token())
    }

    fn no_token(&self) -> Failure {
        Failure::failed(format!("the login service of {} gave no usable token", self.host))
    }

    /// Turns any status but success into a failure, with the registry's own explanation.
    pub(crate) async fn check(&self, response: Response) -> Result<Response, Failure> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = read_body(response, MAX_REPLY_BYTES, "the error").await.unwrap_or_default();
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let said = body["errors"][0]["message"].as_str().map(|it| format!(": {}", excerpt(it)));
        let host = &self.host;
        let problem = format!("{host} answered {status}{}", said.unwrap_or_default());
        Err(match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if self.has_login => Failure::denied(
                problem,
            )
            .hint(format!(
                "It refused the stored login. Check the name, or log in again: docker login {host}"
            )),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Failure::denied(problem)
                .hint(format!("No login is stored for it. To store one: docker login {host}")),
            _ => Failure::failed(problem),
        })
    }
}
