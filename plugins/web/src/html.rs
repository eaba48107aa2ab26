//! From a page's HTML to Markdown of its main content.

mod content;
mod dom;
mod markdown;
mod table;
#[cfg(test)]
mod tests;

use agentos_sdk::Result;
use htmd::HtmlToMarkdown;
use url::Url;

use self::content::Boilerplate;

pub(crate) fn to_markdown(source: &str, url: &Url) -> Result<String> {
    let tree = HtmlToMarkdown::new().html_to_tree(source)?;
    let root = tree.root();
    let base = dom::find_tag(&root, "base").and_then(|base| url.join(&base.attr("href")?).ok());
    let base = base.as_ref().unwrap_or(url);

    let mut text = markdown::convert(&content::main(&root), base, Boilerplate::Dropped)?;
    // The guesses at what is boilerplate are dropped if they leave nothing.
    if text.is_empty() {
        text = markdown::convert(&root, base, Boilerplate::Kept)?;
    }

    let title = dom::find_tag(&root, "head").and_then(|head| dom::find_tag(&head, "title"));
    let title = title.map(|title| one_line(&dom::text(&title, |_| true)));
    let has_heading = text.lines().take(10).any(|line| line.starts_with("# "));
    Ok(match title.filter(|title| !title.is_empty() && !text.is_empty() && !has_heading) {
        Some(title) => format!("# {title}\n\n{text}\n"),
        None => text + "\n",
    })
}

/// Returns a snippet without its tags and entities.
pub(crate) fn to_text(source: &str) -> String {
    let tree = HtmlToMarkdown::new().html_to_tree(source);
    tree.map(|tree| one_line(&dom::text(&tree.root(), |_| true))).unwrap_or_default()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
