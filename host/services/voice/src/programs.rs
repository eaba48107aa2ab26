//! The programs that record, speak and play. None of them is given text as an argument.

use std::{
    env,
    fs::File,
    io::{Read, Seek},
    path::PathBuf,
    process::Stdio,
};

use agentos_home::config;
use agentos_os::process::{self, Group};
use agentos_protocol::{Code, Failure};
use agentos_text::shorten;
use tokio::process::{Child, Command};

/// Enough of a program's complaint to tell what is wrong.
const LONGEST_COMPLAINT: usize = 300;

#[derive(Clone, Copy)]
pub(crate) enum Job {
    /// Writes 16-bit samples at 16 kHz to standard output.
    Record,
    /// Reads text from standard input, and writes a WAV file at the path that it gets last.
    Speak,
    /// Reads 16-bit samples at 24 kHz from standard input.
    Play,
}

impl Job {
    fn usual(self) -> &'static [&'static str] {
        match self {
            // PipeWire's tools need `--raw` since they have had it, and refuse it before that.
            Self::Record => &[
                "pw-record --raw --format s16 --rate 16000 --channels 1 -",
                "pw-record --format s16 --rate 16000 --channels 1 -",
                "arecord -q -t raw -f S16_LE -r 16000 -c 1",
                "sox -q -d -t raw -e signed -b 16 -L -r 16000 -c 1 -",
            ],
            Self::Speak => &[
                "espeak-ng --stdin -w",
                "espeak --stdin -w",
                #[cfg(target_os = "macos")]
                "say --data-format=LEI16@22050 -o",
            ],
            Self::Play => &[
                "pw-play --raw --format s16 --rate 24000 --channels 1 -",
                "pw-play --format s16 --rate 24000 --channels 1 -",
                "aplay -q -t raw -f S16_LE -r 24000 -c 1",
                "sox -q -t raw -e signed -b 16 -L -r 24000 -c 1 - -d",
            ],
        }
    }

    /// The configured command, or else the usual ones that are installed, best first.
    pub(crate) fn commands(self, config: &config::Voice) -> Vec<Vec<String>> {
        let configured = match self {
            Self::Record => &config.record_command,
            Self::Speak => &config.speak_command,
            Self::Play => &config.play_command,
        };
        if let Some(command) = configured.as_ref().filter(|words| !words.is_empty()) {
            return vec![command.iter().map(|word| from_home(word)).collect()];
        }
        let usual = self.usual().iter().map(|line| line.split(' ').map(str::to_owned).collect());
        usual.filter(|words: &Vec<String>| process::is_on_path(&words[0])).collect()
    }

    /// Which program would be tried first.
    pub(crate) fn check(self, config: &config::Voice) -> Result<String, Failure> {
        let verb = match self {
            Self::Record if cfg!(feature = "cpal") && config.record_command.is_none() => {
                return Ok("records through cpal".into());
            }
            Self::Record => "records",
            Self::Speak => "speaks",
            Self::Play => "plays",
        };
        match self.commands(config).first().and_then(|words| words.first()) {
            Some(name) if process::is_on_path(name) => Ok(format!("{verb} with {name}")),
            Some(name) => {
                Err(Failure::new(Code::UNAVAILABLE, format!("{name} is missing or not executable"))
                    .hint(format!("Check {}.", self.setting())))
            }
            None => Err(self.failure(Vec::new())),
        }
    }

    /// `causes` has the failure of each command that was tried.
    pub(crate) fn failure(self, mut causes: Vec<Failure>) -> Failure {
        let (problem, fix) = match (self, causes.is_empty()) {
            (Self::Record, true) => {
                ("there is no program to record with", "Install pw-record, arecord or sox, or set")
            }
            (Self::Play, true) => {
                ("there is no program to play with", "Install pw-play, aplay or sox, or set")
            }
            (Self::Speak, true) => ("there is no voice to speak with", "Install espeak-ng, or set"),
            (Self::Record, false) => ("no microphone could be used", "Connect one, or check"),
            (Self::Play, false) => ("no loudspeaker could be used", "Connect one, or check"),
            (Self::Speak, false) => ("there is no voice to speak with", "Check"),
        };
        // Of two ways to run one program, the later is the one that its version understood.
        causes.reverse();
        causes.dedup_by_key(|cause| cause.message.split(':').next().map(str::to_owned));
        let failure = causes.iter().rfold(Failure::new(Code::UNAVAILABLE, problem), Failure::hint);
        failure.hint(format!("{fix} {}.", self.setting()))
    }

    fn setting(self) -> &'static str {
        match self {
            Self::Record => "voice.record_command in config.yaml",
            Self::Speak => "voice.speak_command in config.yaml",
            Self::Play => "voice.play_command in config.yaml",
        }
    }
}

fn from_home(word: &str) -> String {
    match (word.strip_prefix("~/"), env::var("HOME")) {
        (Some(rest), Ok(home)) => format!("{home}/{rest}"),
        _ => word.to_owned(),
    }
}

/// Killed when dropped, with all that it started.
pub(crate) struct Program {
    pub(crate) child: Child,
    _group: Group,
    name: String,
    /// A pipe that nobody read would fill, and stop the program.
    complaints: File,
}

impl Program {
    pub(crate) fn start(
        job: Job,
        words: &[String],
        last: Option<PathBuf>,
    ) -> Result<Self, Failure> {
        let name = words.first().cloned().unwrap_or_default();
        let start = || {
            let (mut command, complaints) = (Command::new(&name), tempfile::tempfile()?);
            match job {
                Job::Record => command.stdin(Stdio::null()).stdout(Stdio::piped()),
                _ => command.stdin(Stdio::piped()).stdout(Stdio::null()),
            };
            command.args(words.iter().skip(1)).args(last).stderr(complaints.try_clone()?);
            let (child, _group) = process::spawn(&mut command)?;
            Ok(Self { child, _group, name: name.clone(), complaints })
        };
        start().map_err(|error: std::io::Error| Failure::failed(format!("{name}: {error}")))
    }

    pub(crate) async fn finish(&mut self) -> Result<(), Failure> {
        match self.child.wait().await {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(self.failure(&status.to_string())),
            Err(error) => Err(self.failure(&error.to_string())),
        }
    }

    /// In its own last words, if it had any.
    pub(crate) fn failure(&mut self, otherwise: &str) -> Failure {
        let mut bytes = Vec::new();
        // If they cannot be read, there are none to quote.
        self.complaints.rewind().and_then(|()| self.complaints.read_to_end(&mut bytes)).ok();
        let text = String::from_utf8_lossy(&bytes);
        let mut last = text.trim().lines().next_back().unwrap_or(otherwise).to_owned();
        shorten(&mut last, LONGEST_COMPLAINT);
        let prefix = format!("{}: ", self.name);
        Failure::failed(format!("{prefix}{}", last.trim_start_matches(&prefix)))
    }
}
