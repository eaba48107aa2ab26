//! What follows a record's first line: the files' old contents, and what each edit put in them.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

use agentos_protocol::Failure;
use agentos_storage::files::PathContext;

use super::{
    fail_point::fail_point,
    recorded_change::{Backup, RecordedChange, StoredEdit},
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

/// Maps each moved file's old path to the index of the change at its new one.
pub(super) fn moves(changes: &[Change]) -> HashMap<&Path, usize> {
    let source =
        |(index, change): (_, &Change)| Some((change.moved_from(changes)?.path.as_path(), index));
    changes.iter().enumerate().filter_map(source).collect()
}

pub(super) fn old_file(change: &Change) -> Option<&Node> {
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
    recorded: &mut [RecordedChange],
    changes: &[Change],
    forget_old: bool,
) -> Result<Option<u64>, Failure> {
    let moves = moves(changes);
    let mut disk = Disk::default();
    let mut end = 0;
    let mut edit_budget = MAX_EDIT_BYTES;
    let mut data_offset = None;
    for index in data_last(changes) {
        let change = &changes[index];
        let recorded = &mut recorded[index];
        if change.role == Role::Data {
            data_offset.get_or_insert(end);
        }
        recorded.kept = match (moves.get(change.path.as_path()), &change.rescued, old_file(change))
        {
            (Some(index), ..) => Some(Backup::MovedTo(*index)),
            (_, Some(copy), _) => Some(Backup::Rescued(copy.clone())),
            (.., Some(file)) if !forget_old => {
                end += file.stat.size;
                Some(Backup::Offset(end - file.stat.size))
            }
            _ => None,
        };
        let is_new_list = change.before.is_none() && change.role != Role::File;
        let has_old = matches!(recorded.kept, Some(Backup::Offset(_) | Backup::Rescued(_)));
        if let Some(after) = &recorded.after
            && !change.transient
            && (has_old || is_new_list)
            && let Some(edit) = edit(change, end, &mut disk).path_context("read", &change.path)?
            && let size = edit.stored(after).len() as u64
            && size <= edit_budget
        {
            recorded.edit = Some(edit);
            edit_budget -= size;
            end += size;
        }
    }
    Ok(data_offset)
}

/// Returns `None` for a change that could never be merged.
fn edit(change: &Change, offset: u64, disk: &mut Disk) -> io::Result<Option<StoredEdit>> {
    let mut text = |node: &Option<Node>| match node {
        Some(node) => node.bytes(MAX_MERGE_BYTES, disk),
        None => Ok(Some(Vec::new())),
    };
    let Some(new) = text(&change.after)?.filter(|new| !new.contains(&0)) else { return Ok(None) };
    let Some(old) = text(&change.before)? else { return Ok(None) };
    let is_same = |(old, new): &(&u8, &u8)| old == new;
    let same_start = old.iter().zip(&new).take_while(is_same).count();
    let backwards = old[same_start..].iter().rev().zip(new[same_start..].iter().rev());
    Ok(Some(StoredEdit { same_start, same_end: backwards.take_while(is_same).count(), offset }))
}

/// Writes what [`plan`] has made room for.
pub(super) fn write(
    recorded: &[RecordedChange],
    changes: &[Change],
    file: &mut (impl Write + Seek),
) -> io::Result<()> {
    let mut disk = Disk::default();
    for index in data_last(changes) {
        let RecordedChange { path, before, after, kept, edit, .. } = &recorded[index];
        if let (Some(Backup::Offset(_)), Some(before)) = (kept, before) {
            fail_point()?;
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
pub(super) struct ContentsReader {
    file: File,
    start: u64,
}

impl ContentsReader {
    pub(super) fn open(path: &Path, header_bytes: u64) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, start: header_bytes })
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
    pub(super) fn old(
        &mut self,
        change: &RecordedChange,
    ) -> io::Result<Option<Box<dyn Read + '_>>> {
        Ok(match (&change.kept, &change.before) {
            (Some(Backup::Offset(offset)), Some(before)) => {
                self.at(*offset, before.size())?.map(|old| Box::new(old) as _)
            }
            (Some(Backup::Rescued(copy)), _) => {
                agentos_storage::files::if_present(File::open(copy))?.map(|old| Box::new(old) as _)
            }
            _ => None,
        })
    }

    /// Returns the whole of a file as it was before the change, which is nothing for a new one.
    pub(super) fn text_before(&mut self, change: &RecordedChange) -> io::Result<Option<Vec<u8>>> {
        let mut old = Vec::new();
        if let Some(reader) = self.old(change)? {
            reader.take(MAX_MERGE_BYTES).read_to_end(&mut old)?;
        }
        Ok(change.before.as_ref().is_none_or(|before| before.describes(&old)).then_some(old))
    }

    /// Returns the file as the change left it, if the record has the edit that it made to `old`.
    pub(super) fn text_after(
        &mut self,
        change: &RecordedChange,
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
