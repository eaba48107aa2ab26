//! Tells a page's content from what surrounds it. In doubt it keeps, since a reader can skip a
//! menu but cannot know of a paragraph that was dropped.

use htmd::node::Node;

use super::dom;

#[rustfmt::skip]
const SKIPPED_TAGS: [&str; 15] = [
    "head", "script", "style", "template", "noscript", "svg", "canvas", "iframe", "object", "audio",
    "video", "select", "textarea", "datalist", "annotation",
];
const BOILERPLATE_ROLES: [&str; 7] =
    ["navigation", "banner", "contentinfo", "complementary", "search", "dialog", "menu"];
/// Whole ids and classes only: `has-sidebar` is often the content itself.
#[rustfmt::skip]
const BOILERPLATE_NAMES: [&str; 15] = [
    "nav", "navbar", "navigation", "navbox", "sidebar", "breadcrumb", "breadcrumbs", "footer",
    "cookie-banner", "cookie-consent", "advertisement", "skip-link", "headerlink", "mw-editsection",
    "mw-portlet",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Boilerplate {
    Dropped,
    Kept,
}

/// Returns the element that the page marks as its content, or else `root`.
pub(super) fn main<'a>(root: &Node<'a>) -> Node<'a> {
    root.find(|node| is_main(node) && !is_invisible(node)).unwrap_or_else(|| root.clone())
}

pub(super) fn is_skipped(element: &Node, boilerplate: Boilerplate) -> bool {
    is_invisible(element) || (boilerplate == Boilerplate::Dropped && is_boilerplate(element))
}

fn is_main(element: &Node) -> bool {
    element.tag_name() == Some("main") || element.attr("role").as_deref() == Some("main")
}

fn is_invisible(element: &Node) -> bool {
    let hides = |style: &str| style.replace(' ', "").to_ascii_lowercase().contains("display:none");
    element.tag_name().is_some_and(|tag| SKIPPED_TAGS.contains(&tag))
        || element.attr("hidden").is_some_and(|value| &*value != "until-found")
        || element.attr("style").is_some_and(|style| hides(&style))
}

fn is_boilerplate(element: &Node) -> bool {
    let tag = element.tag_name().unwrap_or_default();
    // An article's own header has its title, and its asides and footer have its notes.
    let is_in_content = || {
        dom::ancestors(element)
            .any(|above| is_main(&above) || matches!(above.tag_name(), Some("article" | "section")))
    };
    let has_title = || dom::find_tag(element, "h1").is_some();
    let has_role = || element.attr("role").is_some_and(|role| BOILERPLATE_ROLES.contains(&&*role));
    let has_name = || {
        // A section or a heading has its subject for an id, and that may be navigation.
        let id = element.attr("id").filter(|_| tag == "div" && !is_in_content());
        let class = element.attr("class");
        let classes = class.as_deref().unwrap_or_default().split_ascii_whitespace();
        classes.chain(id.as_deref()).any(|name| BOILERPLATE_NAMES.contains(&name)) && !has_title()
    };
    match tag {
        "html" | "body" | "main" => false,
        "nav" | "dialog" => true,
        // One that unfolds a section is that section's title.
        "button" => element.attr("aria-expanded").is_none(),
        "a" if matches!(&*dom::text(element, |_| true), "§" | "¶") => true,
        "header" | "footer" | "aside" if !is_in_content() => !has_title(),
        _ => has_role() || has_name(),
    }
}
