//! The tools that show one file or folder.

use std::{fmt, io, path::PathBuf};

use agentos_sdk::{Output, Result, context, data, tool};
use disk::{File, FileType, Folder};

use crate::{
    chunk_reader::ChunkReader,
    errors::{IoContext, path_error},
    image,
    line_range::{self, FileContent},
    listing::{List, ListBuilder},
    text::quote_if_multiline,
};

#[data]
pub(crate) struct FolderEntry {
    name: String,
    r#type: EntryType,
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
        write!(out, "{}{mark}", quote_if_multiline(&self.name))
    }
}

/// Read a text file, or look at an image.
#[tool(read)]
pub(crate) fn read(
    #[path(read)] path: PathBuf,
    /// First line to read. Lines start at 1.
    offset: Option<u64>,
    /// Most lines to read.
    limit: Option<u64>,
) -> Result<Output<FileContent>> {
    let mut file = ChunkReader::new(File::open(&path).context("read", &path)?);
    match image::media_type(file.start().context("read", &path)?.0) {
        Some(media_type) => image::read(file, media_type, &path),
        None => line_range::read(file, offset.unwrap_or(1).max(1), limit, &path),
    }
}

/// List one folder. Folder names end with /.
#[tool(read)]
pub(crate) fn list(
    /// Use . for the working folder.
    #[path(read)]
    path: PathBuf,
) -> Result<Output<List<FolderEntry>>> {
    let entries = match Folder::open(&path).and_then(|folder| folder.entries()) {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
            return Err(path_error("list", &path, "it is not a folder")
                .hint("Use files_read to read a file."));
        }
        entries => entries.context("list", &path)?,
    };
    let rest = format!("There are {} entries. Use files_glob to find the rest.", entries.len());
    let mut list = ListBuilder::new();
    for entry in entries {
        let r#type = match entry.kind {
            FileType::File => EntryType::File,
            FileType::Folder => EntryType::Folder,
            FileType::Other => EntryType::Other,
        };
        if list.push(FolderEntry { name: entry.name, r#type }).is_break() {
            break;
        }
    }
    Ok(match context::current()["hidden_entries"].as_u64() {
        None => list.finish("The folder is empty.", &rest, Vec::new()),
        Some(count) => {
            let entries = if count == 1 { "entry is" } else { "entries are" };
            let warning =
                format!("{count} {entries} hidden from tools. See files.hidden in config.yaml.");
            list.finish("There is nothing to show.", &rest, vec![warning])
        }
    })
}
