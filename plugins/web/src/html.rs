//! From a page's HTML to Markdown of its main content.

mod content;
mod dom;
mod forwarding;
mod markdown;
mod streaming;
mod table;
#[cfg(test)]
mod tests;

use agentos_sdk::{Media, Result};
use htmd::HtmlToMarkdown;
use url::Url;

use self::content::Boilerplate;
pub(crate) use self::forwarding::refresh_target;

/// A page with no more text than this may be there only to send the reader on, or to wait.
const MAX_STUB_BYTES: usize = 400;
const WAITING_WORDS: [&str; 5] =
    ["loading", "javascript", "please wait", "just a moment", "redirecting"];

#[derive(Default)]
pub(crate) struct Page {
    pub(crate) text: String,
    /// The address that the page sends the reader on to.
    pub(crate) forward: Option<Url>,
    pub(crate) is_stub: bool,
    /// The text has a placeholder where a script would have put content.
    pub(crate) has_placeholder: bool,
    /// What a document's text lacks.
    pub(crate) warnings: Vec<String>,
    /// A document's pages that have no text.
    pub(crate) images: Vec<Media>,
}

pub(crate) fn read(source: &str, url: &Url) -> Result<Page> {
    let assembled = streaming::assemble(source);
    let tree = HtmlToMarkdown::new().html_to_tree(&assembled.source)?;
    let root = tree.root();
    let base = dom::find_tag(&root, "base").and_then(|base| url.join(&base.attr("href")?).ok());
    let base = base.as_ref().unwrap_or(url);

    let mut text = markdown::convert(&content::main(&root), base, Boilerplate::Dropped)?;
    // The guesses at what is boilerplate are dropped if they leave nothing.
    if text.is_empty() {
        text = markdown::convert(&root, base, Boilerplate::Kept)?;
    }

    let is_stub = text.len() <= MAX_STUB_BYTES;
    let forward = forwarding::target(&root, is_stub).and_then(|address| base.join(&address).ok());
    let says_so = || {
        let words =
            format!(" {}", text.to_lowercase().replace(|it: char| !it.is_alphabetic(), " "));
        WAITING_WORDS.iter().any(|word| words.contains(&format!(" {word}")))
            || text.ends_with('…')
            || text.ends_with("...")
    };
    let is_busy = root.find(|node| node.attr("aria-busy").as_deref() == Some("true")).is_some();
    let is_waiting =
        (is_busy || (is_stub && says_so())) && dom::find_tag(&root, "script").is_some();

    let title = dom::find_tag(&root, "head").and_then(|head| dom::find_tag(&head, "title"));
    let title = title.map(|title| one_line(&dom::text(&title, |_| true)));
    let has_heading = text.lines().take(10).any(|line| line.starts_with("# "));
    let text = match title.filter(|title| !title.is_empty() && !text.is_empty() && !has_heading) {
        Some(title) => format!("# {title}\n\n{text}\n"),
        None => text + "\n",
    };
    let has_placeholder = assembled.is_incomplete || is_waiting;
    Ok(Page { text, forward, is_stub, has_placeholder, ..Page::default() })
}

/// Returns a snippet without its tags and entities.
pub(crate) fn to_text(source: &str) -> String {
    let tree = HtmlToMarkdown::new().html_to_tree(source);
    tree.map(|tree| one_line(&dom::text(&tree.root(), |_| true))).unwrap_or_default()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
