//! Finds speech in sound, and cuts it where the speaker pauses.

use std::{collections::VecDeque, mem};

use earshot::Detector;

use crate::HEARING_RATE;

/// What the detector judges at a time: 16 ms.
const FRAME: usize = 256;
const SECOND: usize = HEARING_RATE as usize / FRAME;
const VOICED: f32 = 0.5;
/// The detector is late for a soft first sound, and early for a soft last one.
const MARGIN: usize = SECOND * 3 / 10;
/// Longer than the pauses within most sentences, and short enough to feel like an answer.
const PAUSE: usize = SECOND * 8 / 10;
/// Less than a short word, and more than a click or a knock.
const FEWEST_VOICED: usize = SECOND / 5;
/// In decibels. The detector takes loud noise for a voice, but noise has no syllables.
const LEAST_SWING: f32 = 6.0;

/// Cuts one stream into utterances.
pub struct Cutter {
    detector: Box<Detector>,
    /// In frames.
    longest: usize,
    samples: Vec<f32>,
    /// One for each whole frame of the samples.
    frames: Vec<Frame>,
    /// The levels of the last half second.
    recent: VecDeque<f32>,
    has_begun: bool,
}

struct Frame {
    is_voiced: bool,
    level: f32,
}

impl Cutter {
    /// Speech that goes on for longer is cut at its quietest point.
    pub fn new(longest_seconds: usize) -> Self {
        let (samples, frames, recent, has_begun) = Default::default();
        let longest = longest_seconds * SECOND;
        Self { detector: Detector::default_boxed(), longest, samples, frames, recent, has_begun }
    }

    /// Whether an utterance has begun and not yet ended.
    pub fn is_in_speech(&self) -> bool {
        self.has_begun
    }

    /// Gives the utterances that have ended, each with a little quiet around it. They are the same
    /// however the stream is divided.
    pub fn push(&mut self, samples: &[f32]) -> Vec<Vec<f32>> {
        let mut cuts = Vec::new();
        for piece in samples.chunks(FRAME) {
            self.samples.extend(piece.iter().map(|sample| sample.clamp(-1.0, 1.0)));
            if let Some(frame) = self.samples[self.frames.len() * FRAME..].get(..FRAME) {
                let (score, level) = (self.detector.predict_f32(frame), level(frame));
                self.recent.truncate(SECOND / 2);
                self.recent.push_front(level);
                let is_voiced = score > VOICED && swings(self.recent.iter().copied());
                self.frames.push(Frame { is_voiced, level });
                cuts.extend(self.judge());
            }
        }
        cuts
    }

    /// Ends what is being said, if anything is, and starts afresh.
    pub fn finish(&mut self) -> Option<Vec<f32>> {
        self.detector.reset();
        self.frames.clear();
        Some(mem::take(&mut self.samples)).filter(|_| mem::take(&mut self.has_begun))
    }

    fn judge(&mut self) -> Option<Vec<f32>> {
        let length = self.frames.len();
        let Some(last) = self.frames.iter().rposition(|frame| frame.is_voiced) else {
            self.take(length.saturating_sub(MARGIN));
            return None;
        };
        if length - last > PAUSE {
            let said = self.take(last + MARGIN);
            return mem::take(&mut self.has_begun).then_some(said);
        }
        if !self.has_begun {
            let voiced = || self.frames.iter().filter(|it| it.is_voiced).map(|it| it.level);
            self.has_begun = voiced().count() >= FEWEST_VOICED && swings(voiced());
            if !self.has_begun && length >= self.longest {
                self.take(length - MARGIN);
            }
            return None;
        }
        (length >= self.longest).then(|| {
            self.has_begun = false;
            self.take(self.quietest())
        })
    }

    /// In the second half, and over several frames, so that a stop within a word is not taken.
    fn quietest(&self) -> usize {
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
        self.samples.drain(..frames * FRAME).collect()
    }
}

/// In decibels, around 750 Hz, where vowels stand out from both rumble and hiss.
fn level(frame: &[f32]) -> f32 {
    const HALF: usize = 8;
    let step = |span: &[f32]| span[..HALF].iter().sum::<f32>() - span[HALF..].iter().sum::<f32>();
    let energy: f32 = frame.windows(2 * HALF).map(|span| step(span).powi(2)).sum();
    10.0 * energy.max(1e-10).log10()
}

/// The extremes are left out, since a steady sound also starts and stops.
fn swings(levels: impl Iterator<Item = f32>) -> bool {
    let mut levels: Vec<_> = levels.collect();
    levels.sort_by(f32::total_cmp);
    let extremes = levels.len() / 6;
    let usual = &levels[extremes..levels.len() - extremes];
    usual.first().zip(usual.last()).is_some_and(|(low, high)| high - low >= LEAST_SWING)
}

/// The speech in a recording without its long pauses, in as few pieces of this length as will do.
pub fn speech_in(samples: &[f32], longest_seconds: usize) -> Vec<Vec<f32>> {
    let mut cutter = Cutter::new(longest_seconds);
    let utterances = cutter.push(samples).into_iter();
    let mut pieces = Vec::<Vec<f32>>::new();
    for said in utterances.chain(cutter.finish()) {
        match pieces.last_mut() {
            Some(last) if last.len() + said.len() <= cutter.longest * FRAME => last.extend(said),
            _ => pieces.push(said),
        }
    }
    pieces
}
