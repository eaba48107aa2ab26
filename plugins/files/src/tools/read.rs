//! The tools that show one file or folder.

use std::{io, path::PathBuf};

use agentos_sdk::{Result, context, tool};
use disk::{File, FileType, Folder};

use crate::{
    chunk_reader::ChunkReader,
    errors::{IoContext, path_error},
    line_range,
    report::{Report, quote_if_multiline},
};

/// Read a text file.
#[tool(read)]
pub(crate) fn read(
    #[path(read)] path: PathBuf,
    /// First line to read. Lines start at 1.
    offset: Option<u64>,
    /// Most lines to read.
    limit: Option<u64>,
) -> Result<String> {
    let file = File::open(&path).context("read", &path)?;
    line_range::read(ChunkReader::new(file), offset.unwrap_or(1).max(1), limit, &path)
}

/// List one folder. Folder names end with /.
#[tool(read)]
pub(crate) fn list(
    /// Use . for the working folder.
    #[path(read)]
    path: PathBuf,
) -> Result<String> {
    let entries = match Folder::open(&path).and_then(|folder| folder.entries()) {
        Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
            return Err(path_error("list", &path, "it is not a folder")
                .hint("Use files_read to read a file."));
        }
        entries => entries.context("list", &path)?,
    };
    let mut report = Report::default();
    for entry in &entries {
        let mark = if entry.kind == FileType::Folder { "/" } else { "" };
        if report.add(format_args!("{}{mark}", quote_if_multiline(&entry.name))).is_break() {
            break;
        }
    }
    let rest = format!("There are {} entries. Use files_glob to find the rest.", entries.len());
    Ok(match context::current()["hidden_entries"].as_u64() {
        None => report.finish("The folder is empty.", &rest),
        Some(count) => {
            let entries = if count == 1 { "entry is" } else { "entries are" };
            report.finish("There is nothing to show.", &rest)
                + &format!(
                    "[{count} {entries} hidden from tools. See files.hidden in config.yaml.]\n"
                )
        }
    })
}
