//! `web_fetch`.

use agentos_sdk::{Error, Result, http::Response, tool};
use text_util::page;
use url::Url;

use crate::{body::Body, html, request};

/// The header in which the host says where its redirects ended.
pub(crate) const FINAL_URL_HEADER: &str = "x-agentos-url";
/// Enough of an error page for the server's own explanation.
const MAX_QUOTED_BODY_BYTES: usize = 500;

/// Read a web page as Markdown.
#[tool(read, category = "network")]
pub(crate) fn fetch(url: String, page: Option<usize>) -> Result<String> {
    let requested = request::parse_url(&url)?;
    let accepted = "text/html, text/markdown, text/plain;q=0.9, */*;q=0.8";
    let response = request::start("GET", &requested).header("accept", accepted).send()?;
    let url =
        response.header(FINAL_URL_HEADER).and_then(|url| url.parse().ok()).unwrap_or(requested);
    require_success(&response, &url)?;
    let text = readable_text(&response, &url)?;
    if text.trim().is_empty() {
        return Ok("[The page has no text. It may need JavaScript, which is not run.]".to_owned());
    }
    page::select(&text, page)
}

pub(crate) fn require_success(response: &Response, url: &Url) -> Result {
    if (200..300).contains(&response.status) {
        return Ok(());
    }
    let text = readable_text(response, url).unwrap_or_default();
    let error = Error::new(format!("{url} answered with status {}", response.status))
        .hint(&text[..text.floor_char_boundary(MAX_QUOTED_BODY_BYTES)]);
    Err(if matches!(response.status, 404 | 410) { error.with_code("not-found") } else { error })
}

fn readable_text(response: &Response, url: &Url) -> Result<String> {
    match Body::from_response(response) {
        Body::Html(source) => Ok(html::to_markdown(&source, url)),
        Body::Text(text) => Ok(text),
        Body::Binary(what) => Err(Error::new(format!("{url} is not text: it is {what}"))
            .hint("Only pages and text can be read. Look for an HTML version.")),
    }
}
