//! Finds elements and attributes by their local names, which Office's strict and usual forms share.

use roxmltree::Node;

pub(crate) trait Element<'a, 'input: 'a>: Sized {
    fn name(&self) -> &'a str;
    fn value(&self, attribute: &str) -> Option<&'a str>;
    fn all(&self, name: &'static str) -> impl Iterator<Item = Node<'a, 'input>>;
    fn below(&self, name: &'static str) -> impl Iterator<Item = Node<'a, 'input>>;

    fn child(&self, name: &'static str) -> Option<Node<'a, 'input>> {
        self.all(name).next()
    }

    /// Returns the `val` of a child, which is how Word gives most properties.
    fn property(&self, name: &'static str) -> Option<&'a str> {
        self.child(name)?.value("val")
    }

    /// Returns the `r:id`, which an element may have beside a plain `id`.
    fn relationship(&self) -> Option<&'a str>;
}

impl<'a, 'input: 'a> Element<'a, 'input> for Node<'a, 'input> {
    fn name(&self) -> &'a str {
        self.tag_name().name()
    }

    fn value(&self, attribute: &str) -> Option<&'a str> {
        self.attributes().find(|it| it.name() == attribute).map(|it| it.value())
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |node| node.name() == name)
    }

    fn below(&self, name: &'static str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.name() == name)
    }

    fn relationship(&self) -> Option<&'a str> {
        self.attributes()
            .find(|it| it.name() == "id" && it.namespace().is_some())
            .map(|it| it.value())
    }
}

/// Adds a Markdown link, or only its label if that is the address or there is none.
pub(crate) fn push_link(line: &mut String, label: &str, target: Option<&str>) {
    match target.filter(|it| !it.starts_with('#') && it.trim_start_matches("mailto:") != label) {
        Some(target) => line.extend(["[", label, "](", target, ")"]),
        None => line.push_str(label),
    }
}
