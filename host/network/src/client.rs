//! What every HTTP client starts from, whether it is for a plugin, a model or a download.

use std::error::Error;

use http::{HeaderValue, header::ACCEPT_ENCODING};
use reqwest::ClientBuilder;

/// Returns a builder with TLS set up, and the user agent. It asks for no compression, which would
/// hold a stream back, and decodes a reply that is compressed all the same.
pub fn client() -> ClientBuilder {
    // It fails only if a provider is installed already, and that one will do.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let plain = [(ACCEPT_ENCODING, HeaderValue::from_static("identity"))];
    let builder = reqwest::Client::builder().default_headers(plain.into_iter().collect());
    builder.user_agent(concat!("agentos/", env!("CARGO_PKG_VERSION")))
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
