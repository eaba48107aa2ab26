//! `web_request`, and what every request shares.

use std::collections::BTreeMap;

use agentos_sdk::{Error, Result, Value, http::Request, tool};
use text_util::page;
use url::Url;

use crate::{body::Body, fetch::FINAL_URL_HEADER};

/// Send an HTTP request to an API. Gives the status, headers and raw body.
#[tool(external, category = "network")]
pub(crate) fn request(
    url: String,
    /// Default GET.
    #[read_when("GET", "HEAD", "get", "head", None)]
    method: Option<String>,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
) -> Result<String> {
    let method = method.map_or("GET".to_owned(), |method| method.to_ascii_uppercase());
    let mut request = start(&method, &parse_url(&url)?);
    if let Some(body) = body.filter(|body| !body.is_empty()) {
        if matches!(&*method, "GET" | "HEAD") {
            return Err(Error::new(format!("a {method} request cannot have a body"))
                .hint("Give a `method`, such as POST.")
                .with_code("invalid-arguments"));
        }
        if body.parse().is_ok_and(|json: Value| json.is_object() || json.is_array()) {
            request = request.header("content-type", "application/json");
        }
        request = request.body(body);
    }
    for (name, value) in headers.unwrap_or_default() {
        request = request.header(&name, value);
    }
    let response = request.send()?;

    let mut report = format!("Status {}\n", response.status);
    for (name, value) in response.headers.iter().filter(|(name, _)| name != FINAL_URL_HEADER) {
        report += &format!("{name}: {value}\n");
    }
    match Body::from_response(&response) {
        _ if response.body.is_empty() => {}
        Body::Html(text) | Body::Text(text) => report += &format!("\n{text}"),
        Body::Binary(what) => report += &format!("\n[The body is not text: it is {what}.]"),
    }
    // It has no pages, since getting another would send the request again.
    Ok(match page::split(&report) {
        (_, "") => report,
        (start, rest) => format!(
            "{start}\n[{} more bytes are left out. Ask the server for less, or use web_fetch, \
             which has pages.]",
            rest.len()
        ),
    })
}

pub(crate) fn start(method: &str, url: &Url) -> Request {
    // With no such header, a server is free to compress.
    Request::new(method, url).header("accept-encoding", "identity")
}

/// Parses an address as people write it, which may lack its `https://`.
pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let text = text.trim();
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::new(format!("{text:?} is not a web address: {cause}")).with_code("invalid-arguments")
    };
    let has_scheme = text.split_once("://").is_some_and(|(start, _)| !start.contains(['/', '?']));
    if !has_scheme && text.starts_with(['/', '.', '~']) {
        return Err(invalid(&"it names no host"));
    }
    let whole = if has_scheme { text.to_owned() } else { format!("https://{text}") };
    let url = Url::parse(&whole).map_err(|error| invalid(&error))?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid(&"only http and https can be used"));
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn address_is_completed_or_refused() {
        for (text, url) in [
            (" a.test/go?to=http://b.test ", "https://a.test/go?to=http://b.test"),
            ("http://bücher.test:81", "http://xn--bcher-kva.test:81/"),
        ] {
            assert_eq!(parse_url(text).unwrap().as_str(), url);
        }
        for text in ["", "file:///notes.txt", "/docs/page", "two words", "javascript:go()"] {
            assert_eq!(parse_url(text).unwrap_err().code(), "invalid-arguments", "{text}");
        }
    }
}
