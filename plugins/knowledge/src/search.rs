//! Ranks a tree's passages for a query, and reads the best from their files.

use std::time::{Duration, Instant};

use agentos_sdk::{Result, models::Embeddings};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    cache::CacheDir,
    citation::Citation,
    index::{Index, IndexedPassage, Score},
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
/// An automatic search shows a passage only if it scores this share of the best one's.
const MIN_SHARE_OF_BEST: f32 = 0.3;
/// Whoever asks can pass over a weak match, so a search takes cosines this much lower. MiniLM gives
/// "my job" and "The user works as a nurse" less than 0.3.
const SEARCH_SIMILARITY_MARGIN: f32 = 0.1;

pub(crate) struct Search<'a> {
    pub(crate) root: &'a str,
    pub(crate) query: &'a str,
    pub(crate) granularity: Granularity,
    pub(crate) offset: usize,
    pub(crate) limit: usize,
    /// An automatic search runs before a turn, so it must be quick and leave out what is doubtful.
    pub(crate) is_automatic: bool,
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
        match self.is_automatic {
            true => EmbeddingBudget {
                batches: 4,
                time: Duration::from_millis(200),
                ignores_cooldown: false,
            },
            false => EmbeddingBudget {
                batches: 16,
                time: Duration::from_secs(2),
                ignores_cooldown: true,
            },
        }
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

    /// Returns the passages that match, each with its share of the best BM25 score plus its cosine.
    fn rank(
        &self,
        scores: &[Score],
        vector: Option<&Embeddings>,
        cache_dir: &CacheDir,
        reader: &mut PassageReader,
        settings: &Settings,
    ) -> Vec<(usize, f32)> {
        let indexed = &reader.index.indexed;
        let matches =
            |it: &Score| if self.is_automatic { it.is_significant() } else { it.value > 0.0 };
        let best = scores.iter().fold(f32::MIN_POSITIVE, |best, score| score.value.max(best));
        let similarities = vector.map_or_else(Vec::new, |vector| {
            let mut first: Vec<_> = (0..scores.len()).filter(|it| matches(&scores[*it])).collect();
            first.sort_by(|left, right| scores[*right].value.total_cmp(&scores[*left].value));
            semantic::similarities(cache_dir, vector, indexed, &first, self.budget(), |candidate| {
                let (source, passage) = reader.read(candidate)?;
                Some(format!("{}\n{}", passage.heading, &source[passage.range.clone()]))
            })
        });
        let min_similarity = settings.min_similarity
            - if self.is_automatic { 0.0 } else { SEARCH_SIMILARITY_MARGIN };
        let ranked = scores.iter().enumerate().filter_map(|(candidate, score)| {
            let similarity = similarities.get(candidate).copied().unwrap_or(0.0).max(0.0);
            let is_near = similarity > 0.0 && similarity >= min_similarity;
            (matches(score) || is_near).then(|| (candidate, score.value / best + similarity))
        });
        let mut ranked: Vec<_> = ranked.collect();
        if self.is_automatic {
            let best = ranked.iter().fold(0.0, |best, (_, score)| score.max(best));
            ranked.retain(|(_, score)| *score >= best * MIN_SHARE_OF_BEST);
        }
        ranked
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
