//! Hands documents and archives to the host's converters.

use std::path::Path;

use agentos_sdk::{
    Error, Output, Result,
    documents::{self, Selection},
};
use text_util::document::{MAX_DOCUMENT_MIB, has_extension, warnings};

use crate::{
    chunk_reader::ChunkReader,
    errors::{IoContext, path_error},
    line_range::{self, FileContent, LineRange},
    listing::MAX_OUTPUT_BYTES,
};

/// Names that promise a format. `xls` is not one: many programs export HTML or CSV under it.
const FORMATS: [&str; 8] = ["pdf", "docx", "xlsx", "pptx", "odt", "ods", "odp", "zip"];
const MAX_QUOTED_CHARACTERS: usize = 60;

pub(crate) fn load(file: ChunkReader, action: &str, path: &Path) -> Result<Vec<u8>> {
    file.into_bytes(MAX_DOCUMENT_MIB << 20).context(action, path)?.ok_or_else(|| {
        path_error(action, path, format_args!("it is over {MAX_DOCUMENT_MIB} MiB"))
            .hint("Split or unpack it with a command.")
            .with_code("limit")
    })
}

pub(crate) fn read(
    file: ChunkReader,
    selection: Selection,
    range: LineRange,
    path: &Path,
) -> Result<Output<FileContent>> {
    let selection = selection.window(range.first - 1, MAX_OUTPUT_BYTES);
    let document = documents::read(&load(file, "read", path)?, &selection).context("read", path)?;
    let lacking = warnings(&document);
    let name = path.to_string_lossy();
    let is_misnamed = has_extension(&name, &FORMATS) && !has_extension(&name, &[&document.format]);
    let is_empty = document.text.is_empty() && lacking.is_empty();
    let mut content = line_range::read(ChunkReader::from_bytes(document.text.into()), range, path)?;
    content.truncated |= !lacking.is_empty();
    content.warnings.extend(lacking);
    content.warnings.extend(is_empty.then(|| "The document has no text.".to_owned()));
    if is_misnamed {
        content
            .warnings
            .push(format!("The file is wrongly named: its format is {}.", document.format));
    }
    content.format = Some(document.format);
    Ok(document.images.into_iter().fold(content.into_output(range), Output::with_media))
}

/// Returns the contents of one file in an archive.
pub(crate) fn entry(archive: ChunkReader, name: &str, path: &Path) -> Result<ChunkReader> {
    let mut archive =
        documents::unpack(&load(archive, "read", path)?, Some(name)).context("read", path)?;
    let entry = archive.entries.pop().filter(|entry| !entry.is_folder);
    entry.map(|entry| ChunkReader::from_bytes(entry.bytes)).ok_or_else(|| {
        path_error("read", &path.join(name), "it is a folder")
            .hint("Read the archive itself for the names.")
    })
}

/// Returns the error for a file that is no document, if it is named as one. It is often an error page.
pub(crate) fn misnamed(start: &[u8], path: &Path) -> Option<Error> {
    let format = FORMATS.iter().find(|format| has_extension(&path.to_string_lossy(), &[format]))?;
    let quoted: String =
        String::from_utf8_lossy(start).trim_start().chars().take(MAX_QUOTED_CHARACTERS).collect();
    let error =
        |cause| path_error("read", path, format_args!("it is not a {format} file, but {cause}"));
    Some(match start {
        [] => error("empty".into()).hint("Copy or download it again."),
        _ if start.contains(&0) => {
            error("binary data of another kind".into()).hint("Copy or download it again.")
        }
        _ => error(format!("text that starts {quoted:?}"))
            .hint("Download it again, or rename it to .txt to read the text."),
    })
}
