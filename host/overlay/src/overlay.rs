//! The file system as one call sees it. Each operation fails as Linux's would, or is refused.

mod cache;
mod finish;
mod fork;
mod links;
mod metadata;
mod path_lookup;

use std::{
    collections::HashSet,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_os::files::Errno;

pub use self::metadata::{NewTime, NewTimes};
use crate::{
    change::Change,
    command::CommandFiles,
    content::{Content, Quota, StagedBuffer},
    disk::{Kind, Stat},
    dry_run::DryRun,
    error::{Error, Refusal, Result},
    layer::{Layer, Node, NodeBody},
    observer::{Observer, Seen},
    open_file::OpenFile,
    permissions::{AccessMode, Permissions},
    resolve::{PathAt, check_length},
    usage::ENTRY_BYTES,
};

/// The flags of `open`. With none, it opens what is there for reading.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenOptions {
    /// Follow a link in the last part of the name.
    pub follow: bool,
    /// Let the handle change the file.
    pub write: bool,
    /// Make an empty file if nothing is there.
    pub create: bool,
    /// Fail if anything is there. This counts only with `create`.
    pub exclusive: bool,
    /// Empty the file first.
    pub truncate: bool,
    /// Fail unless the entry is a folder.
    pub folder: bool,
}

/// The result of opening a name.
pub enum OpenedEntry {
    /// A file, with a handle to its bytes.
    File(OpenFile),
    /// A folder, which needs no handle, since its real path is enough to list it.
    Folder,
}

/// One call's view of the disk, with its own changes on top.
pub struct Overlay {
    pub(crate) layer: Layer,
    pub(crate) permissions: Permissions,
    pub(crate) quota: Quota,
    /// A command's changes, which are staged only if the call goes on to use its files.
    pub(crate) pending: Vec<Change>,
    pub(crate) command_files: CommandFiles,
    /// What a command or an inner call changed, under permissions of its own.
    pub(crate) checked_elsewhere: HashSet<PathBuf>,
    /// The last name whose folder was resolved, and the result, until anything is moved or removed.
    pub(crate) last_folder: Option<(PathBuf, String, PathBuf)>,
    hidden_entries: u64,
    observer: Option<Observer>,
}

impl Overlay {
    /// Creates an overlay straight on the disk. If it may write, it notes what it sees, for the
    /// commit.
    pub fn new(permissions: Permissions, quota: Quota) -> Self {
        Self::on(
            if permissions.writes { Layer::tracking_reads() } else { Layer::default() },
            permissions,
            quota,
        )
    }

    /// Creates an overlay that sees what the dry run has staged.
    pub fn above(dry_run: &DryRun, permissions: Permissions) -> Self {
        let layer = Layer { dry_run: Some(dry_run.tree()), ..Layer::default() };
        let command_files =
            CommandFiles { output_roots: dry_run.output_roots(), layers: Vec::new() };
        Self { command_files, ..Self::on(layer, permissions, dry_run.quota()) }
    }

    pub(crate) fn on(mut layer: Layer, permissions: Permissions, quota: Quota) -> Self {
        if let Some(scratch) = &permissions.scratch {
            layer.set(scratch, Some(Node::new(NodeBody::Folder, None)));
        }
        if let Some(read_set) = &mut layer.read_set {
            read_set.ignored_folder.clone_from(&permissions.cache);
        }
        Self {
            layer,
            permissions,
            quota,
            pending: Vec::new(),
            command_files: CommandFiles::default(),
            checked_elsewhere: HashSet::new(),
            last_folder: None,
            hidden_entries: 0,
            observer: None,
        }
    }

    /// Has `observer` told of each entry that the call sees from now on.
    pub fn observe(&mut self, observer: Observer) {
        self.observer = Some(observer);
    }

    fn note_seen(&self, path: &Path, seen: Seen) {
        self.observer.iter().for_each(|observer| observer.note(path, seen));
    }

    /// Returns what the call and its commands may touch.
    pub fn permissions(&self) -> &Permissions {
        &self.permissions
    }

    /// Returns an entry's metadata. With `follow`, a link in the last part stands for its target.
    pub fn stat(&mut self, at: PathAt<'_>, follow: bool) -> Result<Stat> {
        Ok(self.resolve(at, follow || at.name.ends_with('/'))?.existing()?.stat)
    }

    /// Returns the target as the link spells it, which may lead nowhere.
    pub fn read_link(&mut self, at: PathAt<'_>) -> Result<PathBuf> {
        match &self.resolve(at, at.name.ends_with('/'))?.existing()?.body {
            NodeBody::Link(target) => Ok(target.clone()),
            _ => Err(Errno::INVAL.into()),
        }
    }

    /// Returns the entries that the call may see, sorted by name.
    pub fn list(&mut self, folder: &Path) -> Result<Vec<(OsString, Kind)>> {
        self.stage_pending();
        self.check_access(folder, AccessMode::Read)?;
        let mut visible = Vec::new();
        for (name, kind) in self.layer.list(folder)? {
            let path = folder.join(&name);
            match self.check_access(&path, AccessMode::Stat) {
                Ok(()) => {
                    self.note_seen(&path, Seen::Metadata);
                    visible.push((name, kind));
                }
                Err(Error::Refused { refusal: Refusal::Hidden(_) | Refusal::Reserved, .. }) => {
                    self.note_seen(&path, Seen::Hidden);
                    self.hidden_entries += 1;
                }
                Err(_) => {}
            }
        }
        Ok(visible)
    }

    /// Returns how many entries the rules have kept out of this call's listings so far.
    pub fn hidden_entries(&self) -> u64 {
        self.hidden_entries
    }

    /// Opens a file or a folder, and also returns its real path.
    pub fn open(&mut self, at: PathAt<'_>, options: OpenOptions) -> Result<(PathBuf, OpenedEntry)> {
        let OpenOptions { create, exclusive, truncate, .. } = options;
        let follow = (options.follow || at.name.ends_with('/')) && !(create && exclusive);
        let changes = options.write || truncate;
        let found = self.resolve_to_change(at, follow, changes || create)?;
        if create && found.slash && !found.dots {
            return Err(Errno::ISDIR.into());
        }
        let fresh = create && found.node.is_none();
        if create && exclusive && !fresh {
            return Err(Errno::EXIST.into());
        }
        let kind = if fresh { Kind::File } else { found.existing()?.stat.kind };
        match kind {
            Kind::Folder if changes || create => return Err(Errno::ISDIR.into()),
            Kind::Folder => return Ok((found.path, OpenedEntry::Folder)),
            _ if options.folder => return Err(Errno::NOTDIR.into()),
            Kind::Link => return Err(Errno::LOOP.into()),
            Kind::Special => return Err(Refusal::Special.at(found.path)),
            Kind::File => {}
        }
        self.check_access(
            &found.path,
            if changes || fresh { AccessMode::Write } else { AccessMode::Read },
        )?;
        let node = match found.node {
            Some(node) => node,
            None => {
                let empty = Content::Staged(StagedBuffer::new(&self.quota).into());
                let node = Node::new(NodeBody::File(empty), None);
                self.stage(&found.path, Some(node.clone()))?;
                node
            }
        };
        let file = self.open_file(&found.path, node, changes)?;
        if truncate {
            file.resize(0)?;
        }
        Ok((found.path, OpenedEntry::File(file)))
    }

    fn open_file(&mut self, path: &Path, node: Node, changes: bool) -> Result<OpenFile> {
        self.note_seen(path, Seen::Contents);
        let original = node.source().map(|source| self.layer.open(source)).transpose()?;
        if let Some(source) = node.source().filter(|_| changes) {
            self.layer.disk.check_writable(source)?;
            self.check_folder_of(path)?;
        }
        // A call that may write keeps every file that it opens, so that its handles share one.
        let shared = match self.layer.staged.get(path) {
            Some(Some(shared)) => shared.clone(),
            _ => Arc::new(node.into()),
        };
        if self.permissions.writes || changes {
            self.layer.staged.insert(path.into(), Some(shared.clone()));
        }
        Ok(OpenFile { node: shared, original, quota: changes.then(|| self.quota.clone()) })
    }

    /// Creates a folder, whose parent must exist.
    pub fn create_folder(&mut self, at: PathAt<'_>) -> Result<()> {
        let found = self.resolve_to_change(at, false, true)?;
        if found.node.is_some() {
            return Err(Errno::EXIST.into());
        }
        if !self.permissions.is_parent_of_argument(&found.path) {
            self.check_access(&found.path, AccessMode::Write)?;
        }
        self.stage(&found.path, Some(Node::new(NodeBody::Folder, None)))
    }

    /// Removes a file or a link. A link is removed itself, and not its target.
    pub fn remove_file(&mut self, at: PathAt<'_>) -> Result<()> {
        let found = self.resolve_to_change(at, false, true)?;
        match found.existing()?.stat.kind {
            Kind::Folder => return Err(Errno::ISDIR.into()),
            Kind::Special => return Err(Refusal::Special.at(found.path)),
            Kind::File | Kind::Link => self.check_access(&found.path, AccessMode::Write)?,
        }
        self.drop_hard_link(&found.path);
        self.stage(&found.path, None)
    }

    /// Removes a folder, which must be empty even of entries that the call cannot see.
    pub fn remove_folder(&mut self, at: PathAt<'_>) -> Result<()> {
        let found = self.resolve_to_change(at, false, true)?;
        if found.existing()?.stat.kind != Kind::Folder {
            return Err(Errno::NOTDIR.into());
        }
        if found.dots || found.path == at.root {
            return Err(Errno::INVAL.into());
        }
        self.check_access(&found.path, AccessMode::Write)?;
        self.check_empty(&found.path)?;
        self.stage(&found.path, None)
    }

    /// Moves an entry. That needs write permission at both ends, for all that a folder holds too.
    pub fn rename(&mut self, from: PathAt<'_>, to: PathAt<'_>) -> Result<()> {
        let from = self.resolve_to_change(from, false, true)?;
        let to = self.resolve_to_change(to, false, true)?;
        if from.dots || to.dots {
            return Err(Errno::BUSY.into());
        }
        let moving = from.existing()?.stat;
        if to.slash && moving.kind != Kind::Folder {
            return Err(Errno::NOTDIR.into());
        }
        self.check_access(&from.path, AccessMode::Write)?;
        self.check_access(&to.path, AccessMode::Write)?;
        // Also two spellings of one name, where the file system ignores case.
        if to.node.as_ref().is_some_and(|node| node.stat.identity == moving.identity) {
            return Ok(());
        }
        match (moving.kind, to.kind()) {
            _ if to.path.starts_with(&from.path) => return Err(Errno::INVAL.into()),
            _ if from.path.starts_with(&to.path) => return Err(Errno::NOTEMPTY.into()),
            (_, Some(Kind::Special)) => return Err(Refusal::Special.at(to.path)),
            (Kind::Folder, Some(Kind::Folder)) => self.check_empty(&to.path)?,
            (Kind::Folder, Some(_)) => return Err(Errno::NOTDIR.into()),
            (_, Some(Kind::Folder)) => return Err(Errno::ISDIR.into()),
            _ => {}
        }
        self.move_tree(from.path, to.path)
    }

    /// Moves entry by entry, so that each is checked at both ends. Nothing moves unless all can.
    fn move_tree(&mut self, from: PathBuf, to: PathBuf) -> Result<()> {
        let mut moves = Vec::new();
        let mut pending = vec![(from, to)];
        while let Some((from, to)) = pending.pop() {
            self.check_access(&from, AccessMode::Write)?;
            self.check_access(&to, AccessMode::Write)?;
            check_length(&to)?;
            self.reserve_change(&from).and_then(|()| self.reserve_change(&to))?;
            let node = self.layer.get(&from)?.ok_or(Errno::NOENT)?;
            let kind = node.lock().stat.kind;
            if kind == Kind::Special {
                return Err(Refusal::Special.at(from));
            } else if kind == Kind::Folder {
                let names = self.layer.list(&from)?.into_keys();
                pending.extend(names.map(|name| (from.join(&name), to.join(&name))));
            }
            self.watch_moving_link(&from, &node);
            moves.push((from, to, node));
        }
        self.last_folder = None;
        for (from, to, node) in moves {
            self.drop_hard_link(&to);
            self.layer.staged.insert(from, None);
            self.layer.staged.insert(to, Some(node));
        }
        Ok(())
    }

    /// A folder that looks empty but holds hidden entries is refused, naming one.
    fn check_empty(&mut self, folder: &Path) -> Result<()> {
        let mut outcome = Ok(());
        for name in self.layer.list(folder)?.into_keys() {
            outcome = self.check_access(&folder.join(name), AccessMode::Write);
            if outcome.is_ok() {
                return Err(Errno::NOTEMPTY.into());
            }
        }
        outcome
    }

    fn stage(&mut self, path: &Path, node: Option<Node>) -> Result<()> {
        self.reserve_change(path)?;
        self.last_folder = None;
        self.layer.set(path, node);
        Ok(())
    }

    /// The commit renames within a path's folder, so a dry run must fail where that would.
    fn check_folder_of(&mut self, path: &Path) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        let disk = &mut self.layer.disk;
        let Some(stat) = disk.stat(folder)?.filter(|stat| stat.kind == Kind::Folder) else {
            return Ok(());
        };
        disk.check_writable(folder)?;
        match disk.stat(path)? {
            Some(entry) if stat.sticky_bit_forbids_removing(&entry) => Err(Errno::PERM.into()),
            _ => Ok(()),
        }
    }

    fn reserve_change(&mut self, path: &Path) -> Result<()> {
        self.check_folder_of(path)?;
        self.note_seen(path, Seen::Contents);
        if !self.layer.staged.contains_key(path) {
            self.quota.reserve(ENTRY_BYTES + path.as_os_str().len() as u64)?;
        }
        Ok(())
    }
}
