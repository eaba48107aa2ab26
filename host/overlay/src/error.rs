//! Why an operation failed: as it would on a real file system, or because it was not allowed.

use std::{io, path::PathBuf};

pub use agentos_os::files::Errno;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// The error of an operation on the overlay.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The error that a real file system would have given.
    #[error(transparent)]
    Os(#[from] Errno),
    /// The call lacks the permission.
    #[error("{}: {refusal}", path.display())]
    Refused {
        /// The real path, not the guest's name for it.
        path: PathBuf,
        /// The rule that stood in the way.
        refusal: Refusal,
    },
}

/// The reason why a path is closed to a call. Each message follows the path.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// No grant lets the path be read.
    #[error("it is outside the folders granted for reading")]
    NoReadGrant,
    /// No grant lets the path be changed.
    #[error("it is outside the folders granted for writing")]
    NoWriteGrant,
    /// The path is granted, but the call was narrowed to other paths.
    #[error("it is not among the paths in this call's arguments")]
    NotInArguments,
    /// The call may change nothing at all.
    #[error("the tool's effect is `read`, so it can change nothing")]
    ReadEffect,
    /// This pattern hides the path, or a folder above it.
    #[error("it matches the hidden pattern `{0}`")]
    Hidden(String),
    /// This pattern protects the path, or a folder above it.
    #[error("it matches the read-only pattern `{0}`")]
    ReadOnly(String),
    /// The path is in the home or the cache, or is a commit's temporary file.
    #[error("it belongs to AgentOS itself")]
    Reserved,
    /// The entry is not a file, a folder or a link.
    #[error("it is a pipe, socket or device")]
    Special,
    /// The link would lead outside the grant, or to something hidden or protected.
    #[error("a link must have a relative target that is granted, and neither hidden nor read-only")]
    Link,
}

impl Refusal {
    /// Whether only an attempt to change something is refused in this way.
    pub fn is_for_change(&self) -> bool {
        matches!(self, Self::NoWriteGrant | Self::ReadEffect | Self::ReadOnly(_) | Self::Link)
    }

    /// Returns the error for this refusal at a real path.
    pub fn at(self, path: impl Into<PathBuf>) -> Error {
        Error::Refused { path: path.into(), refusal: self }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Os(Errno::from_io_error(&error).unwrap_or(Errno::IO))
    }
}
