//! Finds entries by part of a word. The index has only whole stems, so this reads the text.

use text_util::fold;

use crate::tokenizer::{self, Weight};

/// Beside other words, a shorter one is in too many entries to mean anything.
const MIN_PART_CHARS: usize = 3;
const MAX_PARTS: usize = 16;

pub(crate) struct WordParts(Vec<String>);

impl WordParts {
    pub(crate) fn of(query: &str) -> Self {
        let mut words = tokenizer::words(query);
        if words.len() > 1 {
            words.retain(|(word, weight)| {
                *weight > Weight::Nothing && word.chars().count() >= MIN_PART_CHARS
            });
        }
        Self(words.into_iter().map(|(word, _)| word).take(MAX_PARTS).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the share of the parts that `text` has.
    pub(crate) fn share_in(&self, text: &str) -> f32 {
        let text = fold(text);
        self.0.iter().filter(|part| text.contains(*part)).count() as f32
            / self.0.len().max(1) as f32
    }
}
