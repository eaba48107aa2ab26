//! Finds the text files and documents under a path, with two calls to the host for each folder.

use std::{
    io,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use agentos_sdk::{
    Error, Result,
    documents::{self, Selection},
    files::{self, DirEntry, FileType, Stat},
};
use disk::File;
use text_util::document::{Container, MAX_DOCUMENT_MIB, has_document_name};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{paths, text};

const EXTENSIONS: [&str; 8] = ["md", "txt", "markdown", "mdx", "text", "rst", "org", "adoc"];
/// Longer than any book. A file is held in memory whole, and read again for each result.
const MAX_FILE_BYTES: usize = 8 << 20;
/// The coarsest clock of a file system, FAT's, ticks every 2 seconds. Until it has ticked, a
/// second edit may leave a file's size and time as they were.
const MTIME_GRANULARITY: Duration = Duration::from_millis(2100);

pub(crate) struct SourceFile {
    /// The path from the tree's root.
    pub(crate) name: String,
    pub(crate) size: u64,
    /// A hash of the file's name, size and times.
    pub(crate) fingerprint: u64,
    /// True if any later edit is sure to change the fingerprint.
    pub(crate) is_settled: bool,
}

pub(crate) struct FileTree {
    /// The text that goes before a note's name to make its path.
    pub(crate) prefix: String,
    /// A hash that is the same for one real folder, whatever the working folder is.
    pub(crate) identity: u64,
    pub(crate) notes: Vec<SourceFile>,
    /// The paths that were left out, each with its reason.
    pub(crate) skipped: Vec<String>,
    now: Duration,
    /// False for the notes, which are edited as text.
    has_documents: bool,
}

impl FileTree {
    pub(crate) fn walk(root: &str) -> Result<Self> {
        Self::try_walk(root).map_err(|error| {
            let failure = match error.kind() {
                io::ErrorKind::NotFound => {
                    Error::new(format!("cannot search {root}: it does not exist"))
                        .hint("Give a folder or a file, or no path for the working folder.")
                }
                _ => Error::new(format!("cannot search {root}: {error}")),
            };
            failure.with_code(Error::from(error).code())
        })
    }

    fn try_walk(root: &str) -> io::Result<Self> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let notes = Vec::new();
        let skipped = Vec::new();
        let has_documents = root != paths::knowledge();
        let mut tree =
            Self { prefix: String::new(), identity: 0, notes, skipped, now, has_documents };
        let entries = match files::list(root) {
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                let (prefix, name) = root.split_at(root.rfind('/').map_or(0, |slash| slash + 1));
                tree.prefix = prefix.to_owned();
                tree.identity = hash(root, []);
                tree.add(name.to_owned(), &files::stat(root)?);
                return Ok(tree);
            }
            listed => listed?,
        };
        if root != "." {
            tree.prefix = format!("{}/", root.trim_end_matches('/'));
        }
        tree.identity = hash("", disk::folder_identity(root)?);
        let mut pending = tree.visit(&entries, "");
        while let Some(name) = pending.pop() {
            match files::list(format!("{}{name}", tree.prefix)) {
                Ok(entries) => pending.extend(tree.visit(&entries, &format!("{name}/"))),
                Err(error) => tree.skipped.push(format!("{name}: {error}")),
            }
        }
        Ok(tree)
    }

    /// Adds a folder's notes, and gives its folders, last first.
    fn visit(&mut self, entries: &[DirEntry], above: &str) -> Vec<String> {
        let mut names = Vec::new();
        let mut folders = Vec::new();
        // Build tools mark their output so.
        if !above.is_empty() && entries.iter().any(|entry| entry.name == "CACHEDIR.TAG") {
            return folders;
        }
        for entry in entries.iter().filter(|entry| !entry.name.starts_with('.')) {
            let name = || [above, &entry.name].concat();
            if entry.kind == FileType::Folder && entry.name != "node_modules" {
                folders.push(name());
            } else if is_text(&entry.name) || (self.has_documents && has_document_name(&entry.name))
            {
                names.push(name());
            }
        }
        let paths: Vec<_> = names.iter().map(|name| format!("{}{name}", self.prefix)).collect();
        for (name, stat) in names.into_iter().zip(files::stat_many(&paths)) {
            match stat {
                Ok(stat) => self.add(name, &stat),
                Err(error) => self.skipped.push(format!("{name}: {error}")),
            }
        }
        folders.reverse();
        folders
    }

    fn add(&mut self, name: String, &Stat { is_file, size, modified, changed }: &Stat) {
        if size > max_bytes(&name) as u64 {
            self.skipped.push(format!("{name}: over {} MiB", max_bytes(&name) >> 20));
        } else if is_file {
            let fingerprint =
                hash(&name, [size, modified.as_nanos() as u64, changed.as_nanos() as u64]);
            let is_settled = self.now.abs_diff(modified) > MTIME_GRANULARITY;
            self.notes.push(SourceFile { name, size, fingerprint, is_settled });
        }
    }

    pub(crate) fn read(&self, note: &SourceFile) -> io::Result<String> {
        let file = File::open(format!("{}{}", self.prefix, note.name))?;
        let bytes = file.read(0, max_bytes(&note.name))?;
        if Container::of(&bytes, &note.name) == Some(Container::Document) {
            return document_text(&bytes).map_err(io::Error::other);
        }
        text::decode(&bytes).ok_or_else(|| io::Error::other("not text"))
    }
}

/// Fails with one line that says why there is no text.
fn document_text(bytes: &[u8]) -> std::result::Result<String, String> {
    match documents::read(bytes, &Selection::default()) {
        Ok(document) if document.scans.len() >= document.parts.len().max(1) => {
            Err("it is a scan, with no text".into())
        }
        Ok(document) => Ok(document.text),
        Err(error) => Err(error.to_string().lines().take(1).collect()),
    }
}

fn max_bytes(name: &str) -> usize {
    if has_document_name(name) { MAX_DOCUMENT_MIB << 20 } else { MAX_FILE_BYTES }
}

fn is_text(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

fn hash<const COUNT: usize>(name: &str, numbers: [u64; COUNT]) -> u64 {
    let seed = xxh3_64_with_seed(numbers.map(u64::to_le_bytes).as_flattened(), 0);
    xxh3_64_with_seed(name.as_bytes(), seed)
}
