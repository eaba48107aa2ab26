//! The numbered records, and their size limits.

use std::{
    collections::{BTreeMap, VecDeque},
    fs::{self, File},
    path::{Path, PathBuf},
};

use agentos_protocol::{Failure, PluginName};
use agentos_storage::files::{self, PathContext};
use serde::{Deserialize, Serialize};

use super::{fail_point::fail_point, record::Record, usage::JournalUsage};

/// Every record counts for at least this, which bounds how many `history` has to read.
const MIN_CHARGED_BYTES: u64 = 16 << 10;
/// A turn with one of this many latest commits may still be running, and go on to change files.
const RECENT_COMMITS: u64 = 256;
const INDEX: &str = "index.json";

pub(super) fn path(folder: &Path, id: u64) -> PathBuf {
    folder.join(format!("{id:08}.commit"))
}

/// Returns the file that stands for the later edits which the user was last warned of, for this
/// entry.
pub(super) fn warning_path(folder: &Path, entry: u64) -> PathBuf {
    path(folder, entry).with_extension("shown")
}

/// Returns the ids of all records, oldest first.
pub(super) fn ids(folder: &Path) -> Result<Vec<u64>, Failure> {
    let id = |path: &PathBuf| path.file_name()?.to_str()?.strip_suffix(".commit")?.parse().ok();
    let mut ids: Vec<u64> = files::entries(folder)?.iter().filter_map(id).collect();
    ids.sort_unstable();
    Ok(ids)
}

/// Saves each commit from reading every record. It is rebuilt when it is missing or out of date.
#[derive(Serialize, Deserialize)]
pub(super) struct JournalIndex {
    pub(super) oldest: u64,
    pub(super) next: u64,
    /// The bytes kept of the user's files.
    bytes: u64,
    /// The bytes kept of plugins' data. It may be too high, since it only decides when to count
    /// properly.
    #[serde(default)]
    data_bytes: u64,
}

impl JournalIndex {
    pub(super) fn load(folder: &Path) -> Result<Self, Failure> {
        let exists = |id| path(folder, id).exists();
        let current = |index: &Self| {
            exists(index.oldest) && exists(index.next.saturating_sub(1)) && !exists(index.next)
        };
        let saved = fs::read(folder.join(INDEX)).ok();
        if let Some(index) =
            saved.and_then(|json| serde_json::from_slice(&json).ok()).filter(current)
        {
            return Ok(index);
        }
        let ids = ids(folder)?;
        let usage = ids.iter().map(|id| usage_at(&path(folder, *id)));
        let usage = usage.fold(JournalUsage::default(), |sum, usage| sum + usage);
        Ok(Self {
            oldest: ids.first().map_or(1, |id| *id),
            next: ids.last().map_or(1, |id| id.saturating_add(1)),
            bytes: usage.files,
            data_bytes: usage.data,
        })
    }
}

/// A record that is gone takes no room, and a damaged one counts as the user's.
fn usage_at(path: &Path) -> JournalUsage {
    match (Record::read(path), fs::metadata(path)) {
        (Ok(record), _) => usage(&record, path),
        (_, Ok(file)) => JournalUsage { files: file.len().max(MIN_CHARGED_BYTES), data: 0 },
        _ => JournalUsage::default(),
    }
}

fn usage(record: &Record, path: &Path) -> JournalUsage {
    let length = fs::metadata(path).map_or(0, |file| file.len());
    if record.is_data_only() {
        return JournalUsage { files: 0, data: length.max(MIN_CHARGED_BYTES) };
    }
    let files = length_without_data(record).map_or(length, |it| it.min(length));
    JournalUsage { files: files.max(MIN_CHARGED_BYTES), data: length - files }
}

fn length_without_data(record: &Record) -> Option<u64> {
    record.data_offset.map(|offset| record.header_bytes + offset)
}

fn remove(folder: &Path, id: u64) -> Result<(), Failure> {
    files::remove(&path(folder, id))?;
    files::remove(&warning_path(folder, id))
}

/// Files the `pending` record under its id, and drops older ones until the rest fit in `limit`.
/// The record's own entry stays whole, so that what has just been done can always be undone.
pub(super) fn add(
    folder: &Path,
    pending: &Path,
    record: &Record,
    limit: u64,
) -> Result<(), Failure> {
    let mut index = JournalIndex::load(folder)?;
    let filed = path(folder, record.id);
    fail_point().and_then(|()| fs::rename(pending, &filed)).path_context("write", &filed)?;
    index.next = record.id.saturating_add(1);
    let added = usage(record, &filed);
    index.bytes += added.files;
    index.data_bytes += added.data;
    // Only at the start of an entry, or a long one that is over the limit would count at each commit.
    if index.data_bytes > limit && record.id == record.entry {
        index.data_bytes = evict_data(folder, record.id, limit / 4 * 3)?;
    }
    while index.oldest < record.entry
        && (index.bytes > limit || !path(folder, index.oldest).exists())
    {
        index.bytes = index.bytes.saturating_sub(usage_at(&path(folder, index.oldest)).files);
        remove(folder, index.oldest)?;
        index.oldest += 1;
    }
    // Removed first, since ext4 flushes a file that is rewritten in place. A failure costs a rebuild.
    let saved = folder.join(INDEX);
    fs::remove_file(&saved).ok();
    serde_json::to_vec(&index).map(|json| fs::write(saved, json)).ok();
    Ok(())
}

/// One history entry, as far as plugins' data goes.
#[derive(Default)]
struct DataEntry {
    /// Each record's id, and the length to which it can be cut.
    records: Vec<(u64, Option<u64>)>,
    bytes_by_plugin: BTreeMap<Option<PluginName>, u64>,
    has_files: bool,
}

impl DataEntry {
    fn bytes(&self) -> u64 {
        self.bytes_by_plugin.values().sum()
    }
}

/// Drops plugins' old data until `target` bytes are left, always the oldest of the plugin that has
/// the most. Returns how much is left.
fn evict_data(folder: &Path, latest: u64, target: u64) -> Result<u64, Failure> {
    let mut entries = BTreeMap::<u64, DataEntry>::new();
    for id in ids(folder)? {
        let path = path(folder, id);
        let Ok(record) = Record::read(&path) else { continue };
        let entry = entries.entry(record.entry).or_default();
        entry.records.push((id, length_without_data(&record)));
        *entry.bytes_by_plugin.entry(record.plugin.clone()).or_default() +=
            usage(&record, &path).data;
        entry.has_files |= !record.is_data_only();
    }
    let mut plugins = BTreeMap::<Option<PluginName>, (u64, VecDeque<DataEntry>)>::new();
    for (id, entry) in entries.into_iter().filter(|(_, entry)| entry.bytes() > 0) {
        let heaviest = entry.bytes_by_plugin.iter().max_by_key(|(_, bytes)| **bytes);
        let (bytes, evictable) = plugins.entry(heaviest.and_then(|it| it.0.clone())).or_default();
        *bytes += entry.bytes();
        evictable.extend((id != latest).then_some(entry));
    }
    let mut total: u64 = plugins.values().map(|(bytes, _)| bytes).sum();
    while total > target
        && let Some((bytes, evictable)) = plugins.values_mut().max_by_key(|(bytes, _)| *bytes)
        && let Some(entry) = evictable.pop_front()
    {
        *bytes -= entry.bytes();
        total -= entry.bytes();
        let is_recent = entry.records.iter().any(|(id, _)| id + RECENT_COMMITS > latest);
        for (id, length) in entry.records {
            let path = path(folder, id);
            match length {
                _ if !entry.has_files && !is_recent => remove(folder, id)?,
                Some(length) => {
                    let file = File::options().write(true).open(&path);
                    file.and_then(|file| file.set_len(length)).path_context("write", &path)?;
                }
                None => {}
            }
        }
    }
    Ok(total)
}
