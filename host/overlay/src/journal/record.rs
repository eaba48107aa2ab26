//! A commit's record: one line of JSON, then its [contents](super::contents).

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, ErrorKind, Seek, Write},
    path::{Path, PathBuf},
};

use agentos_os::files::OpenOptionsExt;
use agentos_protocol::{Failure, Id, PluginName, ToolName, change::ChangeKind};
use agentos_storage::files::PathContext;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    contents,
    fail_point::fail_point,
    moves::Move,
    recorded_change::{ApplyMethod, RecordedChange},
};
use crate::{
    change::{Change, Role},
    disk::Disk,
    serde_path::{self, StoredPath},
    transaction::Transaction,
};

/// Describes the call that a commit is made for.
#[derive(Clone, Debug, Default)]
pub struct CommitInfo {
    /// The working folder.
    pub folder: PathBuf,
    /// The call, as one line.
    pub label: String,
    /// The plugin whose data the commit may change.
    pub plugin: Option<PluginName>,
    /// The history entry to join, which is the id of its first commit. `None` starts one.
    pub entry: Option<u64>,
    /// Nobody was waiting for the call, so plain `undo` skips it.
    pub background: bool,
    /// The call acts outside the sandbox.
    pub external: bool,
    /// The old contents are too large to keep, and the person has agreed to lose them.
    pub forget_old: bool,
}

/// The progress of the pending commit, which is also its record's name.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum CommitPhase {
    /// The tree is old, and new files are being written beside their targets. Recovery removes them.
    Preparing,
    /// The tree is changing by renames, with the old entries set aside. Recovery renames back.
    Applying,
    /// The tree is new. Recovery removes the old entries, and files the record under its id.
    Applied,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) id: u64,
    pub(super) entry: u64,
    pub(super) time: Timestamp,
    #[serde(with = "serde_path")]
    pub(super) folder: PathBuf,
    pub(super) label: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) plugin: Option<PluginName>,
    pub(super) background: bool,
    pub(super) external: bool,
    pub(super) undoes: Option<u64>,
    /// Makes the names of this commit's temporary files unique, even between homes.
    pub(super) token: Id,
    /// The changes, sorted by path.
    pub(super) changes: Vec<RecordedChange>,
    /// A record without them has every temporary file directly in its anchor.
    #[serde(default)]
    pub(super) anchors: Vec<Anchor>,
    /// The offset of plugins' data in the contents. It comes last, so that it can be cut off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) data_offset: Option<u64>,
    /// The folders of build output that the commit changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) output: Vec<(StoredPath, ChangeKind)>,
    /// The commit has a [`super::moves::MoveLog`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_moves: bool,
    /// The changes are a command's, or take those back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) from_commands: bool,
    /// The length of the first line, in a record that has been read.
    #[serde(skip)]
    pub(super) header_bytes: u64,
}

/// A folder that is there both before and after the commit, and holds its temporary files.
#[derive(Serialize, Deserialize)]
pub(super) struct Anchor {
    #[serde(with = "serde_path")]
    pub(super) path: PathBuf,
    /// Tells the folder from another that has taken its name.
    pub(super) inode: u64,
}

/// Returns what the moves do to each folder of build output.
pub(super) fn output_of(moves: &[Move]) -> Vec<(StoredPath, ChangeKind)> {
    let mut kinds = BTreeMap::new();
    for Move { path, source, root, .. } in moves {
        let Some(StoredPath(root)) = root else { continue };
        let kind = match (kinds.get(root), source) {
            (None, Some(_)) if path == root => ChangeKind::Created,
            (_, None) if path == root => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        kinds.insert(root, kind);
    }
    kinds.into_iter().map(|(root, kind)| (StoredPath(root.clone()), kind)).collect()
}

impl Record {
    /// Returns the plugin or MCP server whose call made this commit. Records from 0.1.0 have no
    /// `plugin`, and a call's label starts with its tool's name.
    pub(super) fn caller(&self) -> Option<PluginName> {
        self.plugin.clone().or_else(|| Some(ToolName::new(&self.label).split()?.0))
    }

    pub(super) fn new(
        id: u64,
        transaction: &Transaction,
        info: &CommitInfo,
        undoes: Option<u64>,
    ) -> Result<Self, Failure> {
        let changes = &transaction.changes;
        let mut disk = Disk::default();
        let recorded = changes
            .iter()
            .map(|it| RecordedChange::of(it, &mut disk).path_context("read", &it.path));
        let mut record = Self {
            id,
            entry: info.entry.unwrap_or(id),
            time: Timestamp::now(),
            folder: info.folder.clone(),
            label: info.label.clone(),
            plugin: info.plugin.clone(),
            background: info.background,
            external: info.external,
            undoes,
            token: Id::random(),
            changes: recorded.collect::<Result<_, _>>()?,
            anchors: Vec::new(),
            data_offset: None,
            output: output_of(&transaction.moves),
            has_moves: !transaction.moves.is_empty(),
            from_commands: transaction.is_from_commands(),
            header_bytes: 0,
        };
        record.data_offset = contents::plan(&mut record.changes, changes, info.forget_old)?;
        let placed = (0..changes.len()).filter(|index| !changes[*index].is_carried);
        let anchors: BTreeSet<_> = placed.map(|index| record.anchor(index)).collect();
        let anchors = anchors.into_iter().map(|path| {
            let inode =
                disk.stat(path).path_context("read", path)?.map_or(0, |stat| stat.identity.1);
            Ok(Anchor { path: path.into(), inode })
        });
        record.anchors = anchors.collect::<Result<_, Failure>>()?;
        Ok(record)
    }

    /// Returns the outermost change that comes or goes with the one at `index`, which may be itself.
    pub(super) fn root(&self, index: usize) -> usize {
        let find = |path: &Path| self.changes.binary_search_by(|it| it.path.as_path().cmp(path));
        let above = self.changes[index].path.ancestors().skip(1).map_while(|path| find(path).ok());
        above
            .take_while(|it| self.changes[*it].method() != ApplyMethod::SetMode)
            .last()
            .unwrap_or(index)
    }

    /// Returns the nearest folder above a change that stays, and so is on the same file system.
    pub(super) fn anchor(&self, index: usize) -> &Path {
        self.changes[self.root(index)].path.parent().unwrap_or(Path::new("/"))
    }

    /// Returns the changes that history lists and undo takes back.
    pub(super) fn undoable_changes(&self) -> impl DoubleEndedIterator<Item = &RecordedChange> {
        self.changes.iter().filter(|change| !change.transient)
    }

    pub(super) fn changes_files(&self) -> bool {
        self.undoable_changes().next().is_some() || !self.output.is_empty()
    }

    /// Returns whether the record is in the history only for plugins' data and build output.
    pub(super) fn is_data_only(&self) -> bool {
        self.changes_files() && self.undoable_changes().all(|change| change.role == Role::Data)
    }

    /// Returns whether the record is worth keeping once its commit is complete.
    pub(super) fn is_history(&self) -> bool {
        self.changes_files() || self.external || self.undoes.is_some()
    }

    pub(super) fn write(&self, path: &Path, changes: &[Change]) -> io::Result<()> {
        fail_point()?;
        let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        let mut file = BufWriter::new(file);
        fail_point()?;
        serde_json::to_writer(&mut file, self)?;
        file.write_all(b"\n")?;
        contents::write(&self.changes, changes, &mut file)?;
        let mut file = file.into_inner()?;
        let length = file.stream_position()?;
        file.set_len(length)?;
        file.sync_all()
    }

    /// Fails with `InvalidData` if the first line is torn or damaged.
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let mut line = Vec::new();
        let header_bytes = BufReader::new(File::open(path)?).read_until(b'\n', &mut line)? as u64;
        let record = serde_json::from_slice(&line);
        Ok(Self {
            header_bytes,
            ..record.map_err(|it| io::Error::new(ErrorKind::InvalidData, it))?
        })
    }
}
