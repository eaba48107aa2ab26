//! The tools that show one file or folder.

use std::{fmt, io, path::PathBuf};

use agentos_sdk::{
    Output, Result, context, data,
    documents::{Images, Selection},
    files::{self, FileType},
    tool,
};
use disk::File;
use text_util::document::Container;

use crate::{
    chunk_reader::ChunkReader,
    document,
    entry_details::{Details, DetailsReader},
    errors::{IoContext, path_error},
    image,
    line_range::{self, FileContent, LineRange},
    listing::{List, ListBuilder},
    text::{pluralize, quote_if_multiline},
};

/// Details take several times a name's room, and the names of a large folder must still fit.
const MAX_DETAILED_FILES: usize = 200;

#[data]
pub(crate) struct FolderEntry {
    name: String,
    r#type: EntryType,
    #[serde(flatten)]
    details: Details,
}

#[data]
#[derive(PartialEq)]
#[serde(rename_all = "lowercase")]
enum EntryType {
    File,
    Folder,
    Other,
}

impl fmt::Display for FolderEntry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.r#type == EntryType::Folder { "/" } else { "" };
        write!(out, "{}{mark}{}", quote_if_multiline(&self.name), self.details)
    }
}

/// Read a text, PDF, Office or zip file, or look at an image.
#[tool(read)]
#[expect(
    clippy::too_many_arguments,
    reason = "They are the tool's, and keep the list of tools short."
)]
pub(crate) fn read(
    #[path(read)] path: PathBuf,
    /// First line to read. Lines start at 1.
    offset: Option<u64>,
    /// Most lines to read.
    limit: Option<u64>,
    line_numbers: Option<bool>,
    /// Such as 2-5
    pages: Option<String>,
    sheet: Option<String>,
    /// A file inside a zip.
    entry: Option<String>,
    /// Show a document's pictures.
    images: Option<bool>,
) -> Result<Output<FileContent>> {
    // Models often fill an optional argument with empty text.
    let [pages, sheet, entry] = [pages, sheet, entry].map(|it| it.filter(|it| !it.is_empty()));
    let range = LineRange {
        first: offset.unwrap_or(1).max(1),
        limit,
        is_numbered: line_numbers == Some(true),
    };
    let mut file = ChunkReader::new(File::open(&path).context("read", &path)?);
    let mut path = path;
    if let Some(name) = entry {
        file = document::entry(file, &name, &path)?;
        path.push(name);
    }
    let (start, _) = file.start().context("read", &path)?;
    if let Some(media_type) = image::media_type(start) {
        return image::read(file, media_type, &path);
    }
    if Container::of(start, &path.to_string_lossy()).is_some() {
        let images =
            images.map_or(Images::Scans, |all| if all { Images::All } else { Images::None });
        let selection = Selection::default().pages(pages).sheet(sheet).images(images);
        return document::read(file, selection, range, &path);
    }
    if let Some(error) = document::misnamed(start, &path) {
        return Err(error);
    }
    Ok(line_range::read(file, range, &path)?.into_output(range))
}

/// List one folder, with sizes and dates. Folder names end with /.
#[tool(read)]
pub(crate) fn list(
    /// Use . for the working folder.
    #[path(read)]
    path: PathBuf,
    offset: Option<usize>,
) -> Result<Output<List<FolderEntry>>> {
    let entries = match files::list(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
            return Err(path_error("list", &path, "it is not a folder")
                .hint("Use files_read to read a file, or to list an archive."));
        }
        opened => opened.context("list", &path)?,
    };
    let skipped = offset.unwrap_or(1).max(1) - 1;
    let count = entries.len();
    if skipped > 0 && skipped >= count {
        return Err(path_error("list", &path, format_args!("it has only {count} entries"))
            .hint("Use a smaller `offset`."));
    }
    let mut list = ListBuilder::new();
    let mut reader = DetailsReader::new(&path);
    let mut detailed = 0;
    let mut notes = Vec::new();
    for (index, entry) in entries.into_iter().enumerate().skip(skipped) {
        let r#type = match entry.kind {
            FileType::File => EntryType::File,
            FileType::Folder => EntryType::Folder,
            FileType::Other => EntryType::Other,
        };
        let mut details = Details::default();
        if r#type == EntryType::File && detailed < MAX_DETAILED_FILES {
            details = reader.details(&entry.name);
            detailed += 1;
        } else if r#type == EntryType::File && notes.is_empty() {
            notes.push(format!("Get the other files' sizes and dates with offset={}.", index + 1));
        }
        if list.push(FolderEntry { name: entry.name, r#type, details }).is_break() {
            break;
        }
    }
    if reader.unread > 0 {
        notes.push(format!(
            "The date inside {} could not be read.",
            pluralize(reader.unread, "file")
        ));
    }
    let rest = format!("There are {count} entries. Use files_glob to find the rest.");
    let mut output = match context::current()["hidden_entries"].as_u64() {
        None => list.finish("The folder is empty.", &rest, Vec::new()),
        Some(count) => {
            let entries = if count == 1 { "entry is" } else { "entries are" };
            let warning =
                format!("{count} {entries} hidden from tools. See files.hidden in config.yaml.");
            list.finish("There is nothing to show.", &rest, vec![warning])
        }
    };
    // Every name is still there, so these do not make the list truncated.
    output.text.extend(notes.iter().map(|note| format!("[{note}]\n")));
    output.data.warnings.extend(notes);
    Ok(output)
}
