//! The tools that make files from others, and folders.

use std::{
    fs,
    io::{self, BufRead, Write},
    path::{Path, PathBuf},
    time::{Duration, UNIX_EPOCH},
};

use agentos_sdk::{
    Output, Result, context, data,
    documents::{self, ArchiveEntry},
    files::{self, DirEntry, FileType},
    tool,
};
use disk::File;

use super::write::{create_parents, prepare_destination};
use crate::{
    chunk_reader::ChunkReader,
    document,
    errors::{IoContext, path_error},
    listing::SkippedFiles,
    text::pluralize,
};

#[data]
pub(crate) struct CopiedPath {
    from: String,
    to: String,
    files: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[data]
pub(crate) struct NewFolder {
    path: String,
}

/// Copy a file or folder, or unpack (unzip, extract) a zip or tar archive. Never overwrites.
#[tool]
pub(crate) fn copy(
    #[path(read)] from: PathBuf,
    /// The whole new path, with the name.
    #[path(write)]
    to: PathBuf,
    /// True to unpack the archive `from` into the folder `to`.
    unpack: Option<bool>,
) -> Result<Output<CopiedPath>> {
    let mut skipped = SkippedFiles::default();
    let (verb, files) = if unpack == Some(true) {
        ("Unpacked", unpack_archive(&from, &to, &mut skipped)?)
    } else {
        prepare_destination("copy", &from, &to)?;
        let files = if from.is_dir() {
            copy_folder(&from, &to, &mut skipped)
        } else {
            copy_file(&from, &to)
        };
        ("Copied", files?)
    };
    let mut warnings = skipped.into_warnings(false);
    if let Some(count) = context::current()["hidden_entries"].as_u64() {
        warnings.push(format!("Not copied, by files.hidden in config.yaml: {count}"));
    }
    let [from, to] = [from, to].map(|path| path.display().to_string());
    let mut text = format!("{verb} {from} to {to} ({}).", pluralize(files, "file"));
    text.extend(warnings.iter().map(|warning| format!("\n[{warning}]")));
    Ok(Output::new(text, CopiedPath { from, to, files, warnings }))
}

/// Make an empty folder (directory), and any that are missing above it.
#[tool]
pub(crate) fn mkdir(#[path(write)] path: PathBuf) -> Result<Output<NewFolder>> {
    let name = path.display().to_string();
    let text = if path.is_dir() {
        format!("The folder {name} exists already.")
    } else {
        format!("Made the folder {name}.")
    };
    fs::create_dir_all(&path).context("create the folder", &path)?;
    Ok(Output::new(text, NewFolder { path: name }))
}

/// Returns the number of files.
fn copy_folder(from: &Path, to: &Path, skipped: &mut SkippedFiles) -> Result<usize> {
    let entries = files::list(from).context("copy", from)?;
    fs::create_dir(to).context("create the folder", to)?;
    let copy_entry = |entry: &DirEntry| {
        let [from, to] = [from, to].map(|folder| folder.join(&entry.name));
        let copied = match entry.kind {
            FileType::File => copy_file(&from, &to),
            FileType::Folder => copy_folder(&from, &to, skipped),
            FileType::Other => {
                skipped.add(&path_error("copy", &from, "it is a link or a device"));
                Ok(0)
            }
        };
        skip_if_denied(copied, skipped)
    };
    entries.iter().map(copy_entry).sum()
}

/// A project's `.git` or `.env` cannot be written, and must not keep the rest from being copied.
fn skip_if_denied(files: Result<usize>, skipped: &mut SkippedFiles) -> Result<usize> {
    match files {
        Err(error) if error.code() == "denied" => {
            skipped.add(&error);
            Ok(0)
        }
        files => files,
    }
}

fn copy_file(from: &Path, to: &Path) -> Result<usize> {
    let source = File::open(from).context("copy", from)?;
    let modified = files::stat(from).context("copy", from)?.modified;
    let mut source = ChunkReader::new(source);
    create_file(to, Some(modified), |file| {
        while let chunk @ [_, ..] = source.fill_buf()? {
            let length = chunk.len();
            file.write_all(chunk)?;
            source.consume(length);
        }
        Ok(())
    })?;
    files::copy_permissions(from, to).map(|()| 1)
}

fn unpack_archive(from: &Path, to: &Path, skipped: &mut SkippedFiles) -> Result<usize> {
    let file = ChunkReader::new(File::open(from).context("unpack", from)?);
    let archive =
        documents::unpack(&document::load(file, "unpack", from)?, None).context("unpack", from)?;
    archive.warnings.iter().for_each(|warning| skipped.warn(format!("Skipped: {warning}")));
    fs::create_dir_all(to).context("create the folder", to)?;
    let outcomes: Vec<_> = archive.entries.iter().map(|entry| unpack_entry(entry, to)).collect();
    // With every file refused, it is the folder that is not granted.
    let has_file = outcomes.contains(&Ok(1));
    outcomes.into_iter().map(|it| if has_file { skip_if_denied(it, skipped) } else { it }).sum()
}

fn unpack_entry(entry: &ArchiveEntry, folder: &Path) -> Result<usize> {
    let path = folder.join(&entry.name);
    if entry.is_folder {
        return fs::create_dir_all(&path).context("create the folder", &path).map(|()| 0);
    }
    if fs::symlink_metadata(&path).is_ok() {
        return Err(path_error("unpack to", &path, "it already exists")
            .hint("Nothing was unpacked. Set `to` to a new folder."));
    }
    create_parents(&path)?;
    let modified = entry.modified.map(Duration::from_secs);
    create_file(&path, modified, |file| file.write_all(&entry.bytes))?;
    if entry.is_executable {
        files::set_executable(&path, true)?;
    }
    Ok(1)
}

/// The file keeps the date of its source, since people sort by that.
fn create_file(
    path: &Path,
    modified: Option<Duration>,
    fill: impl FnOnce(&mut fs::File) -> io::Result<()>,
) -> Result {
    let written = fs::File::create_new(path).and_then(|mut file| {
        fill(&mut file)?;
        let time = modified.and_then(|modified| UNIX_EPOCH.checked_add(modified));
        time.map_or(Ok(()), |time| file.set_modified(time))
    });
    written.context("write", path)
}
