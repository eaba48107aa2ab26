//! The binary on a pseudo-terminal, where it takes whoever types for a person.

use std::{
    fs::File,
    io::Write,
    process::{Child, Command},
};

use super::{eventually, process::Capture, pseudo_terminal};

/// Killed when dropped.
pub(crate) struct Pty {
    child: Child,
    keyboard: File,
    screen: Capture,
    /// How much of the screen earlier waits have matched.
    seen: usize,
}

impl Pty {
    /// `typed` is waiting before the command starts. The terminal is dumb, so there is no line editor.
    pub(crate) fn start(mut command: Command, typed: &str) -> Self {
        let (mut keyboard, terminal) = pseudo_terminal::open();
        keyboard.write_all(typed.as_bytes()).unwrap();
        let stream = || terminal.try_clone().unwrap();
        command.env("TERM", "dumb").env("NO_COLOR", "1");
        let child = command.stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();
        Self { child, screen: Capture::start(keyboard.try_clone().unwrap()), keyboard, seen: 0 }
    }

    pub(crate) fn type_text(&mut self, text: &str) {
        self.keyboard.write_all(text.as_bytes()).unwrap();
    }

    /// Waits for `text` to appear after whatever was waited for last.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, text: &str) {
        let find = |it: &Self| it.screen.text()[it.seen..].find(text);
        eventually(|| find(self).is_some() || self.screen.has_ended());
        let found = find(self).unwrap_or_else(|| panic!("no {text:?} in:\n{}", self.screen.text()));
        self.seen += found + text.len();
    }

    /// Returns its exit status.
    pub(crate) fn finish(mut self) -> Option<i32> {
        eventually(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}
