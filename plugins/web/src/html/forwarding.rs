//! Pages that send the reader on by other means than a status.

use htmd::node::Node;

use super::dom;

/// A page that waits longer than this means to be read first.
const MAX_WAIT_SECONDS: f32 = 5.0;
/// A longer wait, even on a page with nothing to read, is for a session to expire.
const MAX_STUB_WAIT_SECONDS: f32 = 30.0;
const NAVIGATIONS: [&str; 4] =
    ["location.replace(", "location.assign(", "location.href=", "location="];
/// The functions that are sure to run, as they begin once their spaces are gone.
const WRAPPERS: [&str; 5] = [
    "setTimeout(function(){",
    "setTimeout(()=>{",
    "setTimeout(()=>",
    "onload=function(){",
    "onload=()=>{",
];

/// Returns the address in a `Refresh` header or `<meta>`, which is empty if the page reloads itself.
/// A stub has so little text that it may wait longer.
pub(crate) fn refresh_target(value: &str, is_stub: bool) -> Option<String> {
    let (wait, rest) = value.trim().split_once([';', ',', ' ']).unwrap_or((value, ""));
    let wait: f32 = wait.trim().parse().ok()?;
    let rest = rest.trim_start_matches([';', ',', ' ']);
    let named = rest.split_once('=').filter(|(key, _)| key.trim().eq_ignore_ascii_case("url"));
    let address = named.map_or(rest, |(_, address)| address).trim().trim_matches(['\'', '"']);
    (wait <= if is_stub { MAX_STUB_WAIT_SECONDS } else { MAX_WAIT_SECONDS }).then(|| address.into())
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

/// Returns the address that a script goes to whatever happens. A statement in any block or after
/// any condition may never run.
fn script_target(script: &str) -> Option<String> {
    let lines = script.lines().map(str::trim).filter(|line| !line.starts_with("//"));
    let mut script = lines.collect::<Vec<_>>().join("\n").replace(' ', "");
    for object in ["window.", "top.", "self.", "document."] {
        script = script.replace(object, "");
    }
    let (before, after) = NAVIGATIONS.iter().find_map(|it| script.split_once(it))?;
    let wrapped = WRAPPERS.iter().find_map(|it| before.trim_end().strip_suffix(it));
    let before = wrapped.unwrap_or(before);
    let is_statement = before.is_empty() || before.ends_with([';', '\n']);
    if !is_statement || ["{", "=>", "if(", "?", "&&", "/*"].iter().any(|it| before.contains(it)) {
        return None;
    }
    let quote = after.chars().next().filter(|it| ['"', '\'', '`'].contains(it))?;
    let (address, rest) = after[1..].split_once(quote)?;
    let delay = rest.split_once(',').filter(|_| wrapped.is_some());
    let millis =
        delay.map_or(Some(0.0), |(_, rest)| rest.split(')').next()?.trim().parse().ok())?;
    // Only the fragment or the query of this page may be added to it.
    let is_own =
        |added: &str| ["location.hash", "location.search"].iter().any(|it| added.starts_with(it));
    let is_literal = rest.strip_prefix('+').is_none_or(is_own) && !address.contains("${");
    (is_literal && millis <= MAX_STUB_WAIT_SECONDS * 1000.0_f32)
        .then(|| address.replace("\\/", "/").replace("\\u0026", "&"))
}
