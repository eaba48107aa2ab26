//! `unfinished/` in the journal: commits that recovery could not bring to an end.
//!
//! Each has its record there, and a note of what is left. They wait without blocking other commits,
//! and are tried again until they succeed or a person deletes them.

use std::{
    collections::BTreeSet,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;
use agentos_storage::files::{self, PathContext};
use serde::{Deserialize, Serialize};

use super::{
    Journal,
    contents::ContentsReader,
    fail_point::fail_point,
    record::{CommitPhase, Record},
    recovery::{Recovery, RecoveryFailures},
    staging_slot::StagingSlot,
};
use crate::serde_path;

const FOLDER: &str = "unfinished";
const RECORD: &str = "record";
const NOTE: &str = "remaining.json";
/// The note has the rest.
const MAX_PROBLEMS_SHOWN: usize = 20;

#[derive(Serialize, Deserialize)]
pub(super) struct UnfinishedCommit {
    label: String,
    #[serde(with = "serde_path")]
    working_folder: PathBuf,
    state: CommitPhase,
    /// The changes that are left. The others must not be touched again, whatever has become of them
    /// since.
    changes: BTreeSet<usize>,
    problems: BTreeSet<String>,
}

impl UnfinishedCommit {
    pub(super) fn new(record: &Record, state: CommitPhase, failures: RecoveryFailures) -> Self {
        let RecoveryFailures { changes, problems, .. } = failures;
        Self {
            label: record.label.clone(),
            working_folder: record.folder.clone(),
            state,
            changes,
            problems,
        }
    }

    pub(super) fn damaged(state: CommitPhase, problem: Failure) -> Self {
        Self {
            label: "a commit".into(),
            working_folder: PathBuf::new(),
            state,
            changes: BTreeSet::new(),
            problems: [problem.message].into(),
        }
    }

    fn read(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(NOTE)).ok()?).ok()
    }

    fn write(&self, folder: &Path) -> Result<(), Failure> {
        files::write(&folder.join(NOTE), &serde_json::to_vec(self).map_err(Failure::failed)?)
    }

    fn explain(&self, folder: &Path) -> Failure {
        let outcome = match self.state {
            CommitPhase::Applying => "could not be wholly taken back",
            CommitPhase::Preparing | CommitPhase::Applied => "may have left temporary files",
        };
        let failure = Failure::failed(format!("{} was interrupted, and {outcome}", self.label));
        let mut failure =
            self.problems.iter().take(MAX_PROBLEMS_SHOWN).fold(failure, Failure::hint);
        if let Some(more @ 1..) = self.problems.len().checked_sub(MAX_PROBLEMS_SHOWN) {
            failure = failure.hint(format!("and {more} more, in {}", folder.join(NOTE).display()));
        }
        failure.hint(format!(
            "Mend that, and the next command finishes it. To leave it as it is, delete {}",
            folder.display()
        ))
    }
}

impl Journal {
    /// Returns what is wrong with each commit that recovery could not finish. With a working
    /// folder, only with those that were made there.
    pub fn unfinished(&self, working_folder: Option<&Path>) -> Vec<Failure> {
        let explain = |folder: PathBuf| {
            let note = UnfinishedCommit::read(&folder)?;
            working_folder.is_none_or(|it| it == note.working_folder).then(|| note.explain(&folder))
        };
        self.unfinished_folders().into_iter().filter_map(explain).collect()
    }

    pub(super) fn unfinished_folders(&self) -> Vec<PathBuf> {
        files::entries(&self.folder.join(FOLDER)).unwrap_or_default()
    }

    /// Keeps the pending record under `name`. Returns what to tell the user.
    pub(super) fn keep_unfinished(
        &self,
        name: &str,
        note: &UnfinishedCommit,
    ) -> Result<Failure, Failure> {
        let folder = self.folder.join(FOLDER).join(name);
        let pending = self.pending_path(note.state);
        let kept = folder.join(RECORD);
        fail_point().path_context("write", &kept)?;
        files::create_folder(&folder)?;
        match fs::hard_link(&pending, &kept) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                fs::copy(&pending, &kept).path_context("write", &kept)?;
            }
            _ => {}
        }
        note.write(&folder)?;
        files::sync_parent(&folder)?;
        Ok(note.explain(&folder))
    }

    /// Returns whether the commit in `folder` has now come to an end.
    pub(super) fn retry_unfinished(&self, folder: &Path) -> Result<bool, Failure> {
        let path = folder.join(RECORD);
        let (Some(note), Ok(record)) = (UnfinishedCommit::read(folder), Record::read(&path)) else {
            return Ok(false);
        };
        let contents =
            ContentsReader::open(&path, record.header_bytes).path_context("read", &path)?;
        let slots = StagingSlot::all_of(&record);
        let failures =
            Recovery::new(&self.folder, &self.report, &record, &slots, note.changes.clone())
                .run(note.state, Some(contents));
        if failures.changes.is_empty() {
            if note.state != CommitPhase::Applied {
                self.settle_moves(&record, note.state)?;
            }
            fs::remove_dir_all(folder).path_context("remove", folder)?;
            fs::remove_dir(self.folder.join(FOLDER)).ok();
            self.report_rolled_back(&record, note.state);
            return Ok(true);
        }
        if (&failures.changes, &failures.problems) != (&note.changes, &note.problems) {
            let note = UnfinishedCommit::new(&record, note.state, failures);
            note.write(folder)?;
            (self.report)(note.explain(folder).message);
        }
        Ok(false)
    }
}
