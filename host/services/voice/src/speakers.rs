//! Enrolling speakers, and telling which of them spoke.

mod profile;
mod repository;

use std::{path::PathBuf, time::Duration};

use agentos_audio::{Cutter, seconds, speech_in};
use agentos_bus::{Context, blocking};
use agentos_protocol::{
    Code, Failure,
    speaker::Speaker,
    voice::{AudioSource, EmbedSpeaker, Enroll, EnrolledSpeaker},
};

use crate::{Voice, ears::Stream, recordings};
use profile::{Profile, checked_name, likeness};
use repository::Repository;

/// The model gains little from more at a time, or from more than a minute in all.
const PIECE_SECONDS: usize = 10;
const MOST_PIECES: usize = 6;
/// A profile from less would match its own speaker no better than a stranger.
const LEAST_ENROLLED_SECONDS: f64 = 2.0;
const RECORDED_SECONDS: f64 = 10.0;
const LONGEST_QUIET_SECONDS: f64 = 8.0;
const TIME_TO_RECORD: Duration = Duration::from_secs(60);

impl Voice {
    /// Loads the model only if there is someone to recognise.
    pub(crate) async fn prepare_speakers(&self, context: &Context) -> Result<(), Failure> {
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
        self.speaker_of(speech_in(samples, PIECE_SECONDS), context).await
    }

    pub(crate) async fn identify_file(
        &self,
        path: PathBuf,
        context: &Context,
    ) -> Result<Speaker, Failure> {
        let pieces = recordings::speech(path.clone(), PIECE_SECONDS, context).await?;
        if pieces.is_empty() {
            context.notify(recordings::no_speech(&path));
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
        let (profiles, config) = (self.profiles().await?, self.config());
        let restricted = !profiles.is_empty() && !config.trust_strangers;
        if profiles.is_empty() || pieces.is_empty() {
            return Ok(Speaker { restricted, ..Speaker::default() });
        }
        let (fingerprint, voiceprint) = self.voiceprint(pieces, context).await?;
        let comparable = |profile: Profile| check_model(&profile, &fingerprint).map(|()| profile);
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
        let (name, mut samples) = (checked_name(&request.name)?, Vec::new());
        for path in &request.files {
            let pieces = recordings::speech(path.clone(), PIECE_SECONDS, context).await?;
            samples.push(enough(path.display().to_string(), pieces)?);
        }
        if request.files.is_empty() {
            samples.push(enough("the recording".into(), self.record(context).await?)?);
        }
        let known: Vec<_> = self.profiles().await?.into_iter().flatten().collect();
        let (mut fingerprint, mut voiceprints) = (String::new(), Vec::new());
        for (source, pieces) in samples {
            let voiceprint;
            (fingerprint, voiceprint) = self.voiceprint(pieces, context).await?;
            for profile in known.iter().filter(|profile| profile.fingerprint == fingerprint) {
                let (other, likeness) =
                    (&profile.about.name, likeness(&profile.voiceprint, &voiceprint));
                let is_own = other.to_lowercase() == name.to_lowercase();
                if is_own != (likeness >= self.config().threshold) {
                    let verb = if is_own { "does not sound" } else { "also sounds" };
                    context
                        .notify(format!("{source} {verb} like {other} ({:.0}%)", likeness * 100.0));
                }
            }
            if voiceprints.first().is_some_and(|first: &Vec<f32>| {
                likeness(first, &voiceprint) < self.config().threshold
            }) {
                context.notify(format!("{source} does not sound like the first recording"));
            }
            voiceprints.push(voiceprint);
        }

        let about = EnrolledSpeaker {
            name: name.clone(),
            samples: 0,
            model: self.config().speaker_model.clone(),
        };
        let new = Profile { about, fingerprint: fingerprint.clone(), voiceprint: Vec::new() };
        let refine = move |old: Option<Profile>| {
            let mut profile = old.unwrap_or(new);
            check_model(&profile, &fingerprint)?;
            voiceprints.iter().for_each(|voiceprint| profile.refine(voiceprint));
            Ok(profile)
        };
        let repository = Repository::new(&self.home);
        Ok(blocking(move || repository.update(&name, refine)).await?.about)
    }

    pub(crate) async fn list_speakers(
        &self,
        context: &Context,
    ) -> Result<Vec<EnrolledSpeaker>, Failure> {
        let profiles = readable(self.profiles().await?.into_iter(), context);
        Ok(profiles.into_iter().map(|profile| profile.about).collect())
    }

    pub(crate) async fn remove_speaker(&self, name: &str) -> Result<(), Failure> {
        let (repository, name) = (Repository::new(&self.home), checked_name(name)?);
        blocking(move || repository.remove(&name)).await
    }

    async fn record(&self, context: &Context) -> Result<Vec<Vec<f32>>, Failure> {
        let open = || Stream::open(AudioSource::Microphone, self.config(), context);
        drop(open().await?);
        self.voiceprint(Vec::new(), context).await?;
        let (mut stream, mut cutter, mut said) =
            (open().await?, Cutter::new(PIECE_SECONDS), Vec::new());
        context.notify(format!("recording: say anything, for about {RECORDED_SECONDS} seconds"));
        let recording = async {
            let mut quiet = 0.0;
            while seconds(&said) < RECORDED_SECONDS
                && quiet < LONGEST_QUIET_SECONDS
                && let Some(samples) = stream.read().await?
            {
                said.extend(cutter.push(&samples).concat());
                quiet = if cutter.is_in_speech() { 0.0 } else { quiet + seconds(&samples) };
            }
            Ok::<_, Failure>(())
        };
        tokio::time::timeout(TIME_TO_RECORD, recording).await.unwrap_or(Ok(()))?;
        if said.is_empty() {
            return Err(Failure::failed("the microphone heard no speech")
                .hint("Check that it is not muted."));
        }
        Ok(speech_in(&said, PIECE_SECONDS))
    }

    /// With the fingerprint of the model's file.
    async fn voiceprint(
        &self,
        mut pieces: Vec<Vec<f32>>,
        context: &Context,
    ) -> Result<(String, Vec<f32>), Failure> {
        pieces.truncate(MOST_PIECES);
        let lengths: Vec<_> = pieces.iter().map(Vec::len).collect();
        let model = self.config().speaker_model.clone();
        let made = context.request(EmbedSpeaker { model, pieces }).await?;
        Ok((made.fingerprint, profile::blend(&made.vectors, &lengths)))
    }

    async fn profiles(&self) -> Result<Vec<Result<Profile, Failure>>, Failure> {
        let repository = Repository::new(&self.home);
        blocking(move || repository.all()).await
    }
}

fn enough(source: String, pieces: Vec<Vec<f32>>) -> Result<(String, Vec<Vec<f32>>), Failure> {
    let length = pieces.iter().fold(0.0, |sum, piece| sum + seconds(piece));
    if length < LEAST_ENROLLED_SECONDS {
        let problem = format!("{source} has {length:.1} s of speech, which is too little to enrol");
        let fix =
            format!("It needs {LEAST_ENROLLED_SECONDS} s, and {RECORDED_SECONDS} s are better.");
        return Err(Failure::new(Code::INVALID_ARGUMENTS, problem).hint(fix));
    }
    Ok((source, pieces))
}

fn check_model(profile: &Profile, fingerprint: &str) -> Result<(), Failure> {
    let EnrolledSpeaker { name, model, .. } = &profile.about;
    (profile.fingerprint == fingerprint).then_some(()).ok_or_else(|| {
        Failure::failed(format!("{name} was enrolled with another model file ({model})"))
            .hint("Go back to that one, or remove the speaker and enrol them again.")
    })
}

fn readable(
    all: impl Iterator<Item = Result<Profile, Failure>>,
    context: &Context,
) -> Vec<Profile> {
    all.filter_map(|it| it.map_err(|failure| context.notify(failure.message)).ok()).collect()
}
