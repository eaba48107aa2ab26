//! Piped data, and lines that a person or a script types.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use agentos_os::terminal::{self, is_ready};
use agentos_protocol::{Code, Failure};
use agentos_text as text;
use tokio::sync::oneshot;

use crate::output::{self, BOLD, Stream};

/// How soon a reader notices that nobody wants its line any more.
const ABANDON_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A parent that leaves standard input open by mistake would otherwise look like a hang.
const NO_INPUT_NOTICE_DELAY: Duration = Duration::from_secs(3);
/// Far more input than any model takes, and a bound for input that never ends.
const MAX_INPUT_BYTES: u64 = 64 << 20;

/// What was typed before a question was on screen. It is no answer, and waits for the chat.
static TYPE_AHEAD: Mutex<String> = Mutex::new(String::new());

fn type_ahead() -> MutexGuard<'static, String> {
    TYPE_AHEAD.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the next whole line that was typed ahead of a question.
pub(crate) fn line_typed_ahead() -> Option<String> {
    let mut typed = type_ahead();
    let end = typed.find('\n')?;
    Some(typed.drain(..=end).take_while(|character| *character != '\n').collect())
}

/// Takes the rest of what was typed ahead, which is the start of a line.
pub(crate) fn rest_typed_ahead() -> String {
    std::mem::take(&mut type_ahead())
}

/// A source of lines. It reads no further than each line's end, so the rest stays for whoever reads
/// next: the chat, an approval or the line editor.
#[derive(Clone)]
pub(crate) struct LineReader(Arc<File>);

impl LineReader {
    pub(crate) fn stdin() -> Option<Self> {
        Some(Self(Arc::new(terminal::unbuffered_input()?)))
    }

    /// Returns the source of answers: the terminal, where there is one on which to see the
    /// question. Only `--interactive` makes a pipe count as a person.
    pub(crate) fn for_answers(interactive: bool, stdin_is_data: bool) -> Option<Self> {
        let visible = Stream::Stderr.is_terminal();
        if io::stdin().is_terminal() {
            return Self::stdin().filter(|_| visible || interactive);
        }
        if interactive && !stdin_is_data {
            return Self::stdin();
        }
        visible.then(terminal::controlling).flatten().map(|file| Self(Arc::new(file)))
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.0.is_terminal()
    }

    /// Returns whether a line, or the end of input, is waiting.
    pub(crate) fn is_ready(&self) -> bool {
        is_ready(&*self.0, Duration::ZERO).unwrap_or(false)
    }

    /// Returns the line that [`Self::is_ready`] has found at a terminal.
    pub(crate) fn next_ready(&self) -> Option<String> {
        read_line(&self.0, || false).ok().flatten()
    }

    /// Shows `prompt`, and reads the line that is typed after that. A script that answers through a
    /// pipe cannot wait for the question, so there it is simply the next line.
    pub(crate) async fn answer(&self, prompt: &str) -> Result<Option<String>, Failure> {
        if self.is_terminal() {
            let typed = terminal::take_typed(&*self.0).map_err(unreadable)?;
            let typed = String::from_utf8_lossy(&typed).replace(text::is_unsafe, "");
            if !typed.trim().is_empty() {
                output::notice("what you typed before this question does not answer it");
                type_ahead().push_str(&typed);
            }
        }
        Stream::Stderr.write(&Stream::Stderr.paint(BOLD, prompt));
        self.next().await
    }

    /// Returns the next line, or `None` at the end of input. Dropping the future stops the read.
    pub(crate) async fn next(&self) -> Result<Option<String>, Failure> {
        let (sender, line) = oneshot::channel();
        let file = self.0.clone();
        let reader = move || {
            let line = read_line(&file, || sender.is_closed());
            sender.send(line).ok()
        };
        thread::Builder::new().spawn(reader).map_err(unreadable)?;
        line.await.map_err(Failure::failed)?.map_err(unreadable)
    }
}

fn read_line(mut file: &File, abandoned: impl Fn() -> bool) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') && (line.len() as u64) < MAX_INPUT_BYTES {
        let ready = is_ready(file, ABANDON_POLL_INTERVAL)?;
        if abandoned() {
            return Ok(None);
        }
        let mut byte = [0];
        match ready.then(|| file.read(&mut byte)).transpose()? {
            Some(0) if line.is_empty() => return Ok(None),
            Some(0) => break,
            Some(_) => line.extend(byte),
            None => {}
        }
    }
    Ok(Some(text::decode_lossy(&line).trim_end_matches(['\r', '\n']).to_owned()))
}

/// Reads all of standard input.
pub(crate) fn piped() -> Result<Vec<u8>, Failure> {
    let stdin = io::stdin();
    if !is_ready(&stdin, NO_INPUT_NOTICE_DELAY).map_err(unreadable)? {
        output::notice("waiting for standard input; to send none, add </dev/null");
    }
    let mut bytes = Vec::new();
    stdin.lock().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        let problem = format!("standard input is over {}", text::size(MAX_INPUT_BYTES));
        return Err(Failure::new(Code::LIMIT, problem).hint("Save it in a file, and name that."));
    }
    Ok(bytes)
}

fn unreadable(error: io::Error) -> Failure {
    Failure::failed(format!("cannot read input: {error}"))
}

/// Reads standard input as text. A log or a diff often holds a few bytes of another encoding, and
/// is worth reading all the same.
pub(crate) fn as_text(piped: &[u8]) -> Result<String, Failure> {
    text::decode(text::decode_lossy(piped).as_bytes(), "standard input")
}
