use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_protocol::{
    Failure,
    history::{Undo, UndoResult},
    tool::ApprovalPolicy,
};
pub(super) use agentos_test_trees::{Snapshot, populate, snapshot};
use parking_lot::Mutex;
use tempfile::TempDir;

use crate::{error::Result, *};

/// A working folder, and a home beside it.
pub(super) struct Fixture {
    pub(super) folder: PathBuf,
    pub(super) home: PathBuf,
    pub(super) journal: Journal,
    pub(super) reports: Arc<Mutex<Vec<String>>>,
    _temporary: [TempDir; 2],
}

impl Fixture {
    pub(super) fn new(entries: &[&str]) -> Self {
        Self::with(entries, 1 << 20, agentos_test_trees::quick_folder())
    }

    pub(super) fn with(entries: &[&str], journal_limit: u64, home: TempDir) -> Self {
        let temporary = [agentos_test_trees::quick_folder(), home];
        let [parent, home] = [0, 1].map(|index| temporary[index].path().canonicalize().unwrap());
        let folder = parent.join("work");
        fs::create_dir(&folder).unwrap();
        populate(&folder, entries);
        let reports = Arc::<Mutex<Vec<_>>>::default();
        let sink = reports.clone();
        let journal =
            Journal::new(home.join("undo"), journal_limit, move |it| sink.lock().push(it));
        Self { folder, home, journal, reports, _temporary: temporary }
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        snapshot(&self.folder)
    }

    pub(super) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    pub(super) fn save(&self, name: &str, text: &str) {
        fs::write(self.folder.join(name), text).unwrap();
    }

    pub(super) fn path_set(&self, read: &[&str], write: &[&str]) -> PathSet {
        let real = |names: &[&str]| {
            names.iter().map(|it| self.folder.join(it).components().collect()).collect()
        };
        PathSet { read: real(read), write: real(write) }
    }

    pub(super) fn permissions(&self, grant: PathSet, writes: bool) -> Permissions {
        let reserved = vec![self.home.clone(), self.folder.join("inner-home")];
        Permissions::new(Arc::new(PathRules::new(&[], &[], reserved).unwrap()), grant, writes)
    }

    pub(super) fn all_permissions(&self) -> Permissions {
        self.permissions(self.path_set(&[], &["."]), true)
    }

    pub(super) fn quota(&self) -> Quota {
        Quota::new(16 << 20, self.home.clone())
    }

    pub(super) fn call_with(&self, permissions: Permissions) -> TestCall<'_> {
        TestCall { folder: &self.folder, overlay: Overlay::new(permissions, self.quota()) }
    }

    pub(super) fn call(&self) -> TestCall<'_> {
        self.call_with(self.all_permissions())
    }

    pub(super) fn info(&self) -> CommitInfo {
        CommitInfo { folder: self.folder.clone(), label: "test".into(), ..CommitInfo::default() }
    }

    pub(super) fn commit_as(
        &self,
        mut call: TestCall<'_>,
        info: &CommitInfo,
    ) -> Result<Option<u64>, Failure> {
        self.journal.lock()?.commit(&call.overlay.finish().unwrap(), info)
    }

    pub(super) fn commit(&self, call: TestCall<'_>) -> Result<Option<u64>, Failure> {
        self.commit_as(call, &self.info())
    }

    pub(super) fn undo(&self, id: Option<u64>, force: bool) -> Result<UndoResult, Failure> {
        let request = Undo {
            force,
            approvals: ApprovalPolicy::Approve,
            ..Undo::new(self.folder.clone(), id)
        };
        self.journal.lock()?.undo(&request, &self.quota(), &NoTimers)
    }
}

struct NoTimers;

impl Timers for NoTimers {
    fn is_timer(&self, _: &Path) -> bool {
        false
    }

    fn has_fired(&self, _: &Path, _: &[u8]) -> bool {
        false
    }

    fn owner_folder(&self, _: &Path) -> Option<PathBuf> {
        None
    }
}

pub(super) struct TestCall<'a> {
    pub(super) folder: &'a Path,
    pub(super) overlay: Overlay,
}

impl<'a> TestCall<'a> {
    pub(super) fn at<'b>(&self, name: &'b str) -> PathAt<'b>
    where
        'a: 'b,
    {
        PathAt { root: self.folder, folder: self.folder, name }
    }

    pub(super) fn open(&mut self, name: &str, options: OpenOptions) -> Result<OpenFile> {
        match self.overlay.open(self.at(name), OpenOptions { follow: true, ..options })? {
            (_, OpenedEntry::File(file)) => Ok(file),
            (_, OpenedEntry::Folder) => Err(Errno::ISDIR.into()),
        }
    }

    pub(super) fn read(&mut self, name: &str) -> Result<String> {
        let mut bytes = [0; 256];
        let count = self.open(name, OpenOptions::default())?.read_at(&mut bytes, 0)?;
        Ok(String::from_utf8_lossy(&bytes[..count]).into())
    }

    pub(super) fn write(&mut self, name: &str, text: &str) -> Result<()> {
        let options =
            OpenOptions { write: true, create: true, truncate: true, ..OpenOptions::default() };
        self.open(name, options)?.write_at(text.as_bytes(), None)
    }

    pub(super) fn list(&mut self, name: &str) -> Result<Vec<String>> {
        let options = OpenOptions { follow: true, folder: true, ..OpenOptions::default() };
        let (path, _) = self.overlay.open(self.at(name), options)?;
        Ok(self
            .overlay
            .list(&path)?
            .into_iter()
            .map(|(name, _)| name.into_string().unwrap())
            .collect())
    }

    pub(super) fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        self.overlay.rename(self.at(from), self.at(to))
    }

    pub(super) fn remove(&mut self, name: &str) -> Result<()> {
        self.overlay.remove_file(self.at(name))
    }

    pub(super) fn create_folder(&mut self, name: &str) -> Result<()> {
        self.overlay.create_folder(self.at(name))
    }

    pub(super) fn remove_folder(&mut self, name: &str) -> Result<()> {
        self.overlay.remove_folder(self.at(name))
    }
}
