//! Files as WASI streams. They are always ready, since each operation blocks the guest's own thread.

use bytes::Bytes;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::handle::Handle;
use crate::{capabilities::output::MAX_WRITE_BYTES, state::SharedCallState};

pub(super) struct FileStream {
    pub(super) call_state: SharedCallState,
    pub(super) handle: Handle,
    /// `None` appends.
    pub(super) offset: Option<u64>,
}

impl FileStream {
    fn advance(&mut self, count: usize) {
        self.offset = self.offset.map(|offset| offset.saturating_add(count as u64));
    }
}

fn failed(error: agentos_overlay::Error) -> StreamError {
    StreamError::LastOperationFailed(error.into())
}

#[async_trait::async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {}
}

#[async_trait::async_trait]
impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let offset = self.offset.unwrap_or_default();
        let (bytes, _) =
            self.handle.read(&mut self.call_state.lock(), offset, size as u64).map_err(failed)?;
        if bytes.is_empty() && size > 0 {
            return Err(StreamError::Closed);
        }
        self.advance(bytes.len());
        Ok(bytes.into())
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        self.read(size)
    }
}

#[async_trait::async_trait]
impl OutputStream for FileStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let write = |file: &agentos_overlay::OpenFile| file.write_at(&bytes, self.offset);
        self.handle.with_file(&mut self.call_state.lock(), write).map_err(failed)?;
        self.advance(bytes.len());
        Ok(())
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.write(bytes)
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE_BYTES)
    }
}
