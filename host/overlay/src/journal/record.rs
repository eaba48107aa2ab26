//! A commit's record: one line of JSON, then the old contents of the files that it replaced.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use agentos_home::files::Doing;
use agentos_os::files::OpenOptionsExt;
use agentos_protocol::{Failure, Id};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Origin, step};
use crate::{
    change::Change,
    content::Digest,
    disk::{Disk, Kind},
    layer::{Body, Node},
};

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) id: u64,
    pub(super) entry: u64,
    pub(super) time: Timestamp,
    #[serde(with = "any_path")]
    pub(super) folder: PathBuf,
    pub(super) label: String,
    pub(super) background: bool,
    pub(super) external: bool,
    pub(super) undoes: Option<u64>,
    /// Makes the names of this commit's temporary files unique, even between homes.
    pub(super) token: Id,
    /// Sorted by path.
    pub(super) changes: Vec<Recorded>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Recorded {
    #[serde(with = "any_path")]
    pub(super) path: PathBuf,
    pub(super) before: Option<Mark>,
    pub(super) after: Option<Mark>,
    /// Where the old contents are, if it was a file and they were not too large to keep.
    pub(super) kept: Option<Kept>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) transient: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kept {
    /// This many bytes after the record's first line.
    Offset(u64),
    /// At the path of the change with this index.
    MovedTo(usize),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) shape: Shape,
    pub(super) mode: Option<u32>,
    pub(super) owner: Option<(u32, u32)>,
}

/// Enough to recognise an entry.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Shape {
    File { size: u64, sha256: Digest },
    Folder,
    Link(#[serde(with = "any_path")] PathBuf),
    Special,
}

impl Shape {
    pub(crate) fn of(node: &Node, disk: &mut Disk) -> io::Result<Self> {
        Ok(match &node.body {
            Body::File(content) => {
                Self::File { size: node.stat.size, sha256: content.digest(disk)? }
            }
            Body::Folder => Self::Folder,
            Body::Link(target) => Self::Link(target.clone()),
            Body::Special => Self::Special,
        })
    }
}

impl Mark {
    fn of(node: &Node, disk: &mut Disk) -> io::Result<Self> {
        Ok(Self { shape: Shape::of(node, disk)?, mode: node.stat.mode, owner: node.stat.owner })
    }
}

/// Whether `node` is what `mark` describes, modes aside.
pub(super) fn matches(
    mark: &Option<Mark>,
    node: &Option<Node>,
    disk: &mut Disk,
) -> io::Result<bool> {
    Ok(match (mark, node) {
        (Some(mark), Some(node)) => mark.shape == Shape::of(node, disk)?,
        _ => mark.is_none() && node.is_none(),
    })
}

impl Recorded {
    /// Before and after.
    pub(super) fn kinds(&self) -> [Option<Kind>; 2] {
        [&self.before, &self.after].map(|mark| {
            mark.as_ref().map(|mark| match mark.shape {
                Shape::File { .. } => Kind::File,
                Shape::Folder => Kind::Folder,
                Shape::Link(_) => Kind::Link,
                Shape::Special => Kind::Special,
            })
        })
    }
}

/// For each file that was moved, the index of the change at its new place.
fn moves(changes: &[Change]) -> HashMap<&Path, usize> {
    let source =
        |(index, change): (_, &Change)| Some((change.moved_from(changes)?.path.as_path(), index));
    changes.iter().enumerate().filter_map(source).collect()
}

fn old_file(change: &Change) -> Option<&Node> {
    change.before.as_ref().filter(|node| node.stat.kind == Kind::File)
}

pub(super) fn bytes_to_keep(changes: &[Change]) -> u64 {
    let moves = moves(changes);
    let stayed = changes.iter().filter(|change| !moves.contains_key(change.path.as_path()));
    stayed.filter_map(old_file).map(|node| node.stat.size).sum()
}

impl Record {
    pub(super) fn new(
        id: u64,
        changes: &[Change],
        origin: &Origin,
        undoes: Option<u64>,
    ) -> Result<Self, Failure> {
        let (moves, mut disk, mut end) = (moves(changes), Disk::default(), 0);
        let recorded = changes.iter().map(|change| {
            let path = change.path.clone();
            let mut mark = |node: &Option<Node>| {
                node.as_ref().map(|node| Mark::of(node, &mut disk)).transpose().doing("read", &path)
            };
            let kept = match (moves.get(path.as_path()), old_file(change)) {
                (Some(index), _) => Some(Kept::MovedTo(*index)),
                (None, Some(file)) if !origin.forget_old => {
                    end += file.stat.size;
                    Some(Kept::Offset(end - file.stat.size))
                }
                _ => None,
            };
            let (before, after) = (mark(&change.before)?, mark(&change.after)?);
            Ok(Recorded { path, before, after, kept, transient: change.transient })
        });
        Ok(Self {
            id,
            entry: origin.entry.unwrap_or(id),
            time: Timestamp::now(),
            folder: origin.folder.clone(),
            label: origin.label.clone(),
            background: origin.background,
            external: origin.external,
            undoes,
            token: Id::random(),
            changes: recorded.collect::<Result<_, Failure>>()?,
        })
    }

    /// The changes that history lists and undo takes back.
    pub(super) fn lasting(&self) -> impl DoubleEndedIterator<Item = &Recorded> {
        self.changes.iter().filter(|change| !change.transient)
    }

    pub(super) fn changes_files(&self) -> bool {
        self.lasting().next().is_some()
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
        let mut disk = Disk::default();
        for (recorded, change) in self.changes.iter().zip(changes) {
            if let (Some(Kept::Offset(_)), Some(old)) = (recorded.kept, old_file(change)) {
                step()?;
                io::copy(&mut disk.open(&change.path)?.take(old.stat.size), &mut file)?;
            }
        }
        file.into_inner()?.sync_all()
    }

    /// Fails with `InvalidData` if the first line is torn or damaged.
    pub(super) fn read(path: &Path) -> io::Result<Self> {
        let mut line = Vec::new();
        BufReader::new(File::open(path)?).read_until(b'\n', &mut line)?;
        serde_json::from_slice(&line).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
    }
}

/// The old contents in one record.
pub(super) struct Contents {
    file: BufReader<File>,
    start: u64,
}

impl Contents {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        Ok(Self { start: file.skip_until(b'\n')? as u64, file })
    }

    pub(super) fn at(&mut self, offset: u64, size: u64) -> io::Result<impl Read> {
        self.file.seek(SeekFrom::Start(self.start.saturating_add(offset)))?;
        Ok(self.file.by_ref().take(size))
    }
}

/// A path as a string, or as an array of bytes when it is not UTF-8.
mod any_path {
    use std::{
        ffi::OsString,
        path::{Path, PathBuf},
    };

    use agentos_os::files::{OsStrExt, OsStringExt};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(serializer),
            None => path.as_os_str().as_bytes().serialize(serializer),
        }
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(source: D) -> Result<PathBuf, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Text(String),
            Bytes(Vec<u8>),
        }

        Ok(match Stored::deserialize(source)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => OsString::from_vec(bytes).into(),
        })
    }
}
