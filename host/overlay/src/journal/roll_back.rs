//! Taking one change of an unfinished commit back.
//!
//! Anything may have happened since, so entries are known by their contents and not by their names.
//! Each step can be interrupted and run again, and none overwrites what someone else has saved.

use std::io::{self, ErrorKind};

use super::{
    commit_fs::CommitFs,
    contents::ContentsReader,
    recorded_change::{ApplyMethod, Backup},
    staging_slot::StagingSlot,
};
use crate::{disk::Kind, layer::Node};

impl CommitFs {
    /// Returns whether `node` is the entry that the commit made, so that removing it loses nothing.
    pub(super) fn is_from_commit(
        &mut self,
        slot: &StagingSlot<'_>,
        node: &Node,
    ) -> io::Result<bool> {
        let Some(after) = &slot.change.after else { return Ok(false) };
        // A moved file has its old name too, where any edit to it stays.
        if after.inode == Some(node.stat.identity.1) && node.stat.links > 1 {
            return Ok(true);
        }
        let only_mode_differs =
            slot.change.before.as_ref().is_some_and(|it| it.signature == after.signature);
        Ok(after.matches(node, &mut self.disk)?
            && (!only_mode_differs || after.mode == node.stat.mode))
    }

    /// Finishes a [`Self::displace`] that stopped with an entry under the other's temporary name.
    pub(super) fn sort_temporaries(&mut self, slot: &StagingSlot<'_>) -> io::Result<()> {
        if slot.change.method() != ApplyMethod::Replace {
            return Ok(());
        }
        match (self.node(&slot.new)?, self.node(&slot.old)?) {
            (Some(node), None) if !self.is_from_commit(slot, &node)? => {
                self.rename(&slot.new, &slot.old)
            }
            (None, Some(node)) if self.is_from_commit(slot, &node)? => {
                self.rename(&slot.old, &slot.new)
            }
            _ => Ok(()),
        }
    }

    /// Makes the old entry again if it was set aside and has been removed there, as by `git clean`.
    /// Returns `false` if the record cannot.
    pub(super) fn remake_old(
        &mut self,
        slot: &StagingSlot<'_>,
        slots: &[StagingSlot<'_>],
        contents: &mut ContentsReader,
    ) -> io::Result<bool> {
        let StagingSlot { change, new, old, .. } = slot;
        let Some(before) = &change.before else { return Ok(true) };
        let now = self.node(&change.path)?;
        // Something else in its place may have come before it was set aside, or after.
        let may_be_displaced = match (change.method(), &now) {
            (ApplyMethod::SetMode, _) => false,
            (ApplyMethod::Replace, _) if self.exists(new)? => false,
            (_, Some(node)) => {
                self.is_from_commit(slot, node)? || !before.matches(node, &mut self.disk)?
            }
            (_, None) => true,
        };
        if !may_be_displaced || self.exists(old)? {
            return Ok(true);
        }
        let is_edited_in_place = now.is_some_and(|node| before.inode == Some(node.stat.identity.1));
        let partial = old.with_extension("part");
        self.make_private_folder(slot)?;
        self.remove(&partial)?;
        if let Some(Backup::MovedTo(target)) = change.kept {
            let locations = slots.get(target).map(|it| [&it.new, &it.change.path]);
            for location in locations.into_iter().flatten() {
                if let Some(node) = self.node(location)?
                    && before.matches(&node, &mut self.disk)?
                {
                    let moved = self.disk.open(location)?;
                    self.link(location, &partial)
                        .or_else(|_| self.create(&partial, before, moved))?;
                    break;
                }
            }
        } else if before.kind() != Kind::File {
            self.create(&partial, before, io::empty())?;
        } else if let Some(kept) = contents.old(change)? {
            self.create(&partial, before, kept)?;
        }
        match self.node(&partial)? {
            Some(made) if before.matches(&made, &mut self.disk)? => {
                self.rename(&partial, old).map(|()| true)
            }
            _ => self.remove(&partial).map(|()| is_edited_in_place),
        }
    }

    /// Takes the new entry out, if it was placed and has not been changed since.
    pub(super) fn remove_new(&mut self, slot: &StagingSlot<'_>) -> io::Result<()> {
        let StagingSlot { change, new, old, .. } = slot;
        let path = &change.path;
        let Some(now) = self.node(path)? else { return Ok(()) };
        if self.exists(new)? || !self.is_from_commit(slot, &now)? {
            return Ok(());
        }
        let method = change.method();
        if let (ApplyMethod::SetMode, Some(before)) = (method, &change.before) {
            return self.set_folder_mode(path, before.mode);
        }
        let has_nothing_to_put_back = change.before.is_some() && !self.exists(old)?;
        if has_nothing_to_put_back || !self.disk.list(path)?.is_empty() {
            return Ok(());
        }
        self.make_private_folder(slot)?;
        match method {
            ApplyMethod::Replace => self.displace(old, path, new)?,
            _ => self.rename(path, new)?,
        }
        // A save may have come between the look and the rename.
        match self.displaced(new)? {
            Some(node)
                if !self.is_from_commit(slot, &node)? || !self.disk.list(new)?.is_empty() =>
            {
                match method {
                    ApplyMethod::Replace => self.displace(new, path, old),
                    _ => ignore_already_exists(self.rename(new, path)),
                }
            }
            _ => Ok(()),
        }
    }

    /// Puts the old entry back, if it was set aside and its place is free.
    pub(super) fn restore(&mut self, slot: &StagingSlot<'_>) -> io::Result<()> {
        let path = &slot.change.path;
        let parent = self.disk.stat(path.parent().unwrap_or(path))?;
        let is_free = parent.is_some_and(|it| it.kind == Kind::Folder) && !self.exists(path)?;
        if is_free && self.exists(&slot.old)? {
            ignore_already_exists(self.rename(&slot.old, path))?;
        }
        Ok(())
    }
}

/// Leaves an entry that cannot go back under its temporary name, from where it is rescued.
fn ignore_already_exists(renamed: io::Result<()>) -> io::Result<()> {
    match renamed {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}
