//! Walks the parsed page without recursion, since a page can nest as deeply as it likes.

use std::iter::successors;

use htmd::node::Node;

pub(super) fn ancestors<'a>(node: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    successors(node.parent(), Node::parent)
}

pub(super) fn children<'a>(node: &Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    successors(node.first_child(), Node::next_sibling)
}

pub(super) fn find_tag<'a>(root: &Node<'a>, tag: &str) -> Option<Node<'a>> {
    root.find(|node| node.tag_name() == Some(tag))
}

/// Returns the text under `root`, without that of the elements that `keeps` refuses.
pub(super) fn text(root: &Node, keeps: impl Fn(&Node) -> bool) -> String {
    let mut text = String::new();
    let mut pending = vec![root.clone()];
    while let Some(node) = pending.pop() {
        match node.tag_name() {
            Some(_) if !keeps(&node) => continue,
            Some("br") => text.push('\n'),
            Some("div" | "p") if !text.is_empty() && !text.ends_with('\n') => text.push('\n'),
            _ => text.extend(node.text().as_deref()),
        }
        pending.extend(successors(node.last_child(), Node::prev_sibling));
    }
    text
}
