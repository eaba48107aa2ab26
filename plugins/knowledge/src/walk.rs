//! Finds the text files and documents under a path.

use std::{
    io,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use agentos_sdk::{
    Error, Result,
    documents::{self, Selection},
    files::{self, DirEntry, FileType},
    parallel::Pool,
};
use disk::File;
use text_util::document::{Container, has_document_name};

use crate::{
    fingerprint::{Examined, Fingerprinter, hash, max_bytes},
    paths, text,
};

const EXTENSIONS: [&str; 8] = ["md", "txt", "markdown", "mdx", "text", "rst", "org", "adoc"];
/// About a millisecond's work. A tree with fewer files needs no worker.
const FILES_PER_TASK: usize = 512;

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
        let mut tree = Self { prefix: String::new(), identity: 0, notes, skipped, has_documents };
        let entries = match files::list(root) {
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                let (prefix, name) = root.split_at(root.rfind('/').map_or(0, |slash| slash + 1));
                tree.prefix = prefix.to_owned();
                tree.identity = hash(root, []);
                let fingerprinter = Fingerprinter { prefix: prefix.to_owned(), now };
                tree.add(name.to_owned(), fingerprinter.examine(name, &files::stat(root)?));
                return Ok(tree);
            }
            listed => listed?,
        };
        if root != "." {
            tree.prefix = format!("{}/", root.trim_end_matches('/'));
        }
        tree.identity = hash("", disk::folder_identity(root)?);
        tree.add_all(&entries, now).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(tree)
    }

    fn add_all(&mut self, top: &[DirEntry], now: Duration) -> Result {
        let mut pool = Pool::<Fingerprinter>::new(&(self.prefix.clone(), now))?;
        let mut names = Vec::new();
        let mut spawned = 0;
        let mut pending = self.visit(top, "", &mut names);
        loop {
            for task in names[spawned..].chunks_exact(FILES_PER_TASK) {
                pool.spawn(&task.to_vec())?;
                spawned += FILES_PER_TASK;
            }
            let Some(name) = pending.pop() else { break };
            match files::list(format!("{}{name}", self.prefix)) {
                Ok(entries) => {
                    pending.extend(self.visit(&entries, &format!("{name}/"), &mut names))
                }
                Err(error) => self.skipped.push(format!("{name}: {error}")),
            }
        }
        let rest =
            Fingerprinter { prefix: self.prefix.clone(), now }.examine_all(&names[spawned..]);
        let mut names = names.into_iter();
        for task in pool.chain([Ok(rest)]) {
            task?.into_iter().zip(&mut names).for_each(|(examined, name)| self.add(name, examined));
        }
        Ok(())
    }

    /// Adds a folder's notes to `names`, and gives its folders, last first.
    fn visit(&self, entries: &[DirEntry], above: &str, names: &mut Vec<String>) -> Vec<String> {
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
        folders.reverse();
        folders
    }

    fn add(&mut self, name: String, examined: Examined) {
        match examined {
            Ok(Some((size, fingerprint, is_settled))) => {
                self.notes.push(SourceFile { name, size, fingerprint, is_settled });
            }
            Ok(None) => {}
            Err(why) => self.skipped.push(format!("{name}: {why}")),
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

fn is_text(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(extension))
}
