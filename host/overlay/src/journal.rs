//! Commits, and the record of them that undo works from.
//!
//! A commit writes its record first and renames it as it goes, so after a crash the record's name
//! says what to do:
//!
//! | Name | The tree | Recovery |
//! |---|---|---|
//! | `preparing` | old, with new files being written beside their targets | remove those |
//! | `applying` | changing by renames, with the old entries set aside | rename back, then as above |
//! | `applied` | new | remove the old entries, and file the record under its id |
//!
//! An error is handled as a crash is, by running recovery, so there is one way back and it needs
//! no free space.

mod apply;
mod history;
mod record;
mod roll_back;
mod site;
mod store;
mod undo;

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::Duration,
};

use agentos_home::files::{self, Doing, Lock};
use agentos_protocol::{Code, Failure};

pub(crate) use self::record::Shape;
use self::{record::Record, site::Site};
use crate::{diff::relative, disk::Disk, transaction::Transaction};

const PREPARING: &str = "preparing";
const APPLYING: &str = "applying";
const APPLIED: &str = "applied";
/// Commits take milliseconds, so a longer wait than this looks like a hang.
const LONG_WAIT: Duration = Duration::from_secs(3);

/// Comes before every change that a commit makes, so that a test can make each one fail.
fn step() -> io::Result<()> {
    #[cfg(test)]
    crate::tests::faults::next()?;
    Ok(())
}

/// Who made a commit.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// The working folder.
    pub folder: PathBuf,
    /// The call, as one line.
    pub label: String,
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
}

impl Journal {
    /// Beyond `limit` bytes, the records before the latest entry are dropped.
    /// `report` is told what a recovery did.
    pub fn new(
        folder: PathBuf,
        limit: u64,
        report: impl Fn(String) + Send + Sync + 'static,
    ) -> Self {
        Self { folder, limit, report: Box::new(report) }
    }

    /// How much of the old contents that `transaction` replaces has to be kept for undo.
    pub fn bytes_to_keep(transaction: &Transaction) -> u64 {
        record::bytes_to_keep(&transaction.changes)
    }

    /// How many bytes are kept for undo.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Settles a commit that a crash left half done. It takes no lock unless there may be one.
    pub fn recover(&self) -> Result<(), Failure> {
        match self.pending() {
            Some(_) => self.lock().map(drop),
            None => Ok(()),
        }
    }

    /// Waits for the home's one commit lock, and recovers.
    pub fn lock(&self) -> Result<Locked<'_>, Failure> {
        self.lock_unless(|| false)
    }

    /// Like [`Self::lock`], but gives up once `cancelled` says so.
    pub fn lock_unless(&self, cancelled: impl Fn() -> bool) -> Result<Locked<'_>, Failure> {
        let mut patience = Some(LONG_WAIT);
        let lock = Lock::acquire_while(&self.folder.join("lock"), |waited| {
            if patience.take_if(|patience| waited > *patience).is_some() {
                (self.report)("waiting for another commit to end".into());
            }
            !cancelled()
        })?;
        let locked = Locked { _lock: lock.ok_or_else(Failure::cancelled)?, journal: self };
        if let Some(undone) = locked.settle()? {
            (self.report)(format!("{undone} was interrupted, so its changes were taken back"));
        }
        Ok(locked)
    }

    fn pending(&self) -> Option<&'static str> {
        [PREPARING, APPLYING, APPLIED].into_iter().find(|state| self.folder.join(state).exists())
    }
}

/// The journal while no other can commit. Dropping it frees the lock.
pub struct Locked<'a> {
    journal: &'a Journal,
    _lock: Lock,
}

impl Locked<'_> {
    /// Lands a transaction whole or not at all, and gives its history entry if it has one. It
    /// fails with [`Code::CONFLICT`] if anything that the call saw has changed since.
    pub fn commit(
        &self,
        transaction: &Transaction,
        origin: &Origin,
    ) -> Result<Option<u64>, Failure> {
        if transaction.changes.is_empty() && !origin.external {
            return self.check(transaction, &origin.folder).map(|()| origin.entry);
        }
        self.land(transaction, origin, None)
    }

    fn check(&self, transaction: &Transaction, folder: &Path) -> Result<(), Failure> {
        let mut disk = Disk::default();
        transaction.observed.iter().try_for_each(|observed| {
            let stale = observed.first_stale(&mut disk).doing("check", folder)?;
            stale.map_or(Ok(()), |path| Err(conflict(path, folder)))
        })
    }

    fn land(
        &self,
        transaction: &Transaction,
        origin: &Origin,
        undoes: Option<u64>,
    ) -> Result<Option<u64>, Failure> {
        self.check(transaction, &origin.folder)?;
        let id = store::Index::load(&self.journal.folder)?.next;
        let record = Record::new(id, &transaction.changes, origin, undoes)?;
        let outcome = self.apply(&record, transaction);
        match (outcome, self.settle()) {
            (Ok(()), Ok(_)) => {}
            // The commit stands, and the next one finishes clearing up.
            (Ok(()), Err(failure)) => (self.journal.report)(failure.message),
            (Err(failure), Ok(_)) => return Err(failure.hint("Nothing was changed.")),
            (Err(failure), Err(stuck)) => return Err(failure.hint(stuck)),
        }
        Ok(Some(record.entry).filter(|_| record.is_history()).or(origin.entry))
    }

    fn apply(&self, record: &Record, transaction: &Transaction) -> Result<(), Failure> {
        let changes = &transaction.changes;
        let pending = self.journal.folder.join(PREPARING);
        record.write(&pending, changes).doing("write", &pending)?;
        let mut site = Site::new(record);
        site.prepare(changes)?;
        self.advance(PREPARING, APPLYING)?;
        self.sync()?;
        // Preparing takes a while, and editors do not take our lock.
        if let Some(path) = site.first_disturbed(changes)? {
            return Err(conflict(path, &record.folder));
        }
        site.swap()?;
        self.advance(APPLYING, APPLIED)
    }

    /// Finishes or takes back the pending commit. Gives its label if it had begun to change files.
    fn settle(&self) -> Result<Option<String>, Failure> {
        let Some(state) = self.journal.pending() else { return Ok(None) };
        self.settle_from(state).map_err(|failure| {
            let state = self.journal.pending().unwrap_or(state);
            failure.hint(format!(
                "A commit is half done. Mend that and try again, or delete {} to leave it so.",
                self.journal.folder.join(state).display()
            ))
        })
    }

    fn settle_from(&self, state: &str) -> Result<Option<String>, Failure> {
        let folder = &self.journal.folder;
        let discard = |state| {
            let path = folder.join(state);
            step().and_then(|()| fs::remove_file(&path)).doing("remove", &path)
        };
        let record = match Record::read(&folder.join(state)) {
            // Nothing else is written until the record is whole.
            Err(error) if state == PREPARING && error.kind() == ErrorKind::InvalidData => {
                return discard(PREPARING).map(|()| None);
            }
            other => other.doing("read", &folder.join(state))?,
        };
        let mut site = Site::new(&record);
        if state == APPLYING {
            site.roll_back(&folder.join("rescued"), &self.journal.report)?;
            self.advance(APPLYING, PREPARING)?;
        }
        // What recovery would rename back must outlast the name that asks for it.
        self.sync()?;
        site.sweep()?;
        match state {
            APPLIED if record.is_history() => {
                store::file(folder, APPLIED, &record, self.journal.limit)
            }
            APPLIED => discard(APPLIED),
            _ => discard(PREPARING),
        }?;
        Ok((state == APPLYING).then_some(record.label))
    }

    fn advance(&self, from: &str, to: &str) -> Result<(), Failure> {
        let [from, to] = [from, to].map(|state| self.journal.folder.join(state));
        step().and_then(|()| fs::rename(&from, &to)).doing("write", &to)
    }

    fn sync(&self) -> Result<(), Failure> {
        files::sync_parent(&self.journal.folder.join(APPLIED))
    }
}

fn conflict(path: &Path, folder: &Path) -> Failure {
    let path = relative(path, folder).display();
    Failure::new(Code::CONFLICT, format!("{path} was changed by something else during the call"))
}
