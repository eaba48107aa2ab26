//! PowerPoint's slides, each with its notes and comments.

use converter::{Error, Request, Result, Table, Text};
use roxmltree::{Document, Node};

use crate::{
    drawing::{self, paragraphs},
    package::{Package, Relationships},
    xml::Element,
};

pub(crate) fn read(
    package: &mut Package<'_>,
    main: &str,
    request: &Request,
    text: &mut Text,
) -> Result {
    let relationships = package.relationships(main)?;
    let xml = package.text(main)?;
    let presentation = Document::parse(&xml)?;
    let list = presentation.root_element().child("sldIdLst");
    let slides: Vec<_> = list.iter().flat_map(|list| list.all("sldId")).collect();
    for number in request.page_numbers(slides.len())? {
        let part = relationships.target(slides[number - 1].relationship());
        let part = part.ok_or_else(|| Error::damaged(format!("it lacks slide {number}")))?;
        text.start_part(format!("Slide {number}"), &format!(" of {}", slides.len()))?;
        read_slide(package, part, text)?;
    }
    Ok(())
}

fn read_slide(package: &mut Package<'_>, part: &str, text: &mut Text) -> Result {
    let relationships = package.relationships(part)?;
    let xml = package.text(part)?;
    shapes(Document::parse(&xml)?.root(), package, &relationships, text)?;

    let xml = package.optional_text(relationships.of_kind("notesSlide").next())?;
    let notes = Document::parse(&xml)?;
    let is_furniture =
        |it: Node<'_, '_>| matches!(it.value("type"), Some("sldNum" | "hdr" | "ftr" | "dt"));
    for shape in notes.root().below("sp").filter(|shape| !shape.below("ph").any(is_furniture)) {
        let note = paragraphs(shape, &Relationships(Vec::new()));
        if !note.is_empty() {
            text.paragraph(&format!("Notes: {note}"))?;
        }
    }

    let xml = package.optional_text(relationships.of_kind("comments").next())?;
    for comment in Document::parse(&xml)?.root().below("cm") {
        let plain = comment.child("text").and_then(|it| it.text()).map(String::from);
        let comment = plain.unwrap_or_else(|| paragraphs(comment, &Relationships(Vec::new())));
        text.paragraph(&format!("[Comment: {comment}]"))?;
    }
    Ok(())
}

fn shapes(
    node: Node<'_, '_>,
    package: &mut Package<'_>,
    relationships: &Relationships,
    text: &mut Text,
) -> Result {
    match node.name() {
        "Fallback" => Ok(()),
        "txBody" => text.paragraph(&paragraphs(node, relationships)),
        "pic" => text.paragraph("[Picture]"),
        "tbl" => {
            let cells =
                |row: Node<'_, '_>| row.all("tc").map(|it| paragraphs(it, relationships)).collect();
            Table::write(text, &node.all("tr").map(cells).collect::<Vec<_>>())
        }
        "chart" | "relIds" => {
            let graphic = drawing::graphic(node, package, relationships)?;
            text.paragraph(&graphic.text)?;
            Table::write(text, &graphic.rows)
        }
        _ => node.children().try_for_each(|child| shapes(child, package, relationships, text)),
    }
}
