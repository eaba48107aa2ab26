//! Passes what is typed during a turn on to its agent, and keeps whatever the agent does not take.

use std::collections::VecDeque;

use agentos_bus::Context;
use agentos_protocol::{Notification, agent::AgentEvent};

use crate::{
    keyboard::{Keyboard, PROMPT, Typed},
    output::{self, PLAIN, Stream::Stderr},
};

/// A line that has been entered and not yet acted on.
pub(crate) struct QueuedLine {
    pub(crate) text: String,
    /// The line is on the screen already.
    pub(crate) is_shown: bool,
}

/// What is left to do when a request ends.
#[derive(Default)]
pub(crate) struct TypeAhead {
    pub(crate) lines: VecDeque<QueuedLine>,
    /// The line that is being typed.
    pub(crate) draft: String,
    pub(crate) has_ended: bool,
}

pub(crate) struct Steering {
    pub(super) keyboard: Keyboard,
    /// Returns whether a line is a message that can join a running turn.
    can_steer: fn(&str) -> bool,
    /// The lines that the agent has not taken, of which the first `sent` have been passed on.
    lines: VecDeque<QueuedLine>,
    sent: usize,
    has_started: bool,
    has_ended: bool,
}

impl Steering {
    pub(crate) fn new(
        keyboard: Keyboard,
        lines: VecDeque<QueuedLine>,
        can_steer: fn(&str) -> bool,
    ) -> Self {
        Self { keyboard, can_steer, lines, sent: 0, has_started: false, has_ended: false }
    }

    pub(super) fn observe(&mut self, notification: &Notification) {
        match notification {
            Notification::Agent(AgentEvent::TurnStarted { .. }) => self.has_started = true,
            Notification::Agent(AgentEvent::SteeringTaken { .. }) if self.sent > 0 => {
                self.sent -= 1;
                if let Some(QueuedLine { text, is_shown: false }) = self.lines.pop_front() {
                    Stderr.println(PLAIN, &format!("{PROMPT}{text}"));
                }
            }
            _ => {}
        }
    }

    /// Acts on what has been typed.
    pub(super) fn poll(&mut self, context: &Context) {
        while let Some(typed) = self.keyboard.poll() {
            match typed {
                Typed::Line(text) if text.trim().is_empty() => {}
                Typed::Line(text) => {
                    if self.keyboard.is_editing() {
                        Stderr.println(PLAIN, &format!("{PROMPT}{text}"));
                    }
                    let steers = self.sent == self.lines.len() && (self.can_steer)(&text);
                    output::status(if steers {
                        "for the next step; Esc stops now"
                    } else {
                        "waiting for the turn to end"
                    });
                    self.lines.push_back(QueuedLine { text, is_shown: true });
                }
                Typed::Escape => {
                    context.cancel();
                    output::status("stopping");
                }
                Typed::EndOfInput => self.has_ended = true,
            }
        }
        // Lines keep their order, so none passes a command that has to wait.
        while self.has_started
            && let Some(line) =
                self.lines.get(self.sent).filter(|line| (self.can_steer)(&line.text))
        {
            context.publish(AgentEvent::SteeringSent { text: line.text.clone() });
            self.sent += 1;
        }
    }

    /// After a stop nothing may start by itself, so the waiting lines go back to the prompt.
    pub(crate) fn finish(self, was_stopped: bool) -> TypeAhead {
        let Self { keyboard, mut lines, has_ended, .. } = self;
        let mut draft = keyboard.close();
        if was_stopped {
            let texts = lines.drain(..).map(|line| line.text).chain([draft]);
            draft = texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
        }
        TypeAhead { lines, draft, has_ended }
    }
}
