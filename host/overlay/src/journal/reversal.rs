//! Stages the reverse of recorded commits on one layer, newest first.

use std::{
    collections::BTreeSet,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use agentos_protocol::Failure;
use agentos_storage::files::PathContext;
use parking_lot::RwLock;

use super::{
    contents::ContentsReader,
    history::RecordGroup,
    moves::Move,
    record::Record,
    recorded_change::{Backup, RecordedChange},
    recorded_node::{self, RecordedNode},
    store,
    timers::Timers,
};
use crate::{
    build_output::root_of,
    change::Role,
    content::{Content, Quota, StagedBuffer},
    disk::Kind,
    extended_metadata::ExtendedSource,
    git,
    layer::{Layer, Node, NodeBody},
    merge::{self, MAX_MERGE_BYTES, MergeStyle},
    signature::ContentSignature,
};

pub(super) struct Reversal<'a> {
    pub(super) layer: Layer,
    journal: &'a Path,
    entries: &'a [RecordGroup],
    quota: &'a Quota,
    timers: &'a dyn Timers,
    /// The folders of build output that go or come back whole, with whatever else was done in them.
    replaced_output: BTreeSet<PathBuf>,
    /// The folders of the repositories that the entry itself created.
    new_repositories: BTreeSet<PathBuf>,
    /// The paths with later edits that the reversal overwrites.
    pub(super) overwritten: BTreeSet<PathBuf>,
    /// The paths with later edits that stay.
    pub(super) merged: BTreeSet<PathBuf>,
    /// The paths that cannot be put back, and why.
    pub(super) lost: Vec<(PathBuf, String)>,
}

impl<'a> Reversal<'a> {
    pub(super) fn new(
        journal: &'a Path,
        entries: &'a [RecordGroup],
        quota: &'a Quota,
        timers: &'a dyn Timers,
    ) -> Self {
        Self {
            layer: Layer::tracking_reads(),
            journal,
            entries,
            quota,
            timers,
            replaced_output: BTreeSet::new(),
            new_repositories: BTreeSet::new(),
            overwritten: BTreeSet::new(),
            merged: BTreeSet::new(),
            lost: Vec::new(),
        }
    }

    /// Notes what the entry's `records` did as a whole, and the `moves` that undo its build output.
    pub(super) fn prepare(&mut self, records: &[Record], moves: &[Move]) {
        let whole =
            moves.iter().filter(|it| it.root.as_ref().is_some_and(|root| root.0 == it.path));
        self.replaced_output = whole.map(|it| it.path.clone()).collect();
        // The folder above can then be found empty, and go too.
        let taken_out = moves.iter().filter(|it| it.is_early).map(|it| (it.path.clone(), None));
        self.layer.dry_run = Some(Arc::new(RwLock::new(taken_out.collect())));
        let created =
            records.iter().flat_map(Record::undoable_changes).filter(|it| it.before.is_none());
        let paths = created.map(|change| &change.path);
        self.new_repositories =
            paths.filter(|it| git::data_folder(it) == Some(it)).cloned().collect();
    }

    /// A new object harms nothing, and a later commit, branch or stash may have come to need it.
    fn is_left_alone(&self, change: &RecordedChange) -> bool {
        let path = &change.path;
        let is_in_new_repository =
            git::data_folder(path).is_some_and(|it| self.new_repositories.contains(it));
        (change.before.is_none() && git::is_object(path) && !is_in_new_repository)
            || root_of(path, &self.replaced_output).is_some()
    }

    pub(super) fn stage(&mut self, record: &Record) -> Result<(), Failure> {
        let file = &store::path(self.journal, record.id);
        let mut contents =
            ContentsReader::open(file, record.header_bytes).path_context("read", file)?;
        let mut found = vec![None; record.changes.len()];
        let mut restored = Vec::new();
        // Later edits that stay in a plugin's data may be counting on the timer that this commit set.
        let mut has_later_data = false;
        let announcer = self.announcer_folder(record);
        for (index, change) in record.changes.iter().enumerate().filter(|(_, it)| !it.transient) {
            let path = &change.path;
            if announcer.as_ref().is_some_and(|folder| path.starts_with(folder))
                || self.is_left_alone(change)
            {
                continue;
            }
            found[index] = self.layer.node(path).path_context("read", path)?;
            if self
                .needs_restoring(change, &found[index], &mut contents)
                .path_context("read", path)?
            {
                restored.push((index, change));
            } else if !self.timers.is_timer(path) {
                has_later_data |=
                    change.role == Role::Data || (record.plugin.is_none() && self.is_in_home(path));
            }
        }
        if has_later_data {
            restored.retain(|(_, it)| it.after.is_none() || !self.timers.is_timer(&it.path));
        }
        for (_, change) in restored.iter().rev().filter(|it| it.1.kinds()[0] != Some(Kind::Folder))
        {
            self.clear(&change.path).path_context("read", &change.path)?;
        }
        for (index, change) in restored {
            match self.restore(change, index, &found, &mut contents) {
                Err(error) if error.kind() == io::ErrorKind::Other => {
                    self.layer.set(&change.path, found[index].clone());
                    self.lost.push((change.path.clone(), error.to_string()));
                }
                other => other.path_context("restore", &change.path)?,
            }
        }
        Ok(())
    }

    /// Returns the folder of the plugin that announced a timer in this commit. Taking back what it
    /// noted there would announce the timer again, and records of 0.1.0 do not mark those changes.
    fn announcer_folder(&self, record: &Record) -> Option<PathBuf> {
        let transient = record.changes.iter().filter(|change| change.transient);
        let (consumed, published): (Vec<_>, Vec<_>) =
            transient.partition(|change| change.before.is_some());
        let has_event = published.iter().any(|change| {
            self.timers.is_timer(&change.path) && self.timers.owner_folder(&change.path).is_none()
        });
        consumed
            .iter()
            .find_map(|change| self.timers.owner_folder(&change.path))
            .filter(|_| has_event)
    }

    fn is_in_home(&self, path: &Path) -> bool {
        self.journal.parent().is_some_and(|home| path.starts_with(home))
    }

    /// Notes any later edit, and merges it if it can. Returns whether the whole entry must go back.
    fn needs_restoring(
        &mut self,
        change: &RecordedChange,
        now: &Option<Node>,
        contents: &mut ContentsReader,
    ) -> io::Result<bool> {
        let mut is_as_left = recorded_node::matches(&change.after, now, &mut self.layer.disk)?;
        // Even `git status` rewrites the index, with nothing but new times in it.
        if let (Some(staged), Some(now), false) = (&change.staged, now, is_as_left) {
            is_as_left = now.staged_digest(&mut self.layer.disk)?.as_ref() == Some(staged);
        }
        // A timer that has been moved since stays where it is, and one that has fired stays gone.
        if self.timers.is_timer(&change.path) {
            let mut timer = Vec::new();
            contents.old(change)?.map(|mut old| old.read_to_end(&mut timer)).transpose()?;
            return Ok(is_as_left && !self.timers.has_fired(&change.path, &timer));
        }
        if let (Some(after), Some(now), true) = (&change.after, now, is_as_left)
            && after.signature == ContentSignature::Folder
            && !after.has_access_of(now, &mut self.layer.disk)?
        {
            // What a moved folder holds would go back to one that lacks the protection it was given.
            self.overwritten.insert(change.path.clone());
        }
        if is_as_left || recorded_node::matches(&change.before, now, &mut self.layer.disk)? {
            return Ok(true);
        }
        let merged =
            now.as_ref().map(|now| self.merge(change, now, contents)).transpose()?.flatten();
        match &merged {
            Some((_, false)) => self.merged.insert(change.path.clone()),
            _ => self.overwritten.insert(change.path.clone()),
        };
        let Some((node, _)) = merged else { return Ok(true) };
        self.layer.set(&change.path, Some(node));
        Ok(false)
    }

    /// Returns the file without the commit's edit, and whether a later edit had to give way.
    fn merge(
        &mut self,
        change: &RecordedChange,
        now: &Node,
        contents: &mut ContentsReader,
    ) -> io::Result<Option<(Node, bool)>> {
        let Some(before) = contents.text_before(change)? else { return Ok(None) };
        let after = contents
            .text_after(change, &before)?
            .or_else(|| self.contents_from_later_commit(change));
        let Some(after) = after else { return Ok(None) };
        // Noted, so that a save within the same tick of the clock is a conflict too.
        now.source().map(|source| self.layer.open(source)).transpose()?;
        let Some(text) = now.bytes(MAX_MERGE_BYTES, &mut self.layer.disk)? else { return Ok(None) };
        let is_list = (change.role != Role::File || self.is_in_home(&change.path))
            && change.path.extension().is_some_and(|it| it == "md");
        let before = match change.before {
            Some(_) => Some(before),
            None => merge::list_heading(&after).filter(|_| is_list),
        };
        let style = if is_list { MergeStyle::List } else { MergeStyle::Text };
        let Some(merged) = before.and_then(|before| merge::revert(&before, &after, &text, style))
        else {
            return Ok(None);
        };
        let content = Content::Staged(StagedBuffer::filled(&merged.text[..], self.quota)?.into());
        let mut node = Node::new(NodeBody::File(content), now.stat.mode);
        node.stat.owner = now.stat.owner;
        node.extended.clone_from(&now.extended);
        Ok(Some((node, merged.overlaps)))
    }

    /// Returns the file as `change` left it, if a later commit has kept that as its old contents.
    fn contents_from_later_commit(&self, change: &RecordedChange) -> Option<Vec<u8>> {
        let left = &change.after.as_ref()?.signature;
        self.entries.iter().flat_map(|entry| &entry.records).find_map(|record| {
            let index = record.changes.binary_search_by(|it| it.path.cmp(&change.path)).ok()?;
            let later = Some(&record.changes[index])
                .filter(|it| it.before.as_ref().is_some_and(|it| it.signature == *left))?;
            ContentsReader::open(&store::path(self.journal, record.id), record.header_bytes)
                .ok()?
                .text_before(later)
                .ok()?
        })
    }

    /// A folder stays if something else has been put in it.
    fn clear(&mut self, path: &Path) -> io::Result<()> {
        if self.layer.list(path)?.is_empty() {
            self.layer.set(path, None);
        }
        Ok(())
    }

    /// Stages an entry as it was before `change`. `found` is what was at each of the record's paths
    /// before any was cleared. An error of the kind `Other` is one that no retry would mend.
    fn restore(
        &mut self,
        change: &RecordedChange,
        index: usize,
        found: &[Option<Node>],
        contents: &mut ContentsReader,
    ) -> io::Result<()> {
        let Some(before) = &change.before else { return Ok(()) };
        let kind = self.layer.node(&change.path)?.map(|node| node.stat.kind);
        if kind == Some(Kind::Folder) && before.signature != ContentSignature::Folder {
            return Err(io::Error::other("a folder with other files in it is in the way"));
        }
        let present = &found[index];
        let mut node = match (&before.signature, contents.old(change)?) {
            (ContentSignature::Folder, _) => node_from_record(NodeBody::Folder, before),
            (ContentSignature::Link(target), _) => Node::new(NodeBody::Link(target.clone()), None),
            (_, Some(old)) => {
                let content = Content::Staged(StagedBuffer::filled(old, self.quota)?.into());
                let node = node_from_record(NodeBody::File(content), before);
                if !before.matches(&node, &mut self.layer.disk)? {
                    return Err(io::Error::other("its copy in the journal is damaged"));
                }
                node
            }
            (_, None) => {
                let (moved, lost) = match change.kept {
                    Some(Backup::MovedTo(index)) => {
                        (found.get(index), "it was moved, and is gone from its new place")
                    }
                    Some(Backup::Offset(_)) => (
                        None,
                        "it is no longer in the journal (see limits.undo_mib in config.yaml)",
                    ),
                    Some(Backup::Rescued(_)) => (None, "its rescued copy has been deleted"),
                    None => (None, "it was too large to keep (see limits.undo_mib in config.yaml)"),
                };
                let already =
                    recorded_node::matches(&change.before, present, &mut self.layer.disk)?;
                let moved =
                    moved.and_then(Option::as_ref).filter(|node| node.stat.kind == Kind::File);
                let source = moved.or(present.as_ref().filter(|_| already));
                source.cloned().ok_or_else(|| io::Error::other(lost))?
            }
        };
        node.stat.owner = node.stat.owner.or(before.owner);
        // Where a commit kept the contents, the time or the inode is what there is to take back.
        let same_contents =
            change.after.as_ref().filter(|after| after.signature == before.signature);
        let is_moved_back = matches!(change.kept, Some(Backup::MovedTo(_)))
            && before.modified != Some(node.stat.modified)
            && before.matches(&node, &mut self.layer.disk)?;
        if let Some(time) = before.modified
            && (is_moved_back || same_contents.is_some_and(|after| after.modified.is_some()))
        {
            node.stat.modified = time;
            node.has_given_times = true;
        }
        node.is_hard_linked = node.source().is_none()
            && same_contents
                .is_some_and(|after| after.inode.is_some() && after.inode != before.inode);
        // Access that the commit left alone, or that was given to a newcomer, is not undo's to change.
        let was_recreated = change.after.is_none() && before.signature == ContentSignature::Folder;
        let untouched = was_recreated
            || change.after.as_ref().is_some_and(|after| {
                after.mode == before.mode
                    && after.extended == before.extended
                    && after.inode.is_none()
            });
        if let Some(present) =
            present.as_ref().filter(|it| untouched && it.stat.kind == node.stat.kind)
        {
            node.stat.mode = present.stat.mode.or(before.mode);
            node.stat.owner = present.stat.owner.or(node.stat.owner);
            node.extended = present.extended.clone().or(node.extended);
        }
        self.ensure_parents(&change.path)?;
        self.layer.set(&change.path, Some(node));
        Ok(())
    }

    fn ensure_parents(&mut self, path: &Path) -> io::Result<()> {
        for parent in path.ancestors().skip(1) {
            match self.layer.node(parent)?.map(|node| node.stat.kind) {
                None => self.layer.set(parent, Some(Node::new(NodeBody::Folder, None))),
                Some(Kind::Folder) => break,
                Some(_) => {
                    return Err(io::Error::other(format!(
                        "{} is no longer a folder",
                        parent.display()
                    )));
                }
            }
        }
        Ok(())
    }
}

fn node_from_record(body: NodeBody, recorded: &RecordedNode) -> Node {
    let mut node = Node::new(body, recorded.mode);
    node.extended = recorded.extended.clone().map(|it| ExtendedSource::Recorded(Arc::new(it)));
    node.keeps_time = recorded.modified.is_some();
    node.stat.modified = recorded.modified.unwrap_or(node.stat.modified);
    node
}
