//! What every HTTP client starts from, whether it is for a plugin, a model or a download.

use std::error::Error;

use reqwest::ClientBuilder;

/// With TLS set up, and the user agent.
pub fn client() -> ClientBuilder {
    // It fails only if a provider is installed already, and that one will do.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder().user_agent(concat!("agentos/", env!("CARGO_PKG_VERSION")))
}

/// The innermost error, since those around it say only that a request failed. It has no URL, which
/// may hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error: &dyn Error = &error.without_url();
    std::iter::successors(Some(error), |error| (*error).source())
        .last()
        .unwrap_or(error)
        .to_string()
}
