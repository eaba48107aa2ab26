//! The voice service's requests and notifications, and what it asks of the models service.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Request,
    speaker::Speaker,
    workspace::{SendMessage, TurnResult},
};

/// None of these has a deadline: each may wait for a download, a person or a long recording.
macro_rules! requests {
    ($($request:ty => $reply:ty, $topic:literal;)*) => {
        $(impl Request for $request {
            type Reply = $reply;
            const TOPIC: &'static str = $topic;
            const DEADLINE: Option<Duration> = None;
        })*
    };
}

requests! {
    TranscribeFile => String, "voice.transcript_requested";
    IdentifyFile => Speaker, "voice.identification_requested";
    Enroll => EnrolledSpeaker, "voice.enrolment_requested";
    ListSpeakers => Vec<EnrolledSpeaker>, "voice.speaker_list_requested";
    RemoveSpeaker => (), "voice.speaker_removal_requested";
    CheckPrograms => Vec<Result<String, crate::Failure>>, "voice.check_requested";
    Speak => (), "voice.speech_requested";
    Listen => (), "voice.listening_requested";
    AwaitUtterance => bool, "voice.utterance_requested";
    TakeTranscript => Option<Transcript>, "voice.understanding_requested";
    AnswerAloud => TurnResult, "voice.answer_requested";
    ListenerControl => ListenerState, "voice.control_requested";
    FinishSpeaking => (), "voice.finish_requested";
    LoadTranscriber => Option<String>, "model.hearing_requested";
    Transcribe => String, "model.transcript_requested";
    EmbedSpeaker => SpeakerEmbedding, "model.voiceprint_requested";
    TruncateSpeech => (), "model.cut_requested";
}

/// The words in a recording, or no text if it has none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TranscribeFile(pub PathBuf);

/// Who speaks in a recording.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IdentifyFile(pub PathBuf);

/// Makes a profile, or refines the one that has this name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Enroll {
    /// Whose voice it is. Case does not tell two names apart.
    pub name: String,
    /// With none, it records from the microphone.
    pub files: Vec<PathBuf>,
}

/// A profile, less its voiceprint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EnrolledSpeaker {
    /// What a message's [`Speaker`] is called when the voice matches.
    pub name: String,
    /// How many recordings went into it.
    pub samples: u32,
    /// `local/NAME`.
    pub model: String,
}

/// The profiles, by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListSpeakers;

/// Deletes the profile that has this name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoveSpeaker(pub String);

/// What would record, speak and play, in words. None of them is run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckPrograms;

/// Speaks a text, and replies when it has been spoken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Speak {
    /// The words to speak.
    pub text: String,
    /// A WAV file to write, in place of playing it.
    pub output: Option<PathBuf>,
}

/// Loads the models, opens a source, and from then on cuts it into utterances.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listen {
    /// A file or standard input comes to an end, and the listening with it.
    pub source: AudioSource,
    /// [`ListenerControl::Push`] starts and ends each utterance, in place of pauses.
    pub push_to_talk: bool,
    /// What an utterance must start with.
    pub wake_phrase: Option<String>,
    /// The microphone cannot hear replies, so it stays open and speech interrupts them.
    pub headphones: bool,
    /// `PROVIDER/NAME` of a Realtime model, which then hears and speaks for itself.
    pub realtime: Option<String>,
}

/// Where sound comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AudioSource {
    /// Through `voice.record_command`, or a usual recorder that is installed.
    Microphone,
    /// A recording, heard as if it were being spoken.
    File(PathBuf),
    /// Signed 16-bit little-endian samples, one channel at 16 kHz.
    StandardInput,
}

/// Replies once an utterance is waiting, or with `false` once none can come. It takes nothing, so
/// it can be abandoned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AwaitUtterance;

/// Takes the utterance that is waiting. The reply is `None` if it has no words for an agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TakeTranscript;

/// An utterance that is meant for an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    /// The transcript, less any wake phrase.
    pub text: String,
    /// Has no name unless the voice is enrolled.
    pub speaker: Speaker,
}

/// Runs a turn and speaks its replies. The speech may go on after the turn has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnswerAloud(pub SendMessage);

/// What the keyboard does to the listening.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ListenerControl {
    /// `true` drops all sound, with what was being said, until `false` comes.
    Mute(bool),
    /// Stops a reply.
    Interrupt,
    /// The same, and with push-to-talk it also starts or ends an utterance.
    Push,
    /// Changes nothing.
    Ask,
}

/// What becomes of sound now.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ListenerState {
    /// It is listened to for utterances.
    Open,
    /// It is dropped.
    Muted,
    /// With push-to-talk, between utterances.
    Waiting,
    /// With push-to-talk, during one.
    Recording,
}

/// Waits for a reply to have been spoken. Cancelling it stops the speech.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishSpeaking;

/// Makes a transcription model ready. The reply is the host that gets the sound, if one does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoadTranscriber(pub String);

/// The words in speech. Each piece is at most 30 seconds, at 16 kHz.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transcribe {
    /// `PROVIDER/NAME`.
    pub model: String,
    /// Samples of one channel, from -1 to 1.
    pub pieces: Vec<Vec<f32>>,
}

/// A voice as numbers, from pieces of speech at 16 kHz. With none, it only loads the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmbedSpeaker {
    /// `local/NAME`.
    pub model: String,
    /// Samples of one channel, from -1 to 1.
    pub pieces: Vec<Vec<f32>>,
}

/// What a speaker model makes of a voice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpeakerEmbedding {
    /// Tells the model's file from any other. Only vectors from one file can be compared.
    pub fingerprint: String,
    /// One of length 1 for each piece.
    pub vectors: Vec<Vec<f32>>,
}

/// Tells the Realtime model how much of its last answer was heard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TruncateSpeech(pub Duration);

/// What is heard and spoken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum VoiceEvent {
    /// An utterance that is meant for an agent. No event tells of any other.
    #[serde(rename = "voice.audio_received")]
    AudioReceived {
        /// The length of its sound.
        seconds: f64,
    },
    /// Whose the last utterance was, as far as can be told.
    #[serde(rename = "voice.speaker_identified")]
    SpeakerIdentified(Speaker),
    /// A Realtime model's speech, as it comes: 16-bit samples at 24 kHz. It is never logged.
    #[serde(rename = "voice.sound")]
    Sound {
        /// Signed and little-endian, in one channel.
        pcm: Vec<u8>,
    },
    /// The speech of a reply has ended.
    #[serde(rename = "voice.reply_spoken")]
    ReplySpoken {
        /// How much of it was played.
        seconds: f64,
        /// It was stopped before its end.
        interrupted: bool,
    },
}
