//! Whether two entries say the same.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::tokenizer::{Term, Tokenizer, Weight};

/// Unlike `+`, `#`, `-` or a point inside a word, these never change what it means.
const OPENING_PUNCTUATION: &str = "\"'“‘„«([*_`¿¡「";
const CLOSING_PUNCTUATION: &str = "\"'”’»)]*_`.,;:!?。、」।";
const NEGATIONS: [&str; 4] = ["not", "no", "never", "cannot"];

/// Drops only case, spacing and punctuation. The comparison is strict, because a
/// fact that is wrongly taken for another is lost.
pub(crate) fn normalized(text: &str) -> String {
    let text = text.nfkc().collect::<String>().to_lowercase().replace('’', "'");
    let words = text.split_whitespace().map(|word| {
        word.trim_start_matches(|mark| OPENING_PUNCTUATION.contains(mark))
            .trim_end_matches(|mark| CLOSING_PUNCTUATION.contains(mark))
    });
    words.filter(|word| !matches!(*word, "" | "the" | "-")).collect::<Vec<_>>().join(" ")
}

/// The terms that say what a text is about, whatever its wording.
#[derive(Serialize, Deserialize)]
pub(crate) struct TermSet {
    terms: Vec<Term>,
    is_negative: bool,
}

impl TermSet {
    pub(crate) fn new(text: &str, tokenizer: &mut Tokenizer) -> Self {
        // Models say "I", "the user" or nothing, and "is called" or "is".
        let filler = tokenizer.weighted_terms("user called name");
        let mut terms = tokenizer.weighted_terms(text);
        terms.retain(|(term, weight)| {
            *weight > Weight::Nothing && !filler.iter().any(|(filler, _)| filler == term)
        });
        let is_negative = normalized(text)
            .split(' ')
            .any(|word| NEGATIONS.contains(&word) || word.ends_with("n't"));
        Self { terms: terms.into_iter().map(|(term, _)| term).collect(), is_negative }
    }

    pub(crate) fn shared(&self, other: &Self) -> usize {
        self.terms.iter().filter(|term| other.terms.contains(term)).count()
    }

    pub(crate) fn is_covered_by(&self, other: &Self) -> bool {
        let is_within = !self.terms.is_empty() && self.shared(other) == self.terms.len();
        is_within && self.is_negative == other.is_negative
    }

    /// Returns whether the two share at least half of the shorter one's terms.
    pub(crate) fn resembles(&self, other: &Self) -> bool {
        let shared = self.shared(other);
        shared > 0 && shared * 2 >= self.terms.len().min(other.terms.len())
    }
}
