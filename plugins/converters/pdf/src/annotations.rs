//! Text that a PDF holds and does not draw: comments, and the values of some forms.

use hayro_syntax::{
    Pdf,
    object::{self, Array, Dict, Name},
    page::Page,
};

/// Returns a line for each comment on a page, and each filled field that has no appearance.
pub(crate) fn texts(page: &Page<'_>) -> Vec<String> {
    let Some(annotations) = page.raw().get::<Array<'_>>(b"Annots") else { return Vec::new() };
    let describe = |annotation: Dict<'_>| match &*annotation.get::<Name<'_>>(b"Subtype")? {
        b"Widget" if !annotation.contains_key(b"AP") => {
            let field =
                |key| string(&annotation, key).or_else(|| string(&annotation.get(b"Parent")?, key));
            Some(format!("[Field {}: {}]", field(b"T").unwrap_or_default(), field(b"V")?))
        }
        b"Widget" | b"Link" | b"Popup" => None,
        _ => Some(format!("[Comment: {}]", string(&annotation, b"Contents")?)),
    };
    annotations.filter_iter().filter_map(describe).collect()
}

/// Returns a sentence for each kind of content that is in the file and on no page.
pub(crate) fn omissions(pdf: &Pdf) -> Vec<&'static str> {
    let root = pdf.xref().get::<Dict<'_>>(pdf.xref().root_id());
    let child = |key: &[u8]| root.as_ref()?.get::<Dict<'_>>(key);
    let attachments = child(b"Names").and_then(|names| names.get::<Dict<'_>>(b"EmbeddedFiles"));
    let has_attachments = attachments.is_some_and(|tree| {
        tree.contains_key(b"Kids")
            || tree.get::<Array<'_>>(b"Names").is_some_and(|it| it.raw_iter().next().is_some())
    });
    let has_xfa = child(b"AcroForm").is_some_and(|form| form.contains_key(b"XFA"));
    [
        (has_attachments, "Files that are attached to the PDF are not read."),
        (has_xfa, "The PDF has an XFA form, whose fields may be missing here."),
    ]
    .into_iter()
    .filter_map(|(applies, warning)| applies.then_some(warning))
    .collect()
}

/// Returns a text string that is not empty. It is UTF-16 or UTF-8 with a mark, or PDFDocEncoding.
pub(crate) fn string(dictionary: &Dict<'_>, key: &[u8]) -> Option<String> {
    let text = match dictionary.get::<object::String<'_>>(key)?.as_bytes() {
        [0xfe, 0xff, rest @ ..] => {
            let units = rest.as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair));
            String::from_utf16_lossy(&units.collect::<Vec<_>>())
        }
        [0xef, 0xbb, 0xbf, rest @ ..] => String::from_utf8_lossy(rest).into_owned(),
        bytes => bytes.iter().map(|byte| pdf_doc_character(*byte)).collect(),
    };
    Some(text).filter(|text| !text.is_empty())
}

/// PDFDocEncoding is Latin-1, but for the bytes from 0x80 to 0xa0.
fn pdf_doc_character(byte: u8) -> char {
    const FROM_0X80: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";
    let special = byte.checked_sub(0x80).and_then(|index| FROM_0X80.chars().nth(index.into()));
    special.unwrap_or(byte.into())
}
