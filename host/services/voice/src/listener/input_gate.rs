//! Decides which audio becomes an utterance: muting, push-to-talk and echo suppression. Dropped
//! audio is kept nowhere.

use agentos_audio::{VadSegmenter, seconds};
use agentos_protocol::voice::ListenerState;

/// The limit is longer than anyone dictates in one breath, and bounds memory.
const MAX_UTTERANCE_SECONDS: usize = 120;
/// Speech takes 0.2 s to be detected. If it is detected this soon after a gap, it began in the gap.
const ONSET_GUARD_SECONDS: f64 = 0.35;

pub(crate) struct InputGate {
    segmenter: VadSegmenter,
    push_to_talk: bool,
    is_muted: bool,
    /// The audio since the push-to-talk key was pressed.
    recording: Option<Vec<f32>>,
    /// The seconds of audio since any was dropped.
    since_gap: f64,
    /// True if the start of the utterance in progress was missed.
    is_partial: bool,
}

impl InputGate {
    pub(crate) fn new(push_to_talk: bool) -> Self {
        Self {
            segmenter: VadSegmenter::new(MAX_UTTERANCE_SECONDS),
            push_to_talk,
            is_muted: false,
            recording: None,
            since_gap: f64::INFINITY,
            is_partial: false,
        }
    }

    pub(crate) fn state(&self) -> ListenerState {
        match (self.is_muted, self.push_to_talk, &self.recording) {
            (true, ..) => ListenerState::Muted,
            (_, false, _) => ListenerState::Open,
            (.., None) => ListenerState::Waiting,
            _ => ListenerState::Recording,
        }
    }

    /// Returns the utterances that these samples complete. `has_echo` says that a reply may be in
    /// them. Half an instruction could mean something other than the whole, so an utterance that a
    /// reply cuts into is dropped.
    pub(crate) fn push_samples(&mut self, samples: &[f32], has_echo: bool) -> Vec<Vec<f32>> {
        if let Some(recording) = &mut self.recording {
            recording.extend(samples);
            let is_full = seconds(recording) >= MAX_UTTERANCE_SECONDS as f64;
            return self.recording.take_if(|_| is_full).into_iter().collect();
        }
        if has_echo || self.state() != ListenerState::Open {
            self.segmenter.finish();
            self.since_gap = 0.0;
            self.is_partial = false;
            return Vec::new();
        }
        let mut utterances = self.segmenter.push(samples);
        utterances.retain(|_| !std::mem::take(&mut self.is_partial));
        self.is_partial |= self.segmenter.is_in_speech() && self.since_gap < ONSET_GUARD_SECONDS;
        self.since_gap += seconds(samples);
        utterances
    }

    pub(crate) fn is_in_speech(&self) -> bool {
        self.segmenter.is_in_speech()
    }

    pub(crate) fn mute(&mut self, is_muted: bool) {
        self.is_muted = is_muted;
        self.recording = None;
    }

    /// Starts or stops a push-to-talk recording, and returns the utterance that this ends, if any.
    pub(crate) fn toggle_recording(&mut self) -> Option<Vec<f32>> {
        let started = (self.state() == ListenerState::Waiting).then(Vec::new);
        std::mem::replace(&mut self.recording, started)
    }

    pub(crate) fn end(&mut self) -> Option<Vec<f32>> {
        self.recording.take().or_else(|| self.segmenter.finish().filter(|_| !self.is_partial))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn push_to_talk_keeps_only_what_comes_between_two_pushes() {
        let mut gate = InputGate::new(true);
        gate.push_samples(&[0.1], false);
        assert_eq!((gate.toggle_recording(), gate.state()), (None, ListenerState::Recording));
        gate.push_samples(&[0.2, 0.3], false);
        assert_eq!(
            (gate.toggle_recording(), gate.state()),
            (Some(vec![0.2, 0.3]), ListenerState::Waiting)
        );
    }

    #[test]
    fn mute_drops_what_was_being_said_and_ignores_the_key() {
        let mut gate = InputGate::new(true);
        gate.toggle_recording();
        gate.push_samples(&[0.2], false);
        gate.mute(true);
        assert_eq!(
            (gate.toggle_recording(), gate.state(), gate.end()),
            (None, ListenerState::Muted, None)
        );
    }

    #[test]
    fn utterance_that_began_during_a_reply_is_dropped_whole_and_the_next_is_kept() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../tests/sounds/john.opus");
        let mut sound = agentos_audio::decode(path.as_ref(), 16_000).unwrap().samples;
        sound.extend([0.0; 32_000]);
        let mut gate = InputGate::new(false);
        let mut count = |blocks_of_echo| {
            let blocks = sound.chunks(800).enumerate();
            blocks
                .flat_map(|(index, block)| gate.push_samples(block, index < blocks_of_echo))
                .count()
        };
        assert_eq!([count(10), count(0)], [0, 1]);
    }

    #[test]
    fn key_that_is_never_pressed_again_ends_at_the_limit() {
        let mut gate = InputGate::new(true);
        gate.toggle_recording();
        let cuts = gate.push_samples(&vec![0.0; MAX_UTTERANCE_SECONDS * 16_000], false);
        assert_eq!((cuts.len(), gate.state()), (1, ListenerState::Waiting));
    }
}
