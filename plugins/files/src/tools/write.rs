//! The tools that change one file or folder.

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
};

use agentos_sdk::{Output, Result, data, documents, files, tool};
use text_util::document::{has_document_name, has_extension};

use crate::{
    errors::{IoContext, document_edit_error, invalid_argument, path_error},
    exact_replace::{self, Mismatch},
    text::{pluralize, quote_if_multiline},
    text_file::TextFile,
};

const PLAIN_TEXT_WARNING: &str =
    "The file is plain text, whatever its name says. Only xlsx and docx documents can be made.";

#[data]
pub(crate) struct WrittenFile {
    path: String,
    bytes: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[data]
pub(crate) struct EditedFile {
    pub(crate) path: String,
    pub(crate) replacements: usize,
}

impl fmt::Display for EditedFile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", quote_if_multiline(&self.path), self.replacements)
    }
}

#[data]
pub(crate) struct MovedPath {
    from: String,
    to: String,
}

#[data]
pub(crate) struct DeletedPath {
    path: String,
}

/// Create a file, or overwrite all of it. Creates missing folders. For .xlsx give CSV, for .docx Markdown.
#[tool]
pub(crate) fn write(
    #[path(write)] path: PathBuf,
    content: String,
    /// True for a script that is to be run.
    executable: Option<bool>,
    /// False to fail if the file exists.
    overwrite: Option<bool>,
) -> Result<Output<WrittenFile>> {
    if overwrite == Some(false) && fs::symlink_metadata(&path).is_ok() {
        return Err(path_error("create", &path, "it already exists")
            .hint("Choose another name, or edit the file."));
    }
    create_parents(&path)?;
    let name = path.display().to_string();
    let (bytes, warnings) = match ["xlsx", "docx"].iter().find(|it| has_extension(&name, &[it])) {
        Some(format) => {
            let document = documents::write(format, &content).context("write", &path)?;
            fs::write(&path, &document.bytes).context("write", &path)?;
            (document.bytes.len(), document.warnings)
        }
        None => {
            let bytes = content.len();
            let is_misnamed = has_document_name(&name) && !content.starts_with("%PDF-");
            if is_misnamed && is_document(&path) {
                return Err(path_error(
                    "write",
                    &path,
                    "it is a document, which plain text would destroy",
                )
                .hint(
                    "Write a .docx or .xlsx beside it. To replace it with text, delete it first.",
                ));
            }
            TextFile::replacing(&path, content).save(&path)?;
            (bytes, Vec::from_iter(is_misnamed.then(|| PLAIN_TEXT_WARNING.to_owned())))
        }
    };
    executable.map(|executable| files::set_executable(&path, executable)).transpose()?;
    let mut text = format!("Wrote {} to {name}.", pluralize(bytes, "byte"));
    text.extend(warnings.iter().map(|warning| format!("\n[{warning}]")));
    Ok(Output::new(text, WrittenFile { path: name, bytes, warnings }))
}

/// Returns whether a file starts as a PDF does, or as the zip that holds an office document.
fn is_document(path: &std::path::Path) -> bool {
    let mut start = [0; 4];
    let read =
        fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
    read.is_ok() && matches!(&start, b"%PDF" | b"PK\x03\x04")
}

/// Change part of one file by replacing exact text.
#[tool]
pub(crate) fn edit(
    #[path(write)] path: PathBuf,
    /// Text copied exactly from the file. It must occur once.
    old: String,
    /// Text to put in its place.
    new: String,
    /// True to replace every occurrence.
    all: Option<bool>,
) -> Result<Output<EditedFile>> {
    if old.is_empty() {
        return Err(invalid_argument("`old` is empty")
            .hint("Give the text to replace, or use files_write for a whole file."));
    }
    if old == new {
        return Err(
            invalid_argument("`old` and `new` are the same").hint("Put the changed text in `new`.")
        );
    }
    let mut file = TextFile::load(&path)?;
    let (text, count) = exact_replace::replace(&file.text, &old, &new, all.unwrap_or(false))
        .map_err(|mismatch| mismatch_error(mismatch, &path))?;
    file.text = text;
    file.save(&path)?;
    let data = EditedFile { path: path.display().to_string(), replacements: count };
    Ok(Output::new(format!("Made {} in {}.", pluralize(count, "replacement"), data.path), data))
}

/// Add lines to the end of a file. Creates it if it is missing.
#[tool]
pub(crate) fn append(#[path(write)] path: PathBuf, text: String) -> Result<Output<WrittenFile>> {
    if text.is_empty() {
        return Err(invalid_argument("`text` is empty").hint("Give the lines to add."));
    }
    let mut file = match fs::symlink_metadata(&path) {
        Ok(_) => TextFile::load(&path)?,
        Err(_) if has_document_name(&path.to_string_lossy()) => {
            return Err(document_edit_error(&path));
        }
        Err(_) => create_parents(&path).map(|()| TextFile::replacing(&path, String::new()))?,
    };
    let before = file.text.len();
    let ending = if file.text.contains("\r\n") { "\r\n" } else { "\n" };
    if before > 0 && !file.text.ends_with('\n') {
        file.text.push_str(ending);
    }
    file.text.extend(text.lines().flat_map(|line| [line, ending]));
    file.save(&path)?;
    let data = WrittenFile {
        path: path.display().to_string(),
        bytes: file.text.len() - before,
        warnings: Vec::new(),
    };
    let lines = pluralize(text.lines().count(), "line");
    Ok(Output::new(format!("Added {lines} to {}.", data.path), data))
}

fn mismatch_error(mismatch: Mismatch, path: &Path) -> agentos_sdk::Error {
    match mismatch {
        Mismatch::Absent { nearest } => {
            let mut error = path_error("edit", path, "`old` is not in the file");
            if let Some((number, line)) = nearest {
                error = error.hint(format_args!("The nearest is line {number}: {line}"));
            }
            error.hint("Read the file and copy the text exactly, with its spaces.")
        }
        Mismatch::Lookalike { number, line, given } => {
            path_error("edit", path, "`old` only looks the same as the text in the file")
                .hint(format_args!("Line {number} has: {line}"))
                .hint(format_args!("`old` has: {given}"))
                .hint("Give those characters as the file has them, as JSON escapes.")
        }
        Mismatch::Ambiguous { count, first_lines } => {
            let lines: Vec<_> = first_lines.iter().map(usize::to_string).collect();
            let more = if count > lines.len() { ", ..." } else { "" };
            let cause = format!("`old` occurs {count} times (lines {}{more})", lines.join(", "));
            path_error("edit", path, cause)
                .hint("Add the text around it to `old`, or set `all` to true.")
        }
    }
}

/// Move or rename a file or folder. Never overwrites.
#[tool]
pub(crate) fn r#move(
    #[path(write)] from: PathBuf,
    /// The whole new path, with the name.
    #[path(write)]
    to: PathBuf,
) -> Result<Output<MovedPath>> {
    prepare_destination("move", &from, &to)?;
    fs::rename(&from, &to).context(&format!("move {} to", from.display()), &to)?;
    let data = MovedPath { from: from.display().to_string(), to: to.display().to_string() };
    Ok(Output::new(format!("Moved {} to {}.", data.from, data.to), data))
}

/// Makes sure that `from` can be moved or copied to `to`, and creates the folders above that.
pub(super) fn prepare_destination(action: &str, from: &Path, to: &Path) -> Result {
    fs::symlink_metadata(from).context(action, from)?;
    match fs::symlink_metadata(to) {
        Ok(existing) => {
            let fix = match from.file_name().filter(|_| existing.is_dir() && from != to) {
                Some(name) => {
                    format!("To {action} into it, set `to` to {}.", to.join(name).display())
                }
                None => "Choose another name, or delete it first.".to_owned(),
            };
            return Err(path_error(&format!("{action} to"), to, "it already exists").hint(fix));
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        Err(error) => return Err(error).context(&format!("{action} to"), to),
    }
    if to.starts_with(from) || from == Path::new(".") {
        return Err(path_error(action, from, "a folder cannot go inside itself")
            .hint(format_args!("Choose a place outside it, or {action} its entries one by one.")));
    }
    create_parents(to)
}

/// Delete a file, or a folder with everything in it.
#[tool(category = "destructive")]
pub(crate) fn delete(#[path(write)] path: PathBuf) -> Result<Output<DeletedPath>> {
    if path.file_name().is_none() {
        return Err(path_error("delete", &path, "it is the working folder")
            .hint("Name a file or folder inside it."));
    }
    let is_folder = fs::symlink_metadata(&path).context("delete", &path)?.is_dir();
    let removed = if is_folder { remove_folder(&path) } else { fs::remove_file(&path) };
    removed.context("delete", &path)?;
    let data = DeletedPath { path: path.display().to_string() };
    Ok(Output::new(format!("Deleted {}.", data.path), data))
}

/// No guest can name an entry that is not UTF-8, but the host can move it with its folder. What
/// goes to the scratch space is gone when the call ends.
fn remove_folder(path: &Path) -> io::Result<()> {
    match cfg!(target_os = "wasi") {
        true => fs::rename(path, "/.agentos/tmp/deleted"),
        false => fs::remove_dir_all(path),
    }
}

pub(super) fn create_parents(path: &Path) -> Result {
    match path.parent().filter(|parent| !parent.as_os_str().is_empty() && !parent.is_dir()) {
        Some(parent) => fs::create_dir_all(parent).context("create the folder", parent),
        None => Ok(()),
    }
}
