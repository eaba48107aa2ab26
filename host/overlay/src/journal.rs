//! Commits, and the record of them that undo works from.
//!
//! A commit writes its record first and renames it as it goes, so after a crash the record's name
//! says what to do. An error is handled as a crash is, by running recovery, so there is one way back
//! and it needs no free space.

mod apply;
mod commit_fs;
mod contents;
mod create;
mod fail_point;
mod history;
mod moves;
mod output_reversal;
mod record;
mod recorded_change;
mod recorded_node;
mod recovery;
mod rescue;
mod reversal;
mod roll_back;
mod staging_slot;
mod store;
mod timers;
mod undo;
mod unfinished;
mod usage;

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use agentos_os::shutdown::CriticalSection;
use agentos_protocol::{Failure, Id};
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};
use parking_lot::Mutex;

use self::{
    commit_fs::CommitFs,
    contents::ContentsReader,
    fail_point::fail_point,
    moves::MoveLog,
    record::{CommitPhase, Record},
    recovery::Recovery,
    staging_slot::StagingSlot,
    unfinished::UnfinishedCommit,
};
use crate::{disk::Disk, paths::relative, scratch_folder::ScratchFolder, transaction::Transaction};

pub(crate) use self::moves::{Move, stamp};
pub use self::{apply::conflict, record::CommitInfo, timers::Timers, usage::JournalUsage};

/// Commits take milliseconds, so a longer wait than this looks like a hang.
const LOCK_NOTICE_DELAY: Duration = Duration::from_secs(3);
/// Keeps a commit that cannot be finished from slowing every call down.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// A home's commits, which all its processes share.
pub struct Journal {
    folder: PathBuf,
    limit: u64,
    output_limit: u64,
    report: Box<dyn Fn(String) + Send + Sync>,
    last_failed_retry: Mutex<Option<Instant>>,
}

impl Journal {
    /// Creates a journal that keeps `limit` bytes of the user's files, and as much again of
    /// plugins' data. `report` is told what a recovery did.
    pub fn new(
        folder: PathBuf,
        limit: u64,
        report: impl Fn(String) + Send + Sync + 'static,
    ) -> Self {
        Self {
            folder,
            limit,
            output_limit: limit,
            report: Box::new(report),
            last_failed_retry: Mutex::default(),
        }
    }

    /// Sets how many bytes of replaced build output are kept, besides the latest entry's.
    pub fn keeping_output(self, output_limit: u64) -> Self {
        Self { output_limit, ..self }
    }

    /// Creates a folder for a command's layers, and deletes those that killed processes have left.
    pub fn scratch_folder(&self) -> Result<ScratchFolder, Failure> {
        let parent = self.folder.join("layers");
        // A commit that was cut short may have yet to move entries out of one.
        ScratchFolder::sweep(&parent, || self.recover())?;
        ScratchFolder::create(&parent)
    }

    /// Returns how much of the old contents that `transaction` replaces has to be kept for undo.
    pub fn bytes_to_keep(transaction: &Transaction) -> JournalUsage {
        JournalUsage::of(&transaction.changes)
    }

    /// Returns how many bytes are kept for undo, in each of the journal's parts.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Finishes or takes back a commit that a crash left half done. It takes no lock unless there may be one.
    pub fn recover(&self) -> Result<(), Failure> {
        match self.pending().is_some() || !self.due_for_retry().is_empty() {
            true => self.lock().map(drop),
            false => Ok(()),
        }
    }

    /// Waits for the home's one commit lock, and recovers.
    pub fn lock(&self) -> Result<JournalGuard<'_>, Failure> {
        self.lock_unless(|| false)
    }

    /// Works like [`Self::lock`], but gives up once `cancelled` says so.
    pub fn lock_unless(&self, cancelled: impl Fn() -> bool) -> Result<JournalGuard<'_>, Failure> {
        let mut notice_delay = Some(LOCK_NOTICE_DELAY);
        let lock = Lock::acquire_while(&self.folder.join("lock"), |waited| {
            if notice_delay.take_if(|notice_delay| waited > *notice_delay).is_some() {
                (self.report)("waiting for another commit to end".into());
            }
            !cancelled()
        })?;
        let locked = JournalGuard { _lock: lock.ok_or_else(Failure::cancelled)?, journal: self };
        let _critical = CriticalSection::enter();
        let unfinished = self.due_for_retry();
        if let Some(problem) = locked.finish_pending(true)? {
            (self.report)(problem.message);
        }
        for folder in unfinished {
            if self.retry_unfinished(&folder) != Ok(true) {
                *self.last_failed_retry.lock() = Some(Instant::now());
            }
        }
        Ok(locked)
    }

    fn due_for_retry(&self) -> Vec<PathBuf> {
        match *self.last_failed_retry.lock() {
            Some(tried) if tried.elapsed() < RETRY_INTERVAL => Vec::new(),
            _ => self.unfinished_folders(),
        }
    }

    fn pending_path(&self, phase: CommitPhase) -> PathBuf {
        self.folder.join(match phase {
            CommitPhase::Preparing => "preparing",
            CommitPhase::Applying => "applying",
            CommitPhase::Applied => "applied",
        })
    }

    fn pending(&self) -> Option<CommitPhase> {
        let phases = [CommitPhase::Preparing, CommitPhase::Applying, CommitPhase::Applied];
        phases.into_iter().find(|phase| self.pending_path(*phase).exists())
    }

    /// Makes a commit's remaining moves, or takes back those that it has made.
    fn settle_moves(
        &self,
        record: &Record,
        phase: CommitPhase,
    ) -> Result<Option<Failure>, Failure> {
        let log = MoveLog::of(&self.folder, record);
        let mut commit_fs = CommitFs::for_record(record);
        match phase {
            _ if !record.has_moves => Ok(None),
            CommitPhase::Applied => log.finish(&mut commit_fs),
            _ => log.roll_back(&mut commit_fs).map(|()| None),
        }
    }

    fn report_rolled_back(&self, record: &Record, phase: CommitPhase) {
        if phase == CommitPhase::Applying {
            (self.report)(format!(
                "{} was interrupted, so its changes were taken back",
                record.label
            ));
        }
    }
}

/// The journal while no other can commit. Dropping it frees the lock.
pub struct JournalGuard<'a> {
    journal: &'a Journal,
    _lock: Lock,
}

impl JournalGuard<'_> {
    /// Commits a transaction whole or not at all, and gives its history entry if it has one. It
    /// fails with [`agentos_protocol::Code::CONFLICT`] if anything that the call saw has changed since.
    pub fn commit(
        &self,
        transaction: &Transaction,
        info: &CommitInfo,
    ) -> Result<Option<u64>, Failure> {
        if transaction.is_empty() && !info.external {
            return self.check(transaction, &info.folder).map(|()| info.entry);
        }
        self.write_commit(transaction, info, None)
    }

    fn check(&self, transaction: &Transaction, folder: &Path) -> Result<(), Failure> {
        let mut disk = Disk::default();
        transaction.read_sets.iter().try_for_each(|read_set| {
            let stale = read_set.first_stale(&mut disk).path_context("check", folder)?;
            stale.map_or(Ok(()), |path| Err(conflict(path, folder)))
        })
    }

    fn write_commit(
        &self,
        transaction: &Transaction,
        info: &CommitInfo,
        undoes: Option<u64>,
    ) -> Result<Option<u64>, Failure> {
        let journal = self.journal;
        let _critical = CriticalSection::enter();
        // An editor that saves by rename takes the file away for a moment, and reading it then fails.
        let unless_stale = |failure| self.check(transaction, &info.folder).err().unwrap_or(failure);
        self.check(transaction, &info.folder)?;
        journal
            .unfinished(Some(&info.folder))
            .into_iter()
            .for_each(|it| (journal.report)(it.message));
        let id = store::JournalIndex::load(&journal.folder)?.next;
        let record = Record::new(id, transaction, info, undoes).map_err(unless_stale)?;
        let pending = journal.pending_path(CommitPhase::Preparing);
        let written = record.write(&pending, &transaction.changes).path_context("write", &pending);
        let outcome = written.map_err(unless_stale).and_then(|()| self.apply(&record, transaction));
        match (outcome, self.finish_pending(false)) {
            (Ok(()), Ok(None)) => {}
            // The commit stands, and a later one finishes clearing up.
            (Ok(()), Ok(Some(problem)) | Err(problem)) => (journal.report)(problem.message),
            (Err(failure), Ok(None)) => return Err(failure.hint("Nothing was changed.")),
            // It is no conflict any more, since running the call again would build on half a commit.
            (Err(failure), Ok(Some(problem)) | Err(problem)) => {
                return Err(Failure::failed(failure).hint(problem));
            }
        }
        if let Err(error) = CommitFs::default().set_folder_times(&transaction.changes) {
            (journal.report)(format!("{} could not set a folder's times: {error}", record.label));
        }
        Ok(Some(record.entry).filter(|_| record.is_history()).or(info.entry))
    }

    fn apply(&self, record: &Record, transaction: &Transaction) -> Result<(), Failure> {
        let changes = &transaction.changes;
        let slots = StagingSlot::all_of(record);
        let mut commit_fs = CommitFs::for_record(record);
        let log = MoveLog::of(&self.journal.folder, record);
        let prepared = commit_fs.prepare(&slots, changes).and_then(|()| {
            if record.has_moves {
                log.write(&transaction.moves)?;
            }
            self.advance(CommitPhase::Preparing, CommitPhase::Applying)?;
            self.sync()
        });
        // Preparing takes a while, and a conflict costs least before anything has been renamed.
        if let Some(path) = commit_fs.first_modified(changes)? {
            return Err(conflict(path, &record.folder));
        }
        prepared?;
        log.begin(&transaction.moves, &mut commit_fs)?;
        commit_fs.swap(record, &slots)?;
        self.advance(CommitPhase::Applying, CommitPhase::Applied)
    }

    /// Finishes or takes back the pending commit. Returns what is wrong if that was not all done.
    fn finish_pending(&self, after_crash: bool) -> Result<Option<Failure>, Failure> {
        let Some(phase) = self.journal.pending() else { return Ok(None) };
        self.finish_pending_from(phase, after_crash).map_err(|failure| {
            failure.hint("A commit is half done. Mend that, and the next command settles it.")
        })
    }

    fn finish_pending_from(
        &self,
        phase: CommitPhase,
        after_crash: bool,
    ) -> Result<Option<Failure>, Failure> {
        let journal = self.journal;
        let path = journal.pending_path(phase);
        let discard =
            || fail_point().and_then(|()| fs::remove_file(&path)).path_context("remove", &path);
        let record = match Record::read(&path) {
            Ok(record) => record,
            Err(error) if error.kind() != ErrorKind::InvalidData => {
                return Err(error).path_context("read", &path);
            }
            // Nothing else is written until the record is whole.
            Err(_) if phase == CommitPhase::Preparing => return discard().map(|()| None),
            Err(error) => {
                let note = UnfinishedCommit::damaged(
                    phase,
                    Failure::failed(format!("its record is damaged: {error}")),
                );
                let problem = journal.keep_unfinished(&Id::random().to_string(), &note)?;
                return discard().map(|()| Some(problem));
            }
        };
        // What recovery would rename back must outlast the name that asks for it.
        self.sync()?;
        let contents =
            after_crash.then(|| ContentsReader::open(&path, record.header_bytes)).transpose();
        let slots = StagingSlot::all_of(&record);
        let recovery = Recovery::new(
            &journal.folder,
            &journal.report,
            &record,
            &slots,
            (0..slots.len()).filter(|index| !record.changes[*index].carried).collect(),
        );
        let failures = recovery.run(phase, contents.path_context("read", &path)?);
        // Output cannot go back into a folder that is not back yet.
        let can_settle = phase == CommitPhase::Applied || failures.changes.is_empty();
        let unmoved =
            can_settle.then(|| journal.settle_moves(&record, phase)).transpose()?.flatten();
        let problem = if !failures.changes.is_empty() {
            let note = UnfinishedCommit::new(&record, phase, failures);
            Some(journal.keep_unfinished(&record.token.to_string(), &note)?)
        } else {
            saved_over(&failures.saved_over, &record.folder).or(unmoved)
        };
        match phase == CommitPhase::Applied && record.is_history() {
            true => store::add(&journal.folder, &path, &record, journal.limit)?,
            false => discard()?,
        }
        if record.has_moves {
            moves::evict(&journal.folder, journal.output_limit, record.entry);
        }
        if after_crash && problem.is_none() {
            journal.report_rolled_back(&record, phase);
        }
        Ok(problem)
    }

    fn advance(&self, from: CommitPhase, to: CommitPhase) -> Result<(), Failure> {
        let [from, to] = [from, to].map(|phase| self.journal.pending_path(phase));
        fail_point().and_then(|()| fs::rename(&from, &to)).path_context("write", &to)
    }

    fn sync(&self) -> Result<(), Failure> {
        files::sync_parent(&self.journal.pending_path(CommitPhase::Applied))
    }
}

fn saved_over(paths: &[PathBuf], folder: &Path) -> Option<Failure> {
    let names: Vec<_> =
        paths.iter().map(|path| relative(path, folder).display().to_string()).collect();
    let problem = "Its changes were taken back, but may remain in what was saved on top of them";
    (!names.is_empty()).then(|| Failure::failed(format!("{problem}: {}", names.join(", "))))
}
