//! Samples the next token. The default temperature, top-k and top-p are those that Qwen recommends
//! for replies without thinking.

const DEFAULT_TEMPERATURE: f64 = 0.7;
const TOP_K: usize = 20;
/// The least likely candidates are dropped while the rest hold this much of the probability.
const TOP_P: f64 = 0.8;
/// A token may occur this often among the last [`REPEAT_LAST_N`] before it is penalised.
const MAX_UNPENALIZED_REPEATS: usize = 2;
const REPEAT_LAST_N: usize = 64;
const REPEAT_PENALTY: f32 = 1.0;

/// Lowers a token's logit more each time that it repeats, since small models fall into loops. Does
/// nothing at temperature 0, where the caller wants the model's own choice.
pub(super) fn apply_repetition_penalty(
    logits: &mut [f32],
    generated: &[u32],
    temperature: Option<f64>,
) {
    if temperature.is_some_and(|temperature| temperature <= 0.0) {
        return;
    }
    let recent = &generated[generated.len().saturating_sub(REPEAT_LAST_N)..];
    for (index, token) in recent.iter().enumerate() {
        let earlier = recent[..index].iter().filter(|other| *other == token).count();
        if let Some(logit) =
            logits.get_mut(*token as usize).filter(|_| earlier >= MAX_UNPENALIZED_REPEATS)
        {
            *logit -= REPEAT_PENALTY;
        }
    }
}

/// Samples with top-k and top-p, where `random` is in `0.0..1.0`. Returns `None` when no token is
/// allowed.
pub(super) fn sample(
    logits: &[f32],
    allowed: impl Fn(u32) -> bool,
    temperature: Option<f64>,
    random: f64,
) -> Option<u32> {
    let mut best: Vec<(u32, f32)> = Vec::with_capacity(TOP_K + 1);
    for (token, logit) in (0..).zip(logits.iter().copied()) {
        if best.get(TOP_K - 1).is_none_or(|(_, lowest)| logit > *lowest) && allowed(token) {
            best.insert(best.partition_point(|(_, other)| *other >= logit), (token, logit));
            best.truncate(TOP_K);
        }
    }
    let &(first, highest) = best.first()?;
    let temperature = temperature.unwrap_or(DEFAULT_TEMPERATURE);
    if temperature <= 0.0 {
        return Some(first);
    }
    let running_totals = best.iter().scan(0.0, |total, (_, logit)| {
        *total += (f64::from(logit - highest) / temperature).exp();
        Some(*total)
    });
    let totals: Vec<f64> = running_totals.collect();
    let reaching = |wanted: f64| totals.iter().position(|total| *total >= wanted).unwrap_or(0);
    let nucleus = totals[reaching(TOP_P * totals.last()?)];
    Some(best[reaching(random * nucleus)].0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn likely_tokens_share_the_picks_and_the_tail_gets_none() {
        let logits = [0.05_f32, 0.6, 0.3, 0.05].map(f32::ln);
        let picks =
            [0.0, 0.6, 0.7, 0.999].map(|random| sample(&logits, |_| true, Some(1.0), random));
        assert_eq!(picks, [1, 1, 2, 2].map(Some));
    }

    #[test]
    fn only_a_token_that_keeps_repeating_is_penalized() {
        for (temperature, expected) in [(None, [0.0, -2.0]), (Some(0.0), [0.0, 0.0])] {
            let mut logits = [0.0; 2];
            apply_repetition_penalty(&mut logits, &[0, 1, 1, 0, 1, 1], temperature);
            assert_eq!(logits, expected);
        }
    }

    #[test]
    fn token_that_is_not_allowed_is_never_picked() {
        assert_eq!(sample(&[1.0, 9.0, 2.0], |token| token != 1, Some(0.0), 0.9), Some(2));
        assert_eq!(sample(&[1.0], |_| false, None, 0.9), None);
    }
}
