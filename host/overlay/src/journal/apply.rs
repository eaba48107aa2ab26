//! A commit's way forward: write everything beside its target, then only rename.
//!
//! Editors do not take our lock. So no rename destroys anything, and each entry that one displaces
//! is checked afterwards, when no save can reach it by name any more.

use std::{
    collections::HashMap,
    io::{self, ErrorKind},
    path::Path,
};

use agentos_protocol::{Code, Failure};
use agentos_storage::files::PathContext;

use super::{
    commit_fs::CommitFs, record::Record, recorded_change::ApplyMethod, staging_slot::StagingSlot,
};
use crate::{
    change::Change,
    disk::{Kind, Stat},
    layer::NodeBody,
    paths::{is_within, relative},
};

impl CommitFs {
    pub(super) fn prepare(
        &mut self,
        slots: &[StagingSlot<'_>],
        changes: &[Change],
    ) -> Result<(), Failure> {
        let mut first_names = HashMap::new();
        for (slot, change) in slots.iter().zip(changes).filter(|(_, it)| !it.is_carried) {
            let linked = change.after.as_ref().filter(|node| node.is_hard_linked);
            let first_name = linked.and_then(|node| {
                let is_untouched = |source: &Path| {
                    changes.binary_search_by(|it| it.path.as_path().cmp(source)).is_err()
                };
                let name = node.source().filter(|it| !node.is_in_layer && is_untouched(it));
                let name = name.unwrap_or(&slot.new);
                Some(*first_names.entry(node.stat.identity).or_insert(name))
                    .filter(|name| *name != slot.new)
            });
            let prepared = self.make_private_folder(slot).and_then(|()| match first_name {
                Some(name) => self.link(name, &slot.new),
                None => self.prepare_one(slot, change, changes),
            });
            prepared.path_context("write", &change.path)?;
        }
        Ok(())
    }

    /// Sets the times that a call gave to folders. Until the commit is over, its own temporary
    /// files keep changing those.
    pub(super) fn set_folder_times(&mut self, changes: &[Change]) -> io::Result<()> {
        let mut folders = changes.iter().filter(|it| it.kinds()[1] == Some(Kind::Folder));
        folders
            .try_for_each(|it| it.after.iter().try_for_each(|node| self.set_times(&it.path, node)))
    }

    fn prepare_one(
        &mut self,
        slot: &StagingSlot<'_>,
        change: &Change,
        changes: &[Change],
    ) -> io::Result<()> {
        let (Some(node), Some(recorded)) = (&change.after, &slot.change.after) else {
            return Ok(());
        };
        let NodeBody::File(content) = &node.body else {
            if slot.change.method() == ApplyMethod::SetMode {
                return Ok(());
            }
            self.create(&slot.new, recorded, io::empty())?;
            return self.set_times(&slot.new, node);
        };
        if change.source.as_ref().is_some_and(|source| self.rename(source, &slot.new).is_ok()) {
            return self.disk.open(&slot.new)?.sync_all();
        }
        // A moved file keeps its inode where links can be made and removed, and is copied elsewhere.
        if let Some(source) = change.moved_from(changes)
            && node.keeps_time
            && !node.has_given_times
            && source.before.as_ref().is_some_and(|it| it.stat.mode == node.stat.mode)
            && !self
                .disk
                .stat(slot.anchor)?
                .is_some_and(|anchor| anchor.sticky_bit_forbids_removing(&node.stat))
            && self.link(&source.path, &slot.new).is_ok()
        {
            return Ok(());
        }
        let contents = content.reader(&mut self.disk)?;
        self.create(&slot.new, recorded, contents)?;
        self.set_times(&slot.new, node)
    }

    /// Returns a target that is no longer what the commit means to replace.
    pub(super) fn first_modified<'a>(
        &mut self,
        changes: &'a [Change],
    ) -> Result<Option<&'a Path>, Failure> {
        // Our own links and temporary files alter change times and folders' times.
        let comparable = |stat: Stat| match stat.kind {
            Kind::Folder => (stat.identity, None),
            _ => (stat.identity, Some((stat.size, stat.modified))),
        };
        let mut absent = None;
        for Change { path, before, is_carried, .. } in changes {
            if *is_carried && absent.is_some_and(|folder| is_within(path, folder)) {
                continue;
            }
            absent = is_carried.then_some(path.as_path());
            let now = self.disk.stat(path).path_context("check", path)?;
            if now.map(comparable) != before.as_ref().map(|node| comparable(node.stat)) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Makes every change. It fails with a conflict if one of them displaced somebody's save.
    pub(super) fn swap(
        &mut self,
        record: &Record,
        slots: &[StagingSlot<'_>],
    ) -> Result<(), Failure> {
        let explained = |slot: &StagingSlot<'_>, outcome: io::Result<()>| match outcome {
            Err(error)
                if matches!(error.kind(), ErrorKind::AlreadyExists | ErrorKind::NotFound) =>
            {
                Err(conflict(&slot.change.path, &record.folder))
            }
            outcome => outcome.path_context("change", &slot.change.path),
        };
        let slots: Vec<_> = slots.iter().filter(|slot| !slot.change.carried).collect();
        // What is not in the way goes last, so a moved file is never under temporary names alone.
        let leaving = slots.iter().rev().filter(|slot| {
            slot.change.before.is_some() && slot.change.method() == ApplyMethod::Exchange
        });
        let (in_the_way, last): (Vec<_>, Vec<_>) =
            leaving.partition(|slot| record.changes[slot.root].after.is_some());
        for slot in in_the_way {
            explained(slot, self.rename(&slot.change.path, &slot.old))?;
        }
        for slot in &slots {
            explained(slot, self.put_in_place(slot))?;
        }
        for slot in last {
            explained(slot, self.rename(&slot.change.path, &slot.old))?;
        }
        for slot in &slots {
            self.sync(slot).path_context("sync", &slot.change.path)?;
        }
        for slot in &slots {
            if !self.is_as_recorded(record, slot).path_context("check", &slot.change.path)? {
                return Err(conflict(&slot.change.path, &record.folder));
            }
        }
        Ok(())
    }

    fn put_in_place(&mut self, slot: &StagingSlot<'_>) -> io::Result<()> {
        let StagingSlot { change, new, old, .. } = slot;
        match (&change.after, change.method()) {
            (None, _) => Ok(()),
            (Some(after), ApplyMethod::SetMode) => self.set_folder_mode(&change.path, after.mode),
            (Some(_), ApplyMethod::Replace) => self.displace(new, &change.path, old),
            (Some(_), ApplyMethod::Exchange) => self.rename(new, &change.path),
        }
    }

    /// Returns whether what was set aside, if anything, is what the record says was there.
    pub(super) fn is_as_recorded(
        &mut self,
        record: &Record,
        slot: &StagingSlot<'_>,
    ) -> io::Result<bool> {
        let Some(before) = &slot.change.before else { return Ok(true) };
        let Some(node) = self.displaced(&slot.old)? else { return Ok(true) };
        Ok(before.is_intact(&node, record.time, &mut self.disk)?
            && (node.stat.kind != Kind::Folder || self.disk.list(&slot.old)?.is_empty()))
    }
}

/// Returns the failure for an entry that is no longer as a call found it.
pub fn conflict(path: &Path, folder: &Path) -> Failure {
    let path = relative(path, folder).display();
    Failure::new(Code::CONFLICT, format!("{path} was changed by something else during the call"))
}
