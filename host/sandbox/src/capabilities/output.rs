//! The guest's standard output and error, kept in memory up to the output limit.

use agentos_protocol::tool::Content;
use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamError, StreamResult},
};

use crate::state::{SharedCallState, Stream};

pub(crate) const MAX_WRITE_BYTES: usize = 1 << 20;
/// A panic's message or a traceback, without filling a model's context.
const MAX_TAIL_BYTES: usize = 2000;

#[derive(Clone)]
pub(crate) struct OutputPipe {
    pub(crate) call_state: SharedCallState,
    pub(crate) stream: Stream,
}

impl IsTerminal for OutputPipe {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for OutputPipe {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 asks for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait::async_trait]
impl Pollable for OutputPipe {
    async fn ready(&mut self) {}
}

impl OutputStream for OutputPipe {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let printed = self.call_state.lock().print(self.stream, &bytes);
        printed.map_err(|failure| StreamError::Trap(failure.into()))
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE_BYTES)
    }
}

pub(crate) fn tail(printed: &[u8]) -> String {
    let text = String::from_utf8_lossy(&printed[printed.len().saturating_sub(MAX_TAIL_BYTES)..]);
    // A guest has none of the user's environment, so Rust's advice to set a variable would mislead.
    let lines = text.trim().lines().filter(|line| !line.contains("RUST_BACKTRACE"));
    lines.collect::<Vec<_>>().join("\n")
}

/// Returns a program's output, as text if it is text.
pub(crate) fn as_content(printed: Vec<u8>) -> Content {
    match String::from_utf8(printed) {
        Ok(text) => Content::Text { text },
        Err(binary) => Content::Media {
            mime_type: "application/octet-stream".into(),
            base64: data_encoding::BASE64.encode(binary.as_bytes()),
        },
    }
}
