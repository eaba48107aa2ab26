//! Tells a page's content from what surrounds it. In doubt it keeps, since a reader can skip a
//! menu but cannot know of a paragraph that was dropped.

use scraper::ElementRef;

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

/// The element that the page marks as its content, or else `root`.
pub(super) fn main(root: ElementRef<'_>) -> ElementRef<'_> {
    let shown = || root.descendent_elements().filter(|it| !is_invisible(*it));
    let is_main = |it: &ElementRef| it.value().name() == "main" || it.attr("role") == Some("main");
    shown().find(is_main).unwrap_or(root)
}

pub(super) fn is_skipped(element: ElementRef, boilerplate: Boilerplate) -> bool {
    is_invisible(element) || (boilerplate == Boilerplate::Dropped && is_boilerplate(element))
}

fn is_invisible(element: ElementRef) -> bool {
    let style = element.attr("style").unwrap_or_default().replace(' ', "").to_ascii_lowercase();
    SKIPPED_TAGS.contains(&element.value().name())
        || element.attr("hidden").is_some_and(|value| value != "until-found")
        || style.contains("display:none")
}

fn is_boilerplate(element: ElementRef) -> bool {
    // An article's own header has its title, and its asides and footer have its notes.
    let is_in_content = || {
        element.ancestors().filter_map(ElementRef::wrap).any(|above| {
            matches!(above.value().name(), "article" | "main" | "section")
                || above.attr("role") == Some("main")
        })
    };
    let has_title = || element.descendent_elements().any(|it| it.value().name() == "h1");
    let is_named = || {
        // A section or a heading has its subject for an id, and that may be navigation.
        let id = element.attr("id").filter(|_| element.value().name() == "div" && !is_in_content());
        let classes = element.attr("class").unwrap_or_default().split_ascii_whitespace();
        classes.chain(id).any(|name| BOILERPLATE_NAMES.contains(&name)) && !has_title()
    };
    match element.value().name() {
        "html" | "body" | "main" => false,
        "nav" | "dialog" => true,
        // One that unfolds a section is that section's title.
        "button" => element.attr("aria-expanded").is_none(),
        "a" if element.text().eq(["§"]) || element.text().eq(["¶"]) => true,
        "header" | "footer" | "aside" if !is_in_content() => !has_title(),
        _ => {
            element.attr("role").is_some_and(|role| BOILERPLATE_ROLES.contains(&role)) || is_named()
        }
    }
}

pub(super) fn is_heading(element: ElementRef) -> bool {
    matches!(element.value().name(), "h1" | "h2" | "h3" | "h4" | "h5" | "h6")
}
