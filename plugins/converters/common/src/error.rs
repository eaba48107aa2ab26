//! Failures. Each message calls the file "it", since only the caller knows its name.

use std::fmt::Display;

/// The result of a conversion, or of a step in one.
pub type Result<T = ()> = std::result::Result<T, Error>;

/// A failure, with one of the plugin contract's codes.
#[derive(Debug, PartialEq, Eq)]
pub struct Error {
    pub(crate) code: &'static str,
    pub(crate) message: String,
}

impl Error {
    /// The file cannot be converted.
    pub fn failed(message: impl Display) -> Self {
        Self { code: "failed", message: message.to_string() }
    }

    /// The request does not fit the file.
    pub fn invalid(message: impl Display) -> Self {
        Self { code: "invalid-arguments", ..Self::failed(message) }
    }

    /// The file is past a limit.
    pub fn limit(message: impl Display) -> Self {
        Self { code: "limit", ..Self::failed(message) }
    }

    /// The file does not have what the request names.
    pub fn not_found(message: impl Display) -> Self {
        Self { code: "not-found", ..Self::failed(message) }
    }

    /// The file breaks the rules of its format.
    pub fn damaged(cause: impl Display) -> Self {
        Self::failed(format!("it is damaged or cut short: {cause}"))
            .hint("Copy or download it again.")
    }

    /// The file needs a password.
    pub fn encrypted() -> Self {
        Self::failed("it is encrypted")
            .hint("Open it with its password, and save a copy with none.")
    }

    /// Adds an indented line with the fix.
    #[must_use]
    pub fn hint(self, hint: impl Display) -> Self {
        Self { message: format!("{}\n  {hint}", self.message), ..self }
    }
}

/// Whatever a parser refuses is damage.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::damaged(error)
    }
}
