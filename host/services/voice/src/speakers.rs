//! Enrolling speakers, and telling which of them spoke.

mod profile;
mod profile_store;

use std::{path::PathBuf, time::Duration};

use agentos_audio::{VadSegmenter, seconds, speech_segments};
use agentos_bus::{Context, blocking};
use agentos_protocol::{
    Code, Failure,
    speaker::Speaker,
    voice::{AudioSource, EmbedSpeaker, Enroll, EnrolledSpeaker},
};

use crate::{Voice, audio_files, listener::AudioStream};
use profile::{SpeakerProfile, checked_name, similarity};
use profile_store::ProfileStore;

/// The model gains little from more at a time, or from more than a minute in all.
const MAX_SEGMENT_SECONDS: usize = 10;
const MAX_SEGMENTS: usize = 6;
/// A profile from less speech would match its own speaker no better than an unknown one.
const MIN_ENROLLMENT_SECONDS: f64 = 2.0;
const ENROLLMENT_RECORDING_SECONDS: f64 = 10.0;
const MAX_SILENCE_SECONDS: f64 = 8.0;
const RECORDING_TIMEOUT: Duration = Duration::from_secs(60);

impl Voice {
    /// Loads the model only if there is someone to recognise.
    pub(crate) async fn load_speaker_model(&self, context: &Context) -> Result<(), Failure> {
        if !self.profiles().await?.is_empty() {
            self.voiceprint(Vec::new(), context).await?;
        }
        Ok(())
    }

    pub(crate) async fn identify(
        &self,
        samples: &[f32],
        context: &Context,
    ) -> Result<Speaker, Failure> {
        self.speaker_of(speech_segments(samples, MAX_SEGMENT_SECONDS), context).await
    }

    pub(crate) async fn identify_file(
        &self,
        path: PathBuf,
        context: &Context,
    ) -> Result<Speaker, Failure> {
        let pieces = audio_files::speech(path.clone(), MAX_SEGMENT_SECONDS, context).await?;
        if pieces.is_empty() {
            context.notify(audio_files::no_speech(&path));
        } else if self.profiles().await?.is_empty() {
            context.notify("nobody is enrolled\n  To enrol someone: agentos voice enroll NAME");
        }
        self.speaker_of(pieces, context).await
    }

    async fn speaker_of(
        &self,
        pieces: Vec<Vec<f32>>,
        context: &Context,
    ) -> Result<Speaker, Failure> {
        let profiles = self.profiles().await?;
        let config = self.config();
        let restricted = !profiles.is_empty() && !config.trust_strangers;
        if profiles.is_empty() || pieces.is_empty() {
            return Ok(Speaker { restricted, ..Speaker::default() });
        }
        let (fingerprint, voiceprint) = self.voiceprint(pieces, context).await?;
        let comparable =
            |profile: SpeakerProfile| check_model(&profile, &fingerprint).map(|()| profile);
        let profiles = readable(profiles.into_iter().map(|it| it.and_then(comparable)), context);
        let (name, confidence) = profile::closest(&profiles, &voiceprint).unzip();
        let confidence = confidence.unwrap_or_default();
        let name = name.filter(|_| confidence >= config.threshold).map(str::to_owned);
        Ok(Speaker { restricted: restricted && name.is_none(), name, confidence })
    }

    /// Nothing is stored unless every sample can be used.
    pub(crate) async fn enroll(
        &self,
        request: Enroll,
        context: &Context,
    ) -> Result<EnrolledSpeaker, Failure> {
        let name = checked_name(&request.name)?;
        let mut samples = Vec::new();
        for path in &request.files {
            let pieces = audio_files::speech(path.clone(), MAX_SEGMENT_SECONDS, context).await?;
            samples.push(require_min_speech(path.display().to_string(), pieces)?);
        }
        if request.files.is_empty() {
            samples.push(require_min_speech("the recording".into(), self.record(context).await?)?);
        }
        let known: Vec<_> = self.profiles().await?.into_iter().flatten().collect();
        let mut fingerprint = String::new();
        let mut voiceprints = Vec::new();
        for (source, pieces) in samples {
            let voiceprint;
            (fingerprint, voiceprint) = self.voiceprint(pieces, context).await?;
            for profile in known.iter().filter(|profile| profile.fingerprint == fingerprint) {
                let other = &profile.speaker.name;
                let similarity = similarity(&profile.voiceprint, &voiceprint);
                let is_own = other.to_lowercase() == name.to_lowercase();
                if is_own != (similarity >= self.config().threshold) {
                    let verb = if is_own { "does not sound" } else { "also sounds" };
                    context.notify(format!(
                        "{source} {verb} like {other} ({:.0}%)",
                        similarity * 100.0
                    ));
                }
            }
            if voiceprints.first().is_some_and(|first: &Vec<f32>| {
                similarity(first, &voiceprint) < self.config().threshold
            }) {
                context.notify(format!("{source} does not sound like the first recording"));
            }
            voiceprints.push(voiceprint);
        }

        let speaker = EnrolledSpeaker {
            name: name.clone(),
            samples: 0,
            model: self.config().speaker_model.clone(),
        };
        let new =
            SpeakerProfile { speaker, fingerprint: fingerprint.clone(), voiceprint: Vec::new() };
        let add_sample = move |old: Option<SpeakerProfile>| {
            let mut profile = old.unwrap_or(new);
            check_model(&profile, &fingerprint)?;
            voiceprints.iter().for_each(|voiceprint| profile.add_sample(voiceprint));
            Ok(profile)
        };
        let store = ProfileStore::new(&self.home);
        Ok(blocking(move || store.update(&name, add_sample)).await?.speaker)
    }

    pub(crate) async fn list_speakers(
        &self,
        context: &Context,
    ) -> Result<Vec<EnrolledSpeaker>, Failure> {
        let profiles = readable(self.profiles().await?.into_iter(), context);
        Ok(profiles.into_iter().map(|profile| profile.speaker).collect())
    }

    pub(crate) async fn remove_speaker(&self, name: &str) -> Result<(), Failure> {
        let store = ProfileStore::new(&self.home);
        let name = checked_name(name)?;
        blocking(move || store.remove(&name)).await
    }

    async fn record(&self, context: &Context) -> Result<Vec<Vec<f32>>, Failure> {
        let open = || AudioStream::open(AudioSource::Microphone, self.config(), context);
        drop(open().await?);
        self.voiceprint(Vec::new(), context).await?;
        let mut stream = open().await?;
        let mut segmenter = VadSegmenter::new(MAX_SEGMENT_SECONDS);
        let mut speech = Vec::new();
        context.notify(format!(
            "recording: say anything, for about {ENROLLMENT_RECORDING_SECONDS} seconds"
        ));
        let recording = async {
            let mut quiet = 0.0;
            while seconds(&speech) < ENROLLMENT_RECORDING_SECONDS
                && quiet < MAX_SILENCE_SECONDS
                && let Some(samples) = stream.read().await?
            {
                speech.extend(segmenter.push(&samples).concat());
                quiet = if segmenter.is_in_speech() { 0.0 } else { quiet + seconds(&samples) };
            }
            Ok::<_, Failure>(())
        };
        tokio::time::timeout(RECORDING_TIMEOUT, recording).await.unwrap_or(Ok(()))?;
        if speech.is_empty() {
            return Err(Failure::failed("the microphone heard no speech")
                .hint("Check that it is not muted."));
        }
        Ok(speech_segments(&speech, MAX_SEGMENT_SECONDS))
    }

    /// Returns the fingerprint of the model's file, and the voiceprint of the speech.
    async fn voiceprint(
        &self,
        mut pieces: Vec<Vec<f32>>,
        context: &Context,
    ) -> Result<(String, Vec<f32>), Failure> {
        pieces.truncate(MAX_SEGMENTS);
        let lengths: Vec<_> = pieces.iter().map(Vec::len).collect();
        let model = self.config().speaker_model.clone();
        let made = context.request(EmbedSpeaker { model, pieces }).await?;
        Ok((made.fingerprint, profile::weighted_mean(&made.vectors, &lengths)))
    }

    async fn profiles(&self) -> Result<Vec<Result<SpeakerProfile, Failure>>, Failure> {
        let store = ProfileStore::new(&self.home);
        blocking(move || store.all()).await
    }
}

fn require_min_speech(
    source: String,
    pieces: Vec<Vec<f32>>,
) -> Result<(String, Vec<Vec<f32>>), Failure> {
    let length = pieces.iter().fold(0.0, |sum, piece| sum + seconds(piece));
    if length < MIN_ENROLLMENT_SECONDS {
        let problem = format!("{source} has {length:.1} s of speech, which is too little to enrol");
        let fix = format!(
            "It needs {MIN_ENROLLMENT_SECONDS} s, and {ENROLLMENT_RECORDING_SECONDS} s are better."
        );
        return Err(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(fix));
    }
    Ok((source, pieces))
}

fn check_model(profile: &SpeakerProfile, fingerprint: &str) -> Result<(), Failure> {
    let EnrolledSpeaker { name, model, .. } = &profile.speaker;
    (profile.fingerprint == fingerprint).then_some(()).ok_or_else(|| {
        Failure::failed(format!("{name} was enrolled with another model file ({model})"))
            .hint("Go back to that one, or remove the speaker and enrol them again.")
    })
}

fn readable(
    all: impl Iterator<Item = Result<SpeakerProfile, Failure>>,
    context: &Context,
) -> Vec<SpeakerProfile> {
    all.filter_map(|it| it.map_err(|failure| context.notify(failure.message)).ok()).collect()
}
