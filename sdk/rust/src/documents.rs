//! PDF, Office and OpenDocument files, and archives. The host parses them where they can reach nothing.
//!
//! A failure's message calls the file "it", so put the file's name before it.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::{Media, Result, host};

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Read,
    Unpack,
    Date,
    Write,
}

/// What to read of a document. The default is all of its text, and no images.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct Selection {
    pages: Option<String>,
    sheet: Option<String>,
    images: Images,
    window: Option<(u64, usize)>,
}

/// Which images come with a document's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Images {
    /// No images.
    #[default]
    None,
    /// The first pages that have no text.
    Scans,
    /// The first pages of a PDF, or the first pictures in another document.
    All,
}

impl Selection {
    /// Selects pages or slides, such as `3`, `2-5` or `1,7-`.
    pub fn pages(self, pages: Option<String>) -> Self {
        Self { pages, ..self }
    }

    /// Selects one sheet, by its name or its number from 1.
    pub fn sheet(self, sheet: Option<String>) -> Self {
        Self { sheet, ..self }
    }

    /// Asks for images too.
    pub fn images(self, images: Images) -> Self {
        Self { images, ..self }
    }

    /// Lets the text end early, once it has more than `bytes` after its first `lines`.
    pub fn window(self, lines: u64, bytes: usize) -> Self {
        Self { window: Some((lines, bytes)), ..self }
    }
}

/// The contents of a document, or the list of an archive.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Document {
    /// What the bytes are, as the usual extension: `pdf`, `xlsx`, `zip`.
    pub format: String,
    /// The text, with a Markdown heading for each part.
    pub text: String,
    /// The pages, slides or sheets in `text`.
    pub parts: Vec<Part>,
    /// The numbers of the pages that are pictures with no text.
    pub scans: Vec<u32>,
    /// A sentence for each thing that `text` lacks, apart from the scans.
    pub warnings: Vec<String>,
    /// The images that were asked for.
    #[serde(skip)]
    pub images: Vec<Media>,
}

/// A page, a slide or a sheet.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// Such as `Page 3`, or a sheet's name.
    pub name: String,
    /// The line of the text at which the part starts, from 1.
    pub line: u64,
}

/// What an archive holds.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Archive {
    /// The files and folders, in the archive's order.
    pub entries: Vec<ArchiveEntry>,
    /// A sentence for each thing that was left out, such as a link.
    pub warnings: Vec<String>,
}

/// A file or a folder from an archive.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct ArchiveEntry {
    /// A relative path with no `..` in it.
    pub name: String,
    /// True for a folder, which has no bytes.
    pub is_folder: bool,
    /// True if the archive marks the file as a program.
    pub is_executable: bool,
    /// The modification time, in seconds from 1970.
    pub modified: Option<u64>,
    /// The file's contents.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

/// A document that has been made.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct NewDocument {
    /// A sentence for each thing that could not be put in it.
    pub warnings: Vec<String>,
    /// The file's contents.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

/// Reads a document, or lists an archive. The bytes decide the format.
pub fn read(file: &[u8], selection: &Selection) -> Result<Document> {
    let (document, images) = convert(Operation::Read, selection, file)?;
    let media = |bytes: Vec<u8>| {
        Media::new(if bytes.starts_with(b"\x89PNG") { "image/png" } else { "image/jpeg" }, bytes)
    };
    Ok(Document { images: images.into_iter().map(media).collect(), ..document })
}

/// Returns one entry of a zip, tar or gzip archive, or with `None` all of them.
pub fn unpack(file: &[u8], entry: Option<&str>) -> Result<Archive> {
    let (mut archive, files): (Archive, _) =
        convert(Operation::Unpack, &json!({"entry": entry}), file)?;
    archive.entries.iter_mut().zip(files).for_each(|(entry, bytes)| entry.bytes = bytes);
    Ok(archive)
}

/// Returns when a photo was taken or a document made, such as `2021-05-03T14:02:00`. A zone follows
/// if the file gives one.
pub fn date(file: &[u8]) -> Result<Option<String>> {
    #[derive(Deserialize)]
    struct Reply {
        date: Option<String>,
    }
    convert(Operation::Date, &json!({}), file).map(|(Reply { date }, _)| date)
}

/// Makes an `xlsx` from CSV, JSON rows or Markdown tables, or a `docx` from Markdown.
pub fn write(format: &str, text: &str) -> Result<NewDocument> {
    let (document, mut files) =
        convert(Operation::Write, &json!({"format": format}), text.as_bytes())?;
    Ok(NewDocument { bytes: files.pop().unwrap_or_default(), ..document })
}

fn convert<T: DeserializeOwned>(
    operation: Operation,
    request: &impl Serialize,
    input: &[u8],
) -> Result<(T, Vec<Vec<u8>>)> {
    let (data, files) = host::convert(operation, &host::to_json("the request", request)?, input)?;
    Ok((host::from_json("the converter's reply", data)?, files))
}
