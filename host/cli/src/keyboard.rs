//! Reads what is typed while the chat is busy, and keeps it on a line of its own.

use std::{collections::VecDeque, mem, time::Duration};

use agentos_os::terminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use unicode_width::UnicodeWidthChar;

use crate::{
    input::{self, LineReader},
    output::{self, BOLD, PLAIN, Stream::Stderr},
    render::text,
};

pub(crate) const PROMPT: &str = "> ";
/// Keys are polled, so that no thread is left reading when the line editor takes over.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(15);

#[derive(Debug, PartialEq)]
pub(crate) enum Typed {
    Line(String),
    Escape,
    EndOfInput,
}

pub(crate) struct Keyboard {
    /// The terminal, if it cannot redraw. It then edits lines itself, and Esc is not seen.
    lines: Option<LineReader>,
    draft: String,
    /// The draft is the answer to a question, and no message.
    is_answering: bool,
    typed: VecDeque<Typed>,
    has_ended: bool,
}

impl Keyboard {
    pub(crate) fn open(terminal: LineReader, can_edit: bool, draft: String) -> Self {
        let can_edit = can_edit && terminal::read_keys().is_ok();
        let lines = (!can_edit).then_some(terminal);
        let keyboard =
            Self { lines, draft, is_answering: false, typed: VecDeque::new(), has_ended: false };
        if can_edit {
            output::mark_pastes(true);
            keyboard.show();
        }
        keyboard
    }

    /// Returns whether what is typed is shown here, and not by the terminal itself.
    pub(crate) fn is_editing(&self) -> bool {
        self.lines.is_none()
    }

    /// Returns the next thing that has been typed, without waiting.
    pub(crate) fn poll(&mut self) -> Option<Typed> {
        if mem::take(&mut self.is_answering) {
            self.draft.clear();
            self.show();
        }
        self.read();
        self.typed.pop_front()
    }

    /// Shows `prompt`, and returns the line that is typed after that. For any other key it returns
    /// `None`, and leaves the key to [`Self::poll`].
    pub(crate) async fn answer(&mut self, prompt: &str) -> Option<String> {
        self.read();
        // The last letter of a sentence may be a `y` or an `a`, and must not be taken for the answer.
        if !self.draft.is_empty() {
            output::notice("to answer, first send your line with Enter, or clear it with Ctrl-U");
        }
        while !self.draft.is_empty() && !self.is_stopped() {
            tokio::time::sleep(POLL_INTERVAL).await;
            self.read();
        }
        if self.is_stopped() {
            return None;
        }
        let earlier = self.typed.len();
        self.is_answering = true;
        Stderr.println(BOLD, prompt.trim_end());
        self.show();
        while self.typed.len() == earlier && !self.has_ended {
            tokio::time::sleep(POLL_INTERVAL).await;
            self.read_one_line();
        }
        match self.typed.pop_back_if(|typed| matches!(typed, Typed::Line(_))) {
            Some(Typed::Line(line)) => {
                Stderr.println(PLAIN, &format!("{PROMPT}{line}"));
                Some(line)
            }
            _ => None,
        }
    }

    /// Gives the terminal back, and returns the unfinished line.
    pub(crate) fn close(mut self) -> String {
        if self.is_answering { String::new() } else { mem::take(&mut self.draft) }
    }

    fn is_stopped(&self) -> bool {
        self.has_ended || self.typed.contains(&Typed::Escape)
    }

    fn read(&mut self) {
        while self.read_one_line() {}
    }

    /// Reads what is waiting, up to the end of a line. Returns whether it came to one.
    fn read_one_line(&mut self) -> bool {
        let typed = match self.lines.clone() {
            _ if self.has_ended => None,
            Some(lines) => self.read_from(&lines),
            None => self.read_keys().unwrap_or(Some(Typed::EndOfInput)),
        };
        self.has_ended |= typed == Some(Typed::EndOfInput);
        typed.map(|typed| self.typed.push_back(typed)).is_some()
    }

    fn read_from(&mut self, lines: &LineReader) -> Option<Typed> {
        let line = match input::line_typed_ahead() {
            Some(line) => line,
            None if lines.is_ready() => match lines.next_ready() {
                Some(line) => input::rest_typed_ahead() + &line,
                None => return Some(Typed::EndOfInput),
            },
            None => return None,
        };
        Some(Typed::Line(mem::take(&mut self.draft) + &line))
    }

    fn read_keys(&mut self) -> std::io::Result<Option<Typed>> {
        terminal::read_keys()?;
        let mut typed = None;
        let mut has_changed = false;
        while typed.is_none() && event::poll(Duration::ZERO)? {
            has_changed = true;
            match event::read()? {
                Event::Key(key) => typed = edit(&mut self.draft, key),
                Event::Paste(text) => self.draft += &text.replace("\r\n", "\n").replace('\r', "\n"),
                _ => {}
            }
        }
        if has_changed {
            self.show();
        }
        Ok(typed)
    }

    fn show(&self) {
        let is_shown = self.is_editing() && (!self.draft.is_empty() || self.is_answering);
        // A line that wrapped could not be erased.
        let room = Stderr.width().unwrap_or(80).saturating_sub(PROMPT.len() + 1);
        output::set_input_line(is_shown.then(|| format!("{PROMPT}{}", end_of(&self.draft, room))));
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        release();
    }
}

/// Puts the terminal back as it was, also for a process that exits in mid-turn.
pub(crate) fn release() {
    output::set_input_line(None);
    if terminal::restore() {
        output::mark_pastes(false);
    }
}

fn edit(draft: &mut String, KeyEvent { code, modifiers, .. }: KeyEvent) -> Option<Typed> {
    let is_control = modifiers.contains(KeyModifiers::CONTROL);
    let is_alt = modifiers.contains(KeyModifiers::ALT);
    let word_start = || draft.trim_end().trim_end_matches(|it: char| !it.is_whitespace()).len();
    match code {
        KeyCode::Esc => return Some(Typed::Escape),
        KeyCode::Enter if is_alt => draft.push('\n'),
        KeyCode::Enter => return Some(Typed::Line(mem::take(draft))),
        KeyCode::Char('j') if is_control => return Some(Typed::Line(mem::take(draft))),
        KeyCode::Char('d') if is_control && draft.is_empty() => return Some(Typed::EndOfInput),
        KeyCode::Char('u') if is_control => draft.clear(),
        KeyCode::Char('w') if is_control => draft.truncate(word_start()),
        KeyCode::Backspace if is_alt => draft.truncate(word_start()),
        KeyCode::Backspace => drop(draft.pop()),
        KeyCode::Char('h') if is_control => drop(draft.pop()),
        KeyCode::Char(letter) if !is_control && !is_alt => draft.push(letter),
        _ => {}
    }
    None
}

/// Returns as much of the end of a text as fits in `columns`, on one line and safe to show.
fn end_of(text: &str, columns: usize) -> String {
    let line = text::escape_controls(&text.replace('\n', "↵").replace('\t', " ")).into_owned();
    let mut used = 0;
    let start = line.char_indices().rev().take_while(|(_, letter)| {
        used += letter.width().unwrap_or(0);
        used <= columns
    });
    line[start.last().map_or(line.len(), |(index, _)| index)..].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_line_shows_its_end_by_columns() {
        assert_eq!(end_of("one\n日本語", 8), "e↵日本語");
        assert_eq!(end_of("日本語", 5), "本語");
        assert_eq!(end_of("a\x1b", 9), r"a\x1b");
    }
}
