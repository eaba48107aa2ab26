//! Fetches a plugin's file.

use std::time::Duration;

use agentos_protocol::{Failure, plugin_management::MAX_PLUGIN_BYTES};
use reqwest::redirect::Policy;
use url::Url;

use crate::builds::too_large;

const MAX_REDIRECTS: usize = 10;
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const INSECURE: &str = "anyone on the way could change a download that is not HTTPS";

pub(crate) async fn download(url: &Url) -> Result<Vec<u8>, Failure> {
    if !agentos_network::is_secure(url) {
        return Err(Failure::failed(INSECURE)
            .hint("Use an https:// URL, or download it and install the file."));
    }
    let failed = |error: reqwest::Error| {
        Failure::failed(format!("the download failed: {}", agentos_network::cause(error)))
    };
    let is_https = url.scheme() == "https";
    let redirects = Policy::custom(move |attempt| match attempt.previous().len() {
        MAX_REDIRECTS.. => attempt.error("it redirects too often"),
        _ if attempt.url().scheme() == "https"
            || (!is_https && agentos_network::is_secure(attempt.url())) =>
        {
            attempt.follow()
        }
        _ => attempt.error(format!("it redirects away from HTTPS, and {INSECURE}")),
    });
    let client = agentos_network::client()
        .redirect(redirects)
        .connect_timeout(IDLE_TIMEOUT)
        .read_timeout(IDLE_TIMEOUT);
    let client = if is_https { client } else { client.no_proxy() };
    let mut response =
        client.build().map_err(failed)?.get(url.clone()).send().await.map_err(failed)?;
    if !response.status().is_success() {
        return Err(Failure::failed(format!("the server answered {}", response.status()))
            .hint("Check the URL."));
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() as u64 > MAX_PLUGIN_BYTES {
            return Err(too_large());
        }
    }
    Ok(bytes)
}
