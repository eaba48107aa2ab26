//! Pages that send the reader on by other means than a status.

use htmd::node::Node;

use super::dom;

/// A page that waits longer than this means to be read first.
const MAX_WAIT_SECONDS: f32 = 5.0;
const NAVIGATIONS: [&str; 5] =
    ["location.replace(", "location.assign(", "location.href=", "location=", "location.href ="];

/// Returns the address in a `Refresh` header or `<meta>`, which is empty if the page reloads itself.
/// A stub has so little text that it is followed however long it waits.
pub(crate) fn refresh_target(value: &str, is_stub: bool) -> Option<String> {
    let (wait, rest) = value.trim().split_once([';', ',', ' ']).unwrap_or((value, ""));
    let wait: f32 = wait.trim().parse().ok()?;
    let rest = rest.trim_start_matches([';', ',', ' ']);
    let named = rest.split_once('=').filter(|(key, _)| key.trim().eq_ignore_ascii_case("url"));
    let address = named.map_or(rest, |(_, address)| address).trim().trim_matches(['\'', '"']);
    (is_stub || wait <= MAX_WAIT_SECONDS).then(|| address.into())
}

pub(super) fn target(root: &Node, is_stub: bool) -> Option<String> {
    let is_refresh =
        |node: &Node| node.attr("http-equiv").is_some_and(|it| it.eq_ignore_ascii_case("refresh"));
    let meta = root.find(is_refresh).and_then(|it| refresh_target(&it.attr("content")?, is_stub));
    if meta.is_some() || !is_stub {
        return meta;
    }
    let mut found = None;
    root.find(|node| {
        found = match node.tag_name() {
            Some("script") => script_target(&dom::text(node, |_| true)),
            Some("body") => node.attr("onload").and_then(|script| script_target(&script)),
            Some("frame") if node.parent().is_some_and(|it| is_only_frame(&it)) => {
                node.attr("src").map(|it| it.to_string())
            }
            _ => None,
        };
        found.is_some()
    });
    found
}

fn is_only_frame(frameset: &Node) -> bool {
    dom::children(frameset).filter(|it| matches!(it.tag_name(), Some("frame" | "frameset"))).count()
        == 1
}

/// Returns the address that a script goes to whatever happens. One with a condition or a handler
/// may never go.
fn script_target(script: &str) -> Option<String> {
    let script = script.replace("location =", "location=");
    let (before, after) = NAVIGATIONS.iter().find_map(|it| script.split_once(it))?;
    let is_conditional =
        ["if(", "if (", "?", "&&", "click", "submit"].iter().any(|it| before.contains(it))
            || (before.contains("function")
                && !["setTimeout", "load"].iter().any(|it| before.contains(it)));
    let after = after.trim_start();
    let quote =
        after.chars().next().filter(|it| ['"', '\'', '`'].contains(it) && !is_conditional)?;
    let (address, rest) = after[1..].split_once(quote)?;
    // Only the fragment or the query of this page may be added to it.
    let added =
        rest.trim_start().strip_prefix('+').map(|it| it.trim_start().trim_start_matches("window."));
    let is_literal =
        added.is_none_or(|it| it.starts_with("location.hash") || it.starts_with("location.search"));
    (is_literal && !address.contains("${"))
        .then(|| address.replace("\\/", "/").replace("\\u0026", "&"))
}
