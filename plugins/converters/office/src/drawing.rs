//! The text, tables, charts and diagrams of DrawingML, which slides and Word's drawings share.

use std::collections::BTreeMap;

use converter::Result;
use roxmltree::{Document, Node};

use crate::{
    package::{Package, Relationships},
    xml::{Element, push_link},
};

/// Returns a line for each paragraph below `node`.
pub(crate) fn paragraphs(node: Node<'_, '_>, relationships: &Relationships) -> String {
    let lines = node.below("p").map(|paragraph| {
        let level = paragraph.child("pPr").and_then(|it| it.value("lvl")?.parse::<u8>().ok());
        let mut line = "  ".repeat(level.unwrap_or(0).into());
        for piece in paragraph.descendants() {
            match piece.name() {
                "br" => line.push('\n'),
                "t" => {
                    let link = piece.parent().and_then(|run| run.below("hlinkClick").next());
                    let target = link.and_then(|link| relationships.target(link.relationship()));
                    push_link(&mut line, piece.text().unwrap_or_default(), target);
                }
                _ => {}
            }
        }
        line
    });
    lines.filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n")
}

/// What a chart or a diagram says, which is in a part of its own.
pub(crate) struct Graphic {
    pub(crate) text: String,
    pub(crate) rows: Vec<Vec<String>>,
}

/// `node` is a `chart`, or the `relIds` of a diagram.
pub(crate) fn graphic(
    node: Node<'_, '_>,
    package: &mut Package<'_>,
    relationships: &Relationships,
) -> Result<Graphic> {
    let xml =
        package.optional_text(relationships.target(node.relationship().or(node.value("dm"))))?;
    let document = Document::parse(&xml)?;
    let text = paragraphs(document.root(), &Relationships(Vec::new()));
    let mut rows = Vec::new();
    for series in document.root().below("ser") {
        let name = series.child("tx").and_then(|name| name.below("v").next()?.text());
        let labels = points(series.child("cat").or(series.child("xVal")));
        for (index, value) in points(series.child("val").or(series.child("yVal"))) {
            let label = labels.get(&index).copied();
            rows.push([name, label, Some(value)].map(|it| it.unwrap_or_default().into()).into());
        }
    }
    if !rows.is_empty() {
        rows.insert(0, ["Series", "Category", "Value"].map(String::from).into());
    }
    Ok(Graphic { text, rows })
}

fn points<'a>(values: Option<Node<'a, '_>>) -> BTreeMap<u32, &'a str> {
    let points = values.iter().flat_map(|values| values.below("pt"));
    points.filter_map(|it| Some((it.value("idx")?.parse().ok()?, it.child("v")?.text()?))).collect()
}
