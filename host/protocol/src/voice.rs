//! The voice service's requests and notifications, and what it asks of the models service.

use std::{path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Request,
    speaker::Speaker,
    workspace::{SendMessage, TurnResult},
};

/// Implements [`Request`] with no deadline: each of these may wait for a download, a person or a
/// long recording.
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

/// Transcribes a recording. The reply is empty if it has no words.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TranscribeFile(pub PathBuf);

/// Identifies the speaker in a recording.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IdentifyFile(pub PathBuf);

/// Makes a profile, or refines the one that has this name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Enroll {
    /// The speaker's name. Case does not tell two names apart.
    pub name: String,
    /// The recordings of the speaker. With none, the microphone is used.
    pub files: Vec<PathBuf>,
}

/// A speaker's profile, less its embedding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EnrolledSpeaker {
    /// What a message's [`Speaker`] is called when the voice matches.
    pub name: String,
    /// How many recordings went into the profile.
    pub samples: u32,
    /// The speaker model, as `local/NAME`.
    pub model: String,
}

/// Lists the speakers' profiles, by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListSpeakers;

/// Deletes the profile that has this name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoveSpeaker(pub String);

/// Describes the programs that would record, speak and play. None of them is run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckPrograms;

/// Speaks a text, and replies when it has been spoken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Speak {
    /// The words to speak.
    pub text: String,
    /// A WAV file to write, in place of playing the speech.
    pub output: Option<PathBuf>,
}

/// Loads the models, opens a source, and from then on cuts it into utterances.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listen {
    /// The source of the sound. A file or standard input comes to an end, and the listening with
    /// it.
    pub source: AudioSource,
    /// [`ListenerControl::Push`] starts and ends each utterance, in place of pauses.
    pub push_to_talk: bool,
    /// What an utterance must start with.
    pub wake_phrase: Option<String>,
    /// The microphone cannot hear replies, so it stays open and speech interrupts them.
    pub headphones: bool,
    /// A Realtime model, as `PROVIDER/NAME`, which then hears and speaks for itself.
    pub realtime: Option<String>,
}

/// Where sound comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AudioSource {
    /// The microphone, through `voice.record_command` or a usual recorder that is installed.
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
    /// The speaker, who has no name unless the voice is enrolled.
    pub speaker: Speaker,
}

/// Runs a turn and speaks its replies. The speech may go on after the turn has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnswerAloud(pub SendMessage);

/// A command from the keyboard to the listener. The reply is the listener's state.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ListenerControl {
    /// With `true`, drops all sound, and what was being said, until `false` comes.
    Mute(bool),
    /// Stops a reply.
    Interrupt,
    /// Stops a reply, and with push-to-talk also starts or ends an utterance.
    Push,
    /// Changes nothing, and so only gets the state.
    Ask,
}

/// What the listener is doing with sound now.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ListenerState {
    /// Sound is listened to for utterances.
    Open,
    /// Sound is dropped.
    Muted,
    /// Push-to-talk is between utterances.
    Waiting,
    /// Push-to-talk is recording an utterance.
    Recording,
}

/// Waits for a reply to have been spoken. Cancelling it stops the speech.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FinishSpeaking;

/// Makes a transcription model ready. The reply is the host that gets the sound, if one does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoadTranscriber(pub String);

/// Transcribes speech. Each piece is at most 30 seconds, at 16 kHz.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transcribe {
    /// The transcription model, as `PROVIDER/NAME`.
    pub model: String,
    /// Samples of one channel, from -1 to 1.
    pub pieces: Vec<Vec<f32>>,
}

/// Computes speaker embeddings from pieces of speech at 16 kHz. With none, it only loads the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EmbedSpeaker {
    /// The speaker model, as `local/NAME`.
    pub model: String,
    /// Samples of one channel, from -1 to 1.
    pub pieces: Vec<Vec<f32>>,
}

/// The reply to [`EmbedSpeaker`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpeakerEmbedding {
    /// The fingerprint of the model's file. Only vectors from one file can be compared.
    pub fingerprint: String,
    /// A vector of length 1 for each piece.
    pub vectors: Vec<Vec<f32>>,
}

/// Tells the Realtime model how much of its last answer was heard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TruncateSpeech(pub Duration);

/// Notifications about what is heard and spoken.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "topic", content = "payload")]
pub enum VoiceEvent {
    /// An utterance that is meant for an agent. No event tells of any other.
    #[serde(rename = "voice.audio_received")]
    AudioReceived {
        /// The length of the utterance's sound.
        seconds: f64,
    },
    /// The speaker of the last utterance, as far as can be told.
    #[serde(rename = "voice.speaker_identified")]
    SpeakerIdentified(Speaker),
    /// A Realtime model's speech, as it comes: 16-bit samples at 24 kHz. It is never logged.
    #[serde(rename = "voice.sound")]
    Sound {
        /// The samples: signed and little-endian, in one channel.
        pcm: Vec<u8>,
    },
    /// The speech of a reply has ended.
    #[serde(rename = "voice.reply_spoken")]
    ReplySpoken {
        /// How much of the speech was played.
        seconds: f64,
        /// The speech was stopped before its end.
        interrupted: bool,
    },
}
