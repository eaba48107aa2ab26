//! From an utterance to its words and its speaker, against how long it lasts.

use std::time::Duration;

use agentos_audio::{HEARING_RATE, decode, seconds, speech_in};
use agentos_inference::{Transcriber, Voiceprinter};
use agentos_test_models::{librivox, peers};

use crate::{Finding, medians, timed};

pub(crate) fn measure() -> Vec<Finding> {
    let mut samples = decode(&librivox()[2].0, HEARING_RATE).unwrap().samples;
    samples.truncate(5 * HEARING_RATE as usize);
    let speakers = Voiceprinter::load(&peers().join("campplus.pt")).unwrap();
    let finding = |(model, target)| {
        let whisper = Transcriber::load(&peers().join(model)).unwrap();
        let understand = || {
            let speech = speech_in(&samples, 30).concat();
            assert!(whisper.transcribe(&speech, None, &|| false).unwrap().contains("selfish"));
            speakers.voiceprint(&speech).unwrap()
        };
        let [ours] = medians(5, || [timed(understand)]);
        let baseline = ("the utterance", Duration::from_secs_f64(seconds(&samples)));
        Finding {
            what: format!("transcribing with {model}, and a voiceprint"),
            ours,
            baseline,
            target,
        }
    };
    [("whisper-tiny", Some(1.0)), ("whisper-base", None)].map(finding).into()
}
