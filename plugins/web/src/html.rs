//! From a page's HTML to Markdown of its main content.

mod content;
mod markdown;
mod table;
#[cfg(test)]
mod tests;
mod writer;

use scraper::Html;
use url::Url;

use self::{content::Boilerplate, markdown::Converter};

pub(crate) fn to_markdown(source: &str, url: &Url) -> String {
    let document = Html::parse_document(source);
    let root = document.root_element();
    let first = |name: &str| root.descendent_elements().find(|it| it.value().name() == name);
    let base = first("base").and_then(|base| url.join(base.attr("href")?).ok());
    let base = base.as_ref().unwrap_or(url);

    // The guesses at what is clutter are dropped if they leave nothing.
    let attempts = [(content::main(root), Boilerplate::Dropped), (root, Boilerplate::Kept)];
    let mut texts = (attempts.into_iter())
        .map(|(start, boilerplate)| Converter { base, boilerplate }.convert(start));
    let text = texts.find(|text| !text.is_empty()).unwrap_or_default();

    let title = first("head")
        .and_then(|head| head.child_elements().find(|it| it.value().name() == "title"))
        .map(|title| one_line(&title.text().collect::<String>()));
    let has_heading = text.lines().take(10).any(|line| line.starts_with("# "));
    match title.filter(|title| !title.is_empty() && !text.is_empty() && !has_heading) {
        Some(title) => format!("# {title}\n\n{text}\n"),
        None => text + "\n",
    }
}

/// Returns a snippet without its tags and entities.
pub(crate) fn to_text(source: &str) -> String {
    one_line(&Html::parse_document(source).root_element().text().collect::<String>())
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
