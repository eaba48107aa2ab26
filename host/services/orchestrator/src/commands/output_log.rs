//! Keeps a long output whole in the plugin's cache, where its tools can page and search it.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use agentos_protocol::Id;
use agentos_storage::files;

const FOLDER: &str = "output";
/// A shorter output is in the reply, and needs no file.
const MIN_LOGGED_BYTES: usize = 4096;
const MAX_LOG_BYTES: usize = 256 << 20;
/// The oldest logs go when there are more, or larger ones, than this.
const MAX_LOGS: usize = 200;
const MAX_TOTAL_BYTES: u64 = 512 << 20;

pub(super) struct OutputLog {
    cache: PathBuf,
    /// The start of the output, until there is a file.
    start: Vec<u8>,
    file: Option<(File, String)>,
    bytes: usize,
}

impl OutputLog {
    pub(super) fn new(cache: &Path) -> Self {
        Self { cache: cache.into(), start: Vec::new(), file: None, bytes: 0 }
    }

    /// A log that cannot be written is given up, and the reply then names none.
    pub(super) fn append(&mut self, mut text: &[u8]) {
        let before = self.bytes;
        self.bytes += text.len();
        if self.bytes > MAX_LOG_BYTES {
            text =
                if before <= MAX_LOG_BYTES { b"[The rest was too long to keep.]\n" } else { b"" };
        }
        if before < MIN_LOGGED_BYTES {
            self.start.extend(text);
            if self.bytes >= MIN_LOGGED_BYTES {
                self.file = self.create();
            }
        } else {
            self.file.take_if(|(file, _)| file.write_all(text).is_err());
        }
    }

    /// Returns the file's path from the cache folder.
    pub(super) fn name(&self) -> Option<String> {
        self.file.as_ref().map(|(_, name)| name.clone())
    }

    fn create(&self) -> Option<(File, String)> {
        let folder = self.cache.join(FOLDER);
        files::create_folder(&folder).ok()?;
        remove_oldest(&folder);
        let name = format!("{FOLDER}/{}", Id::random());
        let mut file = File::create_new(self.cache.join(&name)).ok()?;
        file.write_all(&self.start).ok().map(|()| (file, name))
    }
}

fn remove_oldest(folder: &Path) {
    let describe =
        |path: PathBuf| path.metadata().and_then(|it| Ok((it.modified()?, it.len(), path))).ok();
    let mut logs: Vec<_> =
        files::entries(folder).into_iter().flatten().filter_map(describe).collect();
    logs.sort();
    let mut total = 0;
    for (newer, (_, bytes, path)) in logs.iter().rev().enumerate() {
        total += bytes;
        if newer + 1 >= MAX_LOGS || total > MAX_TOTAL_BYTES {
            files::remove(path).ok();
        }
    }
}
