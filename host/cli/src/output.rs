//! Standard output, for results, and standard error, for all else.
//!
//! Text from a model, a plugin or a file goes through [`Stream::paint`] or
//! [`Stream::write_verbatim`], which keep its escapes away from the terminal. Writing never fails:
//! [`check_stdout`] tells afterwards.

use std::{
    env,
    io::{self, ErrorKind, IsTerminal, Write},
    sync::{
        LazyLock, Mutex, MutexGuard, OnceLock, PoisonError,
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
static INPUT_LINE: Mutex<Option<InputLine>> = Mutex::new(None);

/// What the person is typing during a turn. It stays below all output, in the status line's place.
#[derive(Default)]
struct InputLine {
    painted: String,
    /// Standard output's unfinished line, which waits so that it does not share that line.
    held: String,
}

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
        if self == Self::Stderr && Self::Stdout.is_terminal() {
            end_line();
        }
        let mut input = input_line();
        match (input.as_mut(), self) {
            (Some(InputLine { held, .. }), Self::Stdout) => {
                held.push_str(painted);
                let Some(end) = held.rfind('\n') else { return };
                erase_status();
                write_stdout(held.drain(..=end).as_str());
            }
            (None, Self::Stdout) => {
                erase_status();
                write_stdout(painted);
            }
            (_, Self::Stderr) => {
                erase_status();
                write_stderr(painted);
            }
        }
        input.iter().for_each(|input| draw_status(&input.painted));
    }
}

fn input_line() -> MutexGuard<'static, Option<InputLine>> {
    INPUT_LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a line below all output from now on, or with `None` removes it. It must fit the terminal.
pub(crate) fn set_input_line(painted: Option<String>) {
    let mut input = input_line();
    let Some(painted) = painted else {
        if let Some(InputLine { held, .. }) = input.take() {
            erase_status();
            write_stdout(&held);
        }
        return;
    };
    if LINE_OPEN.load(Relaxed) {
        write_stdout("\n");
    }
    draw_status(&painted);
    input.get_or_insert_default().painted = painted;
}

fn write_stdout(text: &str) {
    if text.is_empty() {
        return;
    }
    LINE_OPEN.store(!text.ends_with('\n'), Relaxed);
    let mut stdout = io::stdout().lock();
    if let Err(error) = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        STDOUT_ERROR.get_or_init(|| error);
    }
}

fn write_stderr(text: &str) {
    // There is nowhere left to report this error.
    io::stderr().write_all(text.as_bytes()).ok();
}

/// Ends standard output's last line, if it is still open.
pub(crate) fn end_line() {
    let is_held = input_line().as_ref().is_some_and(|input| !input.held.is_empty());
    if LINE_OPEN.load(Relaxed) || is_held {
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
    if can_redraw() && !is_line_open && !IS_STATUS_STOPPED.load(Relaxed) && input_line().is_none() {
        // A line that wrapped could not be erased, and a character may be two columns wide.
        let message = text::one_line(message, Stream::Stderr.width().unwrap_or(80) / 2);
        draw_status(&Stream::Stderr.paint(DIM, &message));
    }
}

fn draw_status(painted: &str) {
    write_stderr(&format!("{ERASE_LINE}{painted}"));
    STATUS_SHOWN.store(true, Relaxed);
}

/// Makes the terminal mark pasted text, so that its line breaks are not taken for Enter.
pub(crate) fn mark_pastes(is_on: bool) {
    write_stderr(if is_on { "\x1b[?2004h" } else { "\x1b[?2004l" });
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
    if input_line().is_none() {
        erase_status();
    }
}

fn erase_status() {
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
