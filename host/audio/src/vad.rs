//! Voice activity detection: finds speech in audio, and splits it where the speaker pauses.

use std::{collections::VecDeque, mem};

use earshot::Detector;

use crate::INPUT_SAMPLE_RATE;

/// The detector scores 16 ms at a time.
const FRAME_SAMPLES: usize = 256;
const FRAMES_PER_SECOND: usize = INPUT_SAMPLE_RATE as usize / FRAME_SAMPLES;
const VOICE_THRESHOLD: f32 = 0.5;
/// The detector is late for a soft first sound, and early for a soft last one.
const PADDING_FRAMES: usize = FRAMES_PER_SECOND * 3 / 10;
/// The silence that ends an utterance: longer than the pauses within most sentences, and short
/// enough to feel responsive.
const END_SILENCE_FRAMES: usize = FRAMES_PER_SECOND * 8 / 10;
/// An utterance needs less voice than a short word, and more than a click or a knock.
const MIN_VOICED_FRAMES: usize = FRAMES_PER_SECOND / 5;
/// The detector takes loud noise for a voice, but noise has no syllables, so its level is steady.
const MIN_LEVEL_RANGE_DB: f32 = 6.0;

/// Splits an audio stream into utterances by voice activity.
pub struct VadSegmenter {
    detector: Box<Detector>,
    max_frames: usize,
    samples: Vec<f32>,
    /// An entry for each whole frame of `samples`.
    frames: Vec<Frame>,
    /// The levels of the last half second.
    recent_levels: VecDeque<f32>,
    in_speech: bool,
}

struct Frame {
    is_voiced: bool,
    level: f32,
}

impl VadSegmenter {
    /// Creates a segmenter. Speech longer than `max_seconds` is split at its quietest point.
    pub fn new(max_seconds: usize) -> Self {
        Self {
            detector: Detector::default_boxed(),
            max_frames: max_seconds * FRAMES_PER_SECOND,
            samples: Vec::new(),
            frames: Vec::new(),
            recent_levels: VecDeque::new(),
            in_speech: false,
        }
    }

    /// Returns whether an utterance has begun and not yet ended.
    pub fn is_in_speech(&self) -> bool {
        self.in_speech
    }

    /// Returns the utterances that have ended, each padded with a little silence. The result does
    /// not depend on how the stream is chunked.
    pub fn push(&mut self, samples: &[f32]) -> Vec<Vec<f32>> {
        let mut utterances = Vec::new();
        for piece in samples.chunks(FRAME_SAMPLES) {
            self.samples.extend(piece.iter().map(|sample| sample.clamp(-1.0, 1.0)));
            if let Some(frame) =
                self.samples[self.frames.len() * FRAME_SAMPLES..].get(..FRAME_SAMPLES)
            {
                let score = self.detector.predict_f32(frame);
                let level = level(frame);
                self.recent_levels.truncate(FRAMES_PER_SECOND / 2);
                self.recent_levels.push_front(level);
                let is_voiced =
                    score > VOICE_THRESHOLD && is_modulated(self.recent_levels.iter().copied());
                self.frames.push(Frame { is_voiced, level });
                utterances.extend(self.next_utterance());
            }
        }
        utterances
    }

    /// Returns the utterance in progress, if any, and resets the segmenter.
    pub fn finish(&mut self) -> Option<Vec<f32>> {
        self.detector.reset();
        self.frames.clear();
        Some(mem::take(&mut self.samples)).filter(|_| mem::take(&mut self.in_speech))
    }

    fn next_utterance(&mut self) -> Option<Vec<f32>> {
        let length = self.frames.len();
        let Some(last) = self.frames.iter().rposition(|frame| frame.is_voiced) else {
            self.take(length.saturating_sub(PADDING_FRAMES));
            return None;
        };
        if length - last > END_SILENCE_FRAMES {
            let utterance = self.take(last + PADDING_FRAMES);
            return mem::take(&mut self.in_speech).then_some(utterance);
        }
        if !self.in_speech {
            let voiced = || self.frames.iter().filter(|it| it.is_voiced).map(|it| it.level);
            self.in_speech = voiced().count() >= MIN_VOICED_FRAMES && is_modulated(voiced());
            if !self.in_speech && length >= self.max_frames {
                self.take(length - PADDING_FRAMES);
            }
            return None;
        }
        (length >= self.max_frames).then(|| {
            self.in_speech = false;
            self.take(self.quietest_frame())
        })
    }

    /// Finds where to split. The search covers the second half, and sums several frames so that a
    /// stop within a word is not chosen.
    fn quietest_frame(&self) -> usize {
        const SPAN: usize = 12;
        let spans = self
            .frames
            .windows(SPAN)
            .map(|span| span.iter().map(|it| it.level).sum::<f32>())
            .enumerate();
        let quietest = spans.skip(self.frames.len() / 2).min_by(|a, b| a.1.total_cmp(&b.1));
        quietest.map_or(self.frames.len(), |(start, _)| start + SPAN / 2)
    }

    fn take(&mut self, frames: usize) -> Vec<f32> {
        self.frames.drain(..frames);
        self.samples.drain(..frames * FRAME_SAMPLES).collect()
    }
}

/// Returns a frame's level in decibels around 750 Hz, where vowels stand out from both rumble and
/// hiss.
fn level(frame: &[f32]) -> f32 {
    const HALF: usize = 8;
    let step = |span: &[f32]| span[..HALF].iter().sum::<f32>() - span[HALF..].iter().sum::<f32>();
    let energy: f32 = frame.windows(2 * HALF).map(|span| step(span).powi(2)).sum();
    10.0 * energy.max(1e-10).log10()
}

/// Returns whether the levels vary as speech does. The extremes are ignored, since a steady sound
/// also starts and stops.
fn is_modulated(levels: impl Iterator<Item = f32>) -> bool {
    let mut levels: Vec<_> = levels.collect();
    levels.sort_by(f32::total_cmp);
    let extremes = levels.len() / 6;
    let usual = &levels[extremes..levels.len() - extremes];
    usual.first().zip(usual.last()).is_some_and(|(low, high)| high - low >= MIN_LEVEL_RANGE_DB)
}

/// Returns the speech in a recording without its long pauses, in as few segments of at most
/// `max_seconds` as possible.
pub fn speech_segments(samples: &[f32], max_seconds: usize) -> Vec<Vec<f32>> {
    let mut segmenter = VadSegmenter::new(max_seconds);
    let ended = segmenter.push(samples).into_iter();
    let mut segments = Vec::<Vec<f32>>::new();
    for utterance in ended.chain(segmenter.finish()) {
        match segments.last_mut() {
            Some(last) if last.len() + utterance.len() <= segmenter.max_frames * FRAME_SAMPLES => {
                last.extend(utterance)
            }
            _ => segments.push(utterance),
        }
    }
    segments
}
