//! The one error that crosses the bus.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};

/// A kebab-case word for programs to act on. Plugins may add their own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code(Cow<'static, str>);

impl Code {
    /// Whoever asked for it stopped it.
    pub const CANCELLED: Self = Self::fixed("cancelled");
    /// It clashes with how things stand: a name is taken, or a file has changed.
    pub const CONFLICT: Self = Self::fixed("conflict");
    /// No grant covers it, or the person did not approve.
    pub const DENIED: Self = Self::fixed("denied");
    /// For when no other code fits.
    pub const FAILED: Self = Self::fixed("failed");
    /// The request itself is wrong, so repeating it cannot help.
    pub const INVALID_ARGUMENTS: Self = Self::fixed("invalid-arguments");
    /// A tool's data does not match the output schema that it declares.
    pub const INVALID_OUTPUT: Self = Self::fixed("invalid-output");
    /// It ran into a bound on size, count or budget.
    pub const LIMIT: Self = Self::fixed("limit");
    /// What it names does not exist.
    pub const NOT_FOUND: Self = Self::fixed("not-found");
    /// It ran out of time.
    pub const TIMEOUT: Self = Self::fixed("timeout");
    /// A plugin's code crashed.
    pub const TRAP: Self = Self::fixed("trap");
    /// A service or a server could not be reached, though it may be later.
    pub const UNAVAILABLE: Self = Self::fixed("unavailable");

    /// For a word that is known when compiling. Its form is not checked.
    pub const fn fixed(code: &'static str) -> Self {
        Self(Cow::Borrowed(code))
    }

    /// The word as JSON has it.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Code {
    fn from(code: String) -> Self {
        Self(Cow::Owned(code))
    }
}

/// The first line of `message` says what went wrong. Indented lines say why, and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// For programs, which should not read the message.
    pub code: Code,
    /// For a person or a model.
    pub message: String,
}

impl Failure {
    /// `message` is the first line. [`Self::hint`] adds the rest.
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string() }
    }

    /// With [`Code::FAILED`].
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::new(Code::FAILED, message)
    }

    /// With [`Code::DENIED`].
    pub fn denied(message: impl fmt::Display) -> Self {
        Self::new(Code::DENIED, message)
    }

    /// With [`Code::CANCELLED`], and no more to say than that.
    pub fn cancelled() -> Self {
        Self::new(Code::CANCELLED, "cancelled")
    }

    /// Stands for the result of a call or a step, which `what` names, that a crash took.
    pub fn interrupted(what: &str) -> Self {
        let cause = format!("the program stopped before this {what}'s result was stored");
        Self::new(Code::fixed("interrupted"), format!("interrupted: {cause}"))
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
