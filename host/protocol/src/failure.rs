//! The one error that crosses the bus.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};

/// A kebab-case word for programs to act on. Plugins may add their own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code(Cow<'static, str>);

impl Code {
    /// The history entry has been taken back before.
    pub const ALREADY_UNDONE: Self = Self::fixed("already-undone");
    /// A call needed approval, and there was nobody to give it.
    pub const APPROVAL_NEEDED: Self = Self::fixed("approval-needed");
    /// Whoever made the request stopped it.
    pub const CANCELLED: Self = Self::fixed("cancelled");
    /// The request clashes with how things stand: a name is taken, or a file has changed.
    pub const CONFLICT: Self = Self::fixed("conflict");
    /// No grant covers the request, or the person did not approve it.
    pub const DENIED: Self = Self::fixed("denied");
    /// A failure that no other code fits.
    pub const FAILED: Self = Self::fixed("failed");
    /// An undo cannot restore everything, and was not forced.
    pub const INCOMPLETE_UNDO: Self = Self::fixed("incomplete-undo");
    /// The process ended before the outcome was stored.
    pub const INTERRUPTED: Self = Self::fixed("interrupted");
    /// The request itself is wrong, so repeating it cannot help.
    pub const INVALID_ARGUMENTS: Self = Self::fixed("invalid-arguments");
    /// A tool's data, or an answer, does not match its schema.
    pub const INVALID_OUTPUT: Self = Self::fixed("invalid-output");
    /// A plugin cannot work with its settings.
    pub const INVALID_SETTINGS: Self = Self::fixed("invalid-settings");
    /// A model's provider needs a key, and none is set.
    pub const KEY_MISSING: Self = Self::fixed("key-missing");
    /// A model's provider did not accept its key.
    pub const KEY_REFUSED: Self = Self::fixed("key-refused");
    /// The request ran into a limit on size, count or budget.
    pub const LIMIT: Self = Self::fixed("limit");
    /// Something that the request names does not exist.
    pub const NOT_FOUND: Self = Self::fixed("not-found");
    /// The request ran out of time.
    pub const TIMEOUT: Self = Self::fixed("timeout");
    /// A plugin's code crashed.
    pub const TRAP: Self = Self::fixed("trap");
    /// A service or a server could not be reached, though it may be later.
    pub const UNAVAILABLE: Self = Self::fixed("unavailable");
    /// A message was taken out of its queue before its turn.
    pub const WITHDRAWN: Self = Self::fixed("withdrawn");

    /// Creates a code from a word that is known when compiling. Its form is not checked.
    pub const fn fixed(code: &'static str) -> Self {
        Self(Cow::Borrowed(code))
    }

    /// Returns the code as JSON has it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Code {
    fn from(code: String) -> Self {
        Self(Cow::Owned(code))
    }
}

/// An error with a code. The first line of `message` says what went wrong, and indented lines say
/// why and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The kind of failure, for programs, which should not read the message.
    pub code: Code,
    /// The explanation, for a person or a model.
    pub message: String,
    /// The status of a WASI program that exited with a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_status: Option<i32>,
}

impl Failure {
    /// Creates a failure whose first line is `message`. [`Self::hint`] adds the rest.
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string(), exit_status: None }
    }

    /// Creates a failure with [`Code::FAILED`].
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::new(Code::FAILED, message)
    }

    /// Creates a failure with [`Code::DENIED`].
    pub fn denied(message: impl fmt::Display) -> Self {
        Self::new(Code::DENIED, message)
    }

    /// Creates a failure with [`Code::CANCELLED`], whose message says only that.
    pub fn cancelled() -> Self {
        Self::new(Code::CANCELLED, "cancelled")
    }

    /// Creates the failure that stands for a result lost in a crash. `what` is "call" or "step".
    pub fn interrupted(what: &str) -> Self {
        let cause = format!("the program stopped before this {what}'s result was stored");
        Self::new(Code::INTERRUPTED, format!("interrupted: {cause}"))
            .hint("It may or may not have taken effect. Check before you repeat it.")
    }

    /// Adds an indented reason or fix.
    #[must_use]
    pub fn hint(mut self, hint: impl fmt::Display) -> Self {
        for line in hint.to_string().lines() {
            self.message.push_str("\n  ");
            self.message.push_str(line);
        }
        self
    }
}

impl From<crate::InvalidName> for Failure {
    fn from(error: crate::InvalidName) -> Self {
        Self::new(Code::INVALID_ARGUMENTS, error)
    }
}
