//! `web_fetch`.

use agentos_sdk::{Error, Output, Result, data, http::Response, tool};
use text_util::page::{self, NextPage};
use url::Url;

use crate::{body::Body, html, request};

/// The header in which the host says where its redirects ended.
pub(crate) const FINAL_URL_HEADER: &str = "x-agentos-url";
/// Enough of an error page for the server's own explanation.
const MAX_QUOTED_BODY_BYTES: usize = 500;
const NO_TEXT_WARNING: &str = "The page has no text. It may need JavaScript, which is not run.";

#[data]
pub(crate) struct WebPage {
    url: String,
    text: String,
    truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<NextPage>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Read a web page as Markdown.
#[tool(read, category = "network")]
pub(crate) fn fetch(url: String, page: Option<usize>) -> Result<Output<WebPage>> {
    let requested = request::parse_url(&url)?;
    let accepted = "text/html, text/markdown, text/plain;q=0.9, */*;q=0.8";
    let response = request::start("GET", &requested).header("accept", accepted).send()?;
    let url =
        response.header(FINAL_URL_HEADER).and_then(|url| url.parse().ok()).unwrap_or(requested);
    require_success(&response, &url)?;
    let (text, had_errors) = readable_text(&response, &url)?;
    if text.trim().is_empty() {
        let warnings = vec![NO_TEXT_WARNING.to_owned()];
        let data =
            WebPage { url: url.into(), text: String::new(), truncated: true, next: None, warnings };
        return Ok(Output::new(format!("[{NO_TEXT_WARNING}]"), data));
    }
    let page = page::select(&text, page)?;
    let data = WebPage {
        url: url.into(),
        text: page.part_of(&text).to_owned(),
        truncated: had_errors || page.next.is_some(),
        next: page.next,
        warnings: Vec::new(),
    };
    Ok(Output::new(page.rendered, data))
}

pub(crate) fn require_success(response: &Response, url: &Url) -> Result {
    if (200..300).contains(&response.status) {
        return Ok(());
    }
    let (text, _) = readable_text(response, url).unwrap_or_default();
    let error = Error::new(format!("{url} answered with status {}", response.status))
        .hint(&text[..text.floor_char_boundary(MAX_QUOTED_BODY_BYTES)]);
    Err(if matches!(response.status, 404 | 410) { error.with_code("not-found") } else { error })
}

/// Returns the text, and whether invalid bytes in it became U+FFFD.
fn readable_text(response: &Response, url: &Url) -> Result<(String, bool)> {
    match Body::from_response(response) {
        Body::Text { text, is_html: true, had_errors } => {
            Ok((html::to_markdown(&text, url)?, had_errors))
        }
        Body::Text { text, had_errors, .. } => Ok((text, had_errors)),
        Body::Binary(what) => Err(Error::new(format!("{url} is not text: it is {what}"))
            .hint("Only pages and text can be read. Look for an HTML version.")),
    }
}
