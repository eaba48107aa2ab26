//! Runs htmd on a page's content, with absolute links, unescaped text and a bound on nesting.

use std::collections::BTreeSet;

use agentos_sdk::Result;
use htmd::{
    HtmlToMarkdown,
    element_handler::{Element, ElementHandler, HandlerResult, Handlers},
    node::Node,
    options::{BulletListMarker, Options},
};
use url::{Position, Url};

use super::{
    content::{self, Boilerplate},
    dom, one_line, table,
};

/// htmd recurses, so deeper elements give their bare text and no page can overflow the stack.
const MAX_DEPTH: usize = 100;

pub(super) fn convert(root: &Node, base: &Url, boilerplate: Boilerplate) -> Result<String> {
    // htmd has no handler for every tag, so this one is added for each that the page uses.
    let mut tags = BTreeSet::from(["html".to_owned()]);
    root.find(|node| {
        tags.extend(node.tag_name().map(str::to_owned));
        false
    });
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let handler = PageHandler { base: base.clone(), boilerplate };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .add_handler(tags.iter().map(String::as_str).collect(), handler)
        .build();
    Ok(unescape(converter.convert(root)?.trim()))
}

/// Removes backslash escapes, since a model must read `is_some(&self)` as the page wrote it.
/// htmd escapes all prose and has no option to leave it alone.
fn unescape(markdown: &str) -> String {
    markdown.split(r"\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join(r"\")
}

/// Doubles the backslashes of text that htmd has not escaped, so that [`unescape`] keeps them.
fn escape_backslashes(text: &str) -> String {
    text.replace('\\', r"\\")
}

/// Sees each element before htmd's own handler does.
struct PageHandler {
    base: Url,
    boilerplate: Boilerplate,
}

impl ElementHandler for PageHandler {
    fn handle(&self, htmd: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
        let Element { node, tag, context, .. } = *element;
        let keeps = |node: &Node| !content::is_skipped(node, self.boilerplate);
        if !keeps(node) {
            return None;
        }
        let inner = || htmd.walk_children_content(node, context);
        let bare_text = || escape_backslashes(&dom::text(node, keeps));
        let is_code_block = || node.parent().is_some_and(|it| it.tag_name() == Some("pre"));
        let markdown = match tag {
            "code" if is_code_block() && !is_too_deep(node) => return htmd.fallback(element),
            // Links and emphasis in code would read as part of the code.
            _ if context.literal => dom::text(node, keeps),
            _ if is_too_deep(node) => bare_text(),
            // htmd's own handler would search all that is inside.
            "pre" if node.find(is_too_deep).is_some() => bare_text(),
            "code" if dom::find_tag(node, "pre").is_some() => inner(),
            "pre" | "code" => escape_backslashes(&htmd.fallback(element)?.content),
            // htmd's own handler would pass on the TeX of a formula unescaped.
            "span" => inner(),
            "kbd" | "samp" | "tt" => wrap(&bare_text(), |text| format!("`{text}`")),
            "a" => match self.absolute_url(node, "href") {
                Some(url) => wrap(&inner(), |text| format!("[{}]({url})", one_line(text))),
                None => inner(),
            },
            "img" => self.image(node),
            "br" => "\n".to_owned(),
            // Without their marks, these would change the meaning: 10³ is not 103.
            "sup" => wrap(&inner(), |text| format!("^{text}")),
            "del" | "s" => wrap(&inner(), |text| format!("~~{text}~~")),
            "table" if !table::is_layout(node) => {
                table::render(node, keeps, |cell| htmd.walk_children_content(cell, context))
            }
            "table" | "thead" | "tbody" | "tfoot" | "tr" | "td" | "th" => {
                format!("\n\n{}\n\n", inner().trim())
            }
            _ => return htmd.fallback(element),
        };
        Some(markdown.into())
    }
}

impl PageHandler {
    /// Links within the page and to scripts lead nowhere that could be fetched, and give `None`.
    fn absolute_url(&self, element: &Node, attribute: &str) -> Option<String> {
        let reference = element.attr(attribute).filter(|it| !it.trim().starts_with('#'))?;
        let url = self.base.join(&reference).ok()?;
        let is_within = url.fragment().is_some()
            && url[..Position::AfterQuery] == self.base[..Position::AfterQuery];
        (matches!(url.scheme(), "http" | "https" | "mailto") && !is_within)
            .then(|| escape_backslashes(url.as_str()).replace('(', "%28").replace(')', "%29"))
    }

    /// An image with no description is decoration.
    fn image(&self, element: &Node) -> String {
        let description = one_line(element.attr("alt").as_deref().unwrap_or_default());
        let description = escape_backslashes(&description);
        match self.absolute_url(element, "src") {
            Some(url) if !description.is_empty() => format!("![{description}]({url})"),
            _ => description,
        }
    }
}

fn is_too_deep(node: &Node) -> bool {
    dom::ancestors(node).nth(MAX_DEPTH).is_some()
}

/// Adds marks inside the white space at the ends of `content`. Empty content gets none.
fn wrap(content: &str, mark: impl FnOnce(&str) -> String) -> String {
    match content.trim() {
        "" => content.to_owned(),
        text => content.replacen(text, &mark(text), 1),
    }
}
