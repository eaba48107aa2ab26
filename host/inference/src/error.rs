//! The errors from loading or running a model's files.

use std::{fmt::Display, io, path::Path};

use agentos_protocol::{Code, Failure};

pub(crate) type Result<T> = std::result::Result<T, ModelError>;

#[derive(Debug)]
pub(crate) enum ModelError {
    Damaged(String),
    /// The file is valid, but uses a feature that the engine lacks.
    Unsupported(String),
    /// A failure that already has its message for the user.
    Other(Failure),
}

pub(crate) fn damaged(cause: impl Display) -> ModelError {
    // Candle puts a backtrace on further lines.
    ModelError::Damaged(cause.to_string().lines().next().unwrap_or_default().to_owned())
}

impl ModelError {
    pub(crate) fn into_failure(self, model: &Path) -> Failure {
        let model = model.display();
        match self {
            Self::Damaged(cause) => {
                Failure::failed(format!("{model} is damaged, or is not a model: {cause}"))
                    .hint("Download or copy it again.")
            }
            Self::Unsupported(what) => {
                let problem = format!("the embedded engine cannot run {model}: it has {what}");
                Failure::new(Code::INVALID_ARGUMENTS, problem)
                    .hint("Run it in Ollama or llama-server, or see `agentos models list local`.")
            }
            Self::Other(failure) => failure,
        }
    }
}

impl From<Failure> for ModelError {
    fn from(failure: Failure) -> Self {
        Self::Other(failure)
    }
}

impl From<candle_core::Error> for ModelError {
    fn from(error: candle_core::Error) -> Self {
        match error {
            candle_core::Error::Io(error) => error.into(),
            candle_core::Error::WithBacktrace { inner, .. } => (*inner).into(),
            error if error.to_string().starts_with("unknown dtype for tensor") => {
                Self::Unsupported("a kind of quantisation that Candle cannot read".into())
            }
            error => damaged(error),
        }
    }
}

impl From<io::Error> for ModelError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => damaged("it ends early"),
            _ => damaged(error),
        }
    }
}
