//! Decides which sound becomes an utterance. What it drops is kept nowhere.

use agentos_audio::{Cut, Cutter, seconds};
use agentos_protocol::voice::Listening;

/// Longer than anyone dictates in one breath, and a bound on memory.
const LONGEST_SECONDS: usize = 120;

pub(crate) struct Gate {
    cutter: Cutter,
    push_to_talk: bool,
    is_muted: bool,
    /// With push-to-talk, all since the key was pressed.
    pushed: Option<Vec<f32>>,
}

impl Gate {
    pub(crate) fn new(push_to_talk: bool) -> Self {
        Self { cutter: Cutter::new(LONGEST_SECONDS), push_to_talk, is_muted: false, pushed: None }
    }

    pub(crate) fn state(&self) -> Listening {
        match (self.is_muted, self.push_to_talk, &self.pushed) {
            (true, ..) => Listening::Muted,
            (_, false, _) => Listening::Open,
            (.., None) => Listening::Waiting,
            _ => Listening::Recording,
        }
    }

    /// `has_echo` says that a reply may be in these samples. Half an order could mean something
    /// else than the whole, so an utterance that a reply cuts into is dropped.
    pub(crate) fn hear(&mut self, samples: &[f32], has_echo: bool) -> Vec<Cut> {
        if let Some(pushed) = &mut self.pushed {
            pushed.extend(samples);
            let is_full = seconds(pushed) >= LONGEST_SECONDS as f64;
            return self.pushed.take_if(|_| is_full).map(Cut::Utterance).into_iter().collect();
        }
        if has_echo || self.state() != Listening::Open {
            self.cutter.finish();
            return Vec::new();
        }
        self.cutter.push(samples)
    }

    pub(crate) fn mute(&mut self, is_muted: bool) {
        (self.is_muted, self.pushed) = (is_muted, None);
    }

    /// Gives the utterance that this ends, if it ends one.
    pub(crate) fn push(&mut self) -> Option<Vec<f32>> {
        let started = (self.state() == Listening::Waiting).then(Vec::new);
        std::mem::replace(&mut self.pushed, started)
    }

    pub(crate) fn end(&mut self) -> Option<Vec<f32>> {
        self.pushed.take().or_else(|| self.cutter.finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn push_to_talk_keeps_only_what_comes_between_two_pushes() {
        let mut gate = Gate::new(true);
        gate.hear(&[0.1], false);
        assert_eq!((gate.push(), gate.state()), (None, Listening::Recording));
        gate.hear(&[0.2, 0.3], false);
        assert_eq!((gate.push(), gate.state()), (Some(vec![0.2, 0.3]), Listening::Waiting));
    }

    #[test]
    fn mute_drops_what_was_being_said_and_ignores_the_key() {
        let mut gate = Gate::new(true);
        gate.push();
        gate.hear(&[0.2], false);
        gate.mute(true);
        assert_eq!((gate.push(), gate.state(), gate.end()), (None, Listening::Muted, None));
    }

    #[test]
    fn key_that_is_never_pressed_again_ends_at_the_limit() {
        let mut gate = Gate::new(true);
        gate.push();
        let cuts = gate.hear(&vec![0.0; LONGEST_SECONDS * 16_000], false);
        assert_eq!((cuts.len(), gate.state()), (1, Listening::Waiting));
    }
}
