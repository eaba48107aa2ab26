//! Gathers files for one segment.

use super::segment::{self, Row};
use crate::{
    passages::{self, Granularity},
    tokenizer::{Term, Tokenizer},
    walk::SourceFile,
};

/// About 16 MB of English, which takes 64 MB of memory to sort.
const MAX_OCCURRENCES: usize = 2_800_000;

#[derive(Default)]
pub(super) struct SegmentBuilder {
    files: Vec<Row>,
    passages: Vec<Row>,
    occurrences: Vec<(Term, u32)>,
}

impl SegmentBuilder {
    pub(super) fn add(
        &mut self,
        note: &SourceFile,
        source: &str,
        granularity: Granularity,
        tokenizer: &mut Tokenizer,
    ) {
        let passages = passages::split(source, granularity);
        self.files.push((note.fingerprint, passages.len() as u32));
        for passage in passages {
            let number = self.passages.len() as u32;
            let before = self.occurrences.len();
            let body = &source[passage.range.clone()];
            for text in [passages::label(&note.name), &passage.heading, body] {
                tokenizer.for_each_term(text, |term| self.occurrences.push((term, number)));
            }
            self.passages.push((passage.hash(source), (self.occurrences.len() - before) as u32));
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.occurrences.len() >= MAX_OCCURRENCES
    }

    /// Returns the segment's bytes, if it has any file. The builder is then empty again.
    pub(super) fn finish(&mut self) -> Option<Vec<u8>> {
        self.files.first()?;
        let bytes = segment::encode(&self.files, &self.passages, &mut self.occurrences);
        self.files.clear();
        self.passages.clear();
        self.occurrences.clear();
        Some(bytes)
    }
}
