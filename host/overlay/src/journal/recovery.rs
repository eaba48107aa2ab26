//! Brings a commit that has stopped to an end, as far as the disk allows.
//!
//! Trouble with one entry holds back only what depends on it, and is reported for a later attempt.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
};

use agentos_storage::files::PathContext;

use super::{
    commit_fs::CommitFs,
    contents::ContentsReader,
    record::{CommitPhase, Record},
    recorded_change::Backup,
    rescue::RescueFolder,
    staging_slot::StagingSlot,
};
use crate::disk::Kind;

/// The work that a recovery could not do.
#[derive(Default)]
pub(super) struct RecoveryFailures {
    /// The indexes of the changes to try again.
    pub(super) changes: BTreeSet<usize>,
    pub(super) problems: BTreeSet<String>,
    /// The files that were saved on top of the commit's change, and so may still have it. They are
    /// known only straight after the commit has failed.
    pub(super) saved_over: Vec<PathBuf>,
}

pub(super) struct Recovery<'a> {
    record: &'a Record,
    slots: &'a [StagingSlot<'a>],
    /// The slots that are still being worked on, by index.
    active: BTreeSet<usize>,
    commit_fs: CommitFs,
    rescue: RescueFolder<'a>,
    report: &'a dyn Fn(String),
    failures: RecoveryFailures,
}

impl<'a> Recovery<'a> {
    pub(super) fn new(
        journal_folder: &Path,
        report: &'a dyn Fn(String),
        record: &'a Record,
        slots: &'a [StagingSlot<'a>],
        mut active: BTreeSet<usize>,
    ) -> Self {
        active.retain(|index| *index < slots.len());
        let rescue = RescueFolder::new(journal_folder, &record.token.to_string(), &record.folder);
        Self {
            record,
            slots,
            active,
            commit_fs: CommitFs::for_record(record),
            rescue,
            report,
            failures: RecoveryFailures::default(),
        }
    }

    /// Recovers from `phase`. With `contents`, time has passed, and what was set aside may have to
    /// be made again.
    pub(super) fn run(
        mut self,
        phase: CommitPhase,
        contents: Option<ContentsReader>,
    ) -> RecoveryFailures {
        self.defer_missing_folders();
        if phase == CommitPhase::Applying {
            self.roll_back(contents);
            self.each("sync", |this, slot| this.commit_fs.sync(slot));
        }
        let private_folders: BTreeSet<_> = self
            .active
            .iter()
            .filter_map(|index| self.slots[*index].private_folder.as_ref())
            .collect();
        self.each("clear up", |this, slot| this.remove_temporaries(slot, phase));
        for folder in private_folders {
            let users = self.slots.iter().filter(|it| it.private_folder.as_ref() == Some(folder));
            let users: Vec<_> = users.map(|slot| slot.index).collect();
            if users.iter().all(|index| !self.failures.changes.contains(index))
                && let Err(failure) = self.commit_fs.remove(folder).path_context("remove", folder)
            {
                self.defer(users, failure.message);
            }
        }
        self.failures
    }

    fn defer(&mut self, indexes: impl IntoIterator<Item = usize>, problem: String) {
        self.failures.problems.insert(problem);
        let mut pending: Vec<_> = indexes.into_iter().collect();
        while let Some(index) = pending.pop() {
            if self.active.remove(&index) {
                self.failures.changes.insert(index);
                // Until a moved file is back, its new name may be its only one.
                if let Some(Backup::MovedTo(target)) = self.slots[index].change.kept {
                    pending.push(target);
                }
            }
        }
    }

    /// A folder may have been renamed, unmounted or replaced. It may also come back.
    fn defer_missing_folders(&mut self) {
        let mut by_anchor = BTreeMap::<&Path, Vec<usize>>::new();
        for index in &self.active {
            by_anchor.entry(self.slots[*index].anchor).or_default().push(*index);
        }
        let mut outermost = None::<&Path>;
        for (anchor, indexes) in by_anchor {
            if !self.is_same_folder(anchor, &indexes).unwrap_or(false) {
                let folder = &self.record.folder;
                let is_all_gone = anchor.starts_with(folder) && !folder.exists();
                let named = outermost.filter(|it| anchor.starts_with(it)).unwrap_or(anchor);
                let named = *outermost.insert(if is_all_gone { folder } else { named });
                self.defer(
                    indexes,
                    format!("{} is missing, or is another folder now", named.display()),
                );
            }
        }
    }

    fn is_same_folder(&mut self, anchor: &Path, indexes: &[usize]) -> io::Result<bool> {
        let Some(stat) = self.commit_fs.disk.stat(anchor)?.filter(|it| it.kind == Kind::Folder)
        else {
            return Ok(false);
        };
        let anchors = &self.record.anchors;
        let recorded = anchors.binary_search_by(|it| it.path.as_path().cmp(anchor)).ok();
        let mut is_same = recorded.is_none_or(|index| anchors[index].inode == stat.identity.1);
        // A copy from a backup has other inodes, and so has a FAT disk that is mounted again.
        for slot in indexes.iter().map(|index| &self.slots[*index]) {
            is_same =
                is_same || self.commit_fs.exists(&slot.new)? || self.commit_fs.exists(&slot.old)?;
        }
        Ok(is_same)
    }

    fn roll_back(&mut self, contents: Option<ContentsReader>) {
        let is_straight_after = contents.is_none();
        self.each("restore", |this, slot| this.commit_fs.sort_temporaries(slot));
        if let Some(mut contents) = contents {
            self.each("restore", |this, slot| {
                if !this.commit_fs.remake_old(slot, this.slots, &mut contents)? {
                    let path = slot.change.path.display();
                    this.defer(
                        [slot.index],
                        format!("the earlier {path} is missing, and the journal has no copy"),
                    );
                }
                Ok(())
            });
        }
        // The reverse of the way forward. The second pass is for what the new entries stood in the way of.
        self.each("restore", |this, slot| this.commit_fs.restore(slot));
        for index in self.active.clone().into_iter().rev() {
            self.attempt(index, "restore", |this, slot| this.commit_fs.remove_new(slot));
        }
        self.each("restore", |this, slot| {
            let path = &slot.change.path;
            let is_placed =
                slot.change.kinds()[1] == Some(Kind::File) && !this.commit_fs.exists(&slot.new)?;
            if is_straight_after && is_placed && this.commit_fs.exists(path)? {
                this.failures.saved_over.push(path.clone());
            }
            this.commit_fs.restore(slot)
        });
    }

    /// Goes through the active slots from the top down.
    fn each(
        &mut self,
        verb: &str,
        mut work: impl FnMut(&mut Self, &StagingSlot<'_>) -> io::Result<()>,
    ) {
        for index in self.active.clone() {
            self.attempt(index, verb, &mut work);
        }
    }

    fn attempt(
        &mut self,
        index: usize,
        verb: &str,
        work: impl FnOnce(&mut Self, &StagingSlot<'_>) -> io::Result<()>,
    ) {
        let slots = self.slots;
        let slot = &slots[index];
        if self.active.contains(&index)
            && let Err(failure) = work(self, slot).path_context(verb, &slot.change.path)
        {
            // A folder and what it holds can only come or go together.
            let subtree = slots[slot.root..].iter().take_while(|it| it.root == slot.root);
            self.defer(subtree.map(|it| it.index).chain([index]), failure.message);
        }
    }

    /// Removes a slot's temporary files, after rescuing any that is somebody's only copy.
    fn remove_temporaries(&mut self, slot: &StagingSlot<'_>, phase: CommitPhase) -> io::Result<()> {
        let path = &slot.change.path;
        let mut only_copies = Vec::new();
        if let Some(old) = self.commit_fs.node(&slot.old)?.filter(|it| it.stat.kind == Kind::File) {
            let is_expendable = match phase {
                CommitPhase::Preparing => true,
                CommitPhase::Applying => self
                    .commit_fs
                    .disk
                    .stat(path)?
                    .is_some_and(|it| it.identity == old.stat.identity),
                CommitPhase::Applied => self.commit_fs.is_as_recorded(self.record, slot)?,
            };
            only_copies.extend((!is_expendable).then_some(&slot.old));
        }
        if phase == CommitPhase::Applying
            && let Some(new) =
                self.commit_fs.node(&slot.new)?.filter(|it| it.stat.kind == Kind::File)
            && !self.commit_fs.is_from_commit(slot, &new)?
        {
            only_copies.push(&slot.new);
        }
        for source in only_copies {
            let copy = self.rescue.copy(source, path, &mut self.commit_fs.disk)?;
            (self.report)(format!(
                "{} was saved while a commit was unfinished, and is left as it is\n  \
                 Its earlier contents are in {}",
                path.display(),
                copy.display()
            ));
        }
        [&slot.new, &slot.old, &slot.old.with_extension("part")]
            .into_iter()
            .try_for_each(|path| self.commit_fs.remove(path))
    }
}
