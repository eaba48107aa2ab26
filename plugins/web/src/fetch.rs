//! `web_fetch`.

use agentos_sdk::{
    Error, Output, Result, data,
    documents::{self, Images, Selection},
    http::{Request, Response},
    tool,
};
use text_util::{
    document::{self, Container},
    page::{self, NextPage},
};
use url::{Position, Url};

use crate::{
    body::Body,
    html::{self, Page},
    request,
};

/// The header in which the host says where its redirects ended.
pub(crate) const FINAL_URL_HEADER: &str = "x-agentos-url";
/// Enough of an error page for the server's own explanation.
const MAX_QUOTED_BODY_BYTES: usize = 500;
const MAX_FORWARDS: usize = 5;
const ACCEPTED_TYPES: &str = "text/html, text/markdown, text/plain;q=0.9, */*;q=0.8";
const PLACEHOLDER_WARNING: &str =
    "Some or all of this is a placeholder. The content needs JavaScript, which is not run.";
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

/// Read a web page or PDF as Markdown.
#[tool(read, category = "network")]
pub(crate) fn fetch(url: String, page: Option<usize>) -> Result<Output<WebPage>> {
    let (url, Page { text, has_placeholder, mut warnings, images, .. }, had_errors) =
        follow(request::parse_url(&url)?)?;
    if text.trim().is_empty() && warnings.is_empty() {
        let warnings = vec![NO_TEXT_WARNING.to_owned()];
        let data =
            WebPage { url: url.into(), text: String::new(), truncated: true, next: None, warnings };
        return Ok(Output::new(format!("[{NO_TEXT_WARNING}]"), data));
    }
    let page = page::select(&text, page)?;
    let images = images.into_iter().filter(|_| page.range.start == 0);
    warnings.extend(has_placeholder.then(|| PLACEHOLDER_WARNING.to_owned()));
    let notes: String = warnings.iter().map(|warning| format!("\n[{warning}]")).collect();
    let data = WebPage {
        url: url.into(),
        text: page.part_of(&text).to_owned(),
        truncated: had_errors || !warnings.is_empty() || page.next.is_some(),
        next: page.next,
        warnings,
    };
    Ok(images.fold(Output::new(page.rendered + &notes, data), Output::with_media))
}

/// Returns the page at the end of all forwarding, with its address and whether it had invalid bytes.
fn follow(first: Url) -> Result<(Url, Page, bool)> {
    let mut url = first.clone();
    let mut cookies = Vec::<String>::new();
    let mut with_text = None;
    for _ in 0..=MAX_FORWARDS {
        let (response, reached, (page, had_errors)) = match (get(&url, &cookies), with_text.take())
        {
            // A page that leads on to a download is itself what there is to read.
            (Err(_), Some(earlier)) => return Ok(earlier),
            (outcome, _) => outcome?,
        };
        let refresh =
            response.header("refresh").and_then(|it| html::refresh_target(it, page.is_stub));
        let next = refresh.and_then(|it| reached.join(&it).ok()).or(page.forward.clone());
        let has_new_cookie =
            keep_cookies(&mut cookies, &response, reached.origin() == url.origin());
        // A page that only reloads itself has nothing more to give.
        let leads_on = |next: &Url| {
            matches!(next.scheme(), "http" | "https")
                && (next[..Position::AfterQuery] != reached[..Position::AfterQuery]
                    || (has_new_cookie && page.is_stub))
        };
        let Some(next) = next.filter(leads_on) else { return Ok((reached, page, had_errors)) };
        if next.origin() != reached.origin() {
            cookies.clear();
        }
        with_text = (!page.is_stub).then_some((reached, page, had_errors));
        url = next;
    }
    Err(Error::new(format!("{first} sent the reader on more than {MAX_FORWARDS} times")))
}

/// Returns a successful response, the address where its redirects ended, and its page.
fn get(url: &Url, cookies: &[String]) -> Result<(Response, Url, (Page, bool))> {
    let mut request = Request::new("GET", url).header("accept", ACCEPTED_TYPES);
    if !cookies.is_empty() {
        request = request.header("cookie", cookies.join("; "));
    }
    let response = request.send()?;
    let reached = response.header(FINAL_URL_HEADER).and_then(|it| it.parse().ok());
    let reached = reached.unwrap_or(url.clone());
    require_success(&response, &reached)?;
    let page = readable_page(&response, &reached)?;
    Ok((response, reached, page))
}

/// Adds a response's cookies to those of its origin, and returns whether one has a new name.
fn keep_cookies(cookies: &mut Vec<String>, response: &Response, is_same_origin: bool) -> bool {
    cookies.retain(|_| is_same_origin);
    let count = cookies.len();
    for (_, value) in response.headers.iter().filter(|(name, _)| name == "set-cookie") {
        let pair = value.split(';').next().unwrap_or_default();
        cookies.retain(|old| old.split('=').next() != pair.split('=').next());
        cookies.push(pair.into());
    }
    cookies.len() > count
}

pub(crate) fn require_success(response: &Response, url: &Url) -> Result {
    if (200..300).contains(&response.status) {
        return Ok(());
    }
    let (Page { text, .. }, _) = readable_page(response, url).unwrap_or_default();
    let error = Error::new(format!("{url} answered with status {}", response.status))
        .hint(&text[..text.floor_char_boundary(MAX_QUOTED_BODY_BYTES)]);
    Err(if matches!(response.status, 404 | 410) { error.with_code("not-found") } else { error })
}

/// Returns the page, and whether invalid bytes in it became U+FFFD.
fn readable_page(response: &Response, url: &Url) -> Result<(Page, bool)> {
    if Container::of(&response.body, url.path()) == Some(Container::Document) {
        let document = documents::read(&response.body, &Selection::default().images(Images::Scans))
            .map_err(|error| {
                Error::new(format!("cannot read {url}: {error}")).with_code(error.code())
            })?;
        let warnings = document::warnings(&document);
        return Ok((
            Page { text: document.text, warnings, images: document.images, ..Page::default() },
            false,
        ));
    }
    match Body::from_response(response) {
        Body::Text { text, is_html: true, had_errors } => Ok((html::read(&text, url)?, had_errors)),
        Body::Text { text, had_errors, .. } => {
            Ok((Page { is_stub: text.trim().is_empty(), text, ..Page::default() }, had_errors))
        }
        Body::Binary(what) => Err(Error::new(format!("{url} is not text: it is {what}"))
            .hint("Only pages, text and documents can be read. Look for an HTML version.")),
    }
}
