//! Standard output, for results, and standard error, for all else.
//!
//! Text from a model, a plugin or a file goes through [`Stream::paint`] or
//! [`Stream::write_verbatim`], which keep its escapes away from the terminal. Writing never fails:
//! [`check_stdout`] tells afterwards.

use std::{
    env,
    io::{self, ErrorKind, IsTerminal, Write},
    sync::{
        LazyLock, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use agentos_os::terminal;
use agentos_protocol::Failure;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::render::text;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

const ERASE_LINE: &str = "\r\x1b[K";

static STDOUT_ERROR: OnceLock<io::Error> = OnceLock::new();
static IS_STATUS_STOPPED: AtomicBool = AtomicBool::new(false);
static IS_PROMPTING: AtomicBool = AtomicBool::new(false);
static STATUS_SHOWN: AtomicBool = AtomicBool::new(false);
/// Standard output stopped in mid-line, where a status or a message must not start.
static LINE_OPEN: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub(crate) fn is_terminal(self) -> bool {
        static TERMINAL: LazyLock<[bool; 2]> =
            LazyLock::new(|| [io::stdout().is_terminal(), io::stderr().is_terminal()]);
        TERMINAL[self as usize]
    }

    pub(crate) fn has_colour(self) -> bool {
        static CHOICE: LazyLock<[ColorChoice; 2]> = LazyLock::new(|| {
            [AutoStream::choice(&io::stdout()), AutoStream::choice(&io::stderr())]
        });
        CHOICE[self as usize] != ColorChoice::Never
    }

    /// Returns the terminal's width, or `None` if this stream is no terminal.
    pub(crate) fn width(self) -> Option<usize> {
        match self {
            Self::Stdout => terminal::width(io::stdout()),
            Self::Stderr => terminal::width(io::stderr()),
        }
    }

    /// Makes text safe to show, and styles it if this stream has colour.
    pub(crate) fn paint(self, style: Style, text: &str) -> String {
        text::styled(if self.has_colour() { style } else { PLAIN }, text)
    }

    /// Writes text byte for byte into a pipe or a file, and made safe on a terminal.
    pub(crate) fn write_verbatim(self, text: &str) {
        if self.is_terminal() { self.write(&text::escape_controls(text)) } else { self.write(text) }
    }

    pub(crate) fn println(self, style: Style, text: &str) {
        self.line(&self.paint(style, text));
    }

    pub(crate) fn line(self, painted: &str) {
        self.write(&format!("{painted}\n"));
    }

    pub(crate) fn write(self, painted: &str) {
        if painted.is_empty() {
            return;
        }
        clear_status();
        if self == Self::Stderr {
            if Self::Stdout.is_terminal() {
                end_line();
            }
            return write_stderr(painted);
        }
        LINE_OPEN.store(!painted.ends_with('\n'), Relaxed);
        let mut stdout = io::stdout().lock();
        if let Err(error) = stdout.write_all(painted.as_bytes()).and_then(|()| stdout.flush()) {
            STDOUT_ERROR.get_or_init(|| error);
        }
    }
}

fn write_stderr(text: &str) {
    // There is nowhere left to report this error.
    io::stderr().write_all(text.as_bytes()).ok();
}

/// Ends standard output's last line, if it is still open.
pub(crate) fn end_line() {
    if LINE_OPEN.load(Relaxed) {
        Stream::Stdout.write("\n");
    }
}

/// Returns whether the terminal can move its cursor.
pub(crate) fn can_redraw() -> bool {
    Stream::Stderr.is_terminal() && env::var_os("TERM").is_some_and(|name| name != "dumb")
}

/// Shows what is going on, on a terminal, until the next write.
pub(crate) fn status(message: &str) {
    let is_line_open = Stream::Stdout.is_terminal() && LINE_OPEN.load(Relaxed);
    if can_redraw() && !is_line_open && !IS_STATUS_STOPPED.load(Relaxed) {
        // A line that wrapped could not be erased, and a character may be two columns wide.
        let message = text::one_line(message, Stream::Stderr.width().unwrap_or(80) / 2);
        write_stderr(&format!("{ERASE_LINE}{}", Stream::Stderr.paint(DIM, &message)));
        STATUS_SHOWN.store(true, Relaxed);
    }
}

/// Removes a status that a child process may have left.
pub(crate) fn erase_line() {
    if can_redraw() {
        write_stderr(ERASE_LINE);
    }
}

/// Shows a status from work in the background, which must not write over a line that is being
/// typed.
pub(crate) fn progress(message: Option<&str>) {
    match message {
        _ if IS_PROMPTING.load(Relaxed) => {}
        Some(message) => status(message),
        None => clear_status(),
    }
}

/// Holds back [`progress`] until it is dropped.
pub(crate) struct Prompting(());

impl Prompting {
    pub(crate) fn begin() -> Self {
        clear_status();
        IS_PROMPTING.store(true, Relaxed);
        Self(())
    }
}

impl Drop for Prompting {
    fn drop(&mut self) {
        IS_PROMPTING.store(false, Relaxed);
    }
}

/// Shows no status line from now on, since it would erase a line that a command has left open.
pub(crate) fn stop_status() {
    clear_status();
    IS_STATUS_STOPPED.store(true, Relaxed);
}

pub(crate) fn clear_status() {
    if STATUS_SHOWN.swap(false, Relaxed) {
        write_stderr(ERASE_LINE);
    }
}

pub(crate) fn json(value: &impl Serialize) -> Result<(), Failure> {
    let line = serde_json::to_string(value).map_err(Failure::failed)?;
    Stream::Stdout.line(&text::escape_json_controls(&line));
    Ok(())
}

pub(crate) fn error(failure: &Failure) {
    Stream::Stderr.line(&labelled(RED, "error:", &failure.message));
}

pub(crate) fn notice(message: &str) {
    Stream::Stderr.line(&as_notice(message));
}

pub(crate) fn as_notice(message: &str) -> String {
    labelled(YELLOW, "note:", message)
}

fn labelled(colour: Style, label: &str, message: &str) -> String {
    let paint = |style, text| Stream::Stderr.paint(style, text);
    format!("{} {}", paint(colour.bold(), label), paint(PLAIN, message))
}

pub(crate) fn is_closed() -> bool {
    STDOUT_ERROR.get().is_some()
}

/// Fails if results were lost, unless their reader chose to leave, as `head` does.
pub(crate) fn check_stdout() -> Result<(), Failure> {
    match STDOUT_ERROR.get().filter(|error| error.kind() != ErrorKind::BrokenPipe) {
        Some(error) => Err(Failure::failed(format!("cannot write to standard output: {error}"))),
        None => Ok(()),
    }
}
