//! What follows a record's first line: the files' old contents, and what each edit put in them.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Add,
    path::{Path, PathBuf},
};

use agentos_protocol::Failure;
use agentos_storage::files::PathContext;
use serde::{Deserialize, Serialize};

use super::{
    any_path,
    mark::Mark,
    record::{Record, Recorded},
    step,
};
use crate::{
    change::{Change, Role},
    content::copy_with_holes,
    disk::{Disk, Kind},
    layer::Node,
    merge::MAX_MERGE_BYTES,
};

/// Bounds what one record spends on making its edits mergeable.
const MAX_EDIT_BYTES: u64 = 16 << 20;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kept {
    /// This many bytes after the record's first line.
    Offset(u64),
    /// At the path of the change with this index.
    MovedTo(usize),
    /// In this file, which the journal never drops.
    Rescued(#[serde(with = "any_path")] PathBuf),
}

/// The new contents are the old ones, with the bytes at `offset` between their start and their end.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Edit {
    same_start: usize,
    same_end: usize,
    offset: u64,
}

impl Edit {
    /// Returns the range of the new contents that is stored.
    fn stored(self, after: &Mark) -> std::ops::Range<usize> {
        self.same_start..(after.size() as usize).saturating_sub(self.same_end)
    }
}

/// Bytes in each of the journal's two parts. Neither can push the other out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct JournalUsage {
    /// The user's files and notes.
    pub files: u64,
    /// Plugins' data.
    pub data: u64,
}

impl JournalUsage {
    /// Returns the size of the old contents that `changes` replace.
    pub(super) fn of(changes: &[Change]) -> Self {
        Self::counting(changes, |_| true)
    }

    /// Like [`Self::of`], without the files that have a copy outside the journal.
    pub(super) fn of_unrescued(changes: &[Change]) -> Self {
        Self::counting(changes, |change| change.rescued.is_none())
    }

    fn counting(changes: &[Change], counts: impl Fn(&Change) -> bool) -> Self {
        let moves = moves(changes);
        let mut usage = Self::default();
        for change in
            changes.iter().filter(|it| counts(it) && !moves.contains_key(it.path.as_path()))
        {
            let part = if change.role == Role::Data { &mut usage.data } else { &mut usage.files };
            *part += old_file(change).map_or(0, |node| node.stat.size);
        }
        usage
    }

    /// Whether each part that it adds to stays within `limit`, when `earlier` is there already.
    pub fn fits_after(self, earlier: Self, limit: u64) -> bool {
        let parts = [(self.files, earlier.files), (self.data, earlier.data)];
        parts.iter().all(|(more, earlier)| *more == 0 || earlier + more <= limit)
    }

    pub(super) fn exceeds(self, limit: u64) -> bool {
        !self.fits_after(Self::default(), limit)
    }
}

impl Add for JournalUsage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { files: self.files + other.files, data: self.data + other.data }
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

/// Returns the changes' indexes in the order of their contents.
fn data_last(changes: &[Change]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..changes.len());
    order.sort_by_key(|index| changes[*index].role == Role::Data);
    order
}

/// Gives each change its place in the contents. Returns where plugins' data starts.
pub(super) fn plan(
    recorded: &mut [Recorded],
    changes: &[Change],
    forget_old: bool,
) -> Result<Option<u64>, Failure> {
    let moves = moves(changes);
    let mut disk = Disk::default();
    let mut end = 0;
    let mut room_for_edits = MAX_EDIT_BYTES;
    let mut data_offset = None;
    for index in data_last(changes) {
        let change = &changes[index];
        let recorded = &mut recorded[index];
        if change.role == Role::Data {
            data_offset.get_or_insert(end);
        }
        recorded.kept = match (moves.get(change.path.as_path()), &change.rescued, old_file(change))
        {
            (Some(index), ..) => Some(Kept::MovedTo(*index)),
            (_, Some(copy), _) => Some(Kept::Rescued(copy.clone())),
            (.., Some(file)) if !forget_old => {
                end += file.stat.size;
                Some(Kept::Offset(end - file.stat.size))
            }
            _ => None,
        };
        let is_new_list = change.before.is_none() && change.role != Role::File;
        let has_old = matches!(recorded.kept, Some(Kept::Offset(_) | Kept::Rescued(_)));
        if let Some(after) = &recorded.after
            && !change.transient
            && (has_old || is_new_list)
            && let Some(edit) = edit(change, end, &mut disk).path_context("read", &change.path)?
            && let size = edit.stored(after).len() as u64
            && size <= room_for_edits
        {
            recorded.edit = Some(edit);
            room_for_edits -= size;
            end += size;
        }
    }
    Ok(data_offset)
}

/// Returns `None` for a change that could never be merged.
fn edit(change: &Change, offset: u64, disk: &mut Disk) -> io::Result<Option<Edit>> {
    let mut text = |node: &Option<Node>| match node {
        Some(node) => node.bytes(MAX_MERGE_BYTES, disk),
        None => Ok(Some(Vec::new())),
    };
    let Some(new) = text(&change.after)?.filter(|new| !new.contains(&0)) else { return Ok(None) };
    let Some(old) = text(&change.before)? else { return Ok(None) };
    let is_same = |(old, new): &(&u8, &u8)| old == new;
    let same_start = old.iter().zip(&new).take_while(is_same).count();
    let backwards = old[same_start..].iter().rev().zip(new[same_start..].iter().rev());
    Ok(Some(Edit { same_start, same_end: backwards.take_while(is_same).count(), offset }))
}

/// Writes what [`plan`] has made room for.
pub(super) fn write(
    recorded: &[Recorded],
    changes: &[Change],
    file: &mut (impl Write + Seek),
) -> io::Result<()> {
    let mut disk = Disk::default();
    for index in data_last(changes) {
        let Recorded { path, before, after, kept, edit, .. } = &recorded[index];
        if let (Some(Kept::Offset(_)), Some(before)) = (kept, before) {
            step()?;
            let mut old = disk.open(path)?.take(before.size());
            match before.is_sparse() {
                true => copy_with_holes(&mut old, file)?,
                false => drop(io::copy(&mut old, file)?),
            }
            // A file that is being saved may fall short. Its commit will conflict.
            io::copy(&mut io::repeat(0).take(old.limit()), file)?;
        }
        if let (Some(edit), Some(after), Some(node)) = (edit, after, &changes[index].after) {
            let mut new = node.bytes(MAX_MERGE_BYTES, &mut disk)?.unwrap_or_default();
            new.resize(after.size() as usize, 0);
            file.write_all(&new[edit.stored(after)])?;
        }
    }
    Ok(())
}

/// Reads one record's contents.
pub(super) struct Contents {
    file: File,
    start: u64,
}

impl Contents {
    pub(super) fn open(path: &Path, record: &Record) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, start: record.header_bytes })
    }

    fn at(&mut self, offset: u64, size: u64) -> io::Result<Option<impl Read>> {
        let start = self.start.saturating_add(offset);
        if start.saturating_add(size) > self.file.metadata()?.len() {
            return Ok(None);
        }
        self.file.seek(SeekFrom::Start(start))?;
        Ok(Some((&self.file).take(size)))
    }

    /// Returns a file's old contents, unless they were moved, never kept, or have been dropped.
    pub(super) fn old(&mut self, change: &Recorded) -> io::Result<Option<Box<dyn Read + '_>>> {
        Ok(match (&change.kept, &change.before) {
            (Some(Kept::Offset(offset)), Some(before)) => {
                self.at(*offset, before.size())?.map(|old| Box::new(old) as _)
            }
            (Some(Kept::Rescued(copy)), _) => {
                agentos_storage::files::if_present(File::open(copy))?.map(|old| Box::new(old) as _)
            }
            _ => None,
        })
    }

    /// Returns the whole of a file as it was before the change, which is nothing for a new one.
    pub(super) fn text_before(&mut self, change: &Recorded) -> io::Result<Option<Vec<u8>>> {
        let mut old = Vec::new();
        if let Some(reader) = self.old(change)? {
            reader.take(MAX_MERGE_BYTES).read_to_end(&mut old)?;
        }
        Ok(change.before.as_ref().is_none_or(|before| before.describes(&old)).then_some(old))
    }

    /// Returns the file as the change left it, if the record has the edit that it made to `old`.
    pub(super) fn text_after(
        &mut self,
        change: &Recorded,
        old: &[u8],
    ) -> io::Result<Option<Vec<u8>>> {
        let (Some(edit), Some(after)) = (change.edit, &change.after) else { return Ok(None) };
        let same_end = old.len().checked_sub(edit.same_end).map(|start| &old[start..]);
        let stored = self.at(edit.offset, edit.stored(after).len() as u64)?;
        let (Some(start), Some(stored), Some(end)) = (old.get(..edit.same_start), stored, same_end)
        else {
            return Ok(None);
        };
        let mut new = Vec::new();
        start.chain(stored).chain(end).read_to_end(&mut new)?;
        Ok(after.describes(&new).then_some(new))
    }
}
