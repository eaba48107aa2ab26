//! Plays sound as it comes, and keeps count of what can have been heard.

use std::time::Duration;

use agentos_audio::SPEAKING_RATE;
use agentos_home::config;
use agentos_protocol::Failure;
use parking_lot::Mutex;
use tokio::{
    io::AsyncWriteExt,
    sync::mpsc::Receiver,
    time::{Instant, timeout_at},
};

use crate::programs::{Job, Program};

/// A room's echo, and the time that a recorder holds sound before it delivers it.
const TAIL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Meter(Mutex<Readings>);

#[derive(Default)]
struct Readings {
    /// When the player that is running began, and how much it has been given.
    playing: Option<(Instant, Duration)>,
    played: Duration,
    ended: Option<Instant>,
}

impl Meter {
    pub(super) fn is_audible(&self) -> bool {
        let readings = self.0.lock();
        readings.playing.is_some() || readings.ended.is_some_and(|time| time.elapsed() < TAIL)
    }

    /// All that was played since the last time.
    pub(super) fn take(&self) -> Duration {
        std::mem::take(&mut self.0.lock().played)
    }
}

/// One run of a player. It counts as stopped early unless it is finished.
struct Run<'a>(&'a Meter);

impl Run<'_> {
    /// Gives the time at which the player will run dry.
    fn add(&self, pcm: &[u8]) -> Instant {
        let mut readings = self.0.0.lock();
        let (start, given) = readings.playing.get_or_insert((Instant::now(), Duration::ZERO));
        *given += Duration::from_secs(pcm.len() as u64) / (2 * SPEAKING_RATE);
        *start + *given
    }

    fn end(&self, played: impl FnOnce(Instant, Duration) -> Duration) {
        let mut readings = self.0.0.lock();
        if let Some((start, given)) = readings.playing.take() {
            readings.played += played(start, given);
            readings.ended = Some(Instant::now());
        }
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.end(|start, given| start.elapsed().min(given));
    }
}

/// A player runs only while it has sound, so the microphone is open while a tool works.
pub(super) async fn play(
    mut sounds: Receiver<Vec<u8>>,
    meter: &Meter,
    config: &config::Voice,
) -> Result<(), Failure> {
    let (mut commands, mut causes) =
        (Job::Play.commands(config).into_iter().peekable(), Vec::new());
    while let Some(sound) = sounds.recv().await {
        // Kept, since a player shows that it has no loudspeaker only by failing.
        let mut given = vec![sound];
        loop {
            let Some(command) = commands.peek() else { return Err(Job::Play.failure(causes)) };
            match run(command, &mut given, &mut sounds, Run(meter)).await {
                Ok(()) => break,
                Err(cause) => causes.push(cause),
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
    run: Run<'_>,
) -> Result<(), Failure> {
    run.add(&[]);
    let mut program = Program::start(Job::Play, command, None)?;
    let mut input = program.child.stdin.take().ok_or_else(|| program.failure("it has no input"))?;
    let mut written = 0;
    while let Some(sound) = given.get(written) {
        let dry = run.add(sound);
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
                next = timeout_at(dry, more.recv()) => given.extend(next.ok().flatten()),
            }
        }
    }
    drop(input);
    program.finish().await?;
    run.end(|_, given| given);
    Ok(())
}
