//! Plays sound as it comes, and keeps count of what can have been heard.

use std::time::Duration;

use agentos_audio::OUTPUT_SAMPLE_RATE;
use agentos_home::config;
use agentos_protocol::Failure;
use parking_lot::Mutex;
use tokio::{
    io::AsyncWriteExt,
    sync::mpsc::Receiver,
    time::{Instant, timeout_at},
};

use crate::programs::{FailedAttempts, Program, ProgramKind};

/// The time for a room's echo, and for a recorder to deliver the audio that it has buffered.
const ECHO_TAIL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct PlaybackTracker(Mutex<PlaybackState>);

#[derive(Default)]
struct PlaybackState {
    /// The running player's start time, and the duration of the audio that it has been given.
    playing: Option<(Instant, Duration)>,
    played: Duration,
    ended: Option<Instant>,
}

impl PlaybackTracker {
    pub(super) fn is_audible(&self) -> bool {
        let state = self.0.lock();
        state.playing.is_some() || state.ended.is_some_and(|time| time.elapsed() < ECHO_TAIL)
    }

    /// Returns the duration played since the last call.
    pub(super) fn take(&self) -> Duration {
        std::mem::take(&mut self.0.lock().played)
    }
}

/// One run of a player, which counts as stopped early unless it is ended.
struct PlayerRun<'a>(&'a PlaybackTracker);

impl PlayerRun<'_> {
    /// Counts more audio, and returns the time at which the player will run out.
    fn add(&self, pcm: &[u8]) -> Instant {
        let mut state = self.0.0.lock();
        let (start, given) = state.playing.get_or_insert((Instant::now(), Duration::ZERO));
        *given += Duration::from_secs(pcm.len() as u64) / (2 * OUTPUT_SAMPLE_RATE);
        *start + *given
    }

    fn end(&self, played: impl FnOnce(Instant, Duration) -> Duration) {
        let mut state = self.0.0.lock();
        if let Some((start, given)) = state.playing.take() {
            state.played += played(start, given);
            state.ended = Some(Instant::now());
        }
    }
}

impl Drop for PlayerRun<'_> {
    fn drop(&mut self) {
        self.end(|start, given| start.elapsed().min(given));
    }
}

/// A player runs only while it has sound, so the microphone is open while a tool works.
pub(super) async fn play(
    mut sounds: Receiver<Vec<u8>>,
    tracker: &PlaybackTracker,
    config: &config::Voice,
) -> Result<(), Failure> {
    let mut commands = ProgramKind::Play.commands(config).into_iter().peekable();
    let mut attempts = FailedAttempts::default();
    while let Some(sound) = sounds.recv().await {
        // Kept, since a player shows that it has no loudspeaker only by failing.
        let mut given = vec![sound];
        loop {
            let Some(command) = commands.peek() else {
                return Err(ProgramKind::Play.failure(attempts.into_causes()));
            };
            match run(command, &mut given, &mut sounds, PlayerRun(tracker)).await {
                Ok(()) => break,
                Err(cause) => attempts.push(&command[0], cause),
            }
            commands.next();
        }
    }
    Ok(())
}

async fn run(
    command: &[String],
    given: &mut Vec<Vec<u8>>,
    more: &mut Receiver<Vec<u8>>,
    run: PlayerRun<'_>,
) -> Result<(), Failure> {
    run.add(&[]);
    let mut program = Program::start(ProgramKind::Play, command, None)?;
    let mut input = program.child.stdin.take().ok_or_else(|| program.failure("it has no input"))?;
    let mut written = 0;
    while let Some(sound) = given.get(written) {
        let drained_at = run.add(sound);
        tokio::select! {
            biased;
            // It has gone, and its exit status says why.
            _ = program.child.wait() => break,
            outcome = input.write_all(sound) => if outcome.is_err() { break },
        }
        written += 1;
        if written == given.len() {
            tokio::select! {
                _ = program.child.wait() => break,
                next = timeout_at(drained_at, more.recv()) => given.extend(next.ok().flatten()),
            }
        }
    }
    drop(input);
    program.finish().await?;
    run.end(|_, given| given);
    Ok(())
}
