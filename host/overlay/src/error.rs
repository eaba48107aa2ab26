//! Why an operation failed: as it would on a real file system, or because it was not allowed.

use std::{io, path::PathBuf};

pub use agentos_os::files::Errno;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Os(#[from] Errno),
    #[error("{}: {refusal}", path.display())]
    Refused { path: PathBuf, refusal: Refusal },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is outside the folders granted for reading")]
    NoReadGrant,
    #[error("it is outside the folders granted for writing")]
    NoWriteGrant,
    #[error("it is not among the paths in this call's arguments")]
    NotInArguments,
    #[error("the tool's effect is `read`, so it can change nothing")]
    ReadEffect,
    #[error("it matches the hidden pattern `{0}`")]
    Hidden(String),
    #[error("it matches the read-only pattern `{0}`")]
    ReadOnly(String),
    #[error("it belongs to AgentOS itself")]
    Reserved,
    #[error("it is a pipe, socket or device")]
    Special,
    #[error("tools cannot create links")]
    Link,
}

impl Refusal {
    pub fn at(self, path: impl Into<PathBuf>) -> Error {
        Error::Refused { path: path.into(), refusal: self }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Os(Errno::from_io_error(&error).unwrap_or(Errno::IO))
    }
}
