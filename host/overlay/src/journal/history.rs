//! Records, grouped into the turns, batches and calls that made them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::Path,
};

use agentos_protocol::{
    Failure,
    change::FileChange,
    history::{HistoryEntry, HistoryPage},
};
use agentos_storage::files::{self, PathContext};

use super::{
    Journal,
    record::Record,
    store::{self, JournalIndex},
};
use crate::{
    diff,
    disk::Kind,
    git, move_detection,
    serde_path::StoredPath,
    summary::{Summaries, folder_kinds},
};

/// Listing the journal's folder costs as much as trying about this many names.
const MAX_TRIED_IDS: u64 = 1024;
/// The commits that are read at first besides one for each entry, since some have several.
const SPARE_COMMITS: u64 = 16;

pub(super) struct RecordGroup {
    /// Oldest first, and never empty.
    pub(super) records: Vec<Record>,
    pub(super) undone: bool,
}

impl RecordGroup {
    pub(super) fn first(&self) -> &Record {
        &self.records[0]
    }

    fn latest_commit(&self) -> u64 {
        self.records.last().map_or(0, |record| record.id)
    }

    /// Returns whether the size limit or damage has taken none of its first records.
    pub(super) fn is_whole(&self) -> bool {
        self.first().id == self.first().entry
    }

    pub(super) fn changes_files(&self) -> bool {
        self.records.iter().any(Record::changes_files)
    }

    pub(super) fn labels(&self, wanted: impl Fn(&Record) -> bool) -> Vec<String> {
        self.records.iter().filter(|record| wanted(record)).map(|it| it.label.clone()).collect()
    }

    pub(super) fn summary(&self, folder: &Path) -> HistoryEntry {
        let mut net = BTreeMap::new();
        let mut nodes = HashMap::new();
        for change in self.records.iter().flat_map(Record::undoable_changes) {
            nodes.entry(&change.path).or_insert([&change.before; 2])[1] = &change.after;
            net.entry(&change.path).or_insert(change.kinds())[1] = change.kinds()[1];
        }
        let mut output_roots = BTreeSet::new();
        for (StoredPath(root), kind) in self.records.iter().flat_map(|record| &record.output) {
            net.entry(root).or_insert(folder_kinds(*kind))[1] = folder_kinds(*kind)[1];
            output_roots.insert(root.clone());
        }
        net.retain(|_, kinds| *kinds != [None, None]);
        let from_commands = self.records.iter().any(|record| record.from_commands);
        let by_commands =
            net.iter().filter(|(path, _)| from_commands && !git::is_repository_data(path));
        let mut summaries =
            Summaries::new(folder, &output_roots, by_commands.map(|(_, kinds)| *kinds));
        net.retain(|path, kinds| !summaries.add(path, *kinds));
        let identity = |path| {
            let [before, after] = nodes.get(path)?;
            let node = before.as_ref().xor(after.as_ref())?;
            let is_executable = node.kind() == Kind::File && node.mode.unwrap_or(0) & 0o100 != 0;
            Some((&node.signature, is_executable))
        };
        let candidates: Vec<_> = net.keys().map(|path| (path.as_path(), identity(path))).collect();
        let mut listed: Vec<_> =
            net.iter().map(|(path, kinds)| diff::summary(path, *kinds, folder)).collect();
        move_detection::mark(&mut listed, &candidates);
        let summed_up = summaries.finish().map(|it| FileChange { diff: String::new(), ..it });
        HistoryEntry {
            id: self.first().entry,
            time: self.first().time,
            calls: self.labels(|record| record.changes_files() || record.undoes.is_some()),
            plugins: self.records.iter().filter_map(Record::caller).collect(),
            changes: listed.into_iter().chain(summed_up).collect(),
            external: self.labels(|record| record.external),
            background: self.first().background,
            undoes: self.first().undoes,
            undone: self.undone,
        }
    }
}

#[derive(Default)]
struct RecordGrouper {
    entries: BTreeMap<u64, Vec<Record>>,
    /// The entries that an undo has covered, which can take no more records.
    closed: HashSet<u64>,
    /// Maps a turn that was undone while it was still running to the entry that has its later
    /// commits.
    continued: HashMap<u64, u64>,
}

impl RecordGrouper {
    fn add(&mut self, mut record: Record) {
        let entry = self.continued.entry(record.entry).or_insert(record.entry);
        if self.closed.contains(entry) {
            *entry = record.id;
        }
        record.entry = *entry;
        self.closed.extend(record.undoes);
        self.entries.entry(record.entry).or_default().push(record);
    }
}

impl Journal {
    /// Returns what changed in a working folder, newest first.
    pub fn history(&self, folder: &Path) -> Result<Vec<HistoryEntry>, Failure> {
        let entries = self.entries()?.into_iter().filter(|entry| entry.first().folder == folder);
        Ok(entries.map(|entry| entry.summary(folder)).collect())
    }

    /// Returns a page of [`Self::history`].
    pub fn history_page(
        &self,
        folder: &Path,
        after: Option<u64>,
        limit: usize,
    ) -> Result<HistoryPage, Failure> {
        let index = JournalIndex::load(&self.folder)?;
        let end = after.map_or(index.next, |after| after.min(index.next));
        let mut commits = (limit as u64).saturating_add(SPARE_COMMITS);
        loop {
            let first = end.saturating_sub(commits);
            let mut groups = self.entries_from(first, &index)?;
            groups.retain(|it| it.first().folder == folder && it.latest_commit() < end);
            let has_more = groups.len() > limit;
            groups.truncate(limit);
            if has_more || first <= index.oldest {
                let next = groups.last().filter(|_| has_more).map(RecordGroup::latest_commit);
                let entries = groups.iter().map(|entry| entry.summary(folder)).collect();
                return Ok(HistoryPage { entries, next });
            }
            commits = commits.saturating_mul(4);
        }
    }

    /// Returns the entries that have these ids, with paths relative to `folder`.
    pub fn history_entries(
        &self,
        folder: &Path,
        ids: &[u64],
    ) -> Result<Vec<HistoryEntry>, Failure> {
        let Some(first) = ids.iter().min() else { return Ok(Vec::new()) };
        let groups = self.entries_from(*first, &JournalIndex::load(&self.folder)?)?;
        let wanted = groups.iter().filter(|entry| ids.contains(&entry.first().entry));
        Ok(wanted.map(|entry| entry.summary(folder)).collect())
    }

    /// Works like [`Self::entries`], for at least those with a commit from `first` on. It reads back
    /// to the start of each, and no further, since only later commits bear on an entry.
    fn entries_from(
        &self,
        mut first: u64,
        index: &JournalIndex,
    ) -> Result<Vec<RecordGroup>, Failure> {
        let mut records = Vec::new();
        let mut end = index.next;
        while first.max(index.oldest) < end {
            let ids = first.max(index.oldest)..end;
            end = ids.start;
            let mut earlier = match ids.end - ids.start <= MAX_TRIED_IDS {
                true => self.records(ids)?,
                false => self
                    .records(store::ids(&self.folder)?.into_iter().filter(|it| ids.contains(it)))?,
            };
            first = earlier.iter().map(|record| record.entry).fold(first, u64::min);
            earlier.append(&mut records);
            records = earlier;
        }
        Ok(group(records))
    }

    /// Returns every entry, the one with the latest commit first.
    pub(super) fn entries(&self) -> Result<Vec<RecordGroup>, Failure> {
        self.records(store::ids(&self.folder)?).map(group)
    }

    /// Reads the records with these ids, but for those that have been dropped.
    fn records(&self, ids: impl IntoIterator<Item = u64>) -> Result<Vec<Record>, Failure> {
        let read = |id| {
            let path = store::path(&self.folder, id);
            let record = files::if_present(Record::read(&path)).path_context("read", &path);
            record.map_err(|failure| failure.hint("Delete it to go on without it.")).transpose()
        };
        ids.into_iter().filter_map(read).collect()
    }
}

fn group(records: Vec<Record>) -> Vec<RecordGroup> {
    let mut grouping = RecordGrouper::default();
    records.into_iter().for_each(|record| grouping.add(record));
    let mut taken_back = HashSet::new();
    let newest_first = grouping.entries.into_iter().rev().map(|(id, records)| {
        let entry = RecordGroup { records, undone: taken_back.contains(&id) };
        taken_back.extend(entry.first().undoes.filter(|_| !entry.undone));
        entry
    });
    let mut entries: Vec<_> = newest_first.collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.latest_commit()));
    entries
}
