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

/// This much of a program's standard error is enough to tell what is wrong.
const MAX_STDERR_BYTES: usize = 300;

#[derive(Clone, Copy)]
pub(crate) enum ProgramKind {
    /// Writes 16-bit samples at 16 kHz to standard output.
    Record,
    /// Reads text from standard input, and writes a WAV file at the path that it gets last.
    Speak,
    /// Reads 16-bit samples at 24 kHz from standard input.
    Play,
}

impl ProgramKind {
    fn default_commands(self) -> &'static [&'static str] {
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

    /// Returns the configured command, or else the default ones that are installed, best first.
    pub(crate) fn commands(self, config: &config::Voice) -> Vec<Vec<String>> {
        let configured = match self {
            Self::Record => &config.record_command,
            Self::Speak => &config.speak_command,
            Self::Play => &config.play_command,
        };
        if let Some(command) = configured.as_ref().filter(|words| !words.is_empty()) {
            return vec![command.iter().map(|word| expand_tilde(word)).collect()];
        }
        let default_commands =
            self.default_commands().iter().map(|line| line.split(' ').map(str::to_owned).collect());
        default_commands.filter(|words: &Vec<String>| process::is_on_path(&words[0])).collect()
    }

    /// Describes the program that would be tried first.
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
    pub(crate) fn failure(self, causes: Vec<Failure>) -> Failure {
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
        let failure = causes.iter().fold(Failure::new(Code::UNAVAILABLE, problem), Failure::hint);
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

/// The failures of the commands that were tried, each with the name of its program.
#[derive(Default)]
pub(crate) struct FailedAttempts(Vec<(String, Failure)>);

impl FailedAttempts {
    /// Replaces the previous failure if it was the same program's. When a program is run in two
    /// ways, the later is the one that its version understood.
    pub(crate) fn push(&mut self, program: &str, cause: Failure) {
        self.0.pop_if(|(previous, _)| previous == program);
        self.0.push((program.to_owned(), cause));
    }

    pub(crate) fn into_causes(self) -> Vec<Failure> {
        self.0.into_iter().map(|(_, cause)| cause).collect()
    }
}

fn expand_tilde(word: &str) -> String {
    match (word.strip_prefix("~/"), env::var("HOME")) {
        (Some(rest), Ok(home)) => format!("{home}/{rest}"),
        _ => word.to_owned(),
    }
}

/// A running program, which is killed with all that it started when this is dropped.
pub(crate) struct Program {
    pub(crate) child: Child,
    _group: Group,
    name: String,
    /// Standard error goes to a file, since a pipe that nobody read would fill and block the
    /// program.
    stderr: File,
}

impl Program {
    pub(crate) fn start(
        kind: ProgramKind,
        words: &[String],
        last: Option<PathBuf>,
    ) -> Result<Self, Failure> {
        let name = words.first().cloned().unwrap_or_default();
        let start = || {
            let mut command = Command::new(&name);
            let stderr = tempfile::tempfile()?;
            match kind {
                ProgramKind::Record => command.stdin(Stdio::null()).stdout(Stdio::piped()),
                _ => command.stdin(Stdio::piped()).stdout(Stdio::null()),
            };
            command.args(words.iter().skip(1)).args(last).stderr(stderr.try_clone()?);
            let (child, _group) = process::spawn(&mut command)?;
            Ok(Self { child, _group, name: name.clone(), stderr })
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

    /// Returns a failure that quotes the last line of standard error, or `otherwise` if there is
    /// none.
    pub(crate) fn failure(&mut self, otherwise: &str) -> Failure {
        let mut bytes = Vec::new();
        // If they cannot be read, there are none to quote.
        self.stderr.rewind().and_then(|()| self.stderr.read_to_end(&mut bytes)).ok();
        let text = String::from_utf8_lossy(&bytes);
        let mut last = text.trim().lines().next_back().unwrap_or(otherwise).to_owned();
        shorten(&mut last, MAX_STDERR_BYTES);
        let prefix = format!("{}: ", self.name);
        Failure::failed(format!("{prefix}{}", last.trim_start_matches(&prefix)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn program_that_was_tried_twice_keeps_only_its_later_failure() {
        let mut attempts = FailedAttempts::default();
        attempts.push("pw-play", Failure::failed("unknown option"));
        attempts.push("pw-play", Failure::failed("no server"));
        attempts.push("aplay", Failure::failed("no card"));
        assert_eq!(attempts.into_causes(), ["no server", "no card"].map(Failure::failed));
    }
}
