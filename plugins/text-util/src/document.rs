//! Which files the host's converters read, and what to tell a reader about their text.

use agentos_sdk::documents::Document;

/// A plugin and a converter each hold the whole file, within the default memory limit.
pub const MAX_DOCUMENT_MIB: usize = 128;
/// The extensions of documents. They only say which files are worth opening.
const EXTENSIONS: [&str; 14] = [
    "pdf", "docx", "docm", "dotx", "xlsx", "xlsm", "xlsb", "xls", "pptx", "ppsx", "odt", "ods",
    "odp", "odg",
];
/// How the first entry's name starts, in the zip files that office programs and libraries write.
const FIRST_ENTRIES: [&str; 8] = [
    "[Content_Types].xml",
    "_rels/",
    "docProps/",
    "customXml/",
    "word/",
    "xl/",
    "ppt/",
    "mimetypeapplication/vnd.oasis",
];
const ZIP_NAME_OFFSET: usize = 30;
const TAR_MAGIC_OFFSET: usize = 257;
const MAX_PDF_HEADER_OFFSET: usize = 512;
const MAX_SCANS_LISTED: usize = 20;

/// A file that is neither text nor an image, and that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// A PDF, Office or OpenDocument file.
    Document,
    /// A zip, tar or gzip file.
    Archive,
}

impl Container {
    /// Judges by the start of a file. Its name counts only where the bytes leave a doubt.
    pub fn of(start: &[u8], name: &str) -> Option<Self> {
        let has_at = |offset, text: &str| {
            start.get(offset..).is_some_and(|rest: &[u8]| rest.starts_with(text.as_bytes()))
        };
        match start {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
                let is_document = FIRST_ENTRIES.iter().any(|entry| has_at(ZIP_NAME_OFFSET, entry));
                Some(if is_document || has_document_name(name) {
                    Self::Document
                } else {
                    Self::Archive
                })
            }
            [0xd0, 0xcf, 0x11, 0xe0, ..] | [b'%', b'P', b'D', b'F', b'-', ..] => {
                Some(Self::Document)
            }
            [0x1f, 0x8b, ..] => Some(Self::Archive),
            _ if has_at(TAR_MAGIC_OFFSET, "ustar") && start[..TAR_MAGIC_OFFSET].contains(&0) => {
                Some(Self::Archive)
            }
            _ if has_extension(name, &["pdf"]) => {
                (0..MAX_PDF_HEADER_OFFSET).any(|at| has_at(at, "%PDF-")).then_some(Self::Document)
            }
            _ => None,
        }
    }
}

/// Returns whether a file is named as a document.
pub fn has_document_name(name: &str) -> bool {
    has_extension(name, &EXTENSIONS)
}

/// Returns whether a name ends in one of these extensions, in any letter case.
pub fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, own)| extensions.iter().any(|it| it.eq_ignore_ascii_case(own)))
}

/// Returns a sentence for each thing that a document's text lacks.
pub fn warnings(document: &Document) -> Vec<String> {
    let mut pages: Vec<_> =
        document.scans.iter().take(MAX_SCANS_LISTED).map(u32::to_string).collect();
    pages.extend((document.scans.len() > MAX_SCANS_LISTED).then(|| "...".into()));
    let scans = match &pages[..] {
        [] => None,
        [page] => Some(format!("Page {page} is a scan or a picture, with no text to read.")),
        _ => {
            Some(format!("Pages {} are scans or pictures, with no text to read.", pages.join(", ")))
        }
    };
    scans.into_iter().chain(document.warnings.iter().cloned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_decide_and_text_that_mentions_a_format_stays_text() {
        assert_eq!(Container::of(b"%PDF-1.4\n", "notes.txt"), Some(Container::Document));
        assert_eq!(Container::of(b"junk\n%PDF-1.4", "A.PDF"), Some(Container::Document));
        assert_eq!(Container::of(b"PK\x03\x04", "photos"), Some(Container::Archive));
        assert_eq!(Container::of(b"It starts with %PDF-", "README.md"), None);
        assert_eq!(Container::of(b"<html>", "invoice.pdf"), None);
    }
}
