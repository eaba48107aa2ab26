//! Decides which sound becomes an utterance. What it drops is kept nowhere.

use agentos_audio::{Cutter, seconds};
use agentos_protocol::voice::ListenerState;

/// Longer than anyone dictates in one breath, and a bound on memory.
const LONGEST_SECONDS: usize = 120;
/// Speech takes 0.2 s to be noticed. If that is over so soon after a gap, it began in the gap.
const SUSPECT_SECONDS: f64 = 0.35;

pub(crate) struct Gate {
    cutter: Cutter,
    push_to_talk: bool,
    is_muted: bool,
    /// With push-to-talk, all since the key was pressed.
    pushed: Option<Vec<f32>>,
    /// Seconds of sound since any was dropped.
    since_gap: f64,
    /// The start of the utterance that is under way was not heard.
    is_partial: bool,
}

impl Gate {
    pub(crate) fn new(push_to_talk: bool) -> Self {
        Self {
            cutter: Cutter::new(LONGEST_SECONDS),
            push_to_talk,
            is_muted: false,
            pushed: None,
            since_gap: f64::INFINITY,
            is_partial: false,
        }
    }

    pub(crate) fn state(&self) -> ListenerState {
        match (self.is_muted, self.push_to_talk, &self.pushed) {
            (true, ..) => ListenerState::Muted,
            (_, false, _) => ListenerState::Open,
            (.., None) => ListenerState::Waiting,
            _ => ListenerState::Recording,
        }
    }

    /// `has_echo` says that a reply may be in these samples. Half an order could mean something
    /// else than the whole, so an utterance that a reply cuts into is dropped.
    pub(crate) fn hear(&mut self, samples: &[f32], has_echo: bool) -> Vec<Vec<f32>> {
        if let Some(pushed) = &mut self.pushed {
            pushed.extend(samples);
            let is_full = seconds(pushed) >= LONGEST_SECONDS as f64;
            return self.pushed.take_if(|_| is_full).into_iter().collect();
        }
        if has_echo || self.state() != ListenerState::Open {
            self.cutter.finish();
            (self.since_gap, self.is_partial) = (0.0, false);
            return Vec::new();
        }
        let mut utterances = self.cutter.push(samples);
        utterances.retain(|_| !std::mem::take(&mut self.is_partial));
        self.is_partial |= self.cutter.is_in_speech() && self.since_gap < SUSPECT_SECONDS;
        self.since_gap += seconds(samples);
        utterances
    }

    pub(crate) fn is_in_speech(&self) -> bool {
        self.cutter.is_in_speech()
    }

    pub(crate) fn mute(&mut self, is_muted: bool) {
        (self.is_muted, self.pushed) = (is_muted, None);
    }

    /// Gives the utterance that this ends, if it ends one.
    pub(crate) fn push(&mut self) -> Option<Vec<f32>> {
        let started = (self.state() == ListenerState::Waiting).then(Vec::new);
        std::mem::replace(&mut self.pushed, started)
    }

    pub(crate) fn end(&mut self) -> Option<Vec<f32>> {
        self.pushed.take().or_else(|| self.cutter.finish().filter(|_| !self.is_partial))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn push_to_talk_keeps_only_what_comes_between_two_pushes() {
        let mut gate = Gate::new(true);
        gate.hear(&[0.1], false);
        assert_eq!((gate.push(), gate.state()), (None, ListenerState::Recording));
        gate.hear(&[0.2, 0.3], false);
        assert_eq!((gate.push(), gate.state()), (Some(vec![0.2, 0.3]), ListenerState::Waiting));
    }

    #[test]
    fn mute_drops_what_was_being_said_and_ignores_the_key() {
        let mut gate = Gate::new(true);
        gate.push();
        gate.hear(&[0.2], false);
        gate.mute(true);
        assert_eq!((gate.push(), gate.state(), gate.end()), (None, ListenerState::Muted, None));
    }

    #[test]
    fn utterance_that_began_during_a_reply_is_dropped_whole_and_the_next_is_kept() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../tests/sounds/john.opus");
        let mut sound = agentos_audio::decode(path.as_ref(), 16_000).unwrap().samples;
        sound.extend([0.0; 32_000]);
        let mut gate = Gate::new(false);
        let mut count = |blocks_of_echo| {
            let blocks = sound.chunks(800).enumerate();
            blocks.flat_map(|(index, block)| gate.hear(block, index < blocks_of_echo)).count()
        };
        assert_eq!([count(10), count(0)], [0, 1]);
    }

    #[test]
    fn key_that_is_never_pressed_again_ends_at_the_limit() {
        let mut gate = Gate::new(true);
        gate.push();
        let cuts = gate.hear(&vec![0.0; LONGEST_SECONDS * 16_000], false);
        assert_eq!((cuts.len(), gate.state()), (1, ListenerState::Waiting));
    }
}
