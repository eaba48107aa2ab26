//! Joins the person's terminal to a command's. The command never holds the real one, so it cannot
//! type into it, and a question can be asked there while the command waits.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use agentos_bus::Context;
use agentos_os::terminal::{self, PseudoTerminal, is_ready};
use agentos_protocol::{Failure, tool::ToolEvent};
use tokio_util::sync::CancellationToken;

/// How soon a new window size reaches the command.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
const CHUNK_BYTES: usize = 16 << 10;
/// More than a terminal holds, so that what a command printed before a message is shown before it.
const MAX_DRAINED_CHUNKS: usize = 64;

/// After this many in a row, a command that ignores Ctrl-C is killed.
const MAX_INTERRUPTS: usize = 3;

/// Relays between [`Self::resume`] and [`Self::pause`]. Dropping it ends the relay.
pub(crate) struct Relay(Arc<Shared>);

struct Shared {
    terminal: PseudoTerminal,
    /// Held while keys or output are read.
    is_active: Mutex<bool>,
    /// The command's last output did not end its line.
    is_line_open: AtomicBool,
    ended: CancellationToken,
}

impl Relay {
    /// `context` is told of each Ctrl-C that the command does not read as a key.
    pub(crate) fn start(context: Context) -> Result<Self, Failure> {
        let failed =
            |error| Failure::failed(format!("cannot make a terminal for the command: {error}"));
        let terminal = PseudoTerminal::open().map_err(failed)?;
        let keyboard =
            terminal::unbuffered_input().ok_or_else(|| failed(io::ErrorKind::NotFound.into()))?;
        let shared = Arc::new(Shared {
            terminal,
            is_active: Mutex::new(false),
            is_line_open: AtomicBool::new(false),
            ended: CancellationToken::new(),
        });
        let for_keys = shared.clone();
        let for_output = shared.clone();
        thread::Builder::new()
            .spawn(move || for_keys.pass_keys(&keyboard, &context))
            .map_err(failed)?;
        thread::Builder::new().spawn(move || for_output.pass_output()).map_err(failed)?;
        Ok(Self(shared))
    }

    pub(crate) fn device(&self) -> PathBuf {
        self.0.terminal.device.clone()
    }

    /// Gives the terminal to the command.
    pub(crate) fn resume(&self) {
        let mut is_active = self.0.lock();
        // On a terminal that has gone, nothing is left to relay.
        *is_active = self.0.terminal.set_raw(true).is_ok();
    }

    /// Takes the terminal back, after showing what the command has printed so far.
    pub(crate) fn pause(&self) {
        let mut is_active = self.0.lock();
        if std::mem::take(&mut *is_active) {
            (0..MAX_DRAINED_CHUNKS).find(|_| !self.0.show_chunk().unwrap_or(false));
            self.0.terminal.set_raw(false).ok();
            if self.0.is_line_open.swap(false, Relaxed) {
                writeln!(io::stdout()).ok();
            }
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.pause();
        self.0.ended.cancel();
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, bool> {
        self.is_active.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits until `source` can be read while the relay is active. Returns `None` at the end.
    fn wait_for(&self, source: &File) -> io::Result<Option<MutexGuard<'_, bool>>> {
        while !self.ended.is_cancelled() {
            self.terminal.copy_size();
            if is_ready(source, POLL_INTERVAL)? {
                match self.lock() {
                    is_active if *is_active && is_ready(source, Duration::ZERO)? => {
                        return Ok(Some(is_active));
                    }
                    is_active => drop(is_active),
                }
                thread::sleep(POLL_INTERVAL / 10);
            }
        }
        Ok(None)
    }

    fn pass_keys(&self, mut keyboard: &File, context: &Context) -> io::Result<()> {
        let mut keys = [0; CHUNK_BYTES];
        let mut interrupts = 0;
        while let Some(reading) = self.wait_for(keyboard)? {
            let count = keyboard.read(&mut keys)?;
            drop(reading);
            let is_latest_input = self.terminal.is_interrupt(&keys[..count]);
            if is_latest_input || interrupts > 0 {
                context.publish(ToolEvent::CommandInterrupted { is_latest_input });
            }
            interrupts = if is_latest_input { interrupts + 1 } else { 0 };
            if count == 0 || interrupts == MAX_INTERRUPTS {
                context.cancel();
                break;
            }
            (&self.terminal.controller).write_all(&keys[..count])?;
        }
        Ok(())
    }

    fn pass_output(&self) -> io::Result<()> {
        while let Some(_reading) = self.wait_for(&self.terminal.controller)? {
            self.show_chunk()?;
        }
        Ok(())
    }

    /// Returns whether there was any output.
    fn show_chunk(&self) -> io::Result<bool> {
        let mut chunk = [0; CHUNK_BYTES];
        let mut controller = &self.terminal.controller;
        let count =
            if is_ready(controller, Duration::ZERO)? { controller.read(&mut chunk)? } else { 0 };
        io::stdout().write_all(&chunk[..count])?;
        if let Some(last) = anstream::adapter::strip_bytes(&chunk[..count]).into_vec().last() {
            self.is_line_open.store(!b"\r\n".contains(last), Relaxed);
        }
        io::stdout().flush().map(|()| count > 0)
    }
}
