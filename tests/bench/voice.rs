//! Times transcription and a voiceprint against the utterance's own duration.

use std::time::Duration;

use agentos_audio::{INPUT_SAMPLE_RATE, decode, seconds, speech_segments};
use agentos_inference::{SpeakerEmbedder, Transcriber};
use agentos_test_models::{librivox, peers};

use crate::{Finding, medians, timed};

pub(crate) fn measure() -> Vec<Finding> {
    let mut samples = decode(&librivox()[2].0, INPUT_SAMPLE_RATE).unwrap().samples;
    samples.truncate(5 * INPUT_SAMPLE_RATE as usize);
    let speakers = SpeakerEmbedder::load(&peers().join("campplus.pt")).unwrap();
    let finding = |(model, target)| {
        let whisper = Transcriber::load(&peers().join(model)).unwrap();
        let understand = || {
            let speech = speech_segments(&samples, 30).concat();
            assert!(whisper.transcribe(&speech, None, &|| false).unwrap().contains("selfish"));
            speakers.embed(&speech).unwrap()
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
