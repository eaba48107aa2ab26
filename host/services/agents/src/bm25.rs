//! Scores texts by how well they match a query, with BM25.

use std::collections::{BTreeSet, HashMap};

use rust_stemmers::{Algorithm, Stemmer};

/// BM25's usual constants.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
/// Words that a query ignores. Among few texts they are not yet common enough to count for nothing.
const STOP_WORDS: &str = "a an and are as at be by did do for from how i in is it me my of on or that \
    the this to was we what when with you";

/// Returns each text's score, which is 0 if it has none of the query's words.
pub(crate) fn scores(texts: &[String], query: &str) -> Vec<f64> {
    let stemmer = Stemmer::create(Algorithm::English);
    let stem = |word: &str| stemmer.stem(word).into_owned();
    let query = query.to_lowercase();
    let keywords =
        words(&query).filter(|word| !STOP_WORDS.split_whitespace().any(|it| it == *word));
    let terms: Vec<_> = keywords.map(stem).collect::<BTreeSet<_>>().into_iter().collect();

    // Most words recur, and stemming is the slow part.
    let mut term_cache: HashMap<String, Option<usize>> = HashMap::new();
    let mut document_frequency = vec![0.0_f64; terms.len()];
    let mut counted = Vec::new();
    for text in texts {
        let text = text.to_lowercase();
        let mut counts = HashMap::new();
        let mut length = 0.0;
        for word in words(&text) {
            length += 1.0;
            let term = term_cache.get(word).copied().unwrap_or_else(|| {
                *term_cache.entry(word.to_owned()).or_insert(terms.binary_search(&stem(word)).ok())
            });
            term.into_iter().for_each(|term| *counts.entry(term).or_insert(0.0) += 1.0);
        }
        counts.keys().for_each(|term| document_frequency[*term] += 1.0);
        counted.push((counts, length));
    }
    let total = texts.len() as f64;
    let average = counted.iter().map(|(_, length)| length).sum::<f64>() / total;
    let score = |(counts, length): (HashMap<usize, f64>, f64)| {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / average);
        let idf = |term: usize| {
            ((total - document_frequency[term] + 0.5) / (document_frequency[term] + 0.5)).ln_1p()
        };
        let mut parts: Vec<_> = counts.into_iter().collect();
        // Sums in another order would differ in their last digits, and so shuffle equals.
        parts.sort_by_key(|(term, _)| *term);
        parts.iter().map(|(term, count)| idf(*term) * count / (count + damping)).sum()
    };
    counted.into_iter().map(score).collect()
}

/// Splits text into words. In a script that has no spaces, each character is a word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let stands_alone = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}');
    let pieces = text.split(|c: char| !c.is_alphanumeric());
    let pieces = pieces.flat_map(move |piece| piece.split_inclusive(stands_alone));
    let halves = pieces.flat_map(move |piece| {
        <[_; 2]>::from(piece.split_at(piece.trim_end_matches(stands_alone).len()))
    });
    halves.filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rare_words_count_most_in_any_form_or_script_and_filler_not_at_all() {
        let texts = ["Rename the photos", "Rename the invoices", "the END", "整理PDF发票"];
        let scores = |query| scores(&texts.map(String::from), query);
        let found = scores("renaming of the Invoice");
        assert!(found[1] > found[0] && found[0] > 0.0 && found[2..] == [0.0; 2], "{found:?}");
        for query in ["发票", "pdf"] {
            assert!(scores(query)[..3] == [0.0; 3] && scores(query)[3] > 0.0, "{query}");
        }
    }
}
