//! Whisper writes something for any sound. These rules tell when it has made it up.

/// From the log of the model's own chance that there is no speech. The bound is OpenAI's.
pub(super) fn is_silence(log_chance: f32) -> bool {
    log_chance.exp() > 0.6
}

/// From the mean log chance of the tokens. Clear speech has about -0.3.
pub(super) fn is_guesswork(certainty: f32) -> bool {
    certainty.is_nan() || certainty < -1.3
}

/// For text that never ended: all up to where it began to repeat itself, and one round of that.
pub(super) fn without_loop(tokens: &[u32]) -> &[u32] {
    const FEWEST_ROUNDS: usize = 3;
    let repeated = |period: usize| {
        let pairs = tokens.iter().rev().zip(tokens.iter().rev().skip(period));
        let count = pairs.take_while(|(later, earlier)| later == earlier).count();
        (count >= period * (FEWEST_ROUNDS - 1)).then_some(count)
    };
    &tokens[..tokens.len() - (1..tokens.len()).filter_map(repeated).max().unwrap_or(0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loop_is_cut_to_one_round_and_other_text_is_kept() {
        assert_eq!(without_loop(&[7, 8, 1, 2, 1, 2, 1, 2, 1]), [7, 8, 1, 2]);
        assert_eq!(without_loop(&[7, 1, 2, 1, 2]), [7, 1, 2, 1, 2]);
    }
}
