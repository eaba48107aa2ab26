//! From text in any script to the terms that are indexed and sought.
//!
//! A term is the hash of a word's stem, without case or accents. Scripts that put no space between
//! words give overlapping pairs of characters, which needs no dictionary.

mod stop_words;

use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;
use text_util::fold;
use unicode_normalization::char::is_combining_mark;
use xxhash_rust::xxh3::xxh3_64;

use crate::settings::Language;

/// More than a language's everyday words, and about 4 MB.
const MAX_CACHED_STEMS: usize = 200_000;
/// Anything longer is a code or a hash.
const MAX_STEMMED_BYTES: usize = 64;

pub(crate) type Term = u64;

/// How much a shared term says about two texts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Weight {
    /// A stop word, such as "the".
    Nothing = 0,
    /// A weak term, such as a small number. Two of them count as a word.
    Half = 1,
    Whole = 2,
}

pub(crate) struct Tokenizer {
    latin: Algorithm,
    stems: FxHashMap<u64, Term>,
}

impl Tokenizer {
    pub(crate) fn new(language: Language) -> Self {
        Self { latin: language.into(), stems: FxHashMap::default() }
    }

    pub(crate) fn for_each_term(&mut self, text: &str, mut take: impl FnMut(Term)) {
        split(&fold(text), |word| take(self.term(word)));
    }

    /// Returns each term once, in the order of the text.
    pub(crate) fn weighted_terms(&mut self, text: &str) -> Vec<(Term, Weight)> {
        let mut terms = Vec::new();
        let mut positions = FxHashMap::default();
        split(&fold(text), |word| {
            let term = self.term(word);
            let weight = stop_words::weight(word);
            let index = *positions.entry(term).or_insert_with(|| {
                terms.push((term, weight));
                terms.len() - 1
            });
            terms[index].1 = weight.max(terms[index].1);
        });
        terms
    }

    fn term(&mut self, word: &str) -> Term {
        if self.stems.len() >= MAX_CACHED_STEMS {
            self.stems.clear();
        }
        let plain = xxh3_64(word.as_bytes());
        let algorithm = match word.chars().next() {
            _ if word.len() > MAX_STEMMED_BYTES => return plain,
            Some('a'..='z') => self.latin,
            Some('α'..='ω') => Algorithm::Greek,
            Some('а'..='я') => Algorithm::Russian,
            Some('\u{621}'..='\u{64a}') => Algorithm::Arabic,
            Some('\u{b80}'..='\u{bff}') => Algorithm::Tamil,
            _ => return plain,
        };
        let stem = || xxh3_64(Stemmer::create(algorithm).stem(word).as_bytes());
        *self.stems.entry(plain).or_insert_with(stem)
    }
}

/// Returns the text's words as they are before stemming, each with its weight.
pub(crate) fn words(text: &str) -> Vec<(String, Weight)> {
    let mut words = Vec::new();
    split(&fold(text), |word| words.push((word.to_owned(), stop_words::weight(word))));
    words
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Gap,
    Spaced,
    Unspaced,
}

fn script(letter: char) -> Script {
    match letter {
        'a'..='z' | '0'..='9' => Script::Spaced,
        '\0'..='\x7f' => Script::Gap,
        _ if !letter.is_alphanumeric() && !is_combining_mark(letter) => Script::Gap,
        // Thai and Lao, Burmese, Khmer, kana, and Hangul, whose words carry their particles.
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => {
            Script::Unspaced
        }
        '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}' => Script::Unspaced,
        _ if is_han(letter) => Script::Unspaced,
        _ => Script::Spaced,
    }
}

fn is_han(letter: char) -> bool {
    matches!(letter, '々' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}')
}

fn split(folded: &str, mut take: impl FnMut(&str)) {
    let mut start = 0;
    let mut current = Script::Gap;
    for (position, letter) in folded.char_indices().chain([(folded.len(), ' ')]) {
        let next = script(letter);
        if next != current {
            match current {
                Script::Gap => {}
                Script::Spaced => take(&folded[start..position]),
                Script::Unspaced => bigrams(&folded[start..position], &mut take),
            }
            start = position;
            current = next;
        }
    }
}

/// A character keeps its marks. It also counts alone where it may be a word: any Han character,
/// and the first of a run.
fn bigrams(run: &str, take: &mut impl FnMut(&str)) {
    let starts = run.char_indices().filter(|(at, letter)| *at == 0 || !is_combining_mark(*letter));
    let bounds: Vec<_> = starts.map(|(at, _)| at).chain([run.len()]).collect();
    for (index, ends) in bounds.windows(2).enumerate() {
        let single = &run[ends[0]..ends[1]];
        if index == 0 || single.starts_with(is_han) {
            take(single);
        }
        if let Some(end) = bounds.get(index + 2) {
            take(&run[ends[0]..*end]);
        }
    }
}
