//! Commits, and the record of them that undo works from.
//!
//! A commit writes its record first and renames it as it goes, so after a crash the record's name
//! says what to do. An error is handled as a crash is, by running recovery, so there is one way back
//! and it needs no free space.

mod any_path;
mod apply;
mod contents;
mod create;
mod history;
mod mark;
mod record;
mod recovery;
mod rescue;
mod reversal;
mod roll_back;
mod site;
mod store;
mod undo;
mod unfinished;

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use agentos_os::shutdown::CriticalSection;
use agentos_protocol::{Code, Failure, Id, PluginName};
use agentos_storage::{
    Lock,
    files::{self, PathContext},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::{
    contents::Contents,
    record::Record,
    recovery::Recovery,
    site::{Site, Slot},
    unfinished::Unfinished,
};
use crate::{diff::relative, disk::Disk, transaction::Transaction};

pub(crate) use self::mark::Shape;
pub use self::{contents::JournalUsage, reversal::Timers};

/// Commits take milliseconds, so a longer wait than this looks like a hang.
const LONG_WAIT: Duration = Duration::from_secs(3);
/// Keeps a commit that cannot be finished from slowing every call down.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// How far the pending commit has come, which is also its record's name.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    /// The tree is old, and new files are being written beside their targets. Recovery removes them.
    Preparing,
    /// The tree is changing by renames, with the old entries set aside. Recovery renames back.
    Applying,
    /// The tree is new. Recovery removes the old entries, and files the record under its id.
    Applied,
}

/// Comes before every change that a commit makes, so that a test can make each one fail.
fn step() -> io::Result<()> {
    #[cfg(test)]
    crate::tests::faults::next()?;
    Ok(())
}

/// Who made a commit.
#[derive(Clone, Debug, Default)]
pub struct CommitInfo {
    /// The working folder.
    pub folder: PathBuf,
    /// The call, as one line.
    pub label: String,
    /// The plugin whose data it may change.
    pub plugin: Option<PluginName>,
    /// The history entry to join, which is the id of its first commit. `None` starts one.
    pub entry: Option<u64>,
    /// Nobody was waiting for it, so plain `undo` skips it.
    pub background: bool,
    /// The call acts outside the sandbox.
    pub external: bool,
    /// The old contents are too large to keep, and the person has agreed to lose them.
    pub forget_old: bool,
}

/// A home's commits, which all its processes share.
pub struct Journal {
    folder: PathBuf,
    limit: u64,
    report: Box<dyn Fn(String) + Send + Sync>,
    last_failed_retry: Mutex<Option<Instant>>,
}

impl Journal {
    /// It keeps `limit` bytes of the user's files, and as much again of plugins' data.
    /// `report` is told what a recovery did.
    pub fn new(
        folder: PathBuf,
        limit: u64,
        report: impl Fn(String) + Send + Sync + 'static,
    ) -> Self {
        Self { folder, limit, report: Box::new(report), last_failed_retry: Mutex::default() }
    }

    /// How much of the old contents that `transaction` replaces has to be kept for undo.
    pub fn bytes_to_keep(transaction: &Transaction) -> JournalUsage {
        JournalUsage::of(&transaction.changes)
    }

    /// How many bytes are kept for undo, in each of its parts.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Settles a commit that a crash left half done. It takes no lock unless there may be one.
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

    /// Like [`Self::lock`], but gives up once `cancelled` says so.
    pub fn lock_unless(&self, cancelled: impl Fn() -> bool) -> Result<JournalGuard<'_>, Failure> {
        let mut patience = Some(LONG_WAIT);
        let lock = Lock::acquire_while(&self.folder.join("lock"), |waited| {
            if patience.take_if(|patience| waited > *patience).is_some() {
                (self.report)("waiting for another commit to end".into());
            }
            !cancelled()
        })?;
        let locked = JournalGuard { _lock: lock.ok_or_else(Failure::cancelled)?, journal: self };
        let _critical = CriticalSection::enter();
        let unfinished = self.due_for_retry();
        if let Some(trouble) = locked.settle(true)? {
            (self.report)(trouble.message);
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

    fn pending_path(&self, state: State) -> PathBuf {
        self.folder.join(match state {
            State::Preparing => "preparing",
            State::Applying => "applying",
            State::Applied => "applied",
        })
    }

    fn pending(&self) -> Option<State> {
        let states = [State::Preparing, State::Applying, State::Applied];
        states.into_iter().find(|state| self.pending_path(*state).exists())
    }

    fn report_taken_back(&self, record: &Record, state: State) {
        if state == State::Applying {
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
    /// Lands a transaction whole or not at all, and gives its history entry if it has one. It
    /// fails with [`Code::CONFLICT`] if anything that the call saw has changed since.
    pub fn commit(
        &self,
        transaction: &Transaction,
        origin: &CommitInfo,
    ) -> Result<Option<u64>, Failure> {
        if transaction.changes.is_empty() && !origin.external {
            return self.check(transaction, &origin.folder).map(|()| origin.entry);
        }
        self.land(transaction, origin, None)
    }

    fn check(&self, transaction: &Transaction, folder: &Path) -> Result<(), Failure> {
        let mut disk = Disk::default();
        transaction.observed.iter().try_for_each(|observed| {
            let stale = observed.first_stale(&mut disk).path_context("check", folder)?;
            stale.map_or(Ok(()), |path| Err(conflict(path, folder)))
        })
    }

    fn land(
        &self,
        transaction: &Transaction,
        origin: &CommitInfo,
        undoes: Option<u64>,
    ) -> Result<Option<u64>, Failure> {
        let journal = self.journal;
        let _critical = CriticalSection::enter();
        // An editor that saves by rename takes the file away for a moment, and reading it then fails.
        let unless_stale =
            |failure| self.check(transaction, &origin.folder).err().unwrap_or(failure);
        self.check(transaction, &origin.folder)?;
        journal
            .unfinished(Some(&origin.folder))
            .into_iter()
            .for_each(|it| (journal.report)(it.message));
        let id = store::Index::load(&journal.folder)?.next;
        let record = Record::new(id, &transaction.changes, origin, undoes).map_err(unless_stale)?;
        let pending = journal.pending_path(State::Preparing);
        let written = record.write(&pending, &transaction.changes).path_context("write", &pending);
        let outcome = written.map_err(unless_stale).and_then(|()| self.apply(&record, transaction));
        match (outcome, self.settle(false)) {
            (Ok(()), Ok(None)) => {}
            // The commit stands, and a later one finishes clearing up.
            (Ok(()), Ok(Some(trouble)) | Err(trouble)) => (journal.report)(trouble.message),
            (Err(failure), Ok(None)) => return Err(failure.hint("Nothing was changed.")),
            // It is no conflict any more, since running the call again would build on half a commit.
            (Err(failure), Ok(Some(trouble)) | Err(trouble)) => {
                return Err(Failure::failed(failure).hint(trouble));
            }
        }
        Ok(Some(record.entry).filter(|_| record.is_history()).or(origin.entry))
    }

    fn apply(&self, record: &Record, transaction: &Transaction) -> Result<(), Failure> {
        let changes = &transaction.changes;
        let slots = Slot::all_of(record);
        let mut site = Site::default();
        let prepared = site.prepare(&slots, changes).and_then(|()| {
            self.advance(State::Preparing, State::Applying)?;
            self.sync()
        });
        // Preparing takes a while, and a conflict costs least before anything has been renamed.
        if let Some(path) = site.first_disturbed(changes)? {
            return Err(conflict(path, &record.folder));
        }
        prepared?;
        site.swap(record, &slots)?;
        self.advance(State::Applying, State::Applied)
    }

    /// Finishes or takes back the pending commit. Returns what is wrong if that was not all done.
    fn settle(&self, after_crash: bool) -> Result<Option<Failure>, Failure> {
        let Some(state) = self.journal.pending() else { return Ok(None) };
        self.settle_from(state, after_crash).map_err(|failure| {
            failure.hint("A commit is half done. Mend that, and the next command settles it.")
        })
    }

    fn settle_from(&self, state: State, after_crash: bool) -> Result<Option<Failure>, Failure> {
        let journal = self.journal;
        let path = journal.pending_path(state);
        let discard = || step().and_then(|()| fs::remove_file(&path)).path_context("remove", &path);
        let record = match Record::read(&path) {
            Ok(record) => record,
            Err(error) if error.kind() != ErrorKind::InvalidData => {
                return Err(error).path_context("read", &path);
            }
            // Nothing else is written until the record is whole.
            Err(_) if state == State::Preparing => return discard().map(|()| None),
            Err(error) => {
                let note = Unfinished::damaged(
                    state,
                    Failure::failed(format!("its record is damaged: {error}")),
                );
                let trouble = journal.keep_unfinished(&Id::random().to_string(), &note)?;
                return discard().map(|()| Some(trouble));
            }
        };
        // What recovery would rename back must outlast the name that asks for it.
        self.sync()?;
        let contents = after_crash.then(|| Contents::open(&path, &record)).transpose();
        let slots = Slot::all_of(&record);
        let recovery = Recovery::new(journal, &record, &slots, (0..slots.len()).collect());
        let trouble = recovery.run(state, contents.path_context("read", &path)?);
        let trouble = if !trouble.changes.is_empty() {
            let note = Unfinished::new(&record, state, trouble);
            Some(journal.keep_unfinished(&record.token.to_string(), &note)?)
        } else {
            saved_over(&trouble.saved_over, &record.folder)
        };
        match state == State::Applied && record.is_history() {
            true => store::file(&journal.folder, &path, &record, journal.limit)?,
            false => discard()?,
        }
        if after_crash && trouble.is_none() {
            journal.report_taken_back(&record, state);
        }
        Ok(trouble)
    }

    fn advance(&self, from: State, to: State) -> Result<(), Failure> {
        let [from, to] = [from, to].map(|state| self.journal.pending_path(state));
        step().and_then(|()| fs::rename(&from, &to)).path_context("write", &to)
    }

    fn sync(&self) -> Result<(), Failure> {
        files::sync_parent(&self.journal.pending_path(State::Applied))
    }
}

fn conflict(path: &Path, folder: &Path) -> Failure {
    let path = relative(path, folder).display();
    Failure::new(Code::CONFLICT, format!("{path} was changed by something else during the call"))
}

fn saved_over(paths: &[PathBuf], folder: &Path) -> Option<Failure> {
    let names: Vec<_> =
        paths.iter().map(|path| relative(path, folder).display().to_string()).collect();
    let problem = "Its changes were taken back, but may remain in what was saved on top of them";
    (!names.is_empty()).then(|| Failure::failed(format!("{problem}: {}", names.join(", "))))
}
