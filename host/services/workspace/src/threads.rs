//! `threads/ID.jsonl`, and the files beside each.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use agentos_home::Home;
use agentos_protocol::{
    Code, Failure, ThreadId, WorkspaceName,
    thread::{ThreadEntry, ThreadLine},
    workspace::ThreadInfo,
};
use agentos_storage::{
    files::{self, PathContext},
    jsonl,
};
use jiff::Timestamp;

use crate::{
    ticket_lock::{self, Ticket},
    transcript,
};

/// The first message is among these, and a listing reads no further.
const MAX_SUMMARY_LINES: usize = 8;

/// The threads of one workspace.
pub(crate) struct ThreadRepository {
    home: Home,
    workspace: WorkspaceName,
}

#[derive(Clone)]
pub(crate) struct ThreadFile {
    pub(crate) id: ThreadId,
    file: PathBuf,
    queue: PathBuf,
    review_marker: PathBuf,
    pub(crate) unsent: PathBuf,
}

/// A line with its bytes, which may have keys that only a later release knows.
#[derive(Clone)]
pub(crate) struct StoredLine {
    pub(crate) line: ThreadLine,
    bytes: Vec<u8>,
}

/// Returns a thread's lines with one key of the first set to `value`.
pub(crate) fn with_header_key(
    mut lines: Vec<StoredLine>,
    key: &str,
    value: &str,
) -> Result<Vec<StoredLine>, Failure> {
    let mut header = serde_json::json!({"time": Timestamp::now(), "type": "thread", "folder": ""});
    if lines.first().is_some_and(|it| matches!(it.line.entry, ThreadEntry::Thread { .. })) {
        header = serde_json::from_slice(&lines.remove(0).bytes).map_err(Failure::failed)?;
    }
    header[key] = value.into();
    let bytes = format!("{header}\n").into_bytes();
    let line = serde_json::from_value(header).map_err(Failure::failed)?;
    lines.insert(0, StoredLine { line, bytes });
    Ok(lines)
}

impl ThreadRepository {
    pub(crate) fn new(home: Home, workspace: WorkspaceName) -> Self {
        Self { home, workspace }
    }

    /// Returns a new thread that has no file until something is appended.
    pub(crate) fn new_thread(&self) -> ThreadFile {
        loop {
            let thread = self.thread(ThreadId::random());
            if !thread.file.exists() {
                return thread;
            }
        }
    }

    pub(crate) fn create(
        &self,
        title: Option<String>,
        folder: &Path,
    ) -> Result<ThreadInfo, Failure> {
        let thread = self.new_thread();
        thread.append(vec![transcript::header(title, folder)])?;
        thread.summary()
    }

    pub(crate) fn find(&self, id: ThreadId) -> Result<ThreadFile, Failure> {
        let thread = self.thread(id);
        if !thread.file.exists() {
            let problem = format!("workspace {} has no thread {}", self.workspace, thread.id);
            return Err(Failure::new(Code::NOT_FOUND, problem)
                .hint("To see its threads: agentos thread list"));
        }
        Ok(thread)
    }

    pub(crate) fn list(&self) -> Result<Vec<ThreadInfo>, Failure> {
        let paths = files::entries(&self.home.threads(&self.workspace))?;
        let ids = paths
            .iter()
            .filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".jsonl")?.parse().ok());
        let mut threads = ids.map(|id| self.thread(id).summary()).collect::<Result<Vec<_>, _>>()?;
        threads.sort_by_key(|thread| Reverse(thread.updated));
        Ok(threads)
    }

    pub(crate) fn latest(&self, folder: &Path) -> Result<ThreadId, Failure> {
        let threads = self.list()?;
        let here = threads.iter().find(|thread| thread.folder == folder.to_string_lossy());
        here.or(threads.first()).map(|thread| thread.id.clone()).ok_or_else(|| {
            let problem = format!("workspace {} has no threads yet", self.workspace);
            Failure::new(Code::NOT_FOUND, problem).hint("To start one: agentos chat")
        })
    }

    /// Returns the thread with this id, whether or not it has a file yet.
    pub(crate) fn thread(&self, id: ThreadId) -> ThreadFile {
        let Self { home, workspace } = self;
        ThreadFile {
            file: home.threads(workspace).join(format!("{id}.jsonl")),
            queue: home.workspaces().join(format!("{workspace}/locks/{id}")),
            unsent: home.threads(workspace).join(format!("{id}.unsent")),
            review_marker: home.review_marker(workspace, &id),
            id,
        }
    }
}

impl ThreadFile {
    pub(crate) fn read(&self) -> Result<Vec<ThreadLine>, Failure> {
        jsonl::read(&self.file)
    }

    /// Reads all that a turn needs: the lines from the last compaction on.
    pub(crate) fn read_recent(&self) -> Result<Vec<ThreadLine>, Failure> {
        let is_start = |line: &ThreadLine| matches!(line.entry, ThreadEntry::Compaction(_));
        jsonl::read_since(&self.file, is_start)
    }

    pub(crate) fn append(&self, entries: Vec<ThreadEntry>) -> Result<(), Failure> {
        let time = Timestamp::now();
        let is_new = !self.file.exists();
        let lines: Vec<_> = entries.into_iter().map(|entry| ThreadLine { time, entry }).collect();
        jsonl::append(&self.file, &lines)?;
        if is_new { files::sync_parent(&self.file) } else { Ok(()) }
    }

    /// Appends lines that have their own times. They survive a power cut only if `is_synced`.
    pub(crate) fn append_lines(
        &self,
        lines: &[ThreadLine],
        is_synced: bool,
    ) -> Result<(), Failure> {
        match is_synced {
            true => jsonl::append(&self.file, lines),
            false => jsonl::append_unsynced(&self.file, lines).map(drop),
        }
    }

    pub(crate) fn reader(&self) -> Result<jsonl::Reader, Failure> {
        let deleted = || Failure::new(Code::NOT_FOUND, format!("thread {} was deleted", self.id));
        jsonl::Reader::open(&self.file)?.ok_or_else(deleted)
    }

    pub(crate) fn is_reviewed(&self) -> bool {
        self.review_marker.exists()
    }

    pub(crate) fn set_review(&self, review: bool) -> Result<(), Failure> {
        match review {
            true => files::write(&self.review_marker, &[]),
            false => files::remove(&self.review_marker),
        }
    }

    pub(crate) fn exists(&self) -> bool {
        self.file.exists()
    }

    /// Returns each line as it is stored, beside what it means.
    pub(crate) fn read_stored(&self) -> Result<Vec<StoredLine>, Failure> {
        self.parse(jsonl::read_lines(&self.file)?)
    }

    /// Gives a new thread its file, in one step.
    pub(crate) fn write_new(&self, lines: &[StoredLine]) -> Result<(), Failure> {
        let bytes: Vec<_> = lines.iter().map(|it| it.bytes.as_slice()).collect();
        files::write_new(&self.file, &bytes.concat())?
            .then_some(())
            .ok_or_else(|| Failure::new(Code::CONFLICT, format!("thread {} exists", self.id)))
    }

    pub(crate) fn rewrite(
        &self,
        edit: impl FnOnce(Vec<StoredLine>) -> Result<Vec<StoredLine>, Failure>,
    ) -> Result<(), Failure> {
        jsonl::rewrite(&self.file, |lines| {
            Ok(edit(self.parse(lines)?)?.into_iter().map(|it| it.bytes).collect())
        })
    }

    /// Changes the title, and leaves the thread its place among the last used.
    pub(crate) fn rename(&self, title: &str) -> Result<(), Failure> {
        let used = fs::metadata(&self.file).and_then(|it| it.modified());
        self.rewrite(|lines| with_header_key(lines, "title", title))?;
        used.and_then(|time| File::open(&self.file)?.set_modified(time))
            .path_context("write", &self.file)
    }

    pub(crate) fn delete(&self) -> Result<(), Failure> {
        [&self.unsent, &self.file, &self.review_marker]
            .into_iter()
            .try_for_each(|it| files::remove(it))
    }

    fn parse(&self, lines: Vec<Vec<u8>>) -> Result<Vec<StoredLine>, Failure> {
        let parse =
            |bytes: Vec<u8>| Ok(StoredLine { line: serde_json::from_slice(&bytes)?, bytes });
        let parsed: serde_json::Result<_> = lines.into_iter().map(parse).collect();
        // A plain reading names the damaged line.
        parsed.or_else(|error| self.read().and(Err(Failure::failed(error))))
    }

    pub(crate) fn join_queue(&self) -> Result<Ticket, Failure> {
        Ticket::take(&self.queue)
    }

    pub(crate) fn is_held(&self) -> Result<bool, Failure> {
        ticket_lock::is_held(&self.queue)
    }

    /// Describes the thread for a list. It passes over damaged lines, so that one bad file cannot
    /// hide the other threads. Reading the thread itself names the damage.
    pub(crate) fn summary(&self) -> Result<ThreadInfo, Failure> {
        let modified = fs::metadata(&self.file).and_then(|file| file.modified());
        let updated =
            Timestamp::try_from(modified.path_context("read", &self.file)?).unwrap_or_default();
        let reader = BufReader::new(File::open(&self.file).path_context("read", &self.file)?);
        let lines = reader.split(b'\n').take(MAX_SUMMARY_LINES).map_while(Result::ok);
        let texts = lines.filter_map(|line| agentos_text::decode(&line, self.id.as_str()).ok());
        let entries = texts.filter_map(|text| serde_json::from_str(&text).ok());
        Ok(transcript::summary(self.id.clone(), updated, entries))
    }
}
