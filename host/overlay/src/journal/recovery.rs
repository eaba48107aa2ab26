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
    Journal, State,
    contents::{Contents, Kept},
    record::Record,
    rescue::Rescue,
    site::{Site, Slot},
};
use crate::disk::Kind;

/// What a recovery could not do.
#[derive(Default)]
pub(super) struct Trouble {
    /// The indexes of the changes to try again.
    pub(super) changes: BTreeSet<usize>,
    pub(super) problems: BTreeSet<String>,
    /// The files that were saved on top of the commit's change, and so may still have it. They are
    /// known only straight after the commit has failed.
    pub(super) saved_over: Vec<PathBuf>,
}

pub(super) struct Recovery<'a> {
    record: &'a Record,
    slots: &'a [Slot<'a>],
    /// The slots that are still being worked on, by index.
    active: BTreeSet<usize>,
    site: Site,
    rescue: Rescue<'a>,
    report: &'a dyn Fn(String),
    trouble: Trouble,
}

impl<'a> Recovery<'a> {
    pub(super) fn new(
        journal: &'a Journal,
        record: &'a Record,
        slots: &'a [Slot<'a>],
        mut active: BTreeSet<usize>,
    ) -> Self {
        active.retain(|index| *index < slots.len());
        let rescue = Rescue::new(&journal.folder, &record.token.to_string(), &record.folder);
        let report = &*journal.report;
        Self {
            record,
            slots,
            active,
            site: Site::default(),
            rescue,
            report,
            trouble: Trouble::default(),
        }
    }

    /// With `contents`, time has passed, and what was set aside may have to be made again.
    pub(super) fn run(mut self, state: State, contents: Option<Contents>) -> Trouble {
        self.hold_back_missing_folders();
        if state == State::Applying {
            self.roll_back(contents);
            self.each("sync", |this, slot| this.site.sync(slot));
        }
        let private_folders: BTreeSet<_> = self
            .active
            .iter()
            .filter_map(|index| self.slots[*index].private_folder.as_ref())
            .collect();
        self.each("clear up", |this, slot| this.sweep(slot, state));
        for folder in private_folders {
            let users = self.slots.iter().filter(|it| it.private_folder.as_ref() == Some(folder));
            let users: Vec<_> = users.map(|slot| slot.index).collect();
            if users.iter().all(|index| !self.trouble.changes.contains(index))
                && let Err(failure) = self.site.remove(folder).path_context("remove", folder)
            {
                self.hold_back(users, failure.message);
            }
        }
        self.trouble
    }

    fn hold_back(&mut self, indexes: impl IntoIterator<Item = usize>, problem: String) {
        self.trouble.problems.insert(problem);
        let mut pending: Vec<_> = indexes.into_iter().collect();
        while let Some(index) = pending.pop() {
            if self.active.remove(&index) {
                self.trouble.changes.insert(index);
                // Until a moved file is back, its new name may be its only one.
                if let Some(Kept::MovedTo(target)) = self.slots[index].change.kept {
                    pending.push(target);
                }
            }
        }
    }

    /// A folder may have been renamed, unmounted or replaced. It may also come back.
    fn hold_back_missing_folders(&mut self) {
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
                self.hold_back(
                    indexes,
                    format!("{} is missing, or is another folder now", named.display()),
                );
            }
        }
    }

    fn is_same_folder(&mut self, anchor: &Path, indexes: &[usize]) -> io::Result<bool> {
        let Some(stat) = self.site.disk.stat(anchor)?.filter(|it| it.kind == Kind::Folder) else {
            return Ok(false);
        };
        let anchors = &self.record.anchors;
        let recorded = anchors.binary_search_by(|it| it.path.as_path().cmp(anchor)).ok();
        let mut is_same = recorded.is_none_or(|index| anchors[index].inode == stat.identity.1);
        // A copy from a backup has other inodes, and so has a FAT disk that is mounted again.
        for slot in indexes.iter().map(|index| &self.slots[*index]) {
            is_same = is_same || self.site.exists(&slot.new)? || self.site.exists(&slot.old)?;
        }
        Ok(is_same)
    }

    fn roll_back(&mut self, contents: Option<Contents>) {
        let is_straight_after = contents.is_none();
        self.each("restore", |this, slot| this.site.sort_temporaries(slot));
        if let Some(mut contents) = contents {
            self.each("restore", |this, slot| {
                if !this.site.remake_old(slot, this.slots, &mut contents)? {
                    let path = slot.change.path.display();
                    this.hold_back(
                        [slot.index],
                        format!("the earlier {path} is missing, and the journal has no copy"),
                    );
                }
                Ok(())
            });
        }
        // The reverse of the way forward. The second pass is for what the new entries stood in the way of.
        self.each("restore", |this, slot| this.site.restore(slot));
        for index in self.active.clone().into_iter().rev() {
            self.attempt(index, "restore", |this, slot| this.site.withdraw(slot));
        }
        self.each("restore", |this, slot| {
            let path = &slot.change.path;
            let is_placed =
                slot.change.kinds()[1] == Some(Kind::File) && !this.site.exists(&slot.new)?;
            if is_straight_after && is_placed && this.site.exists(path)? {
                this.trouble.saved_over.push(path.clone());
            }
            this.site.restore(slot)
        });
    }

    /// Goes through the active slots from the top down.
    fn each(&mut self, verb: &str, mut work: impl FnMut(&mut Self, &Slot<'_>) -> io::Result<()>) {
        for index in self.active.clone() {
            self.attempt(index, verb, &mut work);
        }
    }

    fn attempt(
        &mut self,
        index: usize,
        verb: &str,
        work: impl FnOnce(&mut Self, &Slot<'_>) -> io::Result<()>,
    ) {
        let slots = self.slots;
        let slot = &slots[index];
        if self.active.contains(&index)
            && let Err(failure) = work(self, slot).path_context(verb, &slot.change.path)
        {
            // A folder and what it holds can only come or go together.
            let subtree = slots[slot.root..].iter().take_while(|it| it.root == slot.root);
            self.hold_back(subtree.map(|it| it.index).chain([index]), failure.message);
        }
    }

    /// Removes a slot's temporary files, after rescuing any that is somebody's only copy.
    fn sweep(&mut self, slot: &Slot<'_>, state: State) -> io::Result<()> {
        let path = &slot.change.path;
        let mut only_copies = Vec::new();
        if let Some(old) = self.site.node(&slot.old)?.filter(|it| it.stat.kind == Kind::File) {
            let is_expendable = match state {
                State::Preparing => true,
                State::Applying => {
                    self.site.disk.stat(path)?.is_some_and(|it| it.identity == old.stat.identity)
                }
                State::Applied => self.site.is_as_recorded(self.record, slot)?,
            };
            only_copies.extend((!is_expendable).then_some(&slot.old));
        }
        if state == State::Applying
            && let Some(new) = self.site.node(&slot.new)?.filter(|it| it.stat.kind == Kind::File)
            && !self.site.is_ours(slot, &new)?
        {
            only_copies.push(&slot.new);
        }
        for source in only_copies {
            let copy = self.rescue.copy(source, path, &mut self.site.disk)?;
            (self.report)(format!(
                "{} was saved while a commit was unfinished, and is left as it is\n  \
                 Its earlier contents are in {}",
                path.display(),
                copy.display()
            ));
        }
        [&slot.new, &slot.old, &slot.old.with_extension("part")]
            .into_iter()
            .try_for_each(|path| self.site.remove(path))
    }
}
