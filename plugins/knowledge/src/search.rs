//! Ranks a tree's passages for a query, and reads the best from their files.

use std::time::{Duration, Instant};

use agentos_sdk::{Result, models::Embeddings};
use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    cache::CacheDir,
    citation::Citation,
    index::{Index, IndexedPassage, Score},
    partial_words::WordParts,
    passages::{self, Granularity, Passage},
    semantic::{self, EmbeddingBudget},
    settings::Settings,
    text,
    tokenizer::{Term, Tokenizer, Weight},
    walk::FileTree,
};

/// Raise this with any change to the segments' format, or to how text becomes passages or terms.
const INDEX_FORMAT: u32 = 2;
/// Each term is a read of each segment. A message with more is mostly pasted text.
const MAX_QUERY_TERMS: usize = 128;
const MAX_QUERY_TOKENS: usize = 1000;
/// An automatic search takes a match by words only if it scores this share of the best one's.
const MIN_SHARE_OF_BEST: f32 = 0.3;
/// Whoever asks can pass over a weak match, so a search takes cosines this much lower. MiniLM gives
/// "my job" and "The user works as a nurse" less than 0.3.
const SEARCH_SIMILARITY_MARGIN: f32 = 0.1;
/// What is true of the user bears on more requests than its words suggest. So before a turn such an
/// entry ranks this much higher, and its cosine may be lower by the margin.
const PERSONAL_BONUS: f32 = 0.15;
const PERSONAL_SIMILARITY_MARGIN: f32 = 0.2;
/// A query's words are chosen, but most of a message's are incidental, and must not outrank meaning.
const AUTOMATIC_WORD_WEIGHT: f32 = 0.25;
/// Part of a word ranks below the whole.
const PARTIAL_WORD_WEIGHT: f32 = 0.5;
/// More notes than this are read for parts of words only if no whole word matches.
const MAX_ALWAYS_SCANNED_BYTES: u64 = 1 << 20;

pub(crate) struct Search<'a> {
    pub(crate) root: &'a str,
    pub(crate) query: &'a str,
    pub(crate) granularity: Granularity,
    pub(crate) offset: usize,
    pub(crate) limit: usize,
    /// An automatic search runs before a turn, so it must leave out what is doubtful.
    pub(crate) is_automatic: bool,
    /// The hashes of the passages that are about the user.
    pub(crate) personal: &'a FxHashSet<u64>,
}

#[derive(Default)]
pub(crate) struct SearchResults {
    pub(crate) citations: Vec<Citation>,
    /// How many passages rank below this page.
    pub(crate) more: usize,
    pub(crate) skipped: Vec<String>,
    pub(crate) unindexed: usize,
}

impl Search<'_> {
    pub(crate) fn run(&self, settings: &Settings) -> Result<SearchResults> {
        // The cache is saved only if the call returns, so indexing stops at half the usual limit.
        let max_time = Duration::from_secs(if self.is_automatic { 1 } else { 15 });
        let min_time = Duration::from_secs(if self.is_automatic { 1 } else { 3 });
        let deadline = Instant::now() + max_time;
        let tree = FileTree::walk(self.root)?;
        // On a slow disk the walk may have taken all of that, and each call must still gain ground.
        let deadline = deadline.max(Instant::now() + min_time);
        let key = format!(
            "{INDEX_FORMAT} {} {:?} {:?}",
            tree.identity, self.granularity, settings.language
        );
        let cache_dir = CacheDir::for_index(xxh3_64(key.as_bytes()));
        let mut tokenizer = Tokenizer::new(settings.language);
        let terms = self.terms(&mut tokenizer);
        let mut vector = None;
        let mut is_last_try = false;
        loop {
            let index = Index::open(&tree, &cache_dir, self.granularity, &mut tokenizer, deadline);
            let (scores, is_valid) = index.scores(&terms);
            let mut reader = PassageReader {
                tree: &tree,
                index: &index,
                granularity: self.granularity,
                file: None,
                is_valid,
            };
            if !is_last_try && !index.indexed.is_empty() {
                vector = semantic::embed_query(self.query, self.budget());
            }
            let ranked = self.rank(&scores, vector.as_ref(), &cache_dir, &mut reader, settings);
            let (citations, more) = self.cite(ranked, &mut reader);
            if reader.is_valid || is_last_try {
                let skipped = [&tree.skipped[..], &index.skipped].concat();
                return Ok(SearchResults { citations, more, skipped, unindexed: index.unindexed });
            }
            is_last_try = true;
        }
    }

    fn budget(&self) -> EmbeddingBudget {
        let (batches, seconds) = match self.granularity {
            // An entry with no vector is not recalled, so a first message waits for them, once.
            Granularity::Entries => (64, 12),
            Granularity::Sections => (16, 2),
        };
        let time = Duration::from_secs(seconds);
        EmbeddingBudget { batches, time, ignores_cooldown: !self.is_automatic }
    }

    fn terms(&self, tokenizer: &mut Tokenizer) -> Vec<(Term, Weight)> {
        let mut terms = tokenizer.weighted_terms(text::prefix(self.query, MAX_QUERY_TOKENS));
        // "The Who" can still be sought.
        if self.is_automatic || terms.iter().any(|(_, weight)| *weight > Weight::Nothing) {
            terms.retain(|(_, weight)| *weight > Weight::Nothing);
        }
        terms.truncate(MAX_QUERY_TERMS);
        terms
    }

    /// Returns the passages that match by words, by parts of words or by meaning, with their scores.
    fn rank(
        &self,
        scores: &[Score],
        vector: Option<&Embeddings>,
        cache_dir: &CacheDir,
        reader: &mut PassageReader,
        settings: &Settings,
    ) -> Vec<(usize, f32)> {
        let indexed = &reader.index.indexed;
        let best = scores.iter().fold(f32::MIN_POSITIVE, |best, score| score.value.max(best));
        let matches = |score: &Score| match self.is_automatic {
            true => score.is_significant() && score.value >= best * MIN_SHARE_OF_BEST,
            false => score.value > 0.0,
        };
        let similarities = vector.map_or_else(Vec::new, |vector| {
            let mut first: Vec<_> = (0..scores.len()).filter(|it| matches(&scores[*it])).collect();
            first.sort_by(|left, right| scores[*right].value.total_cmp(&scores[*left].value));
            first
                .extend((0..indexed.len()).filter(|it| self.personal.contains(&indexed[*it].hash)));
            semantic::similarities(cache_dir, vector, indexed, &first, self.budget(), |candidate| {
                let (source, passage) = reader.read(candidate)?;
                Some(passage.text_to_embed(source))
            })
        });
        let parts = self.partial_matches(scores, reader);
        let weight =
            if self.is_automatic && vector.is_some() { AUTOMATIC_WORD_WEIGHT } else { 1.0 };
        let ranked = scores.iter().enumerate().filter_map(|(candidate, score)| {
            let similarity = similarities.get(candidate).copied().unwrap_or(0.0).max(0.0);
            let is_personal = similarity > 0.0 && self.personal.contains(&indexed[candidate].hash);
            let (bonus, margin) = match self.is_automatic {
                true if is_personal => (PERSONAL_BONUS, PERSONAL_SIMILARITY_MARGIN),
                true => (0.0, 0.0),
                false => (0.0, SEARCH_SIMILARITY_MARGIN),
            };
            let is_near = similarity > 0.0 && similarity >= settings.min_similarity - margin;
            let part = parts.get(candidate).copied().unwrap_or(0.0);
            let by_words = (score.value / best).max(part * PARTIAL_WORD_WEIGHT);
            (matches(score) || part > 0.0 || is_near)
                .then_some((candidate, by_words * weight + similarity + bonus))
        });
        ranked.collect()
    }

    /// Returns the share of the query's words that each entry has as parts of its own.
    fn partial_matches(&self, scores: &[Score], reader: &mut PassageReader) -> Vec<f32> {
        let parts = WordParts::of(text::prefix(self.query, MAX_QUERY_TOKENS));
        if self.is_automatic || self.granularity != Granularity::Entries || parts.is_empty() {
            return Vec::new();
        }
        let bytes: u64 = reader.tree.notes.iter().map(|note| note.size).sum();
        if bytes > MAX_ALWAYS_SCANNED_BYTES && scores.iter().any(|score| score.value > 0.0) {
            return Vec::new();
        }
        let index = reader.index;
        let share = |candidate| {
            let found = reader.read(candidate);
            found.map_or(0.0, |(source, passage)| parts.share_in(&source[passage.range.clone()]))
        };
        index.indexed.iter().map(share).collect()
    }

    /// Returns the wanted page, and how many follow it.
    fn cite(
        &self,
        mut ranked: Vec<(usize, f32)>,
        reader: &mut PassageReader,
    ) -> (Vec<Citation>, usize) {
        let tree = reader.tree;
        let indexed = &reader.index.indexed;
        let position = |candidate: usize| (indexed[candidate].note, indexed[candidate].ordinal);
        let order = |left: &(usize, f32), right: &(usize, f32)| {
            right.1.total_cmp(&left.1).then_with(|| position(left.0).cmp(&position(right.0)))
        };
        let end = self.offset.saturating_add(self.limit);
        let more = ranked.len().saturating_sub(end);
        if more > 0 {
            ranked.select_nth_unstable_by(end, order);
            ranked.truncate(end);
        }
        ranked.sort_unstable_by(order);
        let citations = ranked.iter().skip(self.offset).filter_map(|(candidate, _)| {
            let name = &tree.notes[indexed[*candidate].note as usize].name;
            let (source, Passage { heading, range }) = reader.read(&indexed[*candidate])?;
            let mut citation = Citation::new(name, heading, &source[range.clone()]);
            if self.granularity == Granularity::Sections {
                let ending = if text::line_ending(source) == "\r" { '\r' } else { '\n' };
                citation.path.insert_str(0, &tree.prefix);
                citation.line = Some(source[..range.start].matches(ending).count() + 1);
            }
            Some(citation)
        });
        (citations.collect(), more)
    }
}

/// Reads passages from their files, and checks that they are the ones that were indexed.
struct PassageReader<'a> {
    tree: &'a FileTree,
    index: &'a Index<'a>,
    granularity: Granularity,
    /// The last note that was read.
    file: Option<(u32, String, Vec<Passage>)>,
    is_valid: bool,
}

impl PassageReader<'_> {
    fn read(&mut self, candidate: &IndexedPassage) -> Option<(&str, &Passage)> {
        if self.file.as_ref().is_none_or(|(note, ..)| *note != candidate.note) {
            // If it cannot be read, the second try reports why.
            let source =
                self.tree.read(&self.tree.notes[candidate.note as usize]).unwrap_or_default();
            let passages = passages::split(&source, self.granularity);
            self.file = Some((candidate.note, source, passages));
        }
        let (_, source, passages) = self.file.as_ref()?;
        let passage = passages.get(candidate.ordinal as usize);
        let passage = passage.filter(|passage| passage.hash(source) == candidate.hash);
        if passage.is_none() {
            self.index.invalidate(candidate.note);
            self.is_valid = false;
        }
        Some((source, passage?))
    }
}
