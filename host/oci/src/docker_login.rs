//! The logins that `docker login` and `oras login` store.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use agentos_protocol::Failure;
use data_encoding::BASE64;
use serde::Deserialize;
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use crate::{client::excerpt, reference::DOCKER_HUB};

/// Long enough to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_secs(60);
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";
/// The user name with which a helper marks an identity token.
const TOKEN_USER: &str = "<token>";
/// The helpers' protocol has no other sign that there is no login.
const HELPER_NOT_FOUND: &str = "credentials not found";

pub(crate) enum Login {
    Password { user: String, password: String },
    IdentityToken(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DockerConfig {
    auths: Option<BTreeMap<String, StoredLogin>>,
    creds_store: Option<String>,
    cred_helpers: Option<BTreeMap<String, String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredLogin {
    auth: String,
    username: String,
    password: String,
    identitytoken: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HelperReply {
    username: String,
    secret: String,
}

fn config_file() -> Option<PathBuf> {
    let named = env::var_os("DOCKER_CONFIG").filter(|it| !it.is_empty()).map(PathBuf::from);
    Some(named.or_else(|| Some(env::home_dir()?.join(".docker")))?.join("config.json"))
}

/// Returns the host of a key, which may be a whole URL.
fn host_of(key: &str) -> &str {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest);
    match key.split('/').next().unwrap_or_default() {
        "index.docker.io" | "registry-1.docker.io" => DOCKER_HUB,
        host => host,
    }
}

fn entry_for<T>(entries: Option<BTreeMap<String, T>>, host: &str) -> Option<T> {
    let mut entries = entries?;
    let by_url = |(key, _): &(String, T)| host_of(key).eq_ignore_ascii_case(host);
    entries.remove(host).or_else(|| entries.into_iter().find(by_url).map(|(_, entry)| entry))
}

/// Returns the login for a registry. No failure quotes a secret.
pub(crate) async fn find(host: &str) -> Result<Option<Login>, Failure> {
    let Some(path) = config_file().filter(|path| path.exists()) else { return Ok(None) };
    let text = agentos_text::read(&path)?;
    if text.trim().is_empty() {
        return Ok(None);
    }
    let config: DockerConfig = serde_json::from_str(&text).map_err(|error| {
        Failure::failed(format!("{}, line {}: the file is damaged", path.display(), error.line()))
            .hint("Mend it, or delete it and log in again.")
    })?;
    let helper = entry_for(config.cred_helpers, host).or(config.creds_store);
    if let Some(helper) = helper.filter(|it| !it.is_empty())
        && let Some(login) = ask_helper(&helper, host).await?
    {
        return Ok(Some(login));
    }
    entry_for(config.auths, host).map_or(Ok(None), |stored| decode(stored, host, &path))
}

fn decode(stored: StoredLogin, host: &str, path: &Path) -> Result<Option<Login>, Failure> {
    let StoredLogin { auth, username: user, password, identitytoken } = stored;
    if !identitytoken.is_empty() {
        return Ok(Some(Login::IdentityToken(identitytoken)));
    }
    if auth.is_empty() {
        return Ok((!user.is_empty()).then_some(Login::Password { user, password }));
    }
    let pair = BASE64.decode(auth.as_bytes()).ok().and_then(|it| String::from_utf8(it).ok());
    match pair.as_ref().and_then(|pair| pair.split_once(':')) {
        Some((user, password)) => {
            Ok(Some(Login::Password { user: user.into(), password: password.into() }))
        }
        None => {
            Err(Failure::failed(format!("{}: the login for {host} is damaged", path.display()))
                .hint(format!("To store it again: docker login {host}")))
        }
    }
}

async fn ask_helper(helper: &str, host: &str) -> Result<Option<Login>, Failure> {
    let program = format!("docker-credential-{helper}");
    let failed = |cause: &str| {
        Failure::failed(format!("{program} gave no login for {host}: {cause}"))
            .hint("Docker's config.json names that helper, in credHelpers or credsStore.")
    };
    let run = async {
        let mut command = Command::new(&program);
        command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn()?;
        let server = if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host };
        if let Some(mut input) = child.stdin.take() {
            // One that exits without reading has its say through its status.
            input.write_all(server.as_bytes()).await.ok();
        }
        child.wait_with_output().await
    };
    let output = timeout(HELPER_TIMEOUT, run).await.map_err(|_| failed("it timed out"))?;
    let output = output.map_err(|error| failed(&error.to_string()))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        return if said.contains(HELPER_NOT_FOUND) {
            Ok(None)
        } else {
            Err(failed(&excerpt(&said)))
        };
    }
    let HelperReply { username: user, secret } =
        serde_json::from_slice(&output.stdout).map_err(|_| failed("its reply is not a login"))?;
    Ok(match user.as_str() {
        _ if secret.is_empty() => None,
        TOKEN_USER => Some(Login::IdentityToken(secret)),
        _ => Some(Login::Password { user, password: secret }),
    })
}
