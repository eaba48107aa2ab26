//! `voice`, and the flags of `chat --voice`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Args)]
#[command(next_help_heading = "Voice")]
pub(crate) struct VoiceFlags {
    /// Listen, and speak the replies
    #[arg(long)]
    pub(crate) voice: bool,
    /// Listen to a recording, or with - to 16-bit mono samples at 16 kHz on standard input
    #[arg(long, value_name = "FILE", requires = "voice")]
    pub(crate) audio: Option<PathBuf>,
    /// Listen only from one press of Enter to the next
    #[arg(long, requires = "voice", conflicts_with_all = ["audio", "wake"])]
    pub(crate) push_to_talk: bool,
    /// Answer only what starts with this phrase
    #[arg(long, value_name = "PHRASE", requires = "voice")]
    pub(crate) wake: Option<String>,
    /// Keep listening during a reply, so that speaking interrupts it
    #[arg(long, requires = "voice")]
    pub(crate) headphones: bool,
    /// Send your speech to OpenAI's Realtime API, which answers in its own voice
    #[arg(long, requires = "voice")]
    pub(crate) realtime: bool,
}

#[derive(Subcommand)]
pub(crate) enum VoiceCommand {
    /// Print the words in a recording
    Transcribe {
        /// WAV, FLAC, MP3 or Ogg
        file: PathBuf,
    },
    /// Learn a voice, or refine what is known of it
    Enroll {
        name: String,
        /// Recordings of this person alone [default: record from the microphone]
        files: Vec<PathBuf>,
    },
    /// Say who speaks in a recording
    Identify { file: PathBuf },
    /// List the enrolled speakers
    List,
    /// Forget a speaker's voice
    Remove { name: String },
    /// Speak a text
    Say {
        text: String,
        /// Write a WAV file, and play nothing
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}
