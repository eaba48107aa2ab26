//! A microphone, a pipe and a file, all as one stream of samples.

use std::{collections::VecDeque, time::Duration};

use agentos_audio::{INPUT_SAMPLE_RATE, from_pcm};
use agentos_bus::Context;
use agentos_home::config;
use agentos_protocol::{Code, Failure, voice::AudioSource};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    time::timeout,
};

use crate::{
    audio_files,
    programs::{FailedAttempts, Program, ProgramKind},
};

/// A microphone that works delivers many times a second, even in silence.
const RECORDER_TIMEOUT: Duration = Duration::from_secs(5);
/// A block is a tenth of a second.
const BLOCK_SAMPLES: usize = INPUT_SAMPLE_RATE as usize / 10;

pub(crate) enum AudioStream {
    File(VecDeque<f32>),
    Pipe(Pipe),
    Recorder(Pipe, Box<Program>),
    #[cfg(feature = "cpal")]
    Device(tokio::sync::mpsc::UnboundedReceiver<Result<Vec<f32>, Failure>>),
}

impl AudioStream {
    pub(crate) async fn open(
        source: AudioSource,
        config: &config::Voice,
        context: &Context,
    ) -> Result<Self, Failure> {
        match source {
            AudioSource::File(path) => {
                Ok(Self::File(audio_files::read(path, context).await?.into()))
            }
            AudioSource::StandardInput => Ok(Self::Pipe(Pipe::new(tokio::io::stdin()))),
            AudioSource::Microphone => Self::microphone(config).await,
        }
    }

    async fn microphone(config: &config::Voice) -> Result<Self, Failure> {
        let mut attempts = FailedAttempts::default();
        #[cfg(feature = "cpal")]
        if config.record_command.is_none() {
            match Self::device().await {
                Ok(stream) => return Ok(stream),
                Err(cause) => attempts.push("cpal", cause),
            }
        }
        for command in ProgramKind::Record.commands(config) {
            match Self::recorder(&command).await {
                Ok(stream) => return Ok(stream),
                Err(cause) => attempts.push(&command[0], cause),
            }
        }
        Err(ProgramKind::Record.failure(attempts.into_causes()))
    }

    /// Starts a recorder and waits for its first audio, the only sign that it has a microphone.
    async fn recorder(command: &[String]) -> Result<Self, Failure> {
        let mut program = Program::start(ProgramKind::Record, command, None)?;
        let output = program.child.stdout.take().ok_or_else(|| program.failure("no output"))?;
        let mut pipe = Pipe::new(output);
        match timeout(RECORDER_TIMEOUT, pipe.fill()).await {
            Ok(Ok(true)) => Ok(Self::Recorder(pipe, program.into())),
            Ok(_) => Err(ended(&mut program).await),
            Err(_) => Err(program.failure("it delivers no sound")),
        }
    }

    #[cfg(feature = "cpal")]
    async fn device() -> Result<Self, Failure> {
        let (sender, mut blocks) = tokio::sync::mpsc::unbounded_channel();
        let record = move || match agentos_audio::Microphone::open() {
            Ok(mut microphone) => while sender.send(microphone.read()).is_ok() {},
            Err(failure) => drop(sender.send(Err(failure))),
        };
        std::thread::Builder::new().spawn(record).map_err(Failure::failed)?;
        blocks.recv().await.transpose().map(|_| Self::Device(blocks))
    }

    /// Returns whether the stream could pick up a reply that is being played.
    pub(crate) fn is_live(&self) -> bool {
        !matches!(self, Self::File(_))
    }

    /// Returns the next samples, or `None` at the end of a file or a pipe. A microphone has no end,
    /// only a failure.
    pub(crate) async fn read(&mut self) -> Result<Option<Vec<f32>>, Failure> {
        match self {
            Self::File(samples) if samples.is_empty() => Ok(None),
            Self::File(samples) => {
                tokio::task::yield_now().await;
                Ok(Some(samples.drain(..BLOCK_SAMPLES.min(samples.len())).collect()))
            }
            Self::Pipe(pipe) => pipe.read().await,
            Self::Recorder(pipe, program) => match pipe.read().await? {
                None => Err(ProgramKind::Record.failure(vec![ended(program).await])),
                samples => Ok(samples),
            },
            #[cfg(feature = "cpal")]
            Self::Device(blocks) => blocks
                .recv()
                .await
                .transpose()
                .map_err(|cause| ProgramKind::Record.failure(vec![cause])),
        }
    }
}

async fn ended(program: &mut Program) -> Failure {
    let finished = timeout(RECORDER_TIMEOUT, program.finish()).await.unwrap_or(Ok(()));
    finished.err().unwrap_or_else(|| program.failure("it stopped recording"))
}

pub(crate) struct Pipe {
    source: Box<dyn AsyncRead + Send + Unpin>,
    /// The bytes read and not yet returned. A read may end in the middle of a sample.
    bytes: Vec<u8>,
    has_begun: bool,
}

impl Pipe {
    fn new(source: impl AsyncRead + Send + Unpin + 'static) -> Self {
        Self { source: Box::new(source), bytes: Vec::new(), has_begun: false }
    }

    /// Reads more bytes. Returns `false` at the end.
    async fn fill(&mut self) -> Result<bool, Failure> {
        self.bytes.reserve(2 * BLOCK_SAMPLES);
        let read = self.source.read_buf(&mut self.bytes).await;
        Ok(read.map_err(|error| Failure::failed(format!("cannot read sound: {error}")))? > 0)
    }

    async fn read(&mut self) -> Result<Option<Vec<f32>>, Failure> {
        if self.bytes.len() < 2 && !self.fill().await? {
            return Ok(None);
        }
        let headers: [&[u8]; 4] = [b"RIFF", b"fLaC", b"OggS", b"ID3"];
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if is_first && headers.iter().any(|header| self.bytes.starts_with(header)) {
            return Err(Failure::new(
                Code::INVALID_ARGUMENTS,
                "the pipe holds a file, not bare sound",
            )
            .hint("Send signed 16-bit samples of one channel at 16 kHz, or use --audio FILE."));
        }
        let samples = from_pcm(&self.bytes);
        self.bytes.drain(..2 * samples.len());
        Ok(Some(samples))
    }
}
