//! The index of a tree as it is now.
//!
//! No list says which segments make it up. A segment's file counts only if the walk has just found
//! one with the same fingerprint, and whatever no segment covers is indexed anew. So a segment that
//! is lost, stale, or written twice by two calls costs time and never changes a result.

mod builder;
mod ranking;
mod segment;

use std::time::Instant;

use agentos_sdk::context;
use builder::SegmentBuilder;
pub(crate) use ranking::Score;
use rustc_hash::FxHashMap;
use segment::{Segment, SegmentStorage};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    cache::{self, CacheDir},
    passages::Granularity,
    tokenizer::Tokenizer,
    walk::FileTree,
};

const EXTENSION: &str = ".segment";
/// The most text that is indexed again only to make fewer segments: a few tenths of a second.
const MAX_MERGE_BYTES: u64 = 4 << 20;

/// A passage of a file that is in the tree.
pub(crate) struct IndexedPassage {
    pub(crate) note: u32,
    /// The passage's position among the file's passages.
    pub(crate) ordinal: u32,
    pub(crate) hash: u64,
    terms: u32,
}

struct LoadedSegment {
    /// The segment's file name, or `None` if it is not in the cache.
    name: Option<String>,
    segment: Segment,
    /// The note that each of the segment's files still stands for.
    notes: Vec<Option<u32>>,
}

impl LoadedSegment {
    fn live(&self) -> impl Iterator<Item = usize> {
        self.notes.iter().flatten().map(|note| *note as usize)
    }
}

pub(crate) struct Index<'a> {
    tree: &'a FileTree,
    cache_dir: &'a CacheDir,
    segments: Vec<LoadedSegment>,
    /// The notes that no segment covers, by fingerprint.
    uncovered: FxHashMap<u64, u32>,
    pub(crate) indexed: Vec<IndexedPassage>,
    /// The position in `indexed` of each passage of each segment, or `u32::MAX` if it is stale.
    passage_ids: Vec<Vec<u32>>,
    pub(crate) skipped: Vec<String>,
    /// How many notes there was no time for.
    pub(crate) unindexed: usize,
}

impl<'a> Index<'a> {
    pub(crate) fn open(
        tree: &'a FileTree,
        cache_dir: &'a CacheDir,
        granularity: Granularity,
        tokenizer: &mut Tokenizer,
        deadline: Instant,
    ) -> Self {
        let uncovered = tree.notes.iter().map(|note| note.fingerprint).zip(0..).collect();
        let mut index = Self {
            tree,
            cache_dir,
            segments: Vec::new(),
            uncovered,
            indexed: Vec::new(),
            passage_ids: Vec::new(),
            skipped: Vec::new(),
            unindexed: 0,
        };
        let names = cache_dir.names(EXTENSION);
        if names.is_empty() && tree.notes.iter().any(|note| note.is_settled) {
            cache::evict_old_indexes();
        }
        for name in names {
            match cache_dir.open(&name).and_then(|file| Segment::open(SegmentStorage::Disk(file))) {
                Some(segment) => index.add_segment(Some(name), segment),
                None => cache_dir.remove(&name),
            }
        }
        index.drop_segments_to_merge();
        index.index_uncovered(granularity, tokenizer, deadline);
        index.collect_passages();
        index
    }

    fn add_segment(&mut self, name: Option<String>, segment: Segment) {
        let notes =
            segment.files().map(|(fingerprint, _)| self.uncovered.remove(&fingerprint)).collect();
        self.segments.push(LoadedSegment { name, segment, notes });
    }

    /// Drops segments that are mostly stale, and those no larger than what is about to be written.
    /// Sizes then double from one segment to the next, so there are few.
    fn drop_segments_to_merge(&mut self) {
        let notes = &self.tree.notes;
        let size =
            |loaded: &LoadedSegment| loaded.live().map(|note| notes[note].size + 1).sum::<u64>();
        let new = self.uncovered.values().map(|note| &notes[*note as usize]);
        let mut pending: u64 = new.filter(|it| it.is_settled).map(|it| it.size + 1).sum();
        self.segments.sort_by_cached_key(size);
        self.segments.retain(|loaded| {
            let is_stale = loaded.live().count() * 2 < loaded.notes.len();
            let size = size(loaded);
            if !is_stale && (size > pending * 2 || size + pending > MAX_MERGE_BYTES) {
                return true;
            }
            pending += size;
            self.uncovered.extend(loaded.live().map(|note| (notes[note].fingerprint, note as u32)));
            loaded.name.iter().for_each(|name| self.cache_dir.remove(name));
            false
        });
    }

    fn index_uncovered(
        &mut self,
        granularity: Granularity,
        tokenizer: &mut Tokenizer,
        deadline: Instant,
    ) {
        let mut waiting: Vec<_> = self.uncovered.values().map(|note| *note as usize).collect();
        waiting.sort_unstable();
        let tree = self.tree;
        let total = waiting.len();
        // A note that has not settled is indexed for this call alone.
        let mut builders = [SegmentBuilder::default(), SegmentBuilder::default()];
        for (done, note) in waiting.into_iter().map(|note| &tree.notes[note]).enumerate() {
            if done > 0 && Instant::now() > deadline {
                self.unindexed = total - done;
                break;
            }
            let builder = &mut builders[usize::from(note.is_settled)];
            match tree.read(note) {
                Ok(source) => builder.add(note, &source, granularity, tokenizer),
                Err(error) => self.skipped.push(format!("{}: {error}", note.name)),
            }
            if builder.is_full() {
                self.finish(builder, note.is_settled);
                context::progress(done as u64, Some(total as u64), "indexing");
            }
        }
        for (builder, is_settled) in builders.iter_mut().zip([false, true]) {
            self.finish(builder, is_settled);
        }
    }

    fn finish(&mut self, builder: &mut SegmentBuilder, save: bool) {
        let Some(bytes) = builder.finish() else { return };
        let name = format!("{:016x}{EXTENSION}", xxh3_64(&bytes));
        let name = (save && self.cache_dir.write(&name, &bytes)).then_some(name);
        let file = name.as_ref().and_then(|name| self.cache_dir.open(name));
        if let Some(segment) =
            Segment::open(file.map_or(SegmentStorage::Memory(bytes), SegmentStorage::Disk))
        {
            self.add_segment(name, segment);
        }
    }

    fn collect_passages(&mut self) {
        self.indexed
            .reserve(self.segments.iter().map(|it| it.segment.passages().size_hint().0).sum());
        for LoadedSegment { segment, notes, .. } in &self.segments {
            let mut passages = segment.passages();
            let mut passage_ids = Vec::with_capacity(passages.size_hint().0);
            for ((_, count), note) in segment.files().zip(notes) {
                for (ordinal, (hash, terms)) in (0..count).zip(&mut passages) {
                    passage_ids.push(note.map_or(u32::MAX, |_| self.indexed.len() as u32));
                    self.indexed.extend(note.map(|note| IndexedPassage {
                        note,
                        ordinal,
                        hash,
                        terms,
                    }));
                }
            }
            self.passage_ids.push(passage_ids);
        }
    }

    /// Removes the segments of a file that has changed with no change to its fingerprint.
    pub(crate) fn invalidate(&self, note: u32) {
        let holders = self.segments.iter().filter(|loaded| loaded.notes.contains(&Some(note)));
        holders.flat_map(|loaded| &loaded.name).for_each(|name| self.cache_dir.remove(name));
    }
}
