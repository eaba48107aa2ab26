//! Okapi BM25, counted over the passages that exist now.

use super::Index;
use crate::tokenizer::{Term, Weight};

/// The usual values: how soon repeats stop counting, and how much length counts against a passage.
const BM25_K1: f32 = 1.2;
const BM25_B: f32 = 0.75;
/// With fewer passages, a term that most of them have may still be what they are about.
const MIN_PASSAGES_FOR_COMMON_TERMS: f32 = 20.0;

#[derive(Clone, Copy, Default)]
pub(crate) struct Score {
    pub(crate) value: f32,
    /// The sum of the weights of the passage's terms, less those that most passages have.
    evidence: u8,
}

impl Score {
    /// Returns whether the passage shares enough with the query to be shown unasked.
    pub(crate) fn is_significant(self) -> bool {
        self.evidence >= Weight::Whole as u8
    }
}

impl Index<'_> {
    /// Scores each passage, and tells whether every segment was valid. A damaged one is removed.
    pub(crate) fn scores(&self, query: &[(Term, Weight)]) -> (Vec<Score>, bool) {
        let mut scores = vec![Score::default(); self.indexed.len()];
        let mut is_valid = true;
        let total = self.indexed.len() as f32;
        let terms: u64 = self.indexed.iter().map(|candidate| u64::from(candidate.terms)).sum();
        let average = (terms as f32 / total).max(1.0);
        let mut found = Vec::new();
        for &(term, weight) in query {
            for (loaded, passage_ids) in self.segments.iter().zip(&self.passage_ids) {
                let read = loaded.segment.postings(term, |passage, count| {
                    let candidate =
                        passage_ids.get(passage).filter(|candidate| **candidate != u32::MAX);
                    found.extend(candidate.map(|candidate| (*candidate as usize, count as f32)));
                });
                if read.is_none() {
                    loaded.name.iter().for_each(|name| self.cache_dir.remove(name));
                    is_valid = false;
                }
            }
            let document_frequency = found.len() as f32;
            let idf = (1.0 + (total - document_frequency + 0.5) / (document_frequency + 0.5)).ln();
            let is_common =
                total >= MIN_PASSAGES_FOR_COMMON_TERMS && document_frequency * 2.0 > total;
            let evidence = if is_common { weight.min(Weight::Half) } else { weight } as u8;
            for (candidate, count) in found.drain(..) {
                let length = self.indexed[candidate].terms as f32 / average;
                let damping = BM25_K1 * (1.0 - BM25_B + BM25_B * length);
                let score = &mut scores[candidate];
                score.value += idf * count * (BM25_K1 + 1.0) / (count + damping);
                score.evidence = score.evidence.saturating_add(evidence);
            }
        }
        (scores, is_valid)
    }
}
