//! How a tool fails.

use std::{error::Error as StandardError, fmt, io, iter};

/// The result of a tool that can fail.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A failed call. The host discards whatever the call wrote.
///
/// `?` and `.into()` make one from any standard error, or from text. An I/O error anywhere among
/// its causes gives the code `denied` or `not-found` where one fits. Otherwise it is `failed`.
// It cannot implement `std::error::Error`, which would make the blanket `From` overlap with itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    code: String,
    message: String,
}

impl Error {
    /// Creates an error with the code `failed`. The model reads the message, so name cause and fix.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { code: "failed".to_owned(), message: message.to_string() }
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self::new(message).with_code("invalid-arguments")
    }

    /// Sets the code, a kebab-case word for programs to act on.
    #[must_use]
    pub fn with_code(self, code: impl Into<String>) -> Self {
        Self { code: code.into(), ..self }
    }

    /// Adds an indented line with a reason or a fix.
    #[must_use]
    pub fn hint(mut self, hint: impl fmt::Display) -> Self {
        for line in hint.to_string().lines() {
            self.message.push_str("\n  ");
            self.message.push_str(line);
        }
        self
    }

    /// Returns the code. `to_string` gives the message.
    pub fn code(&self) -> &str {
        &self.code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl<E: Into<Box<dyn StandardError>>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = || iter::successors(Some(&*error), |&cause| cause.source());
        let mut message = error.to_string();
        for cause in causes().skip(1).map(ToString::to_string) {
            // Many errors already quote their cause.
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        let code = causes().find_map(|cause| match cause.downcast_ref::<io::Error>()?.kind() {
            io::ErrorKind::PermissionDenied => Some("denied"),
            io::ErrorKind::NotFound => Some("not-found"),
            _ => None,
        });
        Self { code: code.unwrap_or("failed").to_owned(), message }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug)]
    struct Loading(io::Error);

    impl fmt::Display for Loading {
        fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("cannot load")
        }
    }

    impl StandardError for Loading {
        fn source(&self) -> Option<&(dyn StandardError + 'static)> {
            Some(&self.0)
        }
    }

    #[test]
    fn kind_of_io_error_gives_the_code() {
        use io::ErrorKind::{NotFound, PermissionDenied, TimedOut};
        let errors = [PermissionDenied, NotFound, TimedOut].map(io::Error::from).map(Error::from);
        assert_eq!(errors.each_ref().map(Error::code), ["denied", "not-found", "failed"]);
    }

    #[test]
    fn wrapped_cause_keeps_its_code_and_message() {
        let error = Loading(io::Error::new(io::ErrorKind::NotFound, "no map"));
        assert_eq!(Error::from(error), Error::new("cannot load: no map").with_code("not-found"));
    }

    #[test]
    fn hints_are_indented() {
        assert_eq!(Error::from("no").hint("one\ntwo").to_string(), "no\n  one\n  two");
    }
}
