//! Whisper writes something for any audio. These rules detect when it has hallucinated.

/// Judges the log-probability of the no-speech token, by OpenAI's threshold.
pub(super) fn is_no_speech(log_probability: f32) -> bool {
    log_probability.exp() > 0.6
}

/// Judges the tokens' mean log-probability. Clear speech has about -0.3.
pub(super) fn is_low_confidence(mean_log_probability: f32) -> bool {
    mean_log_probability.is_nan() || mean_log_probability < -1.3
}

/// Cuts output that never ended where it began to repeat itself, keeping one repetition.
pub(super) fn trim_repetition(tokens: &[u32]) -> &[u32] {
    const MIN_REPETITIONS: usize = 3;
    let repeated = |period: usize| {
        let pairs = tokens.iter().rev().zip(tokens.iter().rev().skip(period));
        let count = pairs.take_while(|(later, earlier)| later == earlier).count();
        (count >= period * (MIN_REPETITIONS - 1)).then_some(count)
    };
    &tokens[..tokens.len() - (1..tokens.len()).filter_map(repeated).max().unwrap_or(0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loop_is_cut_to_one_round_and_other_text_is_kept() {
        assert_eq!(trim_repetition(&[7, 8, 1, 2, 1, 2, 1, 2, 1]), [7, 8, 1, 2]);
        assert_eq!(trim_repetition(&[7, 1, 2, 1, 2]), [7, 1, 2, 1, 2]);
    }
}
