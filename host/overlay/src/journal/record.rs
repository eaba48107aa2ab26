//! A commit's record: one line of JSON, then its [contents](super::contents).

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, ErrorKind, Seek, Write},
    path::{Path, PathBuf},
};

use agentos_os::files::OpenOptionsExt;
use agentos_protocol::{Failure, Id, PluginName, ToolName};
use agentos_storage::files::PathContext;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    CommitInfo, any_path,
    contents::{self, Edit, Kept},
    mark::Mark,
    step,
};
use crate::{
    change::{Change, Role},
    disk::{Disk, Kind},
    layer::Node,
};

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) id: u64,
    pub(super) entry: u64,
    pub(super) time: Timestamp,
    #[serde(with = "any_path")]
    pub(super) folder: PathBuf,
    pub(super) label: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) plugin: Option<PluginName>,
    pub(super) background: bool,
    pub(super) external: bool,
    pub(super) undoes: Option<u64>,
    /// Makes the names of this commit's temporary files unique, even between homes.
    pub(super) token: Id,
    /// Sorted by path.
    pub(super) changes: Vec<Recorded>,
    /// A record without them has every temporary file directly in its anchor.
    #[serde(default)]
    pub(super) anchors: Vec<Anchor>,
    /// Where plugins' data starts in the contents. It comes last, so that it can be cut off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) data_offset: Option<u64>,
    /// The length of the first line, in a record that has been read.
    #[serde(skip)]
    pub(super) header_bytes: u64,
}

/// A folder that is there both before and after the commit, and holds its temporary files.
#[derive(Serialize, Deserialize)]
pub(super) struct Anchor {
    #[serde(with = "any_path")]
    pub(super) path: PathBuf,
    /// Tells it from another folder that has taken its name.
    pub(super) inode: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Recorded {
    #[serde(with = "any_path")]
    pub(super) path: PathBuf,
    pub(super) before: Option<Mark>,
    pub(super) after: Option<Mark>,
    /// Where the old contents are, if it was a file and they were not too large to keep.
    pub(super) kept: Option<Kept>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) edit: Option<Edit>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) transient: bool,
    #[serde(default, skip_serializing_if = "is_users_file")]
    pub(super) role: Role,
}

fn is_users_file(role: &Role) -> bool {
    *role == Role::File
}

/// How one change is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// A file or link takes another's place in one step, so the name is never missing.
    Replace,
    /// The old entry, if any, is set aside, and the new one, if any, is put in place.
    Exchange,
    /// A folder stays and gets another mode.
    SetMode,
}

impl Recorded {
    fn of(change: &Change, disk: &mut Disk) -> io::Result<Self> {
        let mut mark = |node: &Option<Node>| node.as_ref().map(|it| Mark::of(it, disk)).transpose();
        Ok(Self {
            path: change.path.clone(),
            before: mark(&change.before)?,
            after: mark(&change.after)?,
            kept: None,
            edit: None,
            transient: change.transient,
            role: change.role,
        })
    }

    /// Before and after.
    pub(super) fn kinds(&self) -> [Option<Kind>; 2] {
        [&self.before, &self.after].map(|mark| mark.as_ref().map(Mark::kind))
    }

    pub(super) fn method(&self) -> Method {
        match self.kinds() {
            [Some(Kind::Folder), Some(Kind::Folder)] => Method::SetMode,
            [Some(Kind::File | Kind::Link), Some(Kind::File | Kind::Link)] => Method::Replace,
            _ => Method::Exchange,
        }
    }
}

impl Record {
    /// Returns the plugin or MCP server whose call made this commit. Records from 0.1.0 have no
    /// `plugin`, and a call's label starts with its tool's name.
    pub(super) fn caller(&self) -> Option<PluginName> {
        self.plugin.clone().or_else(|| Some(ToolName::new(&self.label).split()?.0))
    }

    pub(super) fn new(
        id: u64,
        changes: &[Change],
        origin: &CommitInfo,
        undoes: Option<u64>,
    ) -> Result<Self, Failure> {
        let mut disk = Disk::default();
        let recorded =
            changes.iter().map(|it| Recorded::of(it, &mut disk).path_context("read", &it.path));
        let mut record = Self {
            id,
            entry: origin.entry.unwrap_or(id),
            time: Timestamp::now(),
            folder: origin.folder.clone(),
            label: origin.label.clone(),
            plugin: origin.plugin.clone(),
            background: origin.background,
            external: origin.external,
            undoes,
            token: Id::random(),
            changes: recorded.collect::<Result<_, _>>()?,
            anchors: Vec::new(),
            data_offset: None,
            header_bytes: 0,
        };
        record.data_offset = contents::plan(&mut record.changes, changes, origin.forget_old)?;
        let anchors: BTreeSet<_> = (0..changes.len()).map(|index| record.anchor(index)).collect();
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
        above.take_while(|it| self.changes[*it].method() != Method::SetMode).last().unwrap_or(index)
    }

    /// Returns the nearest folder above a change that stays, and so is on the same file system.
    pub(super) fn anchor(&self, index: usize) -> &Path {
        self.changes[self.root(index)].path.parent().unwrap_or(Path::new("/"))
    }

    /// The changes that history lists and undo takes back.
    pub(super) fn lasting(&self) -> impl DoubleEndedIterator<Item = &Recorded> {
        self.changes.iter().filter(|change| !change.transient)
    }

    pub(super) fn changes_files(&self) -> bool {
        self.lasting().next().is_some()
    }

    /// Whether it is in the history only for what it did to a plugin's data.
    pub(super) fn is_data_only(&self) -> bool {
        self.changes_files() && self.lasting().all(|change| change.role == Role::Data)
    }

    /// Whether it is worth keeping once its commit is complete.
    pub(super) fn is_history(&self) -> bool {
        self.changes_files() || self.external || self.undoes.is_some()
    }

    pub(super) fn write(&self, path: &Path, changes: &[Change]) -> io::Result<()> {
        step()?;
        let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        let mut file = BufWriter::new(file);
        step()?;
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
