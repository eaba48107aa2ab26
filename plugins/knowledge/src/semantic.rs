//! How near each passage is to a query in meaning, as far as the embedding model has got.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use agentos_sdk::{
    Result,
    context::{self, Level, log},
    models::{self, Embeddings},
};
use rustc_hash::FxHashSet;

use crate::{cache::CacheDir, index::IndexedPassage, text, vectors::Vectors};

/// The host sends a provider this many in one request.
const BATCH_SIZE: usize = 16;
/// Half of MiniLM's 512, since the count is an estimate.
const MAX_INPUT_TOKENS: usize = 256;
/// This many characters fit even at three tokens each, as in Hangul.
const FALLBACK_INPUT_CHARS: usize = 160;
/// The host retries a provider that is down, which would otherwise hold up every turn.
const FAILURE_COOLDOWN_SECONDS: u64 = 60;
const FAILED_AT: &str = "failed-at";

/// How much a call may spend on passages that have no vector yet.
#[derive(Clone, Copy)]
pub(crate) struct EmbeddingBudget {
    pub(crate) batches: usize,
    pub(crate) time: Duration,
    /// True to ask even a model that has just failed.
    pub(crate) ignores_cooldown: bool,
}

/// Returns the query's vector, or `None` when there is no model or it fails.
pub(crate) fn embed_query(query: &str, budget: EmbeddingBudget) -> Option<Embeddings> {
    let cache_dir = CacheDir::named("embeddings");
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let failed_at = || Some(u64::from_le_bytes(cache_dir.read(FAILED_AT)?.try_into().ok()?));
    if !budget.ignores_cooldown
        && failed_at().is_some_and(|time| now().abs_diff(time) < FAILURE_COOLDOWN_SECONDS)
    {
        return None;
    }
    match embed(&[query.to_owned()]) {
        Ok(embeddings) => return Some(embeddings),
        Err(error) if is_switched_off(error.code()) => {}
        Err(error) => {
            log(Level::Info, format_args!("searching by words alone: {error}"));
            cache_dir.write(FAILED_AT, &now().to_le_bytes());
        }
    }
    None
}

/// Returns each passage's cosine, or 0 where it has no vector. `first` are those to embed first.
pub(crate) fn similarities(
    cache_dir: &CacheDir,
    query: &Embeddings,
    indexed: &[IndexedPassage],
    first: &[usize],
    budget: EmbeddingBudget,
    mut text_of: impl FnMut(&IndexedPassage) -> Option<String>,
) -> Vec<f32> {
    let vector = query.vectors.first().map_or(&[][..], Vec::as_slice);
    let mut vectors = Vectors::load(cache_dir, &query.model, vector);
    let deadline = Instant::now() + budget.time;
    let mut known: FxHashSet<_> = vectors.similarities.keys().copied().collect();
    let ordered = first.iter().map(|candidate| &indexed[*candidate]).chain(indexed);
    let mut missing = ordered
        .filter(|candidate| known.insert(candidate.hash))
        .filter_map(|candidate| Some((candidate.hash, text_of(candidate)?)));
    for batch in 0..budget.batches {
        let (hashes, texts): (Vec<_>, Vec<_>) = missing.by_ref().take(BATCH_SIZE).unzip();
        if texts.is_empty() {
            break;
        }
        if batch > 0 {
            context::progress((batch * BATCH_SIZE) as u64, None, "indexing notes by meaning");
        }
        match embed(&texts) {
            Ok(reply) if reply.model == query.model => {
                hashes.iter().zip(&reply.vectors).for_each(|(hash, it)| vectors.add(*hash, it));
            }
            Ok(_) => break,
            Err(error) => {
                log(Level::Info, format_args!("cannot embed notes: {error}"));
                break;
            }
        }
        if Instant::now() > deadline {
            break;
        }
    }
    vectors.save(indexed.iter().map(|candidate| candidate.hash));
    indexed.iter().map(|it| vectors.similarities.get(&it.hash).copied().unwrap_or(0.0)).collect()
}

fn is_switched_off(code: &str) -> bool {
    matches!(code, "not-found" | "denied")
}

/// A model refuses a text that is too long, and providers have no common way to say so.
fn embed(texts: &[String]) -> Result<Embeddings> {
    let cut = || texts.iter().map(|text| text::prefix(text, MAX_INPUT_TOKENS));
    models::embed(cut()).or_else(|error| {
        if is_switched_off(error.code())
            || cut().all(|it| it.chars().count() <= FALLBACK_INPUT_CHARS)
        {
            return Err(error);
        }
        models::embed(cut().map(|text| text.chars().take(FALLBACK_INPUT_CHARS).collect::<String>()))
    })
}
